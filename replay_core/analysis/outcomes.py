"""What sweeps, ensembles and cohorts share: running their members, and turning what is kept into a table."""

import copy
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from replay_core.analysis.events import SHORTEST_MIN
from replay_core.engine.batch import Kept, Progress, keep
from replay_core.engine.context import run_with_python
from replay_core.engine.driver import course_for
from replay_core.engine.layout import Records
from replay_core.engine.loop import execute
from replay_core.engine.scenario import Scenario
from replay_core.errors import InputError
from replay_core.recording import ROW_MINUTES, Recording
from replay_core.twin import Twin

MAX_RUNS = 250_000
MAX_REPLAYED_DAYS = 5_000_000
MAX_CURVE_POINTS = 40_000_000


def checked_recording(twin: Twin, scenario: Scenario, runs: int) -> Recording:
    """The days that a batch of this many runs will replay, if it is one that can be run."""
    if not isinstance(twin, Twin) or not isinstance(scenario, Scenario):
        raise InputError("Give a Twin, from load_twin or fit_twin, and then a Scenario.")
    recording = scenario.inputs or twin.recording
    if runs > MAX_RUNS or runs * recording.days > MAX_REPLAYED_DAYS:
        raise InputError(f"One batch holds up to {MAX_RUNS:,} runs and {MAX_REPLAYED_DAYS:,} days. Ask for fewer.")
    return recording


def curve_step_min(runs: int, minutes: int) -> int:
    """Five minutes, or a multiple of that where so many curves would not fit in memory."""
    return ROW_MINUTES * -(-runs * minutes // (ROW_MINUTES * MAX_CURVE_POINTS))


def run_singly(members: Iterable[tuple[Twin, Scenario]], kept: Kept, progress: Progress | None = None) -> None:
    """For members that share no days, or hold a user's code. Each gets a copy of that code's memory."""
    for member, (twin, scenario) in enumerate(members):
        course = course_for(twin, scenario)
        plan = course.plan(scenario)
        if scenario.is_built_in:
            keep(plan, execute(plan), kept, member)
        else:
            plan, work, logged = run_with_python(course, plan, _with_copied_code(scenario))
            keep(plan, work, kept, member)
            kept.outcomes["actions"][member] += len(logged)
        if progress:
            progress((member + 1) / len(kept.outcomes))


def _with_copied_code(scenario: Scenario) -> Scenario:
    try:
        callbacks, sensor = copy.deepcopy((scenario.callbacks, scenario.sensor))
    except TypeError as error:
        raise InputError(f"Each run needs its own copy of your callback or sensor, but Python {error}.") from None
    return replace(scenario, callbacks=callbacks, sensor=sensor)


def outcome_columns(outcomes: Records) -> dict[str, np.ndarray]:
    """`has_low` is the consensus event: 15 minutes in a row below 70 mg/dL."""
    minutes = outcomes["band_minutes"][:, :5]
    very_low, low, in_range, high, very_high = 100 * minutes.T / np.maximum(minutes.sum(axis=1), 1)
    return {
        "in_range_pct": in_range,
        "below_pct": very_low + low,
        "very_low_pct": very_low,
        "above_pct": high + very_high,
        "very_high_pct": very_high,
        **{name: outcomes[name] for name in ("mean_mg_dl", "lowest_mg_dl", "highest_mg_dl", "longest_low_min")},
        "has_low": outcomes["longest_low_min"] >= SHORTEST_MIN,
        **{name: outcomes[name] for name in ("actions", "insulin_units")},
    }
