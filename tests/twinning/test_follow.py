from dataclasses import replace

import numpy as np
import pytest

from replay_core import Bolus, Meal, Scenario, Twin, replay
from replay_core.readers.prepare import cut

FOLLOW = Scenario(follow_recording=True)


@pytest.fixture
def following(logged):
    """The baseline of a ReplayBG twin, which fits badly, made to follow these readings."""

    def baseline(minutes, readings, scenario=FOLLOW, **events):
        day = replace(cut(logged, 0, 1440), glucose_minute=minutes, glucose_mg_dl=readings, **events)
        return replay(Twin.from_replaybg({"SG": 0.004}, day, 70), scenario).output

    return baseline


def test_the_baseline_is_closer_to_the_truth_than_the_noisy_readings(body, logged, fitted):
    minutes = logged.glucose_minute.astype(int)
    true = replay(body).output[minutes]
    assert np.std(replay(fitted).output[minutes] - true) < 0.8 * np.std(logged.glucose_mg_dl - true)


@pytest.mark.parametrize("cadence_min", [1, 5, 15])
def test_a_brief_low_is_kept(following, cadence_min):
    minutes = np.arange(0, 1440, cadence_min)
    baseline = following(minutes, 110 - 60 * np.exp(-(((minutes - 180) / 30) ** 2)))
    assert baseline.min() < 54 and baseline.max() < 125


@pytest.mark.parametrize(
    "events",
    [{"meals": (Meal(620, 150, "lunch"),), "boluses": ()}, {"meals": (), "boluses": (Bolus(620, 20, "lunch"),)}],
)
def test_a_gap_gains_no_low_or_high_whatever_the_model_expects(following, events):
    minutes = np.r_[0:600:5, 960:1440:5]
    baseline = following(minutes, np.full(len(minutes), 120), **events)
    assert baseline.min() > 75 and baseline.max() < 180


def test_a_steep_fall_into_a_gap_is_not_carried_on(following):
    minutes = np.r_[0:300:5, 600:1440:5]
    baseline = following(minutes, np.interp(minutes, [235, 295, 600], [220, 90, 120]), meals=(), boluses=())
    assert baseline.min() > 75


@pytest.mark.parametrize("minute", [0, 1, 2])
def test_a_single_first_reading_leaves_the_model_as_it_is(following, minute):
    assert following([minute], [140]) == pytest.approx(following([minute], [140], Scenario()), abs=1)


def test_repeated_and_fractional_times_are_followed(following):
    minutes = np.repeat(np.arange(0.5, 1439, 5), 2)
    assert following(minutes, np.tile([150, 154], len(minutes) // 2))[60:-10] == pytest.approx(152, abs=2)
