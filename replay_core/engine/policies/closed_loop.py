"""A simple hybrid closed loop: it adjusts basal and gives limited corrections; meal boluses stay the person's."""

from typing import Any, ClassVar

from replay_core.engine.jit import part
from replay_core.engine.layout import Plan, Record, Work
from replay_core.engine.policies.base import (
    CHANGED,
    SMALLEST_DOSE_UNITS,
    Action,
    Explanation,
    Policy,
    correction_factor_setting,
    forecast,
    on_board,
    report,
)
from replay_core.engine.settings import GLUCOSE_LIMITS, frozen_settings, setting
from replay_core.errors import InputError
from replay_core.units import Floats, GlucoseUnit, level_text, number_text, units_text

CODE = 3
_CYCLE_MIN = 5
_CORRECTION_SHARE = 0.6
_QUIET_AFTER_BOLUS_MIN = 60
_USUAL, _STOPPED, _RAISED, _CORRECTED = range(4)
_EVENT_NAMES = ("basal usual", "basal stopped", "basal raised", "correction")
_BASAL_SCALE, _REPORTED_STATE, _NEXT_CORRECTION_K = range(3)


@frozen_settings
class HybridClosedLoop(Policy):
    code: ClassVar[int] = CODE
    title: ClassVar[str] = "Hybrid closed loop"
    rule: ClassVar[str] = (
        "Every 5 minutes, look 30 minutes ahead. Below target, lower basal, down to a stop. Above it, add over an "
        "hour what insulin on board does not cover. When high, give 60% of a correction, an hour or more after any "
        "bolus."
    )

    target: float = setting("Aim for", "glucose", default=120, limits=GLUCOSE_LIMITS, slider=(100, 160, 5))
    cf: float = correction_factor_setting(50)
    stop_below: float = setting(
        "Stop basal if heading below", "glucose", default=80, limits=GLUCOSE_LIMITS, slider=(60, 95, 5)
    )
    max_basal_scale: float = setting("Highest basal", "scale", default=2, limits=(1, 10), slider=(1, 4, 0.25))
    correct_above: float = setting(
        "Correct if heading above", "glucose", default=180, limits=GLUCOSE_LIMITS, slider=(160, 300, 5)
    )
    max_correction_units: float = setting(
        "Largest automatic correction", "units", default=3, limits=(0, 50), slider=(0, 6, 0.25), help="0 gives none."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.stop_below < self.target <= self.correct_above:
            raise InputError("The closed loop's target must lie between where it stops basal and where it corrects.")

    def record(self, action: Action) -> dict[str, Any]:
        amount = "bolus_u" if action.event == _CORRECTED else "basal_scale"
        return {"event": _EVENT_NAMES[action.event], amount: action.amount, "predicted_mg_dl": action.detail}

    def explain(self, action: Action, unit: GlucoseUnit) -> Explanation:
        heading = f"heading for {level_text(action.detail, unit)}"
        if action.event == _CORRECTED:
            text = f"{units_text(action.amount)}: {heading}, with {number_text(action.other_detail)} on board"
            return Explanation(text, units=action.amount)
        what = "Basal stopped" if action.event == _STOPPED else f"Basal at {action.amount:.0%}"
        return Explanation(f"{what}: {heading}")


@part
def decide(settings: Floats, memory: Floats, now: Record, plan: Plan, work: Work) -> int:
    if now.dose_units + now.added_units > 0:
        memory[_NEXT_CORRECTION_K] = now.k + _QUIET_AFTER_BOLUS_MIN
    # A reading is taken after each fifth step, so the step after it is the first to see it.
    outcome = _cycle(settings, memory, now, plan, work) if now.k % _CYCLE_MIN == 1 else CHANGED
    now.basal_units_per_hour *= memory[_BASAL_SCALE]
    return outcome


@part
def _cycle(settings: Floats, memory: Floats, now: Record, plan: Plan, work: Work) -> int:
    target, cf, stop_below = settings[0], settings[1], settings[2]
    max_basal_scale, correct_above, max_correction_units = settings[3], settings[4], settings[5]
    predicted = forecast(now, work)
    if now.glucose <= target or predicted <= target:
        scale = min(max((predicted - stop_below) / (target - stop_below), 0.0), 1.0)
    else:
        counted = on_board(now, plan, work) + now.dose_units + now.added_units
        uncovered = max((predicted - target) / cf - counted, 0.0)
        scale = min(1.0 + uncovered / max(now.basal_units_per_hour, 1e-9), max_basal_scale)
        # Sized on the lower of reading and forecast, so that one noisy step up cannot inflate a dose.
        units = min(_CORRECTION_SHARE * ((min(now.glucose, predicted) - target) / cf - counted), max_correction_units)
        if predicted >= correct_above and now.k >= memory[_NEXT_CORRECTION_K] and units >= SMALLEST_DOSE_UNITS:
            memory[_NEXT_CORRECTION_K] = now.k + _QUIET_AFTER_BOLUS_MIN
            memory[_BASAL_SCALE] = 1.0
            now.added_units += units
            return report(now, _CORRECTED, units, predicted, counted)
    memory[_BASAL_SCALE] = scale

    # Only large moves are listed, or 288 small ones a day would bury the table. The chart shows them all.
    if scale == 0.0:
        state = _STOPPED
    elif scale > 1.0 and scale == max_basal_scale:
        state = _RAISED
    elif scale == 1.0 or (scale > 1.0) == (memory[_REPORTED_STATE] == _STOPPED):
        state = _USUAL
    else:
        return CHANGED
    if state == memory[_REPORTED_STATE]:
        return CHANGED
    memory[_REPORTED_STATE] = state
    return report(now, state, scale, predicted, 0.0)
