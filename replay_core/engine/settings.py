"""Frozen, checked settings. A field's description drives its validation, its widget and its sweep."""

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from functools import lru_cache, wraps
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeVar, dataclass_transform

import numpy as np

from replay_core.errors import InputError
from replay_core.units import MG_DL_PER_MMOL_L

Class = TypeVar("Class", bound=type)
Quantity = Literal[
    "glucose",
    "glucose_per_unit",
    "units",
    "units_per_hour",
    "grams",
    "grams_per_unit",
    "minutes",
    "time_of_day",
    "scale",
    "count",
    "switch",
]
UNIT_NAMES: dict[Quantity, str] = {
    "glucose": "mg/dL",
    "glucose_per_unit": "mg/dL per unit",
    "units": "units",
    "units_per_hour": "units an hour",
    "grams": "g",
    "grams_per_unit": "g per unit",
    "minutes": "min",
    "time_of_day": "minutes after midnight",
    "scale": "",
    "count": "",
    "switch": "",
}


class Spec(NamedTuple):
    """`limits` are what is accepted; `slider` (least, most, step) is the part of that which a page offers."""

    label: str
    quantity: Quantity
    limits: tuple[float, float]
    slider: tuple[float, float, float]
    help: str
    types: tuple[type, ...] = (float, int)

    def check(self, name: str, value: object) -> None:
        least, most = self.limits
        if self.quantity == "switch":
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{self.label} ({name}) must be true or false.")
        elif not isinstance(value, Real):
            raise InputError(f"{self.label} ({name}) must be a number.")
        elif not least <= value <= most:  # type: ignore[operator]
            allowed = f"{least:g} and {most:g} {UNIT_NAMES[self.quantity]}".rstrip()
            raise InputError(f"{self.label} ({name}) must be between {allowed}, not {value}.{self._hint(value)}")

    def _hint(self, value: Any) -> str:
        if self.quantity.startswith("glucose") and 0 < value < self.limits[0]:
            return f" If that is in mmol/L, give {value * MG_DL_PER_MMOL_L:.0f}."
        if self.quantity == "scale" and self.limits[1] < value <= 100 * self.limits[1]:
            return f" If that is a percentage, give {value / 100:g}."
        return ""


# Below 36, a glucose level is far more likely to be in mmol/L.
GLUCOSE_LIMITS = (36, 1000)
CORRECTION_FACTOR_LIMITS = (5, 1000)
CARB_RATIO_LIMITS = (1, 200)
WAIT_LIMITS = (0, 10**7)
TIME_OF_DAY_LIMITS = (0, 1440)


def setting(
    label: str,
    quantity: Quantity,
    *,
    default: Any = MISSING,
    limits: tuple[float, float] = (0, 1),
    slider: tuple[float, float, float] | None = None,
    help: str = "",
) -> Any:
    types = (bool,) if quantity == "switch" else (float, int)
    spec = Spec(label, quantity, limits, slider or (*limits, 1), help, types)
    return field(default=default, metadata={"spec": spec})


def specs(settings: Any) -> dict[str, Spec]:
    """The described fields of a settings class or value, in order."""
    return {each.name: each.metadata["spec"] for each in fields(settings) if "spec" in each.metadata}


_specs_of_class: Callable[[type], dict[str, Spec]] = lru_cache(maxsize=256)(specs)


@dataclass_transform(frozen_default=True, field_specifiers=(setting, field, Field))
def frozen_settings(cls: Class) -> Class:
    """A frozen dataclass that a user's subclass may still change, as callbacks written for ReplayBG do."""
    dataclass(frozen=True)(cls)
    names = frozenset(each.name for each in fields(cls))
    all_optional = all(each.default is not MISSING for each in fields(cls))
    full_init = cls.__init__  # type: ignore[misc]

    @wraps(full_init)
    def init(self: Any, *values: object, **named: object) -> None:
        is_exact = type(self) is cls
        # Leaving defaults on the class saves setting and checking them, which would take as long as a replay.
        if all_optional and not values and names.issuperset(named) and is_exact:
            self.__dict__.update(named)
            self.__post_init__()
        else:
            full_init(self, *values, **named)

    def set_attribute(self: object, name: str, value: object) -> None:
        if type(self) is cls:
            raise FrozenInstanceError(f"cannot assign to {name!r}: use dataclasses.replace")
        object.__setattr__(self, name, value)

    cls.__init__, cls.__setattr__ = init, set_attribute  # type: ignore[assignment,method-assign,misc]
    return cls


class Checked:
    """Checks each described field when the value is made."""

    def __post_init__(self) -> None:
        described = _specs_of_class(type(self))
        for name, value in self.__dict__.items():
            if (spec := described.get(name)) is not None and (
                # Plain numbers within their limits, which is nearly all of them, need no closer look.
                type(value) not in spec.types or not spec.limits[0] <= value <= spec.limits[1]
            ):
                spec.check(name, value)
