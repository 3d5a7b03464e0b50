"""CPU time and size of twin files, against Python's own `json` on the same content.

python benchmarks/storage.py
"""

import io
import json
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from replay_core import Recording, Twin, load_twin
from replay_core.storage import bundled_twin, twin_to_json


def cpu_ms(job: Callable[[], object], repeats: int) -> float:
    job()
    start = time.process_time()
    for _ in range(repeats):
        job()
    return (time.process_time() - start) / repeats * 1000


def long_twin(days: int) -> Twin:
    """The worst case for size: a closed loop's basal, and a disturbance that changes every minute."""
    rng, twin, minutes = np.random.default_rng(1), bundled_twin("adult"), days * 1440
    times = np.arange(0, minutes, 5)
    meals, boluses = (
        tuple(replace(event, minute=event.minute + day * 1440) for day in range(days) for event in events)
        for events in (twin.recording.meals, twin.recording.boluses)
    )
    basal = np.repeat(rng.integers(0, 40, len(times)) / 20, 5)
    recording = Recording(twin.recording.start, basal, times, rng.integers(50, 300, len(times)), meals, boluses)
    return replace(twin, recording=recording, disturbance_mg_kg_min=rng.normal(size=minutes))


def load(content: bytes) -> Twin:
    return load_twin(io.BytesIO(content))


if __name__ == "__main__":
    pickled = (Path(__file__).parents[1] / "tests/data/replaybg/twin_day.pkl").read_bytes()
    print(f"ReplayBG's pickle, 1 day: load {cpu_ms(partial(load, pickled), 100):.1f} ms")
    for days in (1, 14, 90, 900):
        twin, repeats = long_twin(days), max(1, 100 // days)
        content = twin_to_json(twin)
        load_ms, parse_ms = (cpu_ms(partial(job, content), repeats) for job in (load, json.loads))
        save_ms = cpu_ms(partial(twin_to_json, twin), repeats)
        tracemalloc.start()
        load(content)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(
            f"JSON, {days} days: {len(content) / 1e6:.2f} MB, load and check {load_ms:.1f} ms "
            f"({load_ms / parse_ms:.1f}× json.loads, peak {peak_mb:.0f} MB), write {save_ms:.1f} ms"
        )
