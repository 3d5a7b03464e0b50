"""Why a control would change nothing."""

import numpy as np

from replay_core import Scenario, Twin
from replay_core.engine.driver import course_for
from replay_core.recording import BOLUS_KINDS, MEAL_KINDS

MEAL_BOLUS_KINDS = ("breakfast", "lunch", "dinner", "snack")
SCALED_KINDS = (*MEAL_BOLUS_KINDS, "correction")


def recorded_counts(twin: Twin, scenario: Scenario) -> dict[str, int]:
    """After edits, the number of boluses of each kind, of "meal"s and of rescue-carb "treatment"s."""
    edited = Scenario(
        follow_recording=scenario.follow_recording,
        meal_edits=scenario.meal_edits,
        bolus_edits=scenario.bolus_edits,
        treatments=scenario.treatments,
    )
    plan = course_for(twin, edited).plan(edited)
    boluses = np.bincount(plan.doses["kind"], minlength=len(BOLUS_KINDS)).tolist()
    logged = int((plan.meals["kind"] == MEAL_KINDS.index("treatment")).sum())
    unlogged = int((plan.treatments["meal"] < 0).sum())
    return dict(zip(BOLUS_KINDS, boluses, strict=True), meal=len(plan.meals) - logged, treatment=logged + unlogged)


def idle_reasons(twin: Twin, scenario: Scenario, count: dict[str, int]) -> dict[str, str]:
    """A reason for each field of Scenario that cannot change this twin's curve as things stand."""
    reasons = {}
    for kind in SCALED_KINDS:
        if not count[kind]:
            reasons[f"{kind}_bolus_scale"] = f"No {kind} bolus is recorded."
        elif not scenario.bolus_scale:
            reasons[f"{kind}_bolus_scale"] = "All boluses are at 0%."
    if count["correction"] and scenario.remove_corrections:
        reasons["correction_bolus_scale"] = "The recorded corrections are removed."
    if not any(count[kind] for kind in SCALED_KINDS):
        reasons["bolus_scale"] = "No meal or correction bolus is recorded."
    if all(f"{kind}_bolus_scale" in reasons for kind in MEAL_BOLUS_KINDS):
        reasons["meal_bolus_shift_min"] = "There is no meal bolus to move."
    if not count["meal"]:
        reasons["carb_scale"] = "No meal is recorded."
    if not count["correction"] and not count["automatic"]:
        reasons["remove_corrections"] = "No correction is recorded."
    if not count["treatment"]:
        reasons["remove_treatments"] = "No rescue carbs are recorded."
    if not twin.recording.basal_units_per_hour.any():
        reasons["basal_scale"] = reasons["basal_window_scale"] = "No basal is recorded."
    elif not scenario.basal_scale:
        reasons["basal_window_scale"] = "All basal is at 0%."
    return reasons
