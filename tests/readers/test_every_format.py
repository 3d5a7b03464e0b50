"""What must hold in every format: totals, clock changes, overlapping downloads and privacy."""

import numpy as np
import pytest

from replay_core import Twin, read_recording
from replay_core.readers import ready_to_fit
from replay_core.storage import twin_to_json
from tests.readers import exports
from tests.readers.exports import WITH_BASAL, WRITERS, live, opened

every_format = pytest.mark.parametrize("write", WRITERS)


def assert_holds(recording, slots, has_basal=True):
    assert recording.start == slots[0].time.replace(tzinfo=None)
    assert recording.glucose_minute.tolist() == list(range(0, 5 * len(slots), 5))
    assert recording.glucose_mg_dl == pytest.approx([slot.glucose_mg_dl for slot in slots])
    meals = [(5 * step, slot) for step, slot in enumerate(slots) if slot.carbs_g]
    assert [(meal.minute, round(meal.grams)) for meal in recording.meals] == [(at, slot.carbs_g) for at, slot in meals]
    doses = [(bolus.minute, round(bolus.units, 6)) for bolus in recording.boluses]
    assert doses == [(at, slot.bolus_units) for at, slot in meals]
    assert recording.time_at(recording.meals[-1].minute) == meals[-1][1].time.replace(tzinfo=None)
    if has_basal:
        assert recording.basal_units_per_hour == pytest.approx(np.repeat([slot.basal_rate for slot in slots], 5))
    else:
        assert recording.basal_units is None


@every_format
def test_every_reading_unit_and_gram_arrives_on_time(write):
    slots = live()
    recording = read_recording(opened(write(slots)))
    assert_holds(recording, slots, write in WITH_BASAL)
    assert [meal.kind for meal in recording.meals] == ["breakfast", "lunch", "dinner"] * 2
    assert [bolus.kind for bolus in recording.boluses] == ["breakfast", "lunch", "dinner"] * 2


@every_format
@pytest.mark.parametrize(
    ("first_day", "zone", "shift_min"),
    [
        ("2025-03-29", "Europe/Berlin", 60),
        ("2025-10-25", "Europe/London", -60),
        ("2024-11-02", "America/Chicago", -60),
        ("2025-10-04", "Australia/Sydney", 60),
    ],
)
def test_a_clock_change_is_found_without_being_told(write, first_day, zone, shift_min):
    slots = live(first_day, zone=zone)
    recording = read_recording(opened(write(slots)))
    assert [change.shift_min for change in recording.clock_changes] == [shift_min]
    assert_holds(recording, slots, write in WITH_BASAL)


@every_format
def test_overlapping_downloads_count_nothing_twice(write):
    slots = live(days=3)
    recording = read_recording(opened(write(slots[:576])), opened(write(slots[288:])))
    assert_holds(recording, slots, write in WITH_BASAL)
    assert any("Dropped 3 boluses" in note for note in recording.notes)


@every_format
def test_the_same_days_from_a_second_portal_count_once(write):
    slots = live("2025-10-25")
    assert_holds(read_recording(opened(write(slots)), opened(exports.tidepool(slots))), slots)


@pytest.mark.parametrize("write", WITH_BASAL)
def test_days_between_two_downloads_are_unknown(write):
    slots = live(days=6)
    basal = read_recording(opened(write(slots[:288])), opened(write(slots[-288:]))).basal_units_per_hour
    assert np.isnan(basal[1440 + 30 : -1440]).all()
    assert not np.isnan(np.r_[basal[:1440], basal[-1440:]]).any()


@every_format
def test_nothing_personal_reaches_the_twin(write):
    recording = ready_to_fit(read_recording(opened(write(live()))), daily_basal_units=20)
    saved = twin_to_json(Twin.from_replaybg({}, recording, 70)).decode().lower()
    for secret in (exports.NAME, exports.BIRTH_DATE, exports.SERIAL, exports.FREE_TEXT):
        assert secret.lower() not in saved
