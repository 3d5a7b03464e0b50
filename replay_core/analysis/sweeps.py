"""The whole landscape in place of one slider position: a scenario over one setting's values, or over two."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from replay_core.analysis.outcomes import checked_recording, curve_step_min, outcome_columns, run_singly
from replay_core.analysis.sweeps_settings import Setting, setting_named
from replay_core.engine.batch import Kept, Progress, new_kept, run_batch
from replay_core.engine.course import Course
from replay_core.engine.driver import course_for
from replay_core.engine.layout import Plan
from replay_core.engine.scenario import Scenario
from replay_core.errors import InputError
from replay_core.twin import Twin
from replay_core.units import Floats

LOW_GOAL_PCT = 4.0


class Axis(NamedTuple):
    name: str
    setting: Setting
    values: list[float]


class Sweep(NamedTuple):
    """`table` has a row for each point. `curves` has glucose [mg/dL] by time, a column for each, if they were kept."""

    table: pd.DataFrame
    curves: pd.DataFrame
    every_min: int
    baseline: dict[str, float]


def sweep(
    twin: Twin, scenario: Scenario, setting: str, values: ArrayLike | None = None, *, progress: Progress | None = None
) -> pd.DataFrame:
    """A row of outcomes for each value of one setting, such as "bolus_scale" or "CorrectionBolus.cf"."""
    return run_sweep(twin, scenario, [(setting, values)], progress=progress).table


def sweep_curves(
    twin: Twin, scenario: Scenario, setting: str, values: ArrayLike | None = None, *, progress: Progress | None = None
) -> pd.DataFrame:
    """The same sweep's glucose [mg/dL]: a row for every five minutes, and a column for each value."""
    return run_sweep(twin, scenario, [(setting, values)], keep_curves=True, progress=progress).curves


def sweep_map(
    twin: Twin,
    scenario: Scenario,
    x: str,
    y: str,
    x_values: ArrayLike | None = None,
    y_values: ArrayLike | None = None,
    *,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """A row of outcomes for each pair of values of two settings."""
    return run_sweep(twin, scenario, [(x, x_values), (y, y_values)], progress=progress).table


def run_sweep(
    twin: Twin,
    scenario: Scenario,
    asked: list[tuple[str, ArrayLike | None]],
    *,
    keep_curves: bool = False,
    progress: Progress | None = None,
) -> Sweep:
    """A point that is no valid scenario, such as a target above its threshold, has no row."""
    checked_recording(twin, scenario, 1)
    axes = [_axis(scenario, name, values) for name, values in asked]
    if len({axis.name for axis in axes}) < len(axes):
        raise InputError("Choose two different settings.")
    runs = int(np.prod([len(axis.values) for axis in axes]))
    recording = checked_recording(twin, scenario, runs)
    kept = new_kept(runs, recording.minutes, curve_step_min(runs, recording.minutes) if keep_curves else 0)
    points: list[tuple[float, ...]] = []
    if scenario.is_built_in:
        run_batch(_plans(course_for(twin, scenario), scenario, axes, points), kept, progress)
    else:
        run_singly(((twin, each) for each in _scenarios(scenario, axes, points)), kept, progress)
    by_name = {axis.name: values for axis, values in zip(axes, np.array(points).T, strict=True)}
    return _result(twin, scenario, by_name, kept.rows(0, len(points)))


def _axis(scenario: Scenario, name: str, values: ArrayLike | None) -> Axis:
    setting = setting_named(scenario, name)
    try:
        numbers = setting.usual_values() if values is None else np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"The values for {name} must be a list of numbers.") from None
    if numbers.ndim != 1 or not len(numbers):
        raise InputError(f"The values for {name} must be a list of one or more numbers.")
    for extreme in (numbers.min(), numbers.max()):
        setting.spec.check(name, float(extreme))
    return Axis(name, setting, numbers.tolist())


def scenario_at(scenario: Scenario, values: Mapping[str, float]) -> Scenario:
    """The scenario of one point, given its value for each swept setting."""
    return _applied(scenario, [(setting_named(scenario, name), float(value)) for name, value in values.items()])


def _applied(scenario: Scenario, values: list[tuple[Setting, float]]) -> Scenario:
    if not values:
        return scenario
    (setting, value), *others = values
    try:
        changed = setting.applied(scenario, value)
    except InputError:  # It may be valid once the others are in place, as a target is under a raised threshold.
        return setting.applied(_applied(scenario, others), value)
    return _applied(changed, others)


def _scenarios(scenario: Scenario, axes: list[Axis], points: list[tuple[float, ...]]) -> Iterator[Scenario]:
    """Each valid point's scenario, noting the point in `points`."""
    *outer, inner = axes
    problem = None
    for row in product(*(axis.values for axis in outer)):
        start, pending = scenario, [(axis.setting, value) for axis, value in zip(outer, row, strict=True)]
        with suppress(InputError):  # Once for the whole row, where that is valid by itself.
            start, pending = _applied(scenario, pending), []
        for value in inner.values:
            try:
                changed = _applied(start, [(inner.setting, value), *pending])
            except InputError as error:
                problem = error
            else:
                points.append((*row, value))
                yield changed
    if problem and not points:
        raise problem


def _plans(course: Course, scenario: Scenario, axes: list[Axis], points: list[tuple[float, ...]]) -> Iterator[Plan]:
    """Where two settings feed different parts of a plan, 41 + 41 plans make all 41 × 41."""
    parts = [_part_of_plan(axis.setting) for axis in axes]
    if set(parts) == {"policies"}:
        yield from map(course.plan, _scenarios(scenario, axes, points))
        return
    if len(set(parts)) == 1:
        # Checking and packing the same policies for every point would take a third of the planning.
        given: dict[str, Any] = vars(scenario) | {"callbacks": ()}
        policies, bare = course.plan(scenario).policies, type(scenario)(**given)
        yield from (course.plan(each)._replace(policies=policies) for each in _scenarios(bare, axes, points))
        return
    xs: list[tuple[float, ...]] = []
    ys: list[tuple[float, ...]] = []
    columns = [course.plan(each) for each in _scenarios(scenario, axes[1:], ys)]
    for row in map(course.plan, _scenarios(scenario, axes[:1], xs)):
        points += [xs[-1] + y for y in ys]
        if parts[1]:
            yield from (row._replace(**{parts[1]: getattr(column, parts[1])}) for column in columns)
        else:
            yield from (column._replace(**{parts[0]: getattr(row, parts[0])}) for column in columns)


def _part_of_plan(setting: Setting) -> str:
    """The one field of a Plan that this setting changes, and that only settings like it change; else empty."""
    field = str(setting.path[0])
    if field == "callbacks":
        return "policies"
    return "basal_units_per_hour" if field.startswith(("basal_", "long_acting")) else ""


def _result(twin: Twin, scenario: Scenario, points: dict[str, Floats], kept: Kept) -> Sweep:
    recording = scenario.inputs or twin.recording
    unchanged = new_kept(1, recording.minutes)
    run_singly([(twin, scenario.baseline())], unchanged)
    baseline = {name: float(values[0]) for name, values in outcome_columns(unchanged.outcomes).items()}
    columns = points | outcome_columns(kept.outcomes)
    columns["low_over_goal"] = columns["below_pct"] > LOW_GOAL_PCT
    columns["low_over_baseline"] = columns["below_pct"] > baseline["below_pct"]
    if not kept.every_min:
        return Sweep(pd.DataFrame(columns), pd.DataFrame(), 0, baseline)
    name, values = next(iter(points.items()))
    times = pd.Index(recording.clock[:: kept.every_min], name="time")
    curves = pd.DataFrame(kept.curves.T, times, pd.Index(values, name=name), copy=False)
    return Sweep(pd.DataFrame(columns), curves, kept.every_min, baseline)
