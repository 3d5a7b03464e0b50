"""Long twins for the benchmarks, made from short ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from replay_core import Twin


def repeated(twin: Twin, times: int) -> Twin:
    once, flux = twin.recording, twin.disturbance_mg_kg_min
    shifts = [copy * once.minutes for copy in range(times)]

    def shifted(events: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(replace(event, minute=event.minute + shift) for shift in shifts for event in events)

    longer = replace(
        once,
        basal_units_per_hour=np.tile(once.basal_units_per_hour, times),
        glucose_minute=np.concatenate([once.glucose_minute + shift for shift in shifts]),
        glucose_mg_dl=np.tile(once.glucose_mg_dl, times),
        meals=shifted(once.meals),
        boluses=shifted(once.boluses),
    )
    return replace(twin, recording=longer, disturbance_mg_kg_min=None if flux is None else np.tile(flux, times))
