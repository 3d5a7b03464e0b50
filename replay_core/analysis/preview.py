"""The what-if at every position of the bolus slider, worked out ahead so that a chart can follow a drag."""

from dataclasses import replace

import numpy as np

from replay_core.engine.driver import course_for
from replay_core.engine.loop import execute
from replay_core.engine.scenario import Scenario
from replay_core.engine.settings import specs
from replay_core.twin import Twin
from replay_core.units import Floats

_LEAST, _MOST, _STEP = specs(Scenario)["bolus_scale"].slider
BOLUS_PERCENTS = tuple(range(round(100 * _LEAST), round(100 * _MOST) + 1, round(100 * _STEP)))


def bolus_scale_curves(twin: Twin, scenario: Scenario, first: int, last: int) -> Floats:
    """Glucose [mg/dL] from minute `first` to `last`, a row for each of BOLUS_PERCENTS. Built-in scenarios only."""
    course = course_for(twin, scenario)
    unscaled, plan = (course.plan(replace(scenario, bolus_scale=scale)) for scale in (0.0, 1.0))
    fixed_units = unscaled.doses["units"]
    scaled_units = plan.doses["units"] - fixed_units
    # Nothing after `last` bears on the span, so the runs stop there.
    plan = plan._replace(minute_of_day=plan.minute_of_day[:last], doses=plan.doses.copy())
    curves = np.empty((len(BOLUS_PERCENTS), last - first))
    for curve, percent in zip(curves, BOLUS_PERCENTS, strict=True):
        plan.doses["units"] = fixed_units + scaled_units * (percent / 100)
        curve[:] = execute(plan).output[first:]
    return curves
