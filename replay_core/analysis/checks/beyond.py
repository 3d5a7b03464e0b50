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
    minutes = len(result.output)
    starts = np.arange(0, minutes, _BIN_MIN)
    amounts = (result.bolus_units, result.carbs_g, result.basal_units_per_hour)
    bolus_units, carbs_g, basal = (np.add.reduceat(per_minute, starts) for per_minute in amounts)
    bin_min = np.minimum(minutes - starts, _BIN_MIN).astype(np.float64)
    rates = _window_sums(basal, BASAL_STRETCH_H) / _window_sums(bin_min, BASAL_STRETCH_H)
    return _Dosing(
        float(_window_sums(bolus_units, BURST_H).max()),
        float(_window_sums(carbs_g, BURST_H).max()),
        float(60 * bolus_units.sum() + basal.sum()) / minutes,
        float(rates.min()),
        float(rates.max()),
    )


def _window_sums(bins: Floats, hours: int) -> Floats:
    return np.convolve(bins, np.ones(min(hours * 60 // _BIN_MIN, len(bins))), "valid")
