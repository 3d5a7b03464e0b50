"""A replay that Python drives, for users' callbacks and sensors. It steps the same compiled model."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np

from replay_core.engine.callbacks import ReplayCallback
from replay_core.engine.course import Course
from replay_core.engine.layout import (
    NEVER,
    NO_SENSOR,
    POLICY_MEMORY_SLOTS,
    PYTHON_SENSOR,
    Plan,
    Work,
    channel_names,
    new_work,
)
from replay_core.engine.loop import policy_turns, run_in_turns
from replay_core.engine.policies import FIRST_SETTING, POLICIES, pack_policies
from replay_core.engine.policies.base import REPORTED, Action, Policy
from replay_core.engine.result import Logged
from replay_core.engine.scenario import Scenario
from replay_core.engine.sensor import Sensor
from replay_core.engine.views import ModelView, RecordingView, locked
from replay_core.errors import InputError
from replay_core.recording import ROW_MINUTES
from replay_core.units import MINUTES_PER_DAY, Floats

_NO_BOLUS = {"u": 0.0, "k": NEVER}


class _ChannelIndex(dict[str, int]):
    def __missing__(self, name: str) -> int:
        raise InputError(f"This twin has no input {name!r}. Its inputs: {', '.join(self)}.")


class ReplayContext:
    """What a callback sees at step `k`. Histories are valid up to `k − 1`; inputs are in model units."""

    yts = ROW_MINUTES

    def __init__(self, course: Course, plan: Plan, work: Work) -> None:
        names = channel_names(course.blueprint)
        self.k = 0
        self.data_to_input = dict(enumerate(names))
        self.shared: dict[str, Any] = {}
        self.model = ModelView(course, work)
        self.output_history = locked(work.output)
        self.input_history = locked(work.inputs)
        self.measurement_history = self.output_history if plan.sensor_kind == NO_SENSOR else locked(work.seen)
        self.logged: list[Logged] = []
        self._plan, self._work = plan, work
        self._index = _ChannelIndex((name, index) for index, name in enumerate(names))
        # A memoryview hands out plain floats, several times faster than an array hands out its scalars.
        self._inputs: Any = work.inputs.data
        self._seen: Any = work.seen.data
        self._turn: tuple[int, ReplayCallback] = (0, ReplayCallback())
        self._last_bolus = _NO_BOLUS
        self._policies: dict[tuple[int, int], tuple[Policy, Floats, Floats, Iterator[int]]] = {}

    @property
    def u(self) -> Floats:
        return self._work.inputs[self.k]

    @u.setter
    def u(self, values: Floats) -> None:
        self._work.inputs[self.k] = values

    @property
    def t_hour(self) -> int:
        return int(self._plan.minute_of_day[self.k]) // 60

    @property
    def measurement(self) -> float:
        return self._seen[self.k - 1]

    def get_input(self, name: str) -> float:
        return self._inputs[self.k, self._index[name]]

    def set_input(self, name: str, value: float) -> None:
        self._inputs[self.k, self._index[name]] = float(value)

    def add_input(self, name: str, value: float) -> None:
        self._inputs[self.k, self._index[name]] += float(value)

    def log(self, **fields: Any) -> None:
        self.logged.append(Logged(self.k, self._turn[1], fields))

    def read_last_bolus(self) -> None:
        """Pass `shared["last_bolus"]`, which any callback may have written, on to compiled code."""
        if (last := self.shared.get("last_bolus") or _NO_BOLUS) != self._last_bolus:
            self._last_bolus = dict(last)
            self._work.now["last_correction_k"], self._work.now["last_correction_units"] = last["k"], last["u"]

    def run_policy(self, policy: Policy) -> Action | None:
        """Let a built-in policy decide this step, with memory that belongs to this run."""
        key = (self._turn[0], id(policy))
        if key not in self._policies:
            packed, memory = pack_policies([policy])[0], np.zeros(POLICY_MEMORY_SLOTS)
            # A compiled generator only borrows its arrays, so they are kept alive here.
            self._policies[key] = (policy, packed, memory, policy_turns(packed, memory, self._plan, self._work))
        _, packed, _, turns = self._policies[key]
        if type(policy) not in POLICIES and (current := policy.packed()) != packed[FIRST_SETTING:].tolist():
            policy.__post_init__()  # A subclass has changed its settings.
            packed[FIRST_SETTING:] = current
        if next(turns) != REPORTED:
            return None
        action = Action(*self._work.now[list(Action._fields)][0].tolist())
        self.logged.append(Logged(self.k, policy, policy.record(action), action))
        return action


def run_with_python(course: Course, plan: Plan, scenario: Scenario) -> tuple[Plan, Work, list[Logged]]:
    sensor = scenario.sensor if plan.sensor_kind == NO_SENSOR else None
    if sensor is not None:
        plan = plan._replace(sensor_kind=PYTHON_SENSOR)
    work = new_work(plan)
    for history in (work.output, work.seen):
        history.fill(0)
    ctx = ReplayContext(course, plan, work)
    advance = run_in_turns(plan, work, ctx.model.states, len(scenario.callbacks)).__next__
    advance()

    recording_view = RecordingView(course, plan, work.inputs.copy())
    for callback in scenario.callbacks:
        if type(callback) not in POLICIES:
            object.__setattr__(callback, "rbg_data", recording_view)
    if sensor is not None:
        first_offset = sensor.t_offset
        _connect(sensor, scenario.seed)
        _read(sensor, 0, ctx, work)

    turns = [((place, callback), callback.action) for place, callback in enumerate(scenario.callbacks)]
    for k in range(1, len(work.output)):
        ctx.k = k
        for ctx._turn, action in turns:
            action(ctx)
            if (channel := advance()) >= 0:
                raise InputError(
                    f"Callback {ctx._turn[1].name} set {ctx.data_to_input[channel]} to {work.inputs[k, channel]:g} at "
                    f"step {k}. Inputs must be finite, t_hour under 24, and only forcing_ip and forcing_ra negative."
                )
        if not turns:
            advance()
        if sensor is not None and k % sensor.ts == 0:
            _read(sensor, k, ctx, work)
    if sensor is not None:
        sensor.t_offset = first_offset  # So that the same sensor and seed give the same run again.
    return plan, work, ctx.logged


def _connect(sensor: Sensor, seed: int) -> None:
    if not isinstance(sensor.ts, Integral) or sensor.ts < 1:
        raise InputError(f"Sensor {type(sensor).__name__} must have a ts of one or more whole steps.")
    if not sensor.max_lifetime >= 1:
        raise InputError(f"Sensor {type(sensor).__name__} must have a max_lifetime of one step or more.")
    sensor.rng = np.random.default_rng(seed)
    _connect_new(sensor, 0)


def _connect_new(sensor: Sensor, k: int) -> None:
    sensor.connected_at = k  # An override need not call the base class.
    sensor.connect_new(k)


def _read(sensor: Sensor, k: int, ctx: ReplayContext, work: Work) -> None:
    if sensor.age(k) >= sensor.max_lifetime:
        sensor.t_offset = 0
        _connect_new(sensor, k)
    value = sensor.measure(float(work.output[k]), ctx.output_history[:k], sensor.age(k) / MINUTES_PER_DAY)
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"Sensor {type(sensor).__name__} read {value} at step {k}. A reading must be a finite number.")
    work.seen[k] = value
