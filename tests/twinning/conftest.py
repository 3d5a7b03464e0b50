from dataclasses import replace

import numpy as np
import pytest

from replay_core import fit_twin, read_recording, replay
from replay_core.readers.prepare import cut
from replay_core.storage import bundled_twin


@pytest.fixture(scope="session")
def body():
    """A synthetic person whose true answers are known."""
    return bundled_twin("night-lows")


@pytest.fixture(scope="session")
def logged(body):
    """Four days of that person, through a sensor with white noise."""
    minutes = np.arange(0, body.recording.minutes, 5)
    readings = replay(body).output[minutes] + np.random.default_rng(1).normal(0, 3, len(minutes))
    return cut(replace(body.recording, glucose_minute=minutes, glucose_mg_dl=readings), 0, 4 * 1440)


@pytest.fixture(scope="session")
def fitted(body, logged):
    return fit_twin(logged, body.body_weight_kg)


@pytest.fixture(params=["uom-2301", "uom-2308", "uom-2314", "uom-2401"])
def real_days(request, shared):
    """Closed loop, pump, and injections with a 15-minute sensor."""
    return read_recording(shared / "reference" / "real-people" / f"{request.param}.csv")
