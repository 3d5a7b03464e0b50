"""Many replays of the same days in compiled code, keeping a few figures of each and, if asked, a thinned curve."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay_core.engine.bands import count_bands
from replay_core.engine.batch_pool import in_turns
from replay_core.engine.jit import at, kernel, part
from replay_core.engine.layout import Plan, Record, Records, Work, new_work
from replay_core.engine.loop import run
from replay_core.units import LOW_MG_DL, MINUTES_PER_DAY, Floats

Curves = NDArray[np.float32]
Progress = Callable[[float], object]

# `band_minutes` is what `count_bands` counts. `actions` are the policies' own.
OUTCOME = np.dtype(
    [
        ("band_minutes", "i8", (6,)),
        *((name, "i8") for name in ("longest_low_min", "actions")),
        *((name, "f8") for name in ("mean_mg_dl", "lowest_mg_dl", "highest_mg_dl", "insulin_units")),
    ]
)
# A few milliseconds of work: long enough to hide the hand-over, short enough that nobody waits behind it.
_JOB_MINUTES = 160 * MINUTES_PER_DAY
_MOST_IN_A_JOB = 256


class Kept(NamedTuple):
    """A row for each member. `curves` has glucose at every `every_min` minutes, or no columns."""

    outcomes: Records
    curves: Curves
    every_min: int

    def rows(self, first: int, last: int) -> "Kept":
        return Kept(self.outcomes[first:last], self.curves[first:last], self.every_min)


class Variants(NamedTuple):
    """The parts of a Plan that may differ within one job, each holding its distinct values along a new first axis."""

    basal_units_per_hour: Floats
    doses: Records
    meals: Records
    policies: Floats
    sensor_terms: Floats


_varying = attrgetter(*Variants._fields)


def new_kept(members: int, minutes: int, curve_every_min: int = 0) -> Kept:
    points = len(range(0, minutes, curve_every_min)) if curve_every_min else 0
    return Kept(np.zeros(members, OUTCOME), np.empty((members, points), np.float32), curve_every_min)


def run_batch(plans: Iterable[Plan], kept: Kept, progress: Progress | None = None) -> None:
    """Fill a row of `kept` for each plan. Plans are drawn only as they are needed, so they may be made on the way."""
    for done in in_turns(_jobs(iter(plans), kept)):
        if progress:
            progress(done / len(kept.outcomes))


def _jobs(plans: Iterator[Plan], kept: Kept) -> Iterator[Callable[[], int]]:
    done = 0
    for first in plans:
        size = min(max(_JOB_MINUTES // len(first.minute_of_day), 1), _MOST_IN_A_JOB)
        for _, alike in groupby([first, *islice(plans, size - 1)], _footing):
            members = list(alike)
            yield partial(_run_job, *_stack(members), kept.rows(done, done + len(members)), done + len(members))
            done += len(members)


def _footing(plan: Plan) -> tuple[object, ...]:
    """What the members of one job have in common. Periods belong to one course, or one alternative to it."""
    shapes = (len(plan.doses), len(plan.meals), plan.policies.shape, len(plan.sensor_terms))
    return id(plan.periods), id(plan.disturbance), id(plan.on_board_curve), plan.treatments.tobytes(), shapes


def _stack(members: list[Plan]) -> tuple[Plan, Variants, NDArray[np.int64]]:
    """A plan to overwrite, the values to overwrite it with, and which of them each member takes."""
    stacks, picks = [], []
    for arrays in zip(*map(_varying, members), strict=True):
        distinct = dict(zip(map(id, arrays), arrays, strict=True))
        place = dict(zip(distinct, range(len(distinct)), strict=True))
        picks.append(list(map(place.__getitem__, map(id, arrays))))
        # Joining bytes, since NumPy would compare and copy records field by field.
        joined = np.frombuffer(bytearray().join(map(np.ndarray.tobytes, distinct.values())), arrays[0].dtype)
        stacks.append(joined.reshape(len(distinct), *arrays[0].shape))
    scratch = {name: np.empty_like(stack[0]) for name, stack in zip(Variants._fields, stacks, strict=True)}
    return members[0]._replace(**scratch), Variants(*stacks), np.array(picks)


def _run_job(plan: Plan, variants: Variants, picks: NDArray[np.int64], kept: Kept, done_after: int) -> int:
    _run_members(plan, new_work(plan), variants, picks, kept)
    return done_after


@kernel
def _run_members(plan: Plan, work: Work, variants: Variants, picks: NDArray[np.int64], kept: Kept) -> None:
    for member in range(len(kept.outcomes)):
        _take(plan.basal_units_per_hour, variants.basal_units_per_hour, picks[0], member)
        _take(plan.doses, variants.doses, picks[1], member)
        _take(plan.meals, variants.meals, picks[2], member)
        _take(plan.policies, variants.policies, picks[3], member)
        _take(plan.sensor_terms, variants.sensor_terms, picks[4], member)
        run(plan, work)
        keep(plan, work, kept, member)


@part
def _take(target: Records, choices: Records, picks: NDArray[np.int64], member: int) -> None:
    if member == 0 or picks[member] != picks[member - 1]:
        cells, source = target.flat, choices[picks[member]].flat
        for index in range(target.size):
            cells[index] = source[index]


@kernel
def keep(plan: Plan, work: Work, kept: Kept, member: int) -> None:
    """Write a finished run into its row."""
    outcome, glucose = kept.outcomes[member], work.output
    count_bands(glucose, outcome.band_minutes)
    _keep_totals(outcome, plan, work)
    actions = 0
    for index in range(work.now[0].actions):
        actions += work.actions[index].slot >= 0
    outcome.actions = actions
    for point in range(kept.curves.shape[1]):
        kept.curves[member, point] = glucose[at(point * kept.every_min)]


@part
def _keep_totals(outcome: Record, plan: Plan, work: Work) -> None:
    glucose, bolus, basal = work.output, at(plan.channels.bolus), at(plan.channels.basal)
    total = insulin = 0.0
    lowest = highest = glucose[0]
    low_for = longest_low = 0
    for k in range(len(glucose)):
        level = glucose[at(k)]
        total += level
        insulin += work.inputs[at(k), bolus] + work.inputs[at(k), basal]
        lowest = level if level < lowest else lowest
        highest = level if level > highest else highest
        low_for = low_for + 1 if level < LOW_MG_DL else 0
        longest_low = max(longest_low, low_for)
    outcome.mean_mg_dl, outcome.lowest_mg_dl, outcome.highest_mg_dl = total / len(glucose), lowest, highest
    outcome.insulin_units, outcome.longest_low_min = insulin / plan.per_amount, longest_low
