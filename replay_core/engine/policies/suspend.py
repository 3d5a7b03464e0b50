"""Stop basal ahead of a low."""

from typing import Any, ClassVar

from replay_core.engine.jit import part
from replay_core.engine.layout import Plan, Record, Work
from replay_core.engine.policies.base import CHANGED, FORECAST_MIN, IDLE, Action, Explanation, Policy, forecast, report
from replay_core.engine.settings import GLUCOSE_LIMITS, WAIT_LIMITS, frozen_settings, setting
from replay_core.units import LOW_MG_DL, Floats, GlucoseUnit, level_text, units_text

CODE = 2
_STOPPED, _RESUMED, _TIMED_OUT = range(3)
_EVENT_NAMES = ("suspend", "resume", "time limit")
_REST_AFTER_LONGEST_MIN = 30
_STOPPED_AT_K, _NEXT_ALLOWED_K, _WITHHELD_UNITS = range(3)


@frozen_settings
class PredictiveSuspend(Policy):
    code: ClassVar[int] = CODE
    title: ClassVar[str] = "Predictive suspend"
    rule: ClassVar[str] = (
        "Stop basal when glucose is low, or heading below the threshold within 30 minutes. "
        "Resume once it is neither, and rising."
    )

    threshold: float = setting(
        "Stop if heading below", "glucose", default=80, limits=GLUCOSE_LIMITS, slider=(60, 120, 5)
    )
    shortest_min: float = setting("Shortest stop", "minutes", default=30, limits=WAIT_LIMITS, slider=(5, 60, 5))
    longest_min: float = setting(
        "Longest stop",
        "minutes",
        default=120,
        limits=(1, WAIT_LIMITS[1]),
        slider=(60, 240, 15),
        help="After a stop this long, basal runs for at least 30 minutes.",
    )

    def record(self, action: Action) -> dict[str, Any]:
        return {"event": _EVENT_NAMES[action.event], "predicted_mg_dl": action.detail, "withheld_u": action.amount}

    def explain(self, action: Action, unit: GlucoseUnit) -> Explanation:
        if action.event == _STOPPED:
            heading = f"heading for {level_text(action.detail, unit)} in {FORECAST_MIN} min"
            return Explanation(f"Basal stopped: {heading if action.detail < self.threshold else 'glucose is low'}")
        why = "rising" if action.event == _RESUMED else "time limit"
        return Explanation(
            f"Basal resumed after {action.other_detail:.0f} min ({why}): {units_text(action.amount)} withheld"
        )


@part
def decide(settings: Floats, memory: Floats, now: Record, plan: Plan, work: Work) -> int:
    threshold, shortest_min, longest_min = settings[0], settings[1], settings[2]
    predicted = forecast(now, work)
    in_danger = predicted < threshold or now.glucose < min(threshold, LOW_MG_DL)
    outcome = CHANGED
    if memory[_STOPPED_AT_K]:
        stopped_min = now.k - memory[_STOPPED_AT_K]
        timed_out = stopped_min >= longest_min
        if timed_out or (stopped_min >= shortest_min and not in_danger and predicted > now.glucose):
            memory[_STOPPED_AT_K] = 0
            memory[_NEXT_ALLOWED_K] = now.k + _REST_AFTER_LONGEST_MIN if timed_out else 0
            return report(now, _TIMED_OUT if timed_out else _RESUMED, memory[_WITHHELD_UNITS], predicted, stopped_min)
    elif in_danger and now.k >= memory[_NEXT_ALLOWED_K]:
        memory[_STOPPED_AT_K] = now.k
        memory[_WITHHELD_UNITS] = 0.0
        outcome = report(now, _STOPPED, 0.0, predicted, 0.0)
    else:
        return IDLE
    memory[_WITHHELD_UNITS] += now.basal_units_per_hour / 60
    now.basal_units_per_hour = 0.0
    return outcome
