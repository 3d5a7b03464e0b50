"""Counting nothing twice, when downloads overlap or two devices report the same thing."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence

import numpy as np

from replay_core.readers.events import NO_ROWS, Channel, Events, Rows
from replay_core.units import Floats

# How far apart two records of the same amount may be and still be one event.
SAME_DEVICE_S = 5
SAME_PORTAL_S = 90
OTHER_PORTAL_S = 600
SAME_READING_S = 120
SAME_MOMENT_S = 20
ECHO_S = 3600
ECHO_READINGS = 10


def by_time(rows: Rows) -> Rows:
    return rows if (np.diff(rows["time"]) >= 0).all() else rows[np.argsort(rows["time"], kind="stable")]


def merged(files: Sequence[Events], channel: Channel) -> Rows:
    parts = [file[channel] for file in files if len(file[channel])]
    return by_time(np.concatenate(parts) if len(parts) > 1 else parts[0]) if parts else NO_ROWS


def streams(files: Sequence[Events], channel: Channel) -> list[tuple[Events, Rows]]:
    """Each device of each file, the most trusted first: a pump before a diary, and then the fullest."""

    def split() -> Iterator[tuple[Events, Rows]]:
        for file in files:
            rows = file[channel]
            rows = rows[np.lexsort((rows["time"], rows["device"]))]
            if len(rows):
                yield from ((file, part) for part in np.split(rows, np.flatnonzero(np.diff(rows["device"])) + 1))

    def trust(stream: tuple[Events, Rows]) -> tuple[bool, int]:
        return channel != "glucose" and stream[0].therapy is not None, len(stream[1])

    return sorted(split(), key=trust, reverse=True)


def distinct_readings(files: Sequence[Events]) -> Rows:
    """The fullest sensor's readings, with its gaps filled from the others."""
    kept: list[Rows] = []
    times, reach_s = np.zeros(0), 0.0
    for file, rows in streams(files, "glucose"):
        gaps = np.diff(rows["time"])
        cadence_s = float(np.quantile(gaps[gaps > SAME_MOMENT_S], 0.75)) if (gaps > SAME_MOMENT_S).any() else 300.0
        is_alike = np.isclose(rows["amount"][1:], rows["amount"][:-1], atol=0.9, rtol=0)
        least_s = 1 if file.is_table else np.minimum(0.4 * cadence_s, np.where(is_alike, SAME_READING_S, SAME_MOMENT_S))
        rows = rows[np.r_[True, gaps >= least_s]]
        if kept:
            rows = rows[_distance(rows["time"], times) > reach_s]
        else:
            reach_s = 0.6 * min(cadence_s, 900)
        kept.append(rows)
        times = np.sort(np.r_[times, rows["time"]], kind="stable")
    if len(kept) < 2:
        return kept[0] if kept else NO_ROWS
    return by_time(np.concatenate([kept[0], _without_echo(by_time(np.concatenate(kept[1:])), kept[0])]))


def _distance(times: Floats, others: Floats) -> Floats:
    after = np.searchsorted(others, times)
    padded = np.r_[-np.inf, others, np.inf]
    return np.minimum(times - padded[after], padded[after + 1] - times)


def _without_echo(rows: Rows, trusted: Rows) -> Rows:
    """Drop runs that repeat the trusted readings an hour off, from a device whose clock was not changed."""
    keep = np.ones(len(rows), bool)
    for shift_s in (-ECHO_S, ECHO_S):
        match = trusted[np.minimum(np.searchsorted(trusted["time"], rows["time"] + shift_s - 90), len(trusted) - 1)]
        same = (np.abs(match["time"] - rows["time"] - shift_s) <= 90) & (match["amount"] == rows["amount"])
        edges = np.flatnonzero(np.diff(np.r_[False, same, False]))
        for first, end in edges.reshape(-1, 2):
            if end - first >= ECHO_READINGS and len(set(rows["amount"][first:end])) > 2:
                keep[first:end] = False
    return rows[keep]


def distinct_amounts(files: Sequence[Events], channel: Channel) -> Rows:
    """Meals or doses without their copies. A record can be the copy of only one from each other device."""
    kept: list[Rows] = []
    seen: dict[float, list[tuple[float, str]]] = {}
    for file, rows in streams(files, channel):
        keep = np.zeros(len(rows), bool)
        latest: dict[tuple[float, bool], float] = {}
        unmatched: dict[float, list[tuple[float, str]]] = {}
        amounts = np.round(rows["amount"], 2).tolist()
        records = zip(rows["time"].tolist(), amounts, (rows["duration_s"] > 300).tolist(), strict=True)
        for position, (time, amount, is_extended) in enumerate(records):
            is_repeat = time - latest.get((amount, is_extended), -np.inf) <= SAME_DEVICE_S
            latest[amount, is_extended] = time
            if not is_repeat:
                if amount not in unmatched:
                    unmatched[amount] = list(seen.get(amount, ()))
                keep[position] = not _take_match(unmatched[amount], time, file.format_name)
        for position in np.flatnonzero(keep).tolist():
            insort(seen.setdefault(amounts[position], []), (float(rows["time"][position]), file.format_name))
        kept.append(rows[keep])
    return by_time(np.concatenate(kept)) if kept else NO_ROWS


def _take_match(candidates: list[tuple[float, str]], time: float, format_name: str) -> bool:
    after = bisect_left(candidates, (time, ""))
    neighbours = range(max(after - 1, 0), min(after + 1, len(candidates)))
    for position in sorted(neighbours, key=lambda each: abs(candidates[each][0] - time)):
        other_time, other_format = candidates[position]
        if abs(other_time - time) <= (SAME_PORTAL_S if other_format == format_name else OTHER_PORTAL_S):
            del candidates[position]
            return True
    return False
