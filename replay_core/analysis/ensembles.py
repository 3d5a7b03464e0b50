"""One noisy sensor is an anecdote: replay a scenario under hundreds, and under the twin's own uncertainty."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from replay_core.analysis.outcomes import checked_recording, curve_step_min, outcome_columns, run_singly
from replay_core.analysis.uncertainty import members_of
from replay_core.engine.batch import Kept, Progress, new_kept, run_batch
from replay_core.engine.driver import course_for
from replay_core.engine.layout import Plan
from replay_core.engine.scenario import Scenario
from replay_core.engine.sensor import Vettoretti19CGM
from replay_core.errors import InputError
from replay_core.twin import ParameterSet, Twin

USUAL_RUNS = 500
PERCENTILES = (5, 25, 50, 75, 95)
Scenarios = Scenario | Mapping[str, Scenario]


class Draws(NamedTuple):
    """The chance in each run: its sensor's seed, and which of the twin's alternatives it uses (-1: the twin itself)."""

    seeds: list[int]
    alternatives: list[int]


class Ensemble(NamedTuple):
    runs: pd.DataFrame
    bands: pd.DataFrame
    every_min: int


def ensemble(
    twin: Twin,
    scenarios: Scenarios,
    runs: int = USUAL_RUNS,
    *,
    uncertainty: bool = True,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """A row of outcomes for each run of a scenario, or of several by name. Run `n` of each meets the same chance."""
    return run_ensemble(twin, scenarios, runs, uncertainty=uncertainty, keep_curves=False, progress=progress).runs


def ensemble_bands(
    twin: Twin,
    scenarios: Scenarios,
    runs: int = USUAL_RUNS,
    *,
    uncertainty: bool = True,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """The same ensemble's percentiles of glucose [mg/dL], a row for each scenario and five minutes."""
    return run_ensemble(twin, scenarios, runs, uncertainty=uncertainty, progress=progress).bands


def ensemble_run(twin: Twin, scenario: Scenario, seed: int, alternative: int = -1) -> tuple[Twin, Scenario]:
    """What to hand to `replay` to see one run in full, given its row's `seed` and `alternative`."""
    scenario = replace(_with_sensor(scenario), seed=int(seed))
    if alternative < 0:
        return twin, scenario
    if alternative >= len(twin.uncertainty):
        raise InputError(f"This twin has {len(twin.uncertainty)} alternatives, counted from 0.")
    course, draw = course_for(twin, scenario), twin.uncertainty[alternative]
    other = replace(
        twin,
        name=f"{twin.name}, alternative {alternative + 1}",
        recording=course.recording,
        parameter_sets=tuple(ParameterSet({**s.theta, **draw}, s.u2ss, s.start_minute) for s in course.stretches),
        disturbance_mg_kg_min=members_of(twin, course)[alternative].disturbance,
        uncertainty=(),
    )
    # Unlogged carbs exist only in the twin's own disturbance.
    treatments = [each for each in scenario.treatments if each.logged or len(course.unchanged.disturbance)]
    return other, replace(scenario, inputs=None, follow_recording=None, treatments=treatments)


def run_ensemble(
    twin: Twin,
    scenarios: Scenarios,
    runs: int = USUAL_RUNS,
    *,
    uncertainty: bool = True,
    keep_curves: bool = True,
    progress: Progress | None = None,
) -> Ensemble:
    """Seeds count up from the first scenario's. One without a sensor is given the built-in one."""
    named = dict(scenarios) if isinstance(scenarios, Mapping) else {"What-if": scenarios}
    if not named or not isinstance(runs, Integral) or runs < 1:
        raise InputError("An ensemble needs a scenario, and a whole number of runs, 1 or more.")
    recordings = [checked_recording(twin, scenario, runs * len(named)) for scenario in named.values()]
    draws = _draws(next(iter(named.values())).seed, runs, len(twin.uncertainty) if uncertainty else 0)
    every_min = curve_step_min(runs, max(each.minutes for each in recordings)) if keep_curves else 0
    tables, bands = [], []
    for place, ((name, scenario), recording) in enumerate(zip(named.items(), recordings, strict=True)):
        kept = new_kept(runs, recording.minutes, every_min)
        _run(twin, _with_sensor(scenario), draws, kept, progress and _share(progress, place, len(named)))
        chance = {"scenario": name, "run": range(runs), "seed": draws.seeds, "alternative": draws.alternatives}
        tables.append(pd.DataFrame(chance | outcome_columns(kept.outcomes)))
        if keep_curves:
            bands.append(pd.DataFrame({"scenario": name, "time": recording.clock[:: kept.every_min], **_bands(kept)}))
    all_bands = pd.concat(bands, ignore_index=True) if bands else pd.DataFrame()
    return Ensemble(pd.concat(tables, ignore_index=True), all_bands, every_min)


def worst_run(runs: pd.DataFrame) -> pd.Series:
    """The run that goes lowest if any goes low, else the one with least time in range."""
    order = ["lowest_mg_dl", "in_range_pct"]
    return runs.sort_values(order if runs["below_pct"].any() else order[::-1], kind="stable").iloc[0]


def _with_sensor(scenario: Scenario) -> Scenario:
    return scenario if scenario.sensor else replace(scenario, sensor=Vettoretti19CGM())


def _share(progress: Progress, place: int, places: int) -> Progress:
    return lambda done: progress((place + done) / places)


def _draws(first_seed: int, runs: int, alternatives: int) -> Draws:
    """Each alternative takes an equal block of runs."""
    seeds = [(int(first_seed) + run) % 2**63 for run in range(runs)]
    return Draws(seeds, [run * alternatives // runs if alternatives else -1 for run in range(runs)])


def _run(twin: Twin, scenario: Scenario, draws: Draws, kept: Kept, progress: Progress | None) -> None:
    if not scenario.is_built_in:
        run_singly((ensemble_run(twin, scenario, *chance) for chance in zip(*draws, strict=True)), kept, progress)
    elif scenario.callbacks:
        run_batch(_plans(twin, scenario, draws), kept, progress)
    else:  # Nothing reads the sensor, so the runs of one alternative are all the same.
        alternatives, source = np.unique(draws.alternatives, return_inverse=True)
        distinct = kept.rows(0, len(alternatives))
        run_batch(_plans(twin, scenario, Draws(draws.seeds, alternatives.tolist())), distinct, progress)
        kept.outcomes[:], kept.curves[:] = distinct.outcomes[source], distinct.curves[source]


def _plans(twin: Twin, scenario: Scenario, draws: Draws) -> Iterator[Plan]:
    course, sensor = course_for(twin, scenario), scenario.sensor
    assert isinstance(sensor, Vettoretti19CGM)
    own = course.plan(scenario)
    others = [member.plan(own) for member in members_of(twin, course)] if draws.alternatives[0] >= 0 else []
    for seed, alternative in zip(*draws, strict=False):
        terms = sensor.terms(course.recording.minutes, np.random.default_rng(seed))
        yield (others[alternative] if others else own)._replace(sensor_terms=terms)


def _bands(kept: Kept) -> dict[str, np.ndarray]:
    # Sorting contiguous rows is many times faster than NumPy's percentiles along a column.
    ordered = np.ascontiguousarray(kept.curves.T)
    ordered.sort()
    ranks = np.rint(np.array(PERCENTILES) / 100 * (ordered.shape[1] - 1)).astype(int)
    return {f"p{percentile}_mg_dl": ordered[:, rank] for percentile, rank in zip(PERCENTILES, ranks, strict=True)}
