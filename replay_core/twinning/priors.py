"""What is believed about a person before their glucose is looked at."""

import math
from typing import NamedTuple

from replay_core.twin import Twin

Z_95 = 1.96


class Prior(NamedTuple):
    """Log-normal: `spread` is the standard deviation of the logarithm."""

    typical: float
    spread: float


class Range(NamedTuple):
    low: float
    typical: float
    high: float


def priors_for(daily_units_per_kg: float) -> dict[str, Prior]:
    sensitivity = Prior(6e-4 * 0.55 / daily_units_per_kg, 0.4)
    return {
        "Gb": Prior(130, 0.25),
        "SG": Prior(0.004, 0.5),
        "f": Prior(0.55, 0.4),
        "p2": Prior(0.04, 0.4),
        "ka2": Prior(0.016, 0.3),
        "kempt": Prior(0.18, 0.5),
        "kabs_H": Prior(0.04, 0.3),
        **{f"SI_{kind}": sensitivity for kind in "BLD"},
        **{f"kabs_{kind}": Prior(0.012, 0.5) for kind in "BLDS"},
    }


def population_ranges(twin: Twin) -> dict[str, Range]:
    """Where 95% of people with this twin's daily insulin dose lie, for each of its parameters that a fit estimates."""
    priors = priors_for(max(twin.recording.daily_insulin_units / twin.body_weight_kg, 0.05))
    ranges = {}
    for name in twin.theta:
        if prior := priors.get(name) or priors.get(name.removesuffix("2")) or priors.get(f"{name}_L"):
            factor = math.exp(Z_95 * prior.spread)
            ranges[name] = Range(prior.typical / factor, prior.typical, prior.typical * factor)
    return ranges
