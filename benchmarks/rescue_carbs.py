"""Do responsive rescue carbs bring a what-if closer to the truth than fixed ones?

Synthetic people eat when they feel low, so their true answer to any what-if is known. A twin is fitted to what they
would have recorded, and asked the same what-ifs both ways. Run: python benchmarks/rescue_carbs.py
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from replay_core import Meal, Recording, Replay, ReplayCallback, ReplayContext, Scenario, Twin, fit_twin, replay
from replay_core.analysis.treatments import probable_treatments
from replay_core.storage import bundled_twin
from replay_core.twin import model_units_per_amount
from replay_core.units import HIGH_MG_DL, LOW_MG_DL, Floats

LESS_INSULIN = (
    Scenario(basal_scale=0.9),
    Scenario(basal_scale=0.8),
    Scenario(bolus_scale=0.9),
    Scenario(bolus_scale=0.8),
)
MORE_INSULIN = (Scenario(basal_scale=1.1), Scenario(bolus_scale=1.1))


class EatsWhenLow(ReplayCallback):
    """How low it takes, and how much they eat, vary by the hour and are the same in every what-if."""

    def __init__(self, seed: int, body_weight_kg: float) -> None:
        rng = np.random.default_rng(seed)
        self.feels_low_mg_dl = rng.uniform(56, 74, 1000).tolist()
        self.grams = rng.choice([10.0, 15.0, 15.0, 20.0, 25.0, 30.0], 1000).tolist()
        self.per_gram = model_units_per_amount(body_weight_kg)
        self.next_k = 0

    def action(self, ctx: ReplayContext) -> None:
        k = ctx.k
        if k % 5 == 0 and k >= self.next_k and ctx.measurement < self.feels_low_mg_dl[k // 60]:
            self.next_k = k + 30
            ctx.add_input("meal_H", self.grams[k // 60] * self.per_gram)
            ctx.log(grams=self.grams[k // 60])


class Errors(NamedTuple):
    """Of the predicted change: its RMS over all minutes, and the mean and the shares of time low and high."""

    curve_mg_dl: float
    mean_mg_dl: float
    low_points: float
    high_points: float


def person(seed: int) -> Twin:
    """A bundled 14-day body with other good and bad days, and enough insulin to need some ten treatments."""
    twin, rng = bundled_twin(("night-lows", "injections")[seed % 2]), np.random.default_rng(seed)
    strength = rng.uniform(1.05, 1.2) if seed % 2 == 0 else rng.uniform(1.25, 1.4)
    recording = replace(
        twin.recording,
        meals=tuple(meal for meal in twin.recording.meals if meal.kind != "treatment"),
        boluses=tuple(replace(bolus, units=bolus.units * strength) for bolus in twin.recording.boluses),
    )
    theta = {**twin.theta, "kabs_H": rng.uniform(0.025, 0.06)}
    life = np.roll(twin.disturbance_mg_kg_min, 1440 * (seed // 2))  # type: ignore[arg-type]
    sets = (replace(twin.parameter_sets[0], theta=theta),)
    return replace(twin, recording=recording, parameter_sets=sets, disturbance_mg_kg_min=life)


def live(body: Twin, seed: int, scenario: Scenario) -> Replay:
    return replay(body, replace(scenario, callbacks=[EatsWhenLow(seed, body.body_weight_kg)]))


def recorded(lived: Replay, seed: int, logs_treatments: bool) -> Recording:
    """Seen through a noisy sensor. Treatments are logged as snacks, as people do, or not at all."""
    minutes = np.arange(0, len(lived.output), 5)
    noise = lfilter([3.0], [1, -0.78], np.random.default_rng(seed).standard_normal(len(minutes)))
    snacks = tuple(Meal(action["k"], action["grams"], "snack") for action in lived.actions if logs_treatments)
    readings = (lived.output[minutes] + noise).round().clip(40, 400)
    return replace(
        lived.recording, glucose_minute=minutes, glucose_mg_dl=readings, meals=lived.recording.meals + snacks
    )


def errors(baseline: Floats, what_if: Floats, true_baseline: Floats, true_what_if: Floats) -> Errors:
    def missed(measure: "np.ufunc", *limit: float) -> Floats:
        curves = [measure(each, *limit).astype(float) for each in (what_if, baseline, true_what_if, true_baseline)]
        return curves[0] - curves[1] - (curves[2] - curves[3])

    return Errors(
        float(np.sqrt(np.mean(missed(np.positive) ** 2))),
        abs(float(missed(np.positive).mean())),
        abs(100 * float(missed(np.less, LOW_MG_DL).mean())),
        abs(100 * float(missed(np.greater, HIGH_MG_DL).mean())),
    )


class Trial(NamedTuple):
    """`fixed` and `responsive` hold a row of Errors for each what-if."""

    fixed: Floats
    responsive: Floats
    eaten: int
    found: int
    false: int


def trial(seed: int, logs_treatments: bool, what_ifs: tuple[Scenario, ...]) -> Trial:
    body = person(seed)
    lived = live(body, seed, Scenario())
    twin = fit_twin(recorded(lived, seed, logs_treatments), body_weight_kg=body.body_weight_kg)
    listed, baseline = probable_treatments(twin), replay(twin).output
    truths = [live(body, seed, what_if).output for what_if in what_ifs]
    fixed, responsive = (
        np.array(
            [
                errors(baseline, replay(twin, replace(what_if, treatments=treatments)).output, lived.output, truth)
                for what_if, truth in zip(what_ifs, truths, strict=True)
            ]
        )
        for treatments in ((), listed)
    )
    close = np.abs(np.subtract.outer([each["k"] for each in lived.actions], [each.minute for each in listed])) <= 20
    return Trial(fixed, responsive, len(close), int(close.any(axis=1).sum()), int((~close.any(axis=0)).sum()))


def main(seeds: range = range(100, 120)) -> None:
    print(f"{len(seeds)} people, 14 days each. Mean error, fixed → responsive: {', '.join(Errors._fields)}")
    for logs_treatments in (True, False):
        trials = [trial(seed, logs_treatments, LESS_INSULIN + MORE_INSULIN) for seed in seeds]
        eaten, found, false = np.sum([each[2:] for each in trials], axis=0)
        print(f"{'Logged as snacks' if logs_treatments else 'Not logged'}: found {found} of {eaten}, and {false} false")
        for name, rows in (
            ("less insulin", slice(len(LESS_INSULIN))),
            ("more insulin", slice(len(LESS_INSULIN), None)),
        ):
            fixed, responsive = (np.array([each[way][rows].mean(axis=0) for each in trials]) for way in (0, 1))  # type: ignore[index]
            pairs = (f"{a:.1f} → {b:.1f}" for a, b in zip(fixed.mean(axis=0), responsive.mean(axis=0), strict=True))
            print(f"  {name}: {', '.join(pairs)}; curve closer for {(responsive[:, 0] < fixed[:, 0]).sum()} people")


if __name__ == "__main__":
    main()
