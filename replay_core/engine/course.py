"""A twin laid over the days to be replayed: all that stays the same from one scenario to the next."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from replay_core.engine.basal import changed_basal
from replay_core.engine.events import Events, edited_events, scaled_doses, scaled_meals
from replay_core.engine.layout import COMPILED_SENSOR, NO_SENSOR, Plan, Records, channels_of
from replay_core.engine.loop import execute
from replay_core.engine.periods import Stretch, pack_periods
from replay_core.engine.policies import pack_policies
from replay_core.engine.pump import on_board_curve
from replay_core.engine.scenario import Scenario
from replay_core.engine.sensor import Vettoretti19CGM
from replay_core.engine.treatments import removed_outright, trigger_mg_dl
from replay_core.recording import Recording
from replay_core.twin import Twin, check_replayable, model_units_per_amount
from replay_core.units import Floats

UNCHANGED = Scenario()
_OFF = np.empty(0)
_NO_ROWS = np.empty((0, 2))


class Course:
    """It holds no reference to the twin, so that a cache keyed weakly on the twin can let both go."""

    def __init__(self, twin: Twin, inputs: Recording | None = None, disturbance: Floats | None = None) -> None:
        """`disturbance` has a value for each minute of the twin's own recording."""
        self.recording = recording = twin.recording if inputs is None else inputs
        check_replayable(recording)
        self.blueprint = twin.blueprint
        self.body_weight_kg = twin.body_weight_kg
        own_minute = _own_minutes(twin.recording, recording)
        self.stretches = _stretches(twin, recording, own_minute)
        self._events = edited_events(recording, twin.blueprint, UNCHANGED)
        self._last_edited: tuple[object, Events] = (None, self._events)
        self._last_sensor: tuple[object, Floats] = (None, _NO_ROWS)
        periods, risk_table = pack_periods(self.stretches, twin.blueprint)
        # Copies, because numba would compile everything again for read-only arrays.
        self.unchanged = Plan(
            channels=channels_of(twin.blueprint),
            per_amount=model_units_per_amount(twin.body_weight_kg),
            start_mg_dl=float(recording.glucose_mg_dl[0]),
            sensor_kind=NO_SENSOR,
            periods=periods,
            risk_table=risk_table,
            minute_of_day=recording.minute_of_day.copy(),
            basal_units_per_hour=recording.basal_units_per_hour.copy(),
            doses=self._events.doses,
            meals=self._events.meals,
            treatments=self._events.treatments,
            disturbance=_OFF if disturbance is None else np.where(own_minute >= 0, disturbance[own_minute], 0.0),
            target_output=_OFF,
            sensor_terms=_NO_ROWS,
            policies=_NO_ROWS,
            on_board_curve=on_board_curve(UNCHANGED.insulin_duration_min, UNCHANGED.insulin_peak_min),
        )

    @cached_property
    def baseline_output(self) -> Floats:
        return execute(self.unchanged).output

    def plan(self, scenario: Scenario) -> Plan:
        """The scenario as arrays. Its callbacks are packed only if all of it is built in."""
        plan = self.unchanged
        if scenario is UNCHANGED:
            return plan
        events = self._edited(scenario)
        has_sensor = type(scenario.sensor) is Vettoretti19CGM
        compiled_policies = scenario.callbacks and scenario.is_built_in
        return Plan(
            plan.channels,
            plan.per_amount,
            plan.start_mg_dl,
            COMPILED_SENSOR if has_sensor else NO_SENSOR,
            plan.periods,
            plan.risk_table,
            plan.minute_of_day,
            changed_basal(plan.basal_units_per_hour, plan.minute_of_day, scenario),
            scaled_doses(events.doses, plan.minute_of_day, scenario),
            scaled_meals(events.meals, scenario),
            removed_outright(events.treatments) if scenario.remove_treatments else events.treatments,
            plan.disturbance,
            plan.target_output,
            self._sensor_terms(scenario) if has_sensor else _NO_ROWS,
            pack_policies(scenario.callbacks) if compiled_policies else _NO_ROWS,  # type: ignore[arg-type]
            on_board_curve(scenario.insulin_duration_min, scenario.insulin_peak_min),
        )

    def _sensor_terms(self, scenario: Scenario) -> Floats:
        """Remembers the last answer, since a slider or a sweep leaves the sensor as it is."""
        assert isinstance(scenario.sensor, Vettoretti19CGM)
        key = (scenario.seed, scenario.sensor.parameters, scenario.sensor.standard_normal_draws)
        last_key, terms = self._last_sensor
        if key != last_key:
            terms = scenario.sensor.terms(self.recording.minutes, np.random.default_rng(scenario.seed))
            self._last_sensor = (key, terms)
        return terms

    def _edited(self, scenario: Scenario) -> Events:
        """Remembers the last answer too."""
        key = (scenario.meal_edits, scenario.bolus_edits, scenario.treatments)
        if not any(key):
            return self._events
        last_key, events = self._last_edited
        if key != last_key:
            events = edited_events(self.recording, self.blueprint, scenario)
            events = events._replace(treatments=self._with_triggers(events.treatments))
            self._last_edited = (key, events)
        return events

    def _with_triggers(self, treatments: Records) -> Records:
        if not len(self.unchanged.disturbance):  # Unlogged carbs exist only in the disturbance.
            treatments = treatments[treatments["meal"] >= 0]
        treatments["trigger_mg_dl"] = [trigger_mg_dl(self.baseline_output, minute) for minute in treatments["minute"]]
        return treatments


def _own_minutes(own: Recording, replayed: Recording) -> NDArray[np.int64]:
    """For each replayed minute, the minute of the twin's own recording with that clock time, or -1."""
    if replayed is own:
        return np.arange(own.minutes)
    # Counting on from the start keeps the two passes through a repeated autumn hour apart.
    counted = np.clip(own.minute_at(replayed.start) + np.arange(replayed.minutes), 0, own.minutes - 1)
    minutes = np.where(own.clock[counted] == replayed.clock, counted, -1)
    if own.clock_changes or replayed.clock_changes:
        found = np.minimum(np.searchsorted(np.maximum.accumulate(own.clock), replayed.clock), own.minutes - 1)
        minutes = np.where((minutes < 0) & (own.clock[found] == replayed.clock), found, minutes)
    return minutes


def _stretches(twin: Twin, replayed: Recording, own_minute: NDArray[np.int64]) -> list[Stretch]:
    sets = twin.parameter_sets
    if len(sets) == 1 and twin.blueprint != "extended":
        return [Stretch(0, sets[0].theta, sets[0].u2ss)]
    index = np.searchsorted([each.start_minute for each in sets], own_minute, side="right") - 1
    index[own_minute < 0] = len(sets) - 1
    first_day = np.datetime64((twin.recording if (own_minute >= 0).any() else replayed).start, "D")
    second_day = (replayed.clock.astype("datetime64[D]") == first_day + 1) & (twin.blueprint == "extended")
    starts = np.flatnonzero(np.diff(2 * index + second_day, prepend=-1))
    return [Stretch(int(k), sets[index[k]].theta, sets[index[k]].u2ss, bool(second_day[k])) for k in starts]
