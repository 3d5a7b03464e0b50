"""The engine's step on inputs given minute by minute, with no policy or sensor to respond to them."""

import numpy as np

from replay_core.engine.jit import kernel
from replay_core.engine.layout import Plan, Work, new_work
from replay_core.engine.model import start_body, step_on_any_inputs
from replay_core.units import Floats

_OFF = np.empty(0)


def glucose_under(plan: Plan, inputs: Floats, flux_mg_kg_min: Floats) -> Floats:
    """The output [mg/dL] with this extra glucose flux in place of the plan's disturbance."""
    return _run(plan._replace(disturbance=flux_mg_kg_min, target_output=_OFF), inputs).output


def flux_to_hold(plan: Plan, inputs: Floats, glucose_mg_dl: Floats) -> Floats:
    """The extra glucose flux [mg/kg/min] under which these inputs put out `glucose_mg_dl`."""
    return _run(plan._replace(disturbance=_OFF, target_output=glucose_mg_dl), inputs).solved_disturbance


def _run(plan: Plan, inputs: Floats) -> Work:
    plan = plan._replace(minute_of_day=np.empty(len(inputs), np.int64), policies=plan.policies[:0])
    work = new_work(plan)._replace(inputs=inputs)
    work.solved_disturbance[:1] = 0.0
    _step_through(plan, work)
    return work


@kernel
def _step_through(plan: Plan, work: Work) -> None:
    body = start_body(plan, work)
    for k in range(1, len(work.inputs)):
        body = step_on_any_inputs(k, body, plan, work)
