"""The replay loop: lay out the inputs, then each minute let the policies act, step the model and read the sensor."""

import math
from collections.abc import Iterator

from replay_core.engine import treatments
from replay_core.engine.jit import at, kernel, part
from replay_core.engine.layout import COMPILED_SENSOR, NEVER, NO_SENSOR, Plan, Record, Work, new_work
from replay_core.engine.model import Body, start_body, step, step_on_any_inputs
from replay_core.engine.policies import FIRST_SETTING, decide
from replay_core.engine.policies.base import IDLE, REPORTED
from replay_core.engine.pump import deliver, spread
from replay_core.engine.sensor import READING_EVERY_MIN, reading
from replay_core.units import Floats

TREATMENTS_SLOT = -1
BODY_STATES = Body._fields[1:]
GUT_STATES = ("Qsto1", "Qsto2", "Qgut")
# Far above any dose, and low enough that nothing in the model can overflow.
MAX_INPUT = 1e12
# A hair over 1/60, so that a whole hour never rounds down.
_HOURS_PER_MINUTE = 1 / 59.999


def execute(plan: Plan) -> Work:
    work = new_work(plan)
    (run if len(plan.policies) or len(plan.treatments) else run_open_loop)(plan, work)
    return work


@kernel
def run(plan: Plan, work: Work) -> None:
    """The whole replay, without leaving compiled code. `work` may be used again, and be larger than needed."""
    body = _start(plan, work)
    now, idle_from, idle_to = work.now[0], -math.inf, math.inf
    for slot in range(len(plan.policies)):
        idle_from, idle_to = max(idle_from, plan.policies[slot, 1]), min(idle_to, plan.policies[slot, 2])
    for k in range(1, len(plan.minute_of_day)):
        idle = idle_from <= work.seen[at(k - 1)] <= idle_to and k < now.next_announcement
        if not idle or treatments.is_pending(k, now, plan):
            _begin_step(k, plan, work)
            for slot in range(len(plan.policies)):
                if _apply_policy(plan.policies[at(slot)], work.memory[at(slot)], plan, work) == REPORTED:
                    _log(slot, work)
        body = step(k, body, plan, work)
        _sense(k, plan, work)


@kernel
def run_open_loop(plan: Plan, work: Work) -> None:
    """`run` where nothing acts. It compiles in less than half the time, and the first chart needs no more."""
    body = _start(plan, work)
    for k in range(1, len(plan.minute_of_day)):
        body = step(k, body, plan, work)
        _sense(k, plan, work)


@kernel
def run_in_turns(plan: Plan, work: Work, states: Floats, callbacks: int) -> Iterator[int]:
    """The same replay, pausing for Python after each step, and after each of its callbacks.

    After a callback it yields the channel which that callback left invalid, or -1. Resuming a generator costs a tenth
    of a call that must unpack every array again. numba copies a record held across a `yield`, so it holds none.
    """
    body = _start(plan, work)
    for k in range(len(plan.minute_of_day)):
        if k:
            body = step_on_any_inputs(k, body, plan, work)
            _sense(k, plan, work)
        _trace(k, body, work, states)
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
        _observe(work.now[0], plan, work)
        yield _apply_policy(packed, memory, plan, work)


@part
def _start(plan: Plan, work: Work) -> Body:
    inputs, channels = work.inputs, plan.channels
    cells = inputs.flat
    for cell in range(len(plan.minute_of_day) * inputs.shape[1]):
        cells[cell] = 0.0
    for k in range(len(plan.minute_of_day)):
        row = inputs[at(k)]
        row[at(channels.basal)] = plan.basal_units_per_hour[at(k)] * (plan.per_amount / 60)
        row[at(channels.t_hour)] = int(plan.minute_of_day[at(k)] * _HOURS_PER_MINUTE)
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
    now.first_dose = now.next_dose = now.next_meal = now.next_announcement = now.next_treatment = now.actions = 0
    now.last_correction_k = now.policy_treatment_k = now.own_treatment_k = NEVER
    now.waiting_treatment = -1
    now.last_correction_units = now.prev_u = now.new_u = 0.0
    body = start_body(plan, work)
    work.seen[0] = plan.start_mg_dl
    _sense(0, plan, work)
    return body


@part
def _begin_step(k: int, plan: Plan, work: Work) -> None:
    now = work.now[0]
    now.k = k
    now.minute_of_day = plan.minute_of_day[at(k)]
    while treatments.is_pending(k, now, plan) and treatments.respond(now, plan, work) == REPORTED:
        now.glucose = work.output[k - 1]
        _log(TREATMENTS_SLOT, work)
    if k >= now.next_announcement:
        _announce(now, plan, work)
    now.planned_bolus = work.inputs[at(k), at(plan.channels.bolus)]
    _observe(now, plan, work)


@part
def _announce(now: Record, plan: Plan, work: Work) -> None:
    """Tell the policies which whole doses and meals start now. Those of minute 0 start in step 1."""
    k, first_meal = now.k, now.next_meal
    now.dose_units = now.dose_fixed_units = now.dose_grams = now.meal_grams = now.unbolused_grams = 0.0
    now.first_dose = now.next_dose
    now.next_announcement = -NEVER
    for index in range(now.first_dose, len(plan.doses)):
        dose = plan.doses[index]
        now.next_announcement = min(now.next_announcement, max(dose.minute, k + 1))
        if dose.minute > k:
            break
        now.next_dose += 1
        now.dose_units += dose.units
        if math.isnan(dose.meal_grams):
            now.dose_fixed_units += dose.units
        else:
            now.dose_grams += dose.meal_grams
    for index in range(first_meal, len(plan.meals)):
        meal = plan.meals[index]
        now.next_announcement = min(now.next_announcement, max(meal.minute, k + 1))
        if meal.minute > k:
            break
        now.next_meal += 1
        now.meal_grams += work.meal_grams[index]
        if not meal.covered:
            now.unbolused_grams += work.meal_grams[index]


@part
def _observe(now: Record, plan: Plan, work: Work) -> None:
    """Show the policies the live inputs, in human units."""
    row, per_model_unit = work.inputs[at(now.k)], 1.0 / plan.per_amount
    now.added_units = max(row[at(plan.channels.bolus)] - now.planned_bolus, 0.0) * per_model_unit
    now.basal_units_per_hour = row[at(plan.channels.basal)] * (60 * per_model_unit)
    now.added_grams = 0.0
    now.glucose = work.seen[at(now.k - 1)]


@part
def _apply_policy(packed: Floats, memory: Floats, plan: Plan, work: Work) -> int:
    """Let a policy decide, and write what it changes into the inputs."""
    now = work.now[0]
    dose_units, added_units, basal = now.dose_units, now.added_units, now.basal_units_per_hour
    outcome = decide(int(packed[0]), packed[FIRST_SETTING:], memory, now, plan, work)
    if outcome == IDLE:
        return outcome

    k, inputs, channels, per_amount = now.k, work.inputs, plan.channels, plan.per_amount
    if now.basal_units_per_hour != basal:
        inputs[k, channels.basal] = now.basal_units_per_hour * (per_amount / 60)
    channel = channels.rescue if now.added_grams else channels.bolus
    now.prev_u = inputs[k, channel]
    if now.dose_units != dose_units:
        _resize_doses(now.dose_units / dose_units, now, plan, work)
    if now.added_units != added_units:
        spread(inputs, channels.bolus, k, 1, (now.added_units - added_units) * per_amount)
    if now.added_grams:
        inputs[k, channels.rescue] += now.added_grams * per_amount
        work.transit[0].next_intake = k
        now.added_grams = 0.0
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
        work.seen[at(k)] = work.output[at(k)]
    elif plan.sensor_kind == COMPILED_SENSOR and at(k) % at(READING_EVERY_MIN) == 0:
        terms = plan.sensor_terms[at(k) // at(READING_EVERY_MIN)]
        work.seen[at(k)] = reading(terms[0], terms[1], work.output[at(k)])
    else:
        work.seen[at(k)] = work.seen[at(max(k - 1, 0))]


@part
def _trace(k: int, body: Body, work: Work, states: Floats) -> None:
    """Write BODY_STATES, then GUT_STATES for each kind of meal, into row `k` of the zeroed `states`."""
    work.now[0].period = body.period
    states[k, 0], states[k, 1], states[k, 2] = body.G, body.IG, body.X
    states[k, 3], states[k, 4], states[k, 5] = body.Isc1, body.Isc2, body.Ip
    states[k, 6], states[k, 7] = body.Y, body.Z
    for index in range(work.transit[0].pools):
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
