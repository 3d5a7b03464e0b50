"""A few parameter sets that stand for everything a fit leaves open."""

import numpy as np

from replay_core.parameters import Theta
from replay_core.units import Floats

MEMBERS = 20
# Standard deviations of the logarithms, for a person whose days the model explains well.
_TYPICAL_SPREADS = {"SI": 0.17, "f": 0.14, "SG": 0.25, "kd": 0.2, "p2": 0.3, "kabs": 0.2}


def typical_uncertainty(theta: Theta) -> tuple[Theta, ...]:
    """An illustrative `Twin.uncertainty` for a synthetic twin, which has no fit to take one from."""
    factors = np.exp(spread_evenly(np.diag(np.square(list(_TYPICAL_SPREADS.values())))))
    stems = {name: stem for name in theta if (stem := name.partition("_")[0]) in _TYPICAL_SPREADS}
    members = (dict(zip(_TYPICAL_SPREADS, row, strict=True)) for row in factors.tolist())
    return tuple({name: theta[name] * factor[stem] for name, stem in stems.items()} for factor in members)


def spread_evenly(covariance: Floats) -> Floats:
    """Offsets from the estimate, a row for each member, in mirrored pairs.

    So few random draws would give a band that is too wide or too narrow by luck. These have exactly the right
    variance for the first ten parameters, and about the right one for the rest.
    """
    pairs = MEMBERS // 2
    normal = np.random.default_rng(0).standard_normal((len(covariance), pairs)).T
    normal[:, :pairs] = np.linalg.qr(normal[:, :pairs]).Q
    normal /= np.sqrt(np.mean(normal**2, axis=0))
    offsets = normal @ np.linalg.cholesky(covariance).T
    return np.concatenate([offsets, -offsets])
