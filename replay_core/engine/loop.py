"""The replay loop: lay out the inputs, then each minute let the policies act, step the model and read the sensor."""

import math
from collections.abc import Iterator

from replay_core.engine import treatments
from replay_core.engine.jit import kernel, part
from replay_core.engine.layout import COMPILED_SENSOR, NEVER, NO_SENSOR, Plan, Record, Work, new_work
from replay_core.engine.model import start_body, step
from replay_core.engine.policies import decide
from replay_core.engine.policies.base import IDLE, REPORTED
from replay_core.engine.pump import deliver, spread
from replay_core.engine.sensor import READING_EVERY_MIN, reading
from replay_core.units import Floats

TREATMENTS_SLOT = -1
BODY_STATES = ("G", "IG", "X", "Isc1", "Isc2", "Ip")
GUT_STATES = ("Qsto1", "Qsto2", "Qgut")
# Far above any dose, and low enough that nothing in the model can overflow.
MAX_INPUT = 1e12


def execute(plan: Plan) -> Work:
    work = new_work(plan)
    run(plan, work)
    return work


@kernel
def run(plan: Plan, work: Work) -> None:
    """The whole replay, without leaving compiled code. `work` may be used again, and be larger than needed."""
    _start(plan, work)
    anything_acts = len(plan.policies) > 0 or len(plan.treatments) > 0
    for k in range(1, len(plan.minute_of_day)):
        if anything_acts:
            _begin_step(k, plan, work)
            for slot in range(len(plan.policies)):
                if _apply_policy(plan.policies[slot], work.memory[slot], plan, work) == REPORTED:
                    _log(slot, work)
        step(k, plan, work)
        _sense(k, plan, work)


@kernel
def run_in_turns(plan: Plan, work: Work, states: Floats, callbacks: int) -> Iterator[int]:
    """The same replay, pausing for Python after each step, and after each of its callbacks.

    After a callback it yields the channel which that callback left invalid, or -1. Resuming a generator costs a tenth
    of a call that must unpack every array again. numba copies a record held across a `yield`, so it holds none.
    """
    _start(plan, work)
    for k in range(len(plan.minute_of_day)):
        if k:
            step(k, plan, work)
            _sense(k, plan, work)
        _trace(k, work, states)
        if k + 1 == len(plan.minute_of_day):
            break
        _begin_step(k + 1, plan, work)
        yield -1
        for turn in range(callbacks):
            invalid = _invalid_channel(k + 1, plan, work)
            if invalid >= 0 or turn + 1 < callbacks:
                yield invalid
    yield -1


@kernel
def policy_turns(packed: Floats, memory: Floats, plan: Plan, work: Work) -> Iterator[int]:
    """One built-in policy among Python callbacks: each resumption is its decision for the current step."""
    while True:
        yield _apply_policy(packed, memory, plan, work)


@part
def _start(plan: Plan, work: Work) -> None:
    inputs, channels = work.inputs, plan.channels
    for k in range(len(plan.minute_of_day)):
        for channel in range(inputs.shape[1]):
            inputs[k, channel] = 0.0
        inputs[k, channels.basal] = plan.basal_units_per_hour[k] * (plan.per_amount / 60)
        inputs[k, channels.t_hour] = plan.minute_of_day[k] // 60
    for index in range(len(plan.doses)):
        work.dose_units[index] = plan.doses[index].units
        deliver(plan.doses[index], plan.doses[index].units, inputs, channels.bolus, plan.per_amount)
    for index in range(len(plan.meals)):
        meal = plan.meals[index]
        work.meal_grams[index] = meal.grams
        spread(inputs, meal.channel, meal.minute, meal.duration, meal.grams * plan.per_amount)
    for slot in range(len(plan.policies)):
        for index in range(work.memory.shape[1]):
            work.memory[slot, index] = 0.0
    if len(plan.target_output):
        work.solved_disturbance[0] = 0.0
    now = work.now[0]
    now.first_dose = now.next_dose = now.next_meal = now.next_treatment = now.actions = 0
    now.last_correction_k = now.policy_treatment_k = now.own_treatment_k = NEVER
    now.waiting_treatment = -1
    now.last_correction_units = now.prev_u = now.new_u = 0.0
    start_body(plan, work)
    work.seen[0] = plan.start_mg_dl
    _sense(0, plan, work)


@part
def _begin_step(k: int, plan: Plan, work: Work) -> None:
    """Tell the policies which whole doses and meals start now. Those of minute 0 start in step 1."""
    now = work.now[0]
    now.k = k
    now.minute_of_day = plan.minute_of_day[k]
    if len(plan.treatments) and treatments.respond(now, plan, work) == REPORTED:
        now.glucose = work.output[k - 1]
        _log(TREATMENTS_SLOT, work)
    now.planned_bolus = work.inputs[k, plan.channels.bolus]
    now.dose_units = now.dose_fixed_units = now.dose_grams = now.meal_grams = now.unbolused_grams = 0.0
    now.first_dose = now.next_dose
    while now.next_dose < len(plan.doses) and plan.doses[now.next_dose].minute <= k:
        dose = plan.doses[now.next_dose]
        now.dose_units += dose.units
        if math.isnan(dose.meal_grams):
            now.dose_fixed_units += dose.units
        else:
            now.dose_grams += dose.meal_grams
        now.next_dose += 1
    while now.next_meal < len(plan.meals) and plan.meals[now.next_meal].minute <= k:
        now.meal_grams += work.meal_grams[now.next_meal]
        if not plan.meals[now.next_meal].covered:
            now.unbolused_grams += work.meal_grams[now.next_meal]
        now.next_meal += 1


@part
def _apply_policy(packed: Floats, memory: Floats, plan: Plan, work: Work) -> int:
    """Show a policy the live inputs in human units, and write back what it changes."""
    now, inputs, channels, per_amount = work.now[0], work.inputs, plan.channels, plan.per_amount
    k, per_model_unit = now.k, 1.0 / per_amount
    dose_units = now.dose_units
    added_units = now.added_units = max(inputs[k, channels.bolus] - now.planned_bolus, 0.0) * per_model_unit
    basal = now.basal_units_per_hour = inputs[k, channels.basal] * (60 * per_model_unit)
    now.added_grams = 0.0
    now.glucose = work.seen[k - 1]
    outcome = decide(int(packed[0]), packed[1:], memory, now, plan, work)
    if outcome == IDLE:
        return outcome

    channel = channels.rescue if now.added_grams else channels.bolus
    now.prev_u = inputs[k, channel]
    if now.dose_units != dose_units:
        _resize_doses(now.dose_units / dose_units, now, plan, work)
    spread(inputs, channels.bolus, k, 1, (now.added_units - added_units) * per_amount)
    inputs[k, channels.rescue] += now.added_grams * per_amount
    if now.basal_units_per_hour != basal:
        inputs[k, channels.basal] = now.basal_units_per_hour * (per_amount / 60)
    now.new_u = inputs[k, channel]
    return outcome


@part
def _resize_doses(scale: float, now: Record, plan: Plan, work: Work) -> None:
    before = work.inputs[now.k, plan.channels.bolus]
    for index in range(now.first_dose, now.next_dose):
        change = work.dose_units[index] * (scale - 1.0)
        deliver(plan.doses[index], change, work.inputs, plan.channels.bolus, plan.per_amount)
        work.dose_units[index] += change
    now.dose_fixed_units = min(now.dose_fixed_units, now.dose_units)
    now.planned_bolus += work.inputs[now.k, plan.channels.bolus] - before


@part
def _log(slot: int, work: Work) -> None:
    now = work.now[0]
    action = work.actions[now.actions]
    now.actions += 1
    action.slot, action.k, action.event, action.glucose = slot, now.k, now.event, now.glucose
    action.amount, action.detail, action.other_detail = now.amount, now.detail, now.other_detail
    action.prev_u, action.new_u = now.prev_u, now.new_u


@part
def _sense(k: int, plan: Plan, work: Work) -> None:
    if plan.sensor_kind == NO_SENSOR:
        work.seen[k] = work.output[k]
    elif plan.sensor_kind == COMPILED_SENSOR and k % READING_EVERY_MIN == 0:
        index = k // READING_EVERY_MIN
        work.seen[k] = reading(plan.sensor_terms[index, 0], plan.sensor_terms[index, 1], work.output[k])
    else:
        work.seen[k] = work.seen[max(k - 1, 0)]


@part
def _trace(k: int, work: Work, states: Floats) -> None:
    """Write BODY_STATES, then GUT_STATES for each kind of meal, into row `k` of the zeroed `states`."""
    body = work.body[0]
    states[k, 0], states[k, 1], states[k, 2] = body.G, body.IG, body.X
    states[k, 3], states[k, 4], states[k, 5] = body.Isc1, body.Isc2, body.Ip
    for index in range(body.pools):
        pool = work.pools[index]
        column = len(BODY_STATES) + len(GUT_STATES) * pool.kind
        states[k, column] += pool.Qsto1
        states[k, column + 1] += pool.Qsto2
        states[k, column + 2] += pool.Qgut


@part
def _invalid_channel(k: int, plan: Plan, work: Work) -> int:
    channels = plan.channels
    for channel in range(work.inputs.shape[1]):
        may_be_negative = channel == channels.forcing_ip or channel == channels.forcing_ra
        most = 24.0 if channel == channels.t_hour else MAX_INPUT
        if not (-MAX_INPUT if may_be_negative else 0.0) <= work.inputs[k, channel] < most:
            return channel
    return -1
