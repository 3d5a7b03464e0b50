"""The disturbance: the extra glucose flux that makes a twin's baseline reproduce its recorded CGM."""

import numpy as np

from replay_core.engine.course import Course
from replay_core.engine.layout import Plan
from replay_core.engine.loop import execute
from replay_core.twin import Twin
from replay_core.units import Floats


def solve_disturbance(plan: Plan, target_mg_dl: Floats) -> Floats:
    """The flux [mg/kg/min] under which `plan`, with no disturbance of its own, puts out `target_mg_dl`."""
    target = np.array(target_mg_dl, dtype=np.float64)
    return execute(plan._replace(disturbance=np.empty(0), target_output=target)).solved_disturbance


def disturbance_for(twin: Twin) -> Floats:
    recording = twin.recording
    target = np.interp(np.arange(recording.minutes), recording.glucose_minute, recording.glucose_mg_dl)
    return solve_disturbance(Course(twin).unchanged, target)
