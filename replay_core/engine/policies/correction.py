"""Correct high glucose with a bolus."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

from replay_core.engine.jit import part
from replay_core.engine.layout import Plan, Record, Work
from replay_core.engine.policies.base import (
    IDLE,
    SMALLEST_DOSE_UNITS,
    Action,
    Explanation,
    Policy,
    correction_factor_setting,
    on_board,
    report,
)
from replay_core.engine.settings import GLUCOSE_LIMITS, WAIT_LIMITS, frozen_settings, setting
from replay_core.errors import InputError
from replay_core.units import Floats, GlucoseUnit, glucose_number, number_text, units_text

if TYPE_CHECKING:
    from replay_core.engine.context import ReplayContext

CODE = 0
# One noisy reading under the threshold does not end a high spell.
_SPELL_ENDS_AFTER_MIN = 15
_NEXT_ALLOWED_K, _LAST_HIGH_K, _GIVEN_IN_SPELL = range(3)


@frozen_settings
class CorrectionBolus(Policy):
    code: ClassVar[int] = CODE
    title: ClassVar[str] = "Correction bolus"
    rule: ClassVar[str] = "Above the threshold, give (glucose − target) ÷ correction factor, then wait."

    threshold: float = setting("Correct above", "glucose", default=180, limits=GLUCOSE_LIMITS, slider=(120, 350, 5))
    target: float = setting("Aim for", "glucose", default=120, limits=GLUCOSE_LIMITS, slider=(80, 200, 5))
    cf: float = correction_factor_setting(40)
    lockout_min: float = setting(
        "Wait between corrections", "minutes", default=60, limits=WAIT_LIMITS, slider=(15, 300, 5)
    )
    subtract_iob: bool = setting(
        "Subtract insulin on board",
        "switch",
        default=False,
        help="Takes off what a pump would count from all earlier boluses, recorded ones too.",
    )
    max_corrections: int = setting(
        "Most corrections in one high", "count", default=0, limits=(0, 1000), slider=(0, 6, 1), help="0 is no limit."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target > self.threshold:
            raise InputError(
                "The correction's target is above its threshold, which would give a negative dose. "
                "Lower the target or raise the threshold."
            )

    def idle_between(self) -> tuple[float, float]:
        return -math.inf, self.threshold

    def action(self, ctx: "ReplayContext") -> None:
        if action := ctx.run_policy(self):
            ctx.shared["last_bolus"] = {"u": action.amount, "k": action.k}

    def record(self, action: Action) -> dict[str, Any]:
        return {"cb_u": action.amount, "prev_u": action.prev_u, "new_u": action.new_u}

    def explain(self, action: Action, unit: GlucoseUnit) -> Explanation:
        seen, target, factor = (glucose_number(value, unit) for value in (action.glucose, self.target, self.cf))
        text = f"{units_text(action.amount)}: ({seen} − {target}) ÷ {factor}"
        if self.subtract_iob:
            text += f" − {number_text(action.detail)} on board"
        return Explanation(text, units=action.amount, ignores_on_board=not self.subtract_iob)


@part
def decide(settings: Floats, memory: Floats, now: Record, plan: Plan, work: Work) -> int:
    threshold, target, cf, lockout_min = settings[0], settings[1], settings[2], settings[3]
    subtract_iob, max_corrections = settings[4], settings[5]
    if now.glucose <= threshold:
        return IDLE
    if now.k - memory[_LAST_HIGH_K] > _SPELL_ENDS_AFTER_MIN:
        memory[_GIVEN_IN_SPELL] = 0
    memory[_LAST_HIGH_K] = now.k
    if now.k < memory[_NEXT_ALLOWED_K] or 0 < max_corrections <= memory[_GIVEN_IN_SPELL]:
        return IDLE
    units, counted = (now.glucose - target) / cf, 0.0
    if subtract_iob:
        counted = on_board(now, plan, work) + now.dose_units + now.added_units
        units -= counted
        if units < SMALLEST_DOSE_UNITS:
            return IDLE
    memory[_NEXT_ALLOWED_K] = now.k + lockout_min
    memory[_GIVEN_IN_SPELL] += 1
    now.added_units += units
    now.last_correction_k = now.k
    now.last_correction_units = units
    return report(now, 0, units, counted, 0.0)
