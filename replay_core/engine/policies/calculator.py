"""Work out each meal and correction dose again, as a bolus calculator would."""

import math
from typing import Any, ClassVar

from replay_core.engine.jit import part
from replay_core.engine.layout import Plan, Record, Work
from replay_core.engine.policies.base import (
    IDLE,
    Action,
    Explanation,
    Policy,
    correction_factor_setting,
    on_board,
    report,
)
from replay_core.engine.settings import (
    CARB_RATIO_LIMITS,
    GLUCOSE_LIMITS,
    TIME_OF_DAY_LIMITS,
    Checked,
    frozen_settings,
    setting,
)
from replay_core.errors import InputError
from replay_core.units import Floats, GlucoseUnit, glucose_number, grams_text, number_text, units_text

CODE = 5
MAX_ROWS = 48
_ROW_COUNT, _FIRST_ROW, _ROW_WIDTH = 2, 3, 4


@frozen_settings
class CalculatorRow(Checked):
    """Settings from `start_min` until the next row. The last row runs on past midnight."""

    start_min: int = setting("From", "time_of_day", default=0, limits=TIME_OF_DAY_LIMITS)
    carb_ratio: float = setting("Carb ratio", "grams_per_unit", default=10, limits=CARB_RATIO_LIMITS)
    cf: float = correction_factor_setting(50)
    target: float = setting("Target", "glucose", default=120, limits=GLUCOSE_LIMITS, slider=(80, 200, 5))


@frozen_settings
class BolusCalculator(Policy):
    code: ClassVar[int] = CODE
    title: ClassVar[str] = "Bolus calculator"
    rule: ClassVar[str] = (
        "At each recorded bolus, give carbs ÷ ratio + (glucose − target) ÷ correction factor instead, rounded down. "
        "Insulin on board comes off a correction, never off the meal's part."
    )

    schedule: tuple[CalculatorRow, ...] = (CalculatorRow(),)
    step_units: float = setting(
        "Dose step", "units", default=0.05, limits=(0.01, 5), slider=(0.05, 1, 0.05), help="Pens give 0.5 or 1."
    )
    dose_missed_meals: bool = setting("Also dose meals that had no bolus", "switch", default=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.schedule) <= MAX_ROWS or not all(isinstance(row, CalculatorRow) for row in self.schedule):
            raise InputError(f"The calculator's schedule must hold 1 to {MAX_ROWS} CalculatorRow values.")
        if len({row.start_min for row in self.schedule}) < len(self.schedule):
            raise InputError("Two rows of the calculator's schedule start at the same time. Remove one.")
        object.__setattr__(self, "schedule", tuple(sorted(self.schedule, key=lambda row: row.start_min)))

    def packed(self) -> list[float]:
        rows = (value for row in self.schedule for value in (row.start_min, row.carb_ratio, row.cf, row.target))
        return [*super().packed(), len(self.schedule), *rows]

    def idle_between(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def record(self, action: Action) -> dict[str, Any]:
        return {"given_u": action.amount, "replaced_u": action.detail, "carbs_g": action.other_detail}

    def explain(self, action: Action, unit: GlucoseUnit) -> Explanation:
        row, grams = self.schedule[action.event], action.other_detail
        parts = [f"{grams_text(grams)} at 1:{number_text(row.carb_ratio)}"] if grams else []
        parts.append(f"correcting to {glucose_number(row.target, unit)}")
        text = f"{units_text(action.amount)} in place of {number_text(action.detail)}: {', '.join(parts)}"
        return Explanation(text, units=action.amount - action.detail)


@part
def decide(settings: Floats, memory: Floats, now: Record, plan: Plan, work: Work) -> int:
    step_units, dose_missed_meals = settings[0], settings[1]
    replaced = now.dose_units - now.dose_fixed_units
    grams = now.dose_grams + (now.unbolused_grams if dose_missed_meals else 0.0)
    if replaced <= 0.0 and grams == 0.0:
        return IDLE
    row = int(settings[_ROW_COUNT]) - 1
    for index in range(int(settings[_ROW_COUNT])):
        if settings[_FIRST_ROW + index * _ROW_WIDTH] <= now.minute_of_day:
            row = index
    at = _FIRST_ROW + row * _ROW_WIDTH
    carb_ratio, cf, target = settings[at + 1], settings[at + 2], settings[at + 3]

    correction = (now.glucose - target) / cf
    if correction > 0.0:
        correction = max(correction - on_board(now, plan, work) - now.dose_fixed_units - now.added_units, 0.0)
    units = int(max(grams / carb_ratio + correction, 0.0) / step_units + 1e-9) * step_units
    if replaced > 0.0:
        now.dose_units = now.dose_fixed_units + units
    else:
        now.added_units += units
    return report(now, row, units, max(replaced, 0.0), grams)
