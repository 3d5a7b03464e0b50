"""What built-in policies share.

A policy is one module: a frozen settings class, and a compiled `decide(settings, memory, now, plan, work)`.
`settings` holds the class's fields in order. `memory` is the policy's own and starts as zeros. `decide` reads `now`,
changes its `dose_units`, `added_units`, `added_grams` or `basal_units_per_hour`, and returns an outcome below.
It hands `plan` and `work` only to `on_board` and `forecast`.
"""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from replay_core.engine.callbacks import ReplayCallback
from replay_core.engine.jit import part
from replay_core.engine.layout import Plan, Record, Work
from replay_core.engine.pump import counted_units
from replay_core.engine.settings import CORRECTION_FACTOR_LIMITS, Checked, setting, specs
from replay_core.units import GlucoseUnit

if TYPE_CHECKING:
    from replay_core.engine.context import ReplayContext

IDLE, CHANGED, REPORTED = range(3)

FORECAST_MIN = 30
TREND_MIN = 15
SMALLEST_DOSE_UNITS = 0.1


class Action(NamedTuple):
    """What a policy reported. Each gives its own meaning to `event`, `amount` and the details."""

    k: int
    event: int
    glucose: float
    amount: float
    detail: float
    other_detail: float
    prev_u: float
    new_u: float


class Explanation(NamedTuple):
    """An action in words, with the bolus insulin and carbs that it added (negative: took away)."""

    text: str
    units: float = 0.0
    grams: float = 0.0
    ignores_on_board: bool = False


class Policy(ReplayCallback, Checked):
    code: ClassVar[int]
    title: ClassVar[str]
    rule: ClassVar[str]
    gives_carbs: ClassVar[bool] = False

    def packed(self) -> list[float]:
        """The settings array."""
        return [getattr(self, name) for name in _packed_names(type(self))]  # type: ignore[arg-type]

    def idle_between(self) -> tuple[float, float]:
        """Readings [mg/dL] at which it does nothing unless a dose or meal starts, so that the loop may pass it over."""
        return math.inf, -math.inf

    def action(self, ctx: "ReplayContext") -> None:
        ctx.run_policy(self)

    def record(self, action: Action) -> dict[str, Any]:
        """The fields of an entry in `Replay.actions`."""
        raise NotImplementedError

    def explain(self, action: Action, unit: GlucoseUnit) -> Explanation:
        raise NotImplementedError


@lru_cache(maxsize=64)
def _packed_names(cls: type[Policy]) -> tuple[str, ...]:
    """The built-in class's fields, which are what its kernel expects even where a subclass adds more."""
    return tuple(specs(next(each for each in cls.__mro__ if Policy in each.__bases__)))


def correction_factor_setting(default: float) -> Any:
    return setting(
        "Correction factor",
        "glucose_per_unit",
        default=default,
        limits=CORRECTION_FACTOR_LIMITS,
        slider=(10, 250, 5),
        help="How far one unit is expected to lower glucose.",
    )


@part
def report(now: Record, event: int, amount: float, detail: float, other_detail: float) -> int:
    now.event = event
    now.amount = amount
    now.detail = detail
    now.other_detail = other_detail
    return REPORTED


@part
def on_board(now: Record, plan: Plan, work: Work) -> float:
    """A pump's count [units], without the dose that starts now."""
    return counted_units(now.k, now.first_dose, plan, work)


@part
def forecast(now: Record, work: Work) -> float:
    """Glucose in half an hour if the trend of the last quarter holds [mg/dL]."""
    earlier = work.seen[max(now.k - 1 - TREND_MIN, 0)]
    return now.glucose + (now.glucose - earlier) * (FORECAST_MIN / TREND_MIN)
