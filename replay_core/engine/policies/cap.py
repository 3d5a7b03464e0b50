"""Limit the size of a dose."""

import math
from typing import Any, ClassVar

from replay_core.engine.jit import part
from replay_core.engine.layout import Plan, Record, Work
from replay_core.engine.policies.base import IDLE, Action, Explanation, Policy, report
from replay_core.engine.settings import frozen_settings, setting
from replay_core.units import Floats, GlucoseUnit, units_text

CODE = 4


@frozen_settings
class DoseCap(Policy):
    code: ClassVar[int] = CODE
    title: ClassVar[str] = "Dose cap"
    rule: ClassVar[str] = "Cut any dose, recorded or from a policy, to this size, however long it takes to deliver."

    max_units: float = setting("Largest dose", "units", default=6, limits=(0, 300), slider=(0.5, 25, 0.5))

    def idle_between(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def record(self, action: Action) -> dict[str, Any]:
        return {"asked_u": action.detail, "given_u": action.amount}

    def explain(self, action: Action, unit: GlucoseUnit) -> Explanation:
        text = f"{units_text(action.detail)} cut to {units_text(action.amount)}"
        return Explanation(text, units=action.amount - action.detail)


@part
def decide(settings: Floats, memory: Floats, now: Record, plan: Plan, work: Work) -> int:
    max_units, asked = settings[0], now.dose_units + now.added_units
    if asked <= max_units + 1e-9:
        return IDLE
    now.dose_units = min(now.dose_units, max_units)
    now.added_units = max_units - now.dose_units
    return report(now, 0, max_units, asked, 0.0)
