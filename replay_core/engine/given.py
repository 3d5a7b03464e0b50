"""The doses and meals of a finished replay, as events again, whichever policy or callback had a hand in them."""

from typing import NamedTuple

import numpy as np

from replay_core.engine.layout import Plan, Work
from replay_core.engine.treatments import RecordedTreatments
from replay_core.recording import BOLUS_KINDS, MEAL_KINDS
from replay_core.units import Floats

_NEGLIGIBLE = 1e-9
_KIND_BY_LETTER = dict(zip("BLDSH", MEAL_KINDS, strict=True))


class Given(NamedTuple):
    """`amount` is units or grams. `by` names the policy that added it, and is empty for the scenario's own."""

    minute: int
    duration_min: int
    amount: float
    kind: str
    by: str = ""


def given_boluses(plan: Plan, work: Work, giver_by_minute: dict[int, str]) -> tuple[Given, ...]:
    planned = []
    for dose, units in zip(plan.doses.tolist(), work.dose_units.tolist(), strict=True):
        minute, duration, kind, later_delay, later_duration, _, later_share, _ = dose
        planned.append(Given(minute, duration, units * (1 - later_share), BOLUS_KINDS[kind]))
        if later_share:
            planned.append(Given(minute + later_delay, later_duration, units * later_share, BOLUS_KINDS[kind]))
    applied = work.inputs[:, plan.channels.bolus] / plan.per_amount
    return tuple(sorted(_reconcile(planned, applied, "correction", giver_by_minute)))


def given_meals(plan: Plan, work: Work, names: tuple[str, ...], giver_by_minute: dict[int, str]) -> tuple[Given, ...]:
    planned: dict[int, list[Given]] = {channel: [] for channel, name in enumerate(names) if name.startswith("meal")}
    for (minute, duration, kind, channel, *_), grams in zip(plan.meals.tolist(), work.meal_grams.tolist(), strict=True):
        planned[channel].append(Given(minute, duration, grams, MEAL_KINDS[kind]))
    given = []
    for channel, meals in planned.items():
        kind = _KIND_BY_LETTER.get(names[channel].removeprefix("meal_")[0], "snack")
        given += _reconcile(meals, work.inputs[:, channel] / plan.per_amount, kind, giver_by_minute)
    # A snack that was put off until its low is still rescue carbs, whatever channel absorbs it.
    return tuple(sorted(m._replace(kind="treatment") if m.by == RecordedTreatments.title else m for m in given))


def _reconcile(planned: list[Given], applied: Floats, added_kind: str, giver_by_minute: dict[int, str]) -> list[Given]:
    """Where less was applied than planned, shrink the events there; where more, add one."""
    planned = [event for event in planned if event.amount > _NEGLIGIBLE and event.minute < len(applied)]
    expected = _by_minute(planned, len(applied))
    extra = applied - expected
    if (extra < -_NEGLIGIBLE).any():
        share = np.minimum(applied / np.maximum(expected, _NEGLIGIBLE), 1)
        shrunk = (e._replace(amount=e.amount * float(share[e.minute :][: e.duration_min].mean())) for e in planned)
        planned = [event for event in shrunk if event.amount > _NEGLIGIBLE]
    added = np.flatnonzero(extra > _NEGLIGIBLE).tolist()
    return planned + [Given(k, 1, float(extra[k]), added_kind, giver_by_minute.get(k, "Callback")) for k in added]


def _by_minute(events: list[Given], minutes: int) -> Floats:
    starts, durations, amounts = np.array([event[:3] for event in events]).reshape(-1, 3).T
    lengths = durations.astype(np.int64)
    covered = np.repeat(starts.astype(np.int64) - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    return np.bincount(covered, np.repeat(amounts / durations, lengths), minutes)[:minutes].astype(float, copy=False)
