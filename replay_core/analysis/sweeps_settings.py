"""The numbers in a scenario that can be swept, and how to put another value in one's place."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from replay_core.engine.policies import POLICIES
from replay_core.engine.policies.base import Policy
from replay_core.engine.policies.calculator import BolusCalculator
from replay_core.engine.scenario import Scenario
from replay_core.engine.settings import CARB_RATIO_LIMITS, CORRECTION_FACTOR_LIMITS, Quantity, Spec, specs
from replay_core.errors import InputError
from replay_core.recording import MAX_BASAL_UNITS_PER_HOUR, MAX_DOSE_UNITS, MAX_MEAL_GRAMS
from replay_core.units import Floats, time_of_day_text

Path = tuple[str | int, ...]

USUAL_POINTS = 41
_SCHEDULES: dict[str, tuple[str, Quantity, tuple[float, float]]] = {
    "basal_schedule": ("Basal rate", "units_per_hour", (0, MAX_BASAL_UNITS_PER_HOUR)),
    "carb_ratios": ("Carb ratio", "grams_per_unit", CARB_RATIO_LIMITS),
    "correction_factors": ("Correction factor", "glucose_per_unit", CORRECTION_FACTOR_LIMITS),
}
_EDITS: dict[str, tuple[str, Quantity, float]] = {
    "meal_edits": ("grams", "grams", MAX_MEAL_GRAMS),
    "bolus_edits": ("units", "units", MAX_DOSE_UNITS),
}


class Setting(NamedTuple):
    """`path` leads from the scenario to the number, by attribute names and positions."""

    spec: Spec
    path: Path

    def value_in(self, scenario: Scenario) -> float:
        value: Any = scenario
        for step in self.path:
            value = value[step] if isinstance(step, int) else getattr(value, step)
        return value

    def applied(self, scenario: Scenario, value: float) -> Scenario:
        return _replaced(scenario, self.path, value)

    def usual_values(self) -> Floats:
        return stepped_values(*self.spec.slider)


def stepped_values(least: float, most: float, step: float) -> Floats:
    """Up to 41 evenly spaced values that a slider with this step can show."""
    stride = step * max(np.ceil(round((most - least) / (USUAL_POINTS - 1) / step, 6)), 1)
    return np.arange(least, most + stride * 1e-6, stride).round(6)


def sweepable(scenario: Scenario) -> dict[str, Setting]:
    """By name: "bolus_scale", "CorrectionBolus.cf", "carb_ratios[0].tried" and so on."""
    found = dict(_described(scenario, "", "", ()))
    for index, callback in enumerate(scenario.callbacks):
        kind = type(callback).__name__
        earlier = sum(type(other).__name__ == kind for other in scenario.callbacks[:index])
        found |= _of_callback(callback, f"{kind}#{earlier + 1}" if earlier else kind, ("callbacks", index))
    return found | dict(_listed(scenario))


def setting_named(scenario: Scenario, name: str) -> Setting:
    settings = sweepable(scenario)
    if not isinstance(name, str) or name not in settings:
        raise InputError(f"This scenario has no setting {name!r} to sweep. It has: {', '.join(settings)}.")
    return settings[name]


def _described(owner: object, prefix: str, title: str, path: Path) -> Iterator[tuple[str, Setting]]:
    for name, spec in specs(owner).items():
        if spec.quantity != "switch":
            label = f"{title}: {spec.label[0].lower()}{spec.label[1:]}" if title else spec.label
            yield prefix + name, Setting(spec._replace(label=label), (*path, name))


def _of_callback(callback: Any, name: str, path: Path) -> dict[str, Setting]:
    found = {}
    for attribute, value in getattr(callback, "__dict__", {}).items():
        if isinstance(value, Real) and not isinstance(value, bool) and not attribute.startswith("_"):
            spec = _around(f"{name}.{attribute}", "count", float(value), (-np.inf, np.inf), 0)
            found[f"{name}.{attribute}"] = Setting(spec, (*path, attribute))
    if isinstance(callback, Policy):
        found |= _described(callback, f"{name}.", callback.title, path)
    if isinstance(callback, BolusCalculator):
        for index, row in enumerate(callback.schedule):
            title = f"{callback.title} from {time_of_day_text(row.start_min)}"
            of_row = _described(row, f"{name}.schedule[{index}].", title, (*path, "schedule", index))
            found |= {key: setting for key, setting in of_row if setting.path[-1] != "start_min"}
    return found


def _listed(scenario: Scenario) -> Iterator[tuple[str, Setting]]:
    for field, (label, quantity, limits) in _SCHEDULES.items():
        for index, change in enumerate(getattr(scenario, field)):
            when = f"{time_of_day_text(change.start_min)} to {time_of_day_text(change.end_min)}"
            spec = _around(f"{label}, {when}", quantity, change.was or change.tried, limits, 0.5)
            yield f"{field}[{index}].tried", Setting(spec, (field, index, "tried"))
    for field, (amount, quantity, most) in _EDITS.items():
        for index, edit in enumerate(getattr(scenario, field)):
            if edit.changed:
                label = f"Edited {field.removesuffix('_edits')} {index + 1} ({edit.changed.kind})"
                spec = _around(label, quantity, getattr(edit.changed, amount), (0, most), 0)
                yield f"{field}[{index}].changed.{amount}", Setting(spec, (field, index, "changed", amount))
    if scenario.long_acting:
        of_dose = _described(scenario.long_acting, "long_acting.", "", ("long_acting",))
        yield from (each for each in of_dose if not each[0].startswith("long_acting.was"))


def _around(label: str, quantity: Quantity, value: float, limits: tuple[float, float], least_share: float) -> Spec:
    """A range up to twice `value`, in round steps."""
    size = abs(value) or 1.0
    step = float(10 ** np.floor(np.log10(size / 4)) / 2)
    least, most = (round(step * round(share * size / step), 6) for share in (least_share, 2))
    return Spec(label, quantity, limits, (max(least, limits[0]), min(most, limits[1]), step), "")


def _replaced(owner: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        return (*owner[:step], _replaced(owner[step], rest, value), *owner[step + 1 :])
    inner = _replaced(getattr(owner, step), rest, value)
    if type(owner) is Scenario or type(owner) in POLICIES:
        # Much quicker than `replace`, which would set and check every default as well.
        return type(owner)(**{**vars(owner), step: inner})
    if step in vars(type(owner)).get("__dataclass_fields__", ()):
        return replace(owner, **{step: inner})
    changed = copy.copy(owner)
    # A user's counter or position must stay an int to be of use to them.
    object.__setattr__(changed, step, int(inner) if type(getattr(owner, step)) is int and inner % 1 == 0 else inner)
    return changed
