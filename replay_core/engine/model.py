"""The glucose–insulin model, one minute at a time. docs/model.md gives the equations."""

from replay_core.engine.jit import part
from replay_core.engine.layout import ARRIVAL_SLOTS, Channels, Plan, Record, Records, Work
from replay_core.engine.periods import RISK_FLOOR_MG_DL, RISK_ROWS_PER_MG_DL
from replay_core.units import Floats

MIN_GLUCOSE_MG_DL = 1.0
MAX_GLUCOSE_MG_DL = 1000.0
_RING = ARRIVAL_SLOTS - 1
# Emptying the gut at this level [mg/kg] saves its arithmetic, and keeps it out of slow subnormal numbers.
_NEGLIGIBLE_FOOD = 1e-9


@part
def start_body(plan: Plan, work: Work) -> None:
    """Minute 0: the first reading, an empty gut, and insulin in balance with the mean basal."""
    body, period, kinds = work.body[0], plan.periods[0], plan.channels.meal_kinds
    body.period = 0
    body.pools = kinds
    body.G = body.IG = plan.start_mg_dl
    body.X = 0.0
    body.Isc1 = period.u2ss / period.kd
    body.Isc2 = period.u2ss / period.ka2
    body.Ip = period.Ipb
    for kind in range(kinds):
        _open_pool(work.pools[kind], kind, period)
    for slot in range(ARRIVAL_SLOTS):
        for kind in range(kinds):
            work.arrivals[slot, kind] = 0.0
        work.arrivals[slot, kinds] = period.u2ss * min(max(period.tau - slot, 0.0), 1.0) if slot else 0.0
    work.output[0] = body.IG


@part
def step(k: int, plan: Plan, work: Work) -> None:
    """Advance the body through minute `k`, on that row of the inputs."""
    body, channels, inputs = work.body[0], plan.channels, work.inputs
    if body.period + 1 < len(plan.periods) and plan.periods[body.period + 1].start == k:
        _change_period(k, plan.periods, body, work.pools, inputs, channels)
    period = plan.periods[body.period]

    forcing_ip = forcing_ra = 0.0
    for minute in range(0 if k == 1 else k, k + 1):  # Minute 0 has no step of its own.
        _send(minute, period, inputs, work.arrivals, channels)
        forcing_ip += inputs[minute, channels.forcing_ip]
        forcing_ra += inputs[minute, channels.forcing_ra]

    flux = _absorb_food(k, body, work.pools, work.arrivals, channels.meal_kinds) + forcing_ra
    insulin = work.arrivals[k & _RING, channels.meal_kinds]
    work.arrivals[k & _RING, channels.meal_kinds] = 0.0
    body.Isc1 = (body.Isc1 + insulin) * period.keep_kd
    body.Isc2 = (body.Isc2 + period.kd * body.Isc1) * period.keep_ka2
    body.Ip = (body.Ip + period.ka2 * body.Isc2 + forcing_ip) * period.keep_ke
    sensitivity = period.SI_per_VI[int(inputs[k, channels.t_hour])]
    body.X = (body.X + period.p2 * sensitivity * (body.Ip - period.Ipb)) * period.keep_p2

    if len(plan.disturbance):
        flux += plan.disturbance[k]
    supply = body.G + (period.SG * period.Gb + flux * period.per_VG)
    # Insulin far below its basal level could turn the divisor negative; glucose must then rise, not flip.
    divisor = max(1.0 + period.SG + _insulin_action(body.G, body.X, period, plan.risk_table), 1e-9)
    if len(plan.target_output):
        wanted = plan.target_output[k] * (1.0 + period.alpha) - period.alpha * body.IG
        wanted = min(max(wanted, MIN_GLUCOSE_MG_DL), MAX_GLUCOSE_MG_DL)
        work.solved_disturbance[k] = (wanted * divisor - supply) / period.per_VG
        supply = wanted * divisor
    body.G = min(max(supply / divisor, MIN_GLUCOSE_MG_DL), MAX_GLUCOSE_MG_DL)
    body.IG = (period.alpha * body.IG + body.G) * period.keep_alpha
    work.output[k] = body.IG


@part
def withhold_unlogged_rescue(k: int, mg_per_kg: float, arrivals: Floats, channels: Channels) -> None:
    """Cancel carbs that exist only in the disturbance. The gut is linear, so a negative meal does it."""
    arrivals[k & _RING, channels.rescue_kind] -= mg_per_kg


@part
def _insulin_action(glucose: float, action: float, period: Record, risk_table: Floats) -> float:
    """risk·X. The table stands in for ln(G)^r2, whose two library calls would double the cost of a step."""
    if glucose >= period.Gb and glucose >= RISK_FLOOR_MG_DL:
        return action
    position = (max(glucose, RISK_FLOOR_MG_DL) - RISK_FLOOR_MG_DL) * RISK_ROWS_PER_MG_DL
    whole = int(position)
    row, t = period.risk_row + whole, position - whole
    linear = (risk_table[row, 0] - period.risk_at_Gb) + risk_table[row, 1] * t
    distance = linear + (t * t) * (risk_table[row, 2] + risk_table[row, 3] * t)
    return action + (10.0 * period.r1 * action) * (distance * distance)


@part
def _send(minute: int, period: Record, inputs: Floats, arrivals: Floats, channels: Channels) -> None:
    """Book this minute's food and insulin for the step they arrive in, so that a change of delay loses none."""
    for kind in range(channels.meal_kinds):
        eaten = inputs[minute, channels.rescue if kind == channels.rescue_kind else kind]
        if eaten != 0.0:
            _book(arrivals, kind, minute, period.beta[kind], eaten)
    insulin = inputs[minute, channels.bolus] + inputs[minute, channels.basal]
    _book(arrivals, channels.meal_kinds, minute, period.tau, insulin)


@part
def _book(arrivals: Floats, column: int, minute: int, delay_min: float, amount: float) -> None:
    whole = int(delay_min)
    late_share = delay_min - whole
    arrivals[max(minute + whole, 1) & _RING, column] += amount * (1.0 - late_share)
    if late_share > 0.0:
        arrivals[(minute + whole + 1) & _RING, column] += amount * late_share


@part
def _absorb_food(k: int, body: Record, pools: Records, arrivals: Floats, kinds: int) -> float:
    """Ra [mg/kg/min]. The first pools take new food; the rest are finishing food from earlier periods."""
    appearance = 0.0
    for index in range(body.pools):
        pool, eaten = pools[index], 0.0
        if index < kinds:
            eaten = arrivals[k & _RING, index]
        if eaten == 0.0 and pool.Qgut == 0.0:
            continue
        if index < kinds:
            arrivals[k & _RING, index] = 0.0
        stomach = (pool.Qsto1 + eaten) * pool.keep_kempt
        ground = (pool.Qsto2 + pool.kempt * stomach) * pool.keep_kempt
        gut = (pool.Qgut + pool.kempt * ground) * pool.keep_kabs
        appearance += pool.appearance * gut
        if abs(stomach) + abs(ground) < _NEGLIGIBLE_FOOD:
            stomach = ground = 0.0
            if abs(gut) < _NEGLIGIBLE_FOOD:
                gut = 0.0
        pool.Qsto1, pool.Qsto2, pool.Qgut = stomach, ground, gut
    return appearance


@part
def _open_pool(pool: Record, kind: int, period: Record) -> None:
    pool.kind = kind
    pool.Qsto1 = pool.Qsto2 = pool.Qgut = 0.0
    pool.kempt = period.kempt
    pool.keep_kempt = 1.0 / (1.0 + period.kempt)
    pool.kabs = period.kabs[kind]
    pool.keep_kabs = 1.0 / (1.0 + pool.kabs)
    pool.appearance = period.f * pool.kabs


@part
def _change_period(k: int, periods: Records, body: Record, pools: Records, inputs: Floats, channels: Channels) -> None:
    old, new = periods[body.period], periods[body.period + 1]
    body.period += 1
    body.X *= new.SI_per_VI[int(inputs[k, channels.t_hour])] / old.SI_per_VI[int(inputs[k - 1, channels.t_hour])]
    body.Isc1 *= old.kd / new.kd
    body.Isc2 *= old.ka2 / new.ka2
    kept = channels.meal_kinds
    for index in range(channels.meal_kinds, body.pools):
        if pools[index].Qgut != 0.0:
            pools[kept] = pools[index]
            kept += 1
    for kind in range(channels.meal_kinds):
        if pools[kind].Qgut != 0.0:
            pools[kept] = pools[kind]
            kept += 1
        _open_pool(pools[kind], kind, new)
    body.pools = kept
