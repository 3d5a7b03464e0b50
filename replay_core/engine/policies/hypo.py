"""Treat low glucose with rescue carbs."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

from replay_core.engine.jit import part
from replay_core.engine.layout import Plan, Record, Work
from replay_core.engine.policies.base import IDLE, Action, Explanation, Policy, report
from replay_core.engine.settings import GLUCOSE_LIMITS, WAIT_LIMITS, frozen_settings, setting
from replay_core.units import Floats, GlucoseUnit, grams_text, number_text

if TYPE_CHECKING:
    from replay_core.engine.context import ReplayContext

CODE = 1
# Within this time, the person's own treatment and the policy's would answer the same low.
SAME_LOW_MIN = 45
_NEXT_ALLOWED_K = 0


@frozen_settings
class HypoTreatment(Policy):
    code: ClassVar[int] = CODE
    title: ClassVar[str] = "Hypo treatment"
    rule: ClassVar[str] = "Below the threshold, eat rescue carbs, then wait before checking again."
    gives_carbs: ClassVar[bool] = True

    threshold: float = setting("Treat below", "glucose", default=70, limits=GLUCOSE_LIMITS, slider=(50, 110, 1))
    carbs: float = setting("Rescue carbs", "grams", default=15, limits=(0, 300), slider=(5, 60, 1))
    lockout_min: float = setting(
        "Wait between treatments", "minutes", default=15, limits=WAIT_LIMITS, slider=(5, 90, 5)
    )
    stacking_window_min: float = setting(
        "Stacking window (sees only the correction policy's doses)",
        "minutes",
        default=0,
        limits=WAIT_LIMITS,
        slider=(0, 360, 15),
        help="If that policy dosed this recently, add the extra carbs. Recorded boluses do not count. 0 is off.",
    )
    stacking_carbs: float = setting(
        "Extra carbs inside the window", "grams", default=0, limits=(0, 300), slider=(0, 40, 1)
    )

    def idle_between(self) -> tuple[float, float]:
        return self.threshold, math.inf

    def action(self, ctx: "ReplayContext") -> None:
        ctx.read_last_bolus()
        ctx.run_policy(self)

    def record(self, action: Action) -> dict[str, Any]:
        return {"ht_g": action.amount, "recent_bolus_u": action.detail, "prev_u": action.prev_u, "new_u": action.new_u}

    def explain(self, action: Action, unit: GlucoseUnit) -> Explanation:
        if action.detail and self.stacking_carbs:
            why = (
                f": {number_text(self.carbs)} + {number_text(self.stacking_carbs)} for a "
                f"{number_text(action.detail)} unit correction {action.other_detail:.0f} min ago"
            )
        else:
            why = " for a low"
        return Explanation(grams_text(action.amount) + why, grams=action.amount)


@part
def decide(settings: Floats, memory: Floats, now: Record, plan: Plan, work: Work) -> int:
    threshold, grams, lockout_min = settings[0], settings[1], settings[2]
    stacking_window_min, stacking_carbs = settings[3], settings[4]
    if now.glucose >= threshold or now.k < memory[_NEXT_ALLOWED_K] or now.k - now.own_treatment_k < SAME_LOW_MIN:
        return IDLE
    recent_units, since_min = 0.0, now.k - now.last_correction_k
    if stacking_window_min > 0 and since_min <= stacking_window_min:
        recent_units = now.last_correction_units
        grams += stacking_carbs
    memory[_NEXT_ALLOWED_K] = now.k + lockout_min
    now.added_grams += grams
    now.policy_treatment_k = now.k
    return report(now, 0, grams, recent_units, float(since_min))
