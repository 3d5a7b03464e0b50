"""Columns that a plain table holds beside the record itself, which must not be taken for it."""

import io

import pytest

from replay_core import InputError, read_recording
from replay_core.errors import QuestionError


def read(*lines, **options):
    return read_recording(io.StringIO("\n".join([*lines, ""])), **options)


@pytest.mark.parametrize(
    "heading",
    [
        "Suggested bolus",
        "Insulin sensitivity",
        "Insulin:carb",
        "Carbs per unit",
        "Daily insulin",
        "Carb absorption (h)",
        "Pre-bolus (min)",
        "How long (h)",
        "Sugar (g)",
    ],
)
def test_settings_advice_and_lengths_of_time_are_not_doses_or_meals(heading):
    recording = read(f"Time,Glucose,Carbs,Bolus,{heading}", "2025-02-14 08:00,100,50,5,12")
    assert (recording.carbs_g, recording.bolus_units, recording.basal_units) == (50, 5, None)


@pytest.mark.parametrize(
    "headings", ["Carbs,Net carbs", "Correction,Total bolus", "Bolus,Basal rate (U/day)", "Bolus,Basal rate (U/5 min)"]
)
def test_columns_that_leave_a_doubt_are_asked_about(headings):
    with pytest.raises(QuestionError, match="--columns"):
        read(f"Time,Glucose,{headings}", "2025-02-14 08:00,100,1,6")


def test_the_answer_settles_a_total_that_exceeds_its_parts():
    lines = "Time,Correction,Total bolus", "2025-02-14 08:00,1,6"
    assert read(*lines, columns={"Correction": "ignore", "Total bolus": "bolus"}).bolus_units == 6


def test_small_basal_units_every_five_minutes_are_not_taken_for_a_rate():
    with pytest.raises(QuestionError):
        read("Time,Glucose,Basal (U)", *(f"2025-02-14 08:{minute:02},100,0.2" for minute in range(0, 60, 5)))


def test_am_and_pm_in_their_own_column():
    recording = read("Date,Time,AM/PM,Glucose", "2025-02-14,8:00,AM,100", "2025-02-14,6:00,PM,120")
    assert recording.glucose_minute.tolist() == [0, 600]


def test_times_headed_utc_are_moved_to_the_persons_zone():
    lines = "Time (UTC),Glucose", "2025-02-14 08:00,100"
    with pytest.raises(QuestionError, match="--zone"):
        read(*lines)
    assert read(*lines, zone="America/New_York").start.hour == 3


def test_glucose_in_grams_a_litre():
    assert read("Time,Glycémie (g/L)", "2025-02-14 08:00,1.2").glucose_mg_dl.tolist() == [120]


@pytest.mark.parametrize("heading", ["Patient", "Subject ID", "id"])
def test_several_people_are_not_merged(heading):
    rows = [f"{person},2025-02-14 0{hour}:0{person},100" for person in (1, 2) for hour in (8, 9)]
    with pytest.raises(InputError, match="2 people"):
        read(f"{heading},Time,Glucose", *rows)
    assert len(read(f"{heading},Time,Glucose", *rows[:2]).glucose_mg_dl) == 2


def test_row_numbers_are_not_people():
    assert len(read("id,Time,Glucose", "1,2025-02-14 08:00,100", "2,2025-02-14 09:00,110").glucose_mg_dl) == 2
