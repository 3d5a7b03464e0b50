"""CPU time of the layers, the causes of lows and a lesson's text, each on a fresh replay, as a page would ask."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from long_twins import repeated

from replay_core import CorrectionBolus, HybridClosedLoop, HypoTreatment, Replay, Scenario, Twin, replay
from replay_core.analysis.low_causes import low_causes
from replay_core.analysis.on_board import carb_layers, insulin_layers
from replay_core.lessons import BUNDLED_LESSONS, Outcome, bundled_lesson
from replay_core.storage import bundled_twin
from replay_core.units import MINUTES_PER_DAY

SCENARIOS = {
    "corrections": Scenario(bolus_scale=1.2, callbacks=[CorrectionBolus(), HypoTreatment()]),
    "closed loop": Scenario(bolus_scale=1.5, callbacks=[HybridClosedLoop()]),
}


def cpu_ms(job: Callable[[], object]) -> float:
    job()
    times = []
    for _ in range(15):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def layers(result: Replay, first: int) -> object:
    return insulin_layers(result, first), carb_layers(result, first)


def on_fresh_replays(job: Callable[[Replay, int], object], twin: Twin, scenario: Scenario, first: int) -> float:
    fresh = [replay(twin, scenario) for _ in range(16)]
    return cpu_ms(lambda: job(fresh.pop(), first))


def lesson_text(lesson_id: str) -> object:
    lesson = bundled_lesson(lesson_id)
    return Outcome(lesson).lines((*lesson.choices, *lesson.findings, *lesson.point))


if __name__ == "__main__":
    print(f"{'ms':24}{'replay':>9}{'layers: a day':>15}{'all':>8}{'causes: a day':>15}{'all':>8}{'lows':>6}")
    for days in (1, 14, 90):
        twin = repeated(bundled_twin("adult"), days)
        for name, scenario in SCENARIOS.items():
            row = f"{f'{days} days, {name}':24}{cpu_ms(partial(replay, twin, scenario)):9.2f}"
            for job in (layers, low_causes):
                row += f"{on_fresh_replays(job, twin, scenario, (days - 1) * MINUTES_PER_DAY):15.2f}"
                row += f"{on_fresh_replays(job, twin, scenario, 0):8.2f}"
            print(f"{row}{len(low_causes(replay(twin, scenario))):6}")
    for lesson_id in BUNDLED_LESSONS:
        print(f"{lesson_id:24}{cpu_ms(partial(lesson_text, lesson_id)):9.2f}")
