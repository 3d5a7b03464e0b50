"""Lets each invented person live through their days on the engine, and saves the result as a bundled twin."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from replay_core import Bolus, Meal, Recording, Twin, replay, save_twin
from replay_core.recording import BolusKind, LongActingDose, StatedSettings
from replay_core.twin import ParameterSet, mean_basal, model_units_per_amount
from replay_core.units import LOW_MG_DL, MINUTES_PER_DAY, READABLE_MAX_MG_DL, READABLE_MIN_MG_DL, Floats
from twins.people import PEOPLE, Person

READING_MIN = 5
TARGET_MG_DL = 120.0
CORRECTS_ABOVE_MG_DL = 215.0
WAKES_BELOW_MG_DL = 62.0
AWAKE_HOURS = range(6, 23)


def make_twin(person: Person) -> Twin:
    rng = np.random.default_rng(person.seed)
    twin = _fasting(person)
    sensor_error_mg_dl = _drift(rng, twin.recording.minutes // READING_MIN, sd=4.5, memory_steps=4)
    sensor_error_mg_dl[0] = 0  # A replay starts from the first reading.
    if person.boluses:
        meals = tuple(Meal(_minute(person, time), grams, kind) for time, grams, kind in person.meals)
        boluses = tuple(Bolus(_minute(person, time), units, kind) for time, units, kind in person.boluses)
        twin = _with(twin, meals=meals, boluses=boluses)
    else:
        twin = _with(twin, meals=_varied_meals(person, rng))
        twin = replace(twin, disturbance_mg_kg_min=_unlogged_life(person, twin.recording, rng))
        twin = _self_managed(person, twin, sensor_error_mg_dl, rng)
    readings = _readings(twin, sensor_error_mg_dl)
    kept = _outside_gaps(len(readings), rng)
    return _with(twin, glucose_minute=np.flatnonzero(kept) * READING_MIN, glucose_mg_dl=readings[kept])


def _with(twin: Twin, **changes: object) -> Twin:
    return replace(twin, recording=replace(twin.recording, **changes))  # type: ignore[arg-type]


def _minute_of_day(time: str) -> int:
    return int(time[:2]) * 60 + int(time[3:])


def _minute(person: Person, time: str, day: int = 0) -> int:
    return (_minute_of_day(time) - person.start.hour * 60) % MINUTES_PER_DAY + day * MINUTES_PER_DAY


def _fasting(person: Person) -> Twin:
    """The person with their basal insulin and settings, before any meal."""
    minutes = person.hours * 60
    doses: tuple[LongActingDose, ...] = ()
    settings = StatedSettings()
    if person.long_acting:
        time, units = person.long_acting
        doses = tuple(LongActingDose(_minute(person, time, day), units) for day in range(person.hours // 24))
        basal = np.full(minutes, units / 24)
    else:
        schedule = tuple((_minute_of_day(time), rate) for time, rate in person.basal_units_per_hour)
        starts, rates = np.array(schedule).T
        clock = (np.arange(minutes) + person.start.hour * 60) % MINUTES_PER_DAY
        basal = rates[np.searchsorted(starts, clock, side="right") - 1]
        ratio, factor = person.carb_ratio_g_per_unit, person.correction_factor_mg_dl_per_unit
        settings = StatedSettings(schedule, ((0, ratio),), ((0, factor),), ((0, TARGET_MG_DL),))
    recording = Recording(
        person.start,
        basal,
        np.zeros(1),
        np.array([person.first_glucose_mg_dl]),
        long_acting=doses,
        therapy=person.therapy,
        stated_settings=settings,
    )
    parameters = ParameterSet(person.theta, mean_basal(basal, person.weight_kg))
    return Twin(recording, person.weight_kg, (parameters,), person.blueprint, "synthetic", person.name, person.story)


def _drift(rng: np.random.Generator, steps: int, sd: float, memory_steps: float) -> Floats:
    """Noise in which each value remembers the last (first-order autoregressive)."""
    kept = np.exp(-1 / memory_steps)
    return lfilter([sd * np.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(steps))


def _varied_meals(person: Person, rng: np.random.Generator) -> tuple[Meal, ...]:
    """Meals as logged: to the nearest 5 g, never at quite the same time, and later on weekend mornings."""
    meals = []
    for day in range(person.hours // 24):
        is_weekend = (person.start.weekday() + day) % 7 >= 5
        for time, grams, kind in person.meals:
            if kind != "snack" or rng.random() < 0.6:
                late_min = rng.normal(90 if is_weekend and kind == "breakfast" else 0, 25)
                minute = _minute(person, time, day) + READING_MIN * round(late_min / READING_MIN)
                meals.append(Meal(minute, 5 * round(grams * rng.lognormal(0, 0.22) / 5), kind))
    return tuple(meals)


def _unlogged_life(person: Person, recording: Recording, rng: np.random.Generator) -> Floats:
    """Glucose flux [mg/kg/min] from what no log holds: miscounted carbs, exercise, and good and bad days."""
    minutes = np.arange(0, recording.minutes, READING_MIN)
    flux = _drift(rng, len(minutes), sd=0.22, memory_steps=90) + _drift(rng, len(minutes), sd=0.12, memory_steps=8)

    def hump(start_minute: int, peak_min: float) -> Floats:
        """Rises to a peak and dies away, with an area of 1."""
        age = np.maximum(minutes - start_minute, 0) / peak_min
        return age * np.exp(-age) / peak_min

    for meal in recording.meals:
        uncounted_g = meal.grams * rng.normal(0.03, 0.2)
        flux += uncounted_g * person.theta["f"] * model_units_per_amount(person.weight_kg) * hump(meal.minute, 50)
    for day in range(person.hours // 24):
        if time := person.exercise.get((person.start.weekday() + day) % 7):
            start = _minute(person, time, day)
            flux -= 50 * hump(start, 35) + 110 * hump(start + 180, 200)  # The effort, then refilling the muscles.
    return np.repeat(flux.round(3), READING_MIN)


def _readings(twin: Twin, sensor_error_mg_dl: Floats) -> Floats:
    return (
        (replay(twin).output[::READING_MIN] + sensor_error_mg_dl).round().clip(READABLE_MIN_MG_DL, READABLE_MAX_MG_DL)
    )


def _self_managed(person: Person, twin: Twin, sensor_error_mg_dl: Floats, rng: np.random.Generator) -> Twin:
    """Walk through the days, dosing and treating on what the sensor shows, and replay after each decision."""
    due = {
        meal.minute + int(rng.choice([-15, -10, -5, 0, 0, 0, 10, 25])): meal
        for meal in twin.recording.meals
        if rng.random() > (0.5 if meal.kind == "snack" else 0.03)
    }
    readings = _readings(twin, sensor_error_mg_dl)
    last_bolus = last_treatment = -MINUTES_PER_DAY
    for minute in range(0, twin.recording.minutes, READING_MIN):
        glucose_mg_dl = readings[minute // READING_MIN]
        is_awake = twin.recording.time_at(minute).hour in AWAKE_HOURS
        correction_units = (glucose_mg_dl - TARGET_MG_DL) / person.correction_factor_mg_dl_per_unit
        kind: BolusKind = "correction"
        units = 0.0
        if meal := due.get(minute):
            kind = meal.kind  # type: ignore[assignment]
            still_acting = minute - last_bolus < 180
            units = meal.grams / person.carb_ratio_g_per_unit
            units += min(correction_units, 0) if still_acting else correction_units
        elif glucose_mg_dl > CORRECTS_ABOVE_MG_DL and is_awake and minute - last_bolus >= 120 and rng.random() < 0.25:
            units = 0.7 * correction_units
        units = round(round(units / person.dose_step_units) * person.dose_step_units, 2)
        is_low = glucose_mg_dl < (LOW_MG_DL if is_awake else WAKES_BELOW_MG_DL)
        if units > 0:
            twin, last_bolus = _with(twin, boluses=(*twin.recording.boluses, Bolus(minute, units, kind))), minute
        elif is_low and minute - last_treatment >= 30 and rng.random() < (0.6 if is_awake else 0.25):
            treatment = Meal(minute, float(rng.choice([15, 15, 20, 25])), "treatment")
            twin, last_treatment = _with(twin, meals=(*twin.recording.meals, treatment)), minute
        else:
            continue
        readings = _readings(twin, sensor_error_mg_dl)
    return twin


def _outside_gaps(readings: int, rng: np.random.Generator) -> np.ndarray:
    """A lost signal every few days, and two hours of warm-up for the second sensor."""
    a_day = MINUTES_PER_DAY // READING_MIN
    kept = np.ones(readings, dtype=bool)
    for first in rng.integers(12, readings - 12, 1 + readings // (3 * a_day)):
        kept[first : first + rng.integers(4, 9)] = False
    kept[round(9.4 * a_day) :][:24] = False
    return kept


if __name__ == "__main__":
    for twin_id, each in PEOPLE.items():
        save_twin(make_twin(each), Path(__file__).with_name(f"{twin_id}.json"))
