"""A twin has only been checked near the doses that the person took. Say when a what-if leaves them far behind."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from replay_core.engine.driver import replay
from replay_core.engine.result import Replay
from replay_core.twin import Twin
from replay_core.units import Floats, grams_text, number_text, units_text

FAR_ABOVE = 1.6
FAR_BELOW = 0.45
BURST_H = 3
BASAL_STRETCH_H = 5
_BIN_MIN = 30
# Less than this is never far, however little was recorded.
_SMALL_UNITS, _SMALL_GRAMS = 1.0, 40.0


class _Dosing(NamedTuple):
    largest_burst_units: float
    largest_burst_grams: float
    insulin_units_per_hour: float
    least_basal_units_per_hour: float
    most_basal_units_per_hour: float


_RECORDED: WeakKeyDictionary[Twin, _Dosing] = WeakKeyDictionary()


def beyond_recording(what_if: Replay) -> str | None:
    """One sentence if its insulin or carbs go far beyond anything in the twin's recording, else None."""
    twin = what_if.twin
    if twin not in _RECORDED:
        _RECORDED[twin] = _dosing(replay(twin))
    how = _how(_dosing(what_if), _RECORDED[twin])
    return how and f"Far beyond the recording, so less certain: {how}."


def _how(tried: _Dosing, recorded: _Dosing) -> str | None:
    if tried.largest_burst_units > max(FAR_ABOVE * recorded.largest_burst_units, _SMALL_UNITS):
        return (
            f"{units_text(tried.largest_burst_units)} of bolus within {BURST_H} hours, "
            f"where the most recorded is {number_text(recorded.largest_burst_units)}"
        )
    if tried.most_basal_units_per_hour > FAR_ABOVE * recorded.most_basal_units_per_hour:
        return (
            f"basal of {units_text(tried.most_basal_units_per_hour)} an hour for {BASAL_STRETCH_H} hours, "
            f"where the most recorded is {number_text(recorded.most_basal_units_per_hour, 2)}"
        )
    if tried.least_basal_units_per_hour < FAR_BELOW * recorded.least_basal_units_per_hour:
        return (
            f"basal averaging {units_text(tried.least_basal_units_per_hour)} an hour over {BASAL_STRETCH_H} hours, "
            f"where the least recorded is {number_text(recorded.least_basal_units_per_hour, 2)}"
        )
    if tried.largest_burst_grams > max(FAR_ABOVE * recorded.largest_burst_grams, _SMALL_GRAMS):
        return (
            f"{grams_text(tried.largest_burst_grams)} of carbs within {BURST_H} hours, "
            f"where the most recorded is {grams_text(recorded.largest_burst_grams)}"
        )
    if recorded.insulin_units_per_hour:
        share = tried.insulin_units_per_hour / recorded.insulin_units_per_hour
        if not 1 / FAR_ABOVE <= share <= FAR_ABOVE:
            return f"{share:.0%} of the recorded insulin in all"
    return None


def _dosing(result: Replay) -> _Dosing:
    bolus_units, basal = result.bolus_units, result.basal_units_per_hour
    stretch_min = min(BASAL_STRETCH_H * 60, len(basal))
    stretches = _window_sums(basal, stretch_min) / stretch_min
    return _Dosing(
        float(_window_sums(bolus_units, BURST_H * 60).max()),
        float(_window_sums(result.carbs_g, BURST_H * 60).max()),
        float(60 * bolus_units.mean() + basal.mean()),
        float(stretches.min()),
        float(stretches.max()),
    )


def _window_sums(per_minute: Floats, window_min: int) -> Floats:
    """Over windows that start every half hour."""
    if len(per_minute) < window_min + _BIN_MIN:
        return per_minute.sum(keepdims=True) * min(window_min / len(per_minute), 1)
    totals = np.cumsum(per_minute[::-1])[::-1]
    starts = np.append(np.arange(0, len(per_minute) - window_min, _BIN_MIN), len(per_minute) - window_min)
    return totals[starts] - np.append(totals[starts[:-1] + window_min], 0)
