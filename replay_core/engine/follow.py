"""The disturbance: the extra glucose flux that makes a twin's baseline reproduce its recorded CGM."""

import numpy as np

from replay_core.engine.course import Course
from replay_core.engine.layout import Plan
from replay_core.engine.loop import execute
from replay_core.recording import Recording
from replay_core.twin import Twin
from replay_core.units import HIGH_MG_DL, Floats

# Wiggles much shorter than this are the sensor's. Any longer, and brief lows would be smoothed away.
_SMOOTHING_MIN = 9.0
# In a gap, how long the model's error keeps its slope, and how long it takes to fade.
_SLOPE_LASTS_MIN = 15.0
_ERROR_LASTS_MIN = 180.0
_LONGEST_CADENCE_MIN = 15.0
_GAP_MIN = 30.0
_GAP_FLOOR_MG_DL = 80.0
_GAP_CEILING_MG_DL = HIGH_MG_DL - 5


def solve_disturbance(plan: Plan, target_mg_dl: Floats) -> Floats:
    """The flux [mg/kg/min] under which `plan`, with no disturbance of its own, puts out `target_mg_dl`."""
    target = np.array(target_mg_dl, dtype=np.float64)
    return execute(plan._replace(disturbance=np.empty(0), target_output=target)).solved_disturbance


def disturbance_for(twin: Twin) -> Floats:
    """Zero after the last reading, where there is nothing to follow."""
    course, recording = Course(twin), twin.recording
    followed = int(recording.glucose_minute[-1]) + 1
    target = course.baseline_output.copy()
    target[:followed] = _through_readings(recording, target[:followed])
    disturbance = solve_disturbance(course.unchanged, target)
    disturbance[followed:] = 0.0
    return disturbance


def _through_readings(recording: Recording, modelled: Floats) -> Floats:
    """The model's curve, bent smoothly onto the readings. In a gap it adds no low or high that was not seen."""
    minutes, readings = recording.glucose_minute.astype(int), recording.glucose_mg_dl
    if len(modelled) < 3:
        return modelled
    # A replay starts at the first reading, whenever that was taken.
    minutes, readings = np.append(0, minutes), np.append(readings[0], readings)
    spacing = np.diff(minutes, append=minutes[-1] + _LONGEST_CADENCE_MIN)
    stands_for_min = np.clip(spacing, 1, _LONGEST_CADENCE_MIN)
    stands_for_min[0] = 1e9
    curve = modelled + _smoothed(minutes, readings - modelled[minutes], stands_for_min)

    every_minute = np.arange(len(curve))
    in_gap = spacing[np.searchsorted(minutes, every_minute, side="right") - 1] > _GAP_MIN
    straight = np.interp(every_minute, minutes, curve[minutes])
    bounded = np.clip(curve, np.minimum(straight, _GAP_FLOOR_MG_DL), np.maximum(straight, _GAP_CEILING_MG_DL))
    return np.where(in_gap, bounded, curve)


def _smoothed(minutes: Floats, errors: Floats, weights: Floats) -> Floats:
    """The curve, at each minute, that best trades distance from `errors` against its curvature, slope and size."""
    from scipy.linalg import solveh_banded  # Slow to import, and a twin that stores its disturbance does not need it.

    bending = _SMOOTHING_MIN**4
    tension = bending / _SLOPE_LASTS_MIN**2
    weight = np.bincount(minutes, weights)
    bands = np.zeros((3, len(weight)))
    bands[0] = weight + tension / _ERROR_LASTS_MIN**2
    for stiffness, difference in ((tension, np.array([-1, 1])), (bending, np.array([1, -2, 1]))):
        places = len(weight) - len(difference) + 1
        for offset, factor in enumerate(difference):
            bands[: len(difference) - offset, offset : offset + places] += (
                stiffness * factor * difference[offset:, None]
            )
    return solveh_banded(bands, np.bincount(minutes, weights * errors), lower=True)
