"""Small experiments on a twin whose answers a clinician knows roughly: a unit, 15 g, a meal, no basal, a fast."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from replay_core.engine.course import Course
from replay_core.engine.follow import solve_disturbance
from replay_core.engine.layout import Plan, Records
from replay_core.engine.loop import execute
from replay_core.engine.periods import BREAKFAST_HOUR, DINNER_HOUR, LUNCH_HOUR, Stretch, pack_periods
from replay_core.recording import Bolus, Meal, MealKind, Recording
from replay_core.twin import Twin
from replay_core.twinning.priors import daily_units
from replay_core.units import MINUTES_PER_DAY, Floats

CORRECTED_FROM_MG_DL = 200.0
RESTING_MG_DL = 120.0
CLAMPED_AT_MG_DL = 140.0
RESCUE_GRAMS = 15.0
WATCHED_MIN = 8 * 60
BASAL_STOP_MIN = 4 * 60
# A whole unit would take a small child into a low, where insulin acts differently. So give less, and scale up.
_TEST_SHARE_OF_DAILY_DOSE = 0.02
_SPENT_SHARE = 0.9
_LEAST_DAILY_UNITS = 1.0
_MEAL_KINDS: tuple[MealKind, ...] = ("breakfast", "lunch", "dinner", "treatment")


class PartOfDay(NamedTuple):
    name: str
    when: str
    meal: MealKind
    first_hour: int
    end_hour: int
    tested_at_hour: int

    def holds(self, minute_of_day: np.ndarray) -> np.ndarray:
        return (minute_of_day // 60 - self.first_hour) % 24 < (self.end_hour - self.first_hour) % 24


PARTS_OF_DAY = (
    PartOfDay("Morning", "in the morning", "breakfast", BREAKFAST_HOUR, LUNCH_HOUR, 6),
    PartOfDay("Afternoon", "in the afternoon", "lunch", LUNCH_HOUR, DINNER_HOUR, 12),
    PartOfDay("Evening and night", "in the evening", "dinner", DINNER_HOUR, BREAKFAST_HOUR, 19),
)


class Response(NamedTuple):
    """One part of the day. The curves are the change in glucose [mg/dL] at each minute."""

    part: PartOfDay
    after_one_unit: Floats
    after_15_g: Floats
    carb_ratio_g_per_unit: float
    insulin_duration_min: float

    @property
    def correction_factor_mg_dl_per_unit(self) -> float:
        return float(-self.after_one_unit.min())


class Behaviour(NamedTuple):
    """One set of parameters. `after_rescue` and `without_basal` are changes; the other two curves are levels."""

    start_minute: int
    responses: tuple[Response, ...]
    after_rescue: Floats
    meal_with_bolus: Floats
    without_basal: Floats
    fasting: Floats


class Rules(NamedTuple):
    """What the rules of thumb expect of someone on this much insulin."""

    daily_units: float
    body_weight_kg: float

    @property
    def correction_factor_mg_dl_per_unit(self) -> float:
        return 1800 / self.daily_units

    @property
    def carb_ratio_g_per_unit(self) -> float:
        return 500 / self.daily_units

    @property
    def rise_after_15_g_mg_dl(self) -> float:
        """About 38 mg/dL in an adult, and more in a smaller body."""
        return 38 * 70 / self.body_weight_kg

    @property
    def meal_grams(self) -> float:
        return 5 * round(0.8 * self.body_weight_kg / 5)


def rules_for(twin: Twin) -> Rules:
    return Rules(max(daily_units(twin.recording), _LEAST_DAILY_UNITS), twin.body_weight_kg)


def behaviours(twin: Twin, rules: Rules, carb_ratio_g_per_unit: float) -> tuple[Behaviour, ...]:
    """One for each set of parameters, without the disturbance. The test meal is bolused at the given ratio."""
    day = Recording(
        datetime(2000, 1, 1),
        np.zeros(MINUTES_PER_DAY),
        np.zeros(1),
        np.full(1, RESTING_MG_DL),
        meals=tuple(Meal(0, 1.0, kind, 1) for kind in _MEAL_KINDS),
        boluses=(Bolus(0, 1.0, "correction", 1),),
    )
    template = Course(twin, day).unchanged
    basals = np.split(twin.recording.basal_units_per_hour, [each.start_minute for each in twin.parameter_sets[1:]])
    found = []
    for each, basal in zip(twin.parameter_sets, basals, strict=True):
        periods, risk_table = pack_periods([Stretch(0, each.theta, each.u2ss)], twin.blueprint)
        rates = np.full(MINUTES_PER_DAY, basal.mean())
        bench = _Bench(template._replace(periods=periods, risk_table=risk_table, basal_units_per_hour=rates))
        found.append(_behaviour(bench, each.start_minute, rules, carb_ratio_g_per_unit))
    return tuple(found)


class _Bench:
    """A day on steady basal, into whose first minute one dose and one meal can be put."""

    def __init__(self, template: Plan) -> None:
        self._template = template

    def plan(self, hour: int, start_mg_dl: float, minutes: int, units: float = 0, **grams: float) -> Plan:
        template = self._template
        return template._replace(
            start_mg_dl=start_mg_dl,
            minute_of_day=(template.minute_of_day[:minutes] + 60 * hour) % MINUTES_PER_DAY,
            doses=_with(template.doses, "units", [units]),
            meals=_with(template.meals, "grams", [grams.get(kind, 0) for kind in _MEAL_KINDS]),
        )

    def glucose(self, hour: int, start_mg_dl: float, units: float = 0, **grams: float) -> Floats:
        return execute(self.plan(hour, start_mg_dl, WATCHED_MIN, units, **grams)).output

    def clamp(self, hour: int, units: float = 0, **grams: float) -> Floats:
        """The glucose infusion that holds the level steady for a day, which is how insulin action is measured."""
        plan = self.plan(hour, CLAMPED_AT_MG_DL, MINUTES_PER_DAY, units, **grams)
        return solve_disturbance(plan, np.full(MINUTES_PER_DAY, CLAMPED_AT_MG_DL))


def _with(events: Records, field: str, amounts: list[float]) -> Records:
    events = events.copy()
    events[field] = amounts
    return events


def _behaviour(bench: _Bench, start_minute: int, rules: Rules, carb_ratio_g_per_unit: float) -> Behaviour:
    noon = PARTS_OF_DAY[1].tested_at_hour
    resting = bench.glucose(noon, RESTING_MG_DL)
    fasting_plan = bench.plan(0, RESTING_MG_DL, MINUTES_PER_DAY)
    fasting = execute(fasting_plan).output
    stopped = execute(fasting_plan._replace(basal_units_per_hour=np.zeros(MINUTES_PER_DAY))).output
    return Behaviour(
        start_minute,
        tuple(_response(bench, part, _TEST_SHARE_OF_DAILY_DOSE * rules.daily_units) for part in PARTS_OF_DAY),
        after_rescue=bench.glucose(noon, RESTING_MG_DL, treatment=RESCUE_GRAMS) - resting,
        meal_with_bolus=bench.glucose(
            noon, RESTING_MG_DL, rules.meal_grams / carb_ratio_g_per_unit, lunch=rules.meal_grams
        ),
        without_basal=(stopped - fasting)[: BASAL_STOP_MIN + 1],
        fasting=fasting,
    )


def _response(bench: _Bench, part: PartOfDay, units: float) -> Response:
    hour, meal = part.tested_at_hour, {str(part.meal): RESCUE_GRAMS}
    fall = bench.glucose(hour, CORRECTED_FROM_MG_DL, units) - bench.glucose(hour, CORRECTED_FROM_MG_DL)
    rise = bench.glucose(hour, RESTING_MG_DL, **meal) - bench.glucose(hour, RESTING_MG_DL)
    steady = bench.clamp(hour)
    used = np.cumsum(bench.clamp(hour, units) - steady)
    absorbed = float((steady - bench.clamp(hour, **meal)).sum())
    carb_ratio = used[-1] / units / (absorbed / RESCUE_GRAMS) if absorbed > 0 else np.inf
    return Response(part, fall / units, rise, float(carb_ratio), float(np.argmax(used >= _SPENT_SHARE * used[-1])))
