"""`fit_twin`: from a recording to a twin that follows it and knows how uncertain it is."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from replay_core.engine.course import Course
from replay_core.engine.follow import disturbance_for
from replay_core.engine.loop import execute
from replay_core.engine.periods import Stretch, pack_periods
from replay_core.errors import InputError
from replay_core.recording import Recording
from replay_core.twin import ParameterSet, Twin, check_body_weight, check_replayable, mean_basal
from replay_core.twinning.priors import priors_for
from replay_core.units import Floats

MEMBERS = 20


def fit_twin(
    recording: Recording,
    body_weight_kg: float | None = None,
    *,
    correction_factor_mg_dl_per_unit: float | None = None,
    carb_ratio_g_per_unit: float | None = None,
    name: str = "Fitted twin",
    progress: Callable[[float], object] | None = None,
) -> Twin:
    """Fit a twin. `progress` is called with the share of the work done, from 0 to 1."""
    weight_kg = check_body_weight(body_weight_kg)
    check_replayable(recording)
    if not recording.daily_insulin_units or not recording.carbs_g:
        raise InputError("A twin needs both insulin and carbs. Add the pump's export or a table of doses and meals.")
    priors = priors_for(recording.daily_insulin_units / weight_kg)
    typical, spread = np.array(list(priors.values())).T
    u2ss = mean_basal(recording.basal_units_per_hour, weight_kg)
    twin = Twin(recording, weight_kg, (ParameterSet({"r1": 0.2}, u2ss),), name=name)
    plan, minutes = Course(twin).unchanged, recording.glucose_minute.astype(int)
    carried = 0.9 ** (np.diff(minutes) / 5)

    def theta_at(scores: Floats) -> dict[str, float]:
        return dict(zip(priors, (typical * np.exp(spread * scores)).tolist(), strict=True))

    def residuals(scores: Floats) -> Floats:
        periods, _ = pack_periods([Stretch(0, {**twin.theta, **theta_at(scores)}, u2ss)], twin.blueprint)
        error = np.log(execute(plan._replace(periods=periods)).output[minutes] / recording.glucose_mg_dl)
        return np.concatenate([(error[1:] - carried * error[:-1]) * 8, scores])

    found = least_squares(residuals, np.zeros(len(priors)), bounds=(-3, 3), ftol=1e-3)
    draws = found.x + 0.4 * np.random.default_rng(0).standard_normal((MEMBERS, len(priors)))
    sets = (ParameterSet({**twin.theta, **theta_at(found.x)}, u2ss),)
    twin = replace(twin, parameter_sets=sets, uncertainty=tuple(map(theta_at, draws)))
    if progress:
        progress(1.0)
    return replace(twin, disturbance_mg_kg_min=disturbance_for(twin))
