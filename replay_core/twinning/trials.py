"""The simulations that a fit repeats for each candidate set of parameters."""

from datetime import datetime

import numpy as np

from replay_core.engine.course import Course
from replay_core.engine.layout import Plan, Records, Work, new_work
from replay_core.engine.loop import run_open_loop
from replay_core.engine.periods import LUNCH_HOUR, Stretch, pack_periods
from replay_core.parameters import Theta
from replay_core.recording import Bolus, Recording
from replay_core.twin import Twin
from replay_core.twinning.priors import daily_units
from replay_core.units import Floats

_CORRECTED_FROM_MG_DL = 200.0
_CORRECTION_SHARE_OF_DAILY_UNITS = 0.04
_WATCHED_MIN = 600


class Trials:
    def __init__(self, twin: Twin) -> None:
        self._twin, self._theta = twin, dict(twin.theta)
        self._units = _CORRECTION_SHARE_OF_DAILY_UNITS * daily_units(twin.recording)
        self._recorded = Course(twin).unchanged
        self._fasting, self._corrected = self._fast(), self._fast(Bolus(0, self._units, "correction"))
        self._work, self._fasting_work = new_work(self._recorded), new_work(self._corrected)

    def pack(self, theta: Theta) -> Records:
        return pack_periods([Stretch(0, {**self._theta, **theta}, self._twin.u2ss)], self._twin.blueprint)[0]

    def glucose(self, periods: Records) -> Floats:
        """Over the recorded days. The next call overwrites it."""
        return _output(self._recorded, periods, self._work)

    def correction_factor(self, periods: Records) -> float:
        """The largest fall per unit after a small correction, while fasting."""
        fall = _output(self._fasting, periods, self._fasting_work).copy()
        fall -= _output(self._corrected, periods, self._fasting_work)
        return max(float(fall.max()) / self._units, 1e-6)

    def _fast(self, *boluses: Bolus) -> Plan:
        basal = np.full(_WATCHED_MIN, self._twin.recording.basal_units_per_hour.mean())
        start = datetime(2000, 1, 1, LUNCH_HOUR)
        day = Recording(start, basal, np.zeros(1), np.array([_CORRECTED_FROM_MG_DL]), boluses=boluses)
        return Course(self._twin, day).unchanged


def _output(plan: Plan, periods: Records, work: Work) -> Floats:
    plan.periods[:] = periods
    run_open_loop(plan, work)
    return work.output
