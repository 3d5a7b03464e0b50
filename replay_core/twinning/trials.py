"""The simulations that a fit repeats for each candidate set of parameters."""

from datetime import datetime

import numpy as np

from replay_core.engine.course import Course
from replay_core.engine.layout import Plan
from replay_core.engine.loop import execute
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
        self._twin = twin
        self._units = _CORRECTION_SHARE_OF_DAILY_UNITS * daily_units(twin.recording)
        self._plans = [Course(twin).unchanged, self._fast(), self._fast(Bolus(0, self._units, "correction"))]

    def run(self, theta: Theta) -> tuple[Floats, float]:
        """Glucose over the recorded days, and the correction factor: the largest fall per unit while fasting."""
        twin = self._twin
        periods, _ = pack_periods([Stretch(0, {**twin.theta, **theta}, twin.u2ss)], twin.blueprint)
        recorded, fasting, corrected = (execute(plan._replace(periods=periods)).output for plan in self._plans)
        return recorded, max(float((fasting - corrected).max()) / self._units, 1e-6)

    def _fast(self, *boluses: Bolus) -> Plan:
        basal = np.full(_WATCHED_MIN, self._twin.recording.basal_units_per_hour.mean())
        start = datetime(2000, 1, 1, LUNCH_HOUR)
        day = Recording(start, basal, np.zeros(1), np.array([_CORRECTED_FROM_MG_DL]), boluses=boluses)
        return Course(self._twin, day).unchanged
