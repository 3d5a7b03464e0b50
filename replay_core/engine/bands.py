"""Counting glucose values into the consensus bands, for the metrics and for batches alike."""

import numpy as np
from numpy.typing import NDArray

from replay_core.engine.jit import kernel
from replay_core.units import HIGH_MG_DL, LOW_MG_DL, VERY_HIGH_MG_DL, VERY_LOW_MG_DL, Floats

TIGHT_HIGH_MG_DL = 140.0


@kernel
def count_bands(glucose_mg_dl: Floats, counts: NDArray[np.int64]) -> None:
    """Fill `counts` with the number of values in each of the five bands, then in the tight range. NaN is in none."""
    below_54 = below_70 = up_to_140 = up_to_180 = up_to_250 = above_250 = 0
    for index in range(len(glucose_mg_dl)):
        level = glucose_mg_dl[index]
        below_54 += level < VERY_LOW_MG_DL
        below_70 += level < LOW_MG_DL
        up_to_140 += level <= TIGHT_HIGH_MG_DL
        up_to_180 += level <= HIGH_MG_DL
        up_to_250 += level <= VERY_HIGH_MG_DL
        above_250 += level > VERY_HIGH_MG_DL
    counts[0], counts[1], counts[2] = below_54, below_70 - below_54, up_to_180 - below_70
    counts[3], counts[4], counts[5] = up_to_250 - up_to_180, above_250, up_to_140 - below_70
