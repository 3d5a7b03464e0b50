"""The built-in policies, and the one place where the compiled loop chooses between them."""

from collections.abc import Sequence

import numpy as np

from replay_core.engine.jit import part
from replay_core.engine.layout import Plan, Record, Work
from replay_core.engine.policies import calculator, cap, closed_loop, correction, hypo, suspend
from replay_core.engine.policies.base import IDLE, Policy
from replay_core.units import Floats

FIRST_SETTING = 3

# In the order in which a page applies them: the cap comes after everything that gives insulin.
POLICIES: tuple[type[Policy], ...] = (
    calculator.BolusCalculator,
    correction.CorrectionBolus,
    hypo.HypoTreatment,
    closed_loop.HybridClosedLoop,
    suspend.PredictiveSuspend,
    cap.DoseCap,
)


@part
def decide(code: int, settings: Floats, memory: Floats, now: Record, plan: Plan, work: Work) -> int:
    if code == correction.CODE:
        return correction.decide(settings, memory, now, plan, work)
    if code == hypo.CODE:
        return hypo.decide(settings, memory, now, plan, work)
    if code == suspend.CODE:
        return suspend.decide(settings, memory, now, plan, work)
    if code == closed_loop.CODE:
        return closed_loop.decide(settings, memory, now, plan, work)
    if code == cap.CODE:
        return cap.decide(settings, memory, now, plan, work)
    if code == calculator.CODE:
        return calculator.decide(settings, memory, now, plan, work)
    return IDLE


def pack_policies(policies: Sequence[Policy]) -> Floats:
    """A row per policy: its code, the readings between which it is idle, then its settings."""
    rows = [[policy.code, *policy.idle_between(), *policy.packed()] for policy in policies]
    width = max(map(len, rows))
    return np.array([row + [0.0] * (width - len(row)) for row in rows], dtype=np.float64)
