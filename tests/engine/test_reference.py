"""ReplayBG's own outputs, on the compiled path and the Python-driven one."""

import numpy as np
import pytest

from replay_core import CorrectionBolus, HypoTreatment, Scenario, Vettoretti19CGM, replay
from tests.engine.cases import REFERENCE, CapBolus, Watcher, case, reference_twin

CALLBACKS = {each.__name__: each for each in (CorrectionBolus, HypoTreatment, CapBolus)}
ONE_PIECE = sorted(path.stem for path in REFERENCE.glob("*.json") if path.stem != "two_days_chained")
PATHS = pytest.mark.parametrize("extra", [[], [Watcher()]], ids=["compiled", "python"])


def test_every_case_is_here():
    assert len(ONE_PIECE) == 13


@PATHS
@pytest.mark.parametrize("name", ONE_PIECE)
def test_matches_replaybg(name, extra):
    given = case(name)
    scenario = Scenario(
        bolus_scale=given["bolus_scale"],
        basal_scale=given["basal_scale"],
        callbacks=[CALLBACKS[each.pop("type")](**each) for each in given["callbacks"]] + extra,
        sensor=Vettoretti19CGM(**given["sensor"]) if "sensor" in given else None,
    )
    twin = reference_twin(name)
    result, expected = replay(twin, scenario), given["expected"]
    assert twin.blueprint == given["blueprint"]
    np.testing.assert_allclose(result.output, expected["output"], rtol=0, atol=1e-6)
    assert result["actions"] == [pytest.approx(action, abs=1e-6) for action in expected["actions"]]
    if "measurement" in expected:
        np.testing.assert_allclose(result.measurement, expected["measurement"], rtol=0, atol=1e-6)


@PATHS
def test_chained_days_match_but_for_replaybgs_repeated_minute(extra):
    output = replay(reference_twin("two_days_chained"), Scenario(callbacks=extra)).output
    error = np.abs(output - case("two_days_chained")["expected"]["output"])
    assert error[:1440].max() < 1e-6
    assert error[1440:].max() < 2
