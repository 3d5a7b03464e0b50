"""The invented people: their bodies, their settings and how they live."""

from dataclasses import dataclass, field
from datetime import datetime

from replay_core.parameters import Blueprint
from replay_core.recording import BolusKind, MealKind, Therapy

Diary = tuple[tuple[str, float, MealKind], ...]
Doses = tuple[tuple[str, float, BolusKind], ...]


@dataclass(frozen=True)
class Person:
    """With `boluses`, the day happens as written. Without, `meals` is a usual day, varied and dosed by the settings."""

    name: str
    story: str
    weight_kg: float
    theta: dict[str, float]
    carb_ratio_g_per_unit: float
    correction_factor_mg_dl_per_unit: float
    meals: Diary
    boluses: Doses = ()
    basal_units_per_hour: tuple[tuple[str, float], ...] = ()
    long_acting: tuple[str, float] | None = None
    dose_step_units: float = 0.1
    first_glucose_mg_dl: float = 130
    start: datetime = datetime(2026, 3, 2, 4)
    hours: int = 24
    blueprint: Blueprint = "multi-meal"
    # Weekday (Monday is 0) to the time of an hour's unlogged exercise.
    exercise: dict[int, str] = field(default_factory=dict)
    seed: int = 1

    @property
    def therapy(self) -> Therapy:
        return "injections" if self.long_acting else "pump"


_BODY = {"SG": 0.005, "p2": 0.04, "kd": 0.03, "ka2": 0.018, "r1": 0.2, "kabs_H": 0.04}
_MEALS = {
    "kempt": 0.11,
    "kabs_B": 0.013,
    "kabs_L": 0.01,
    "kabs_D": 0.009,
    "kabs_S": 0.015,
    "beta_L": 5.0,
    "beta_D": 5.0,
}


def _theta(basal_glucose_mg_dl: float, sensitivity: float, absorbed_share: float) -> dict[str, float]:
    """Insulin works least at breakfast."""
    by_meal = {"SI_B": 0.88 * sensitivity, "SI_L": 1.05 * sensitivity, "SI_D": sensitivity}
    return _BODY | _MEALS | by_meal | {"Gb": basal_glucose_mg_dl, "f": absorbed_share}


PEOPLE = {
    "adult": Person(
        name="Adult on a pump",
        story="A late breakfast bolus, a hasty correction after lunch, a treated low and an under-dosed dinner.",
        weight_kg=75,
        theta=_theta(120, 6e-4, 0.7),
        carb_ratio_g_per_unit=12,
        correction_factor_mg_dl_per_unit=45,
        basal_units_per_hour=(("00:00", 0.75), ("04:00", 0.85), ("09:00", 0.8)),
        meals=(
            ("07:15", 50, "breakfast"),
            ("10:30", 15, "snack"),
            ("12:45", 75, "lunch"),
            ("16:15", 15, "treatment"),
            ("19:15", 95, "dinner"),
        ),
        boluses=(
            ("07:25", 4.2, "breakfast"),
            ("10:30", 1.2, "snack"),
            ("13:00", 6.5, "lunch"),
            ("13:50", 2.6, "correction"),
            ("19:25", 4.6, "dinner"),
        ),
        first_glucose_mg_dl=124,
    ),
    "teenager": Person(
        name="Teenager, insulin-resistant",
        story="Large doses, a snack after school with no bolus, and a late correction.",
        weight_kg=64,
        theta=_theta(150, 3.1e-4, 0.66),
        carb_ratio_g_per_unit=7,
        correction_factor_mg_dl_per_unit=27,
        basal_units_per_hour=(("00:00", 1.15), ("04:00", 1.35), ("09:00", 1.2)),
        meals=(("07:30", 65, "breakfast"), ("12:30", 85, "lunch"), ("16:00", 45, "snack"), ("19:30", 95, "dinner")),
        boluses=(
            ("07:35", 9.5, "breakfast"),
            ("12:45", 11, "lunch"),
            ("17:35", 3.5, "correction"),
            ("19:30", 12.5, "dinner"),
        ),
        first_glucose_mg_dl=152,
        seed=2,
    ),
    "child": Person(
        name="Child, insulin-sensitive",
        story="Seven years old: small doses, a breakfast spike, and a low after a half-eaten lunch.",
        weight_kg=26,
        theta=_theta(130, 5.4e-4, 0.45),
        carb_ratio_g_per_unit=20,
        correction_factor_mg_dl_per_unit=110,
        basal_units_per_hour=(("00:00", 0.3), ("07:00", 0.325), ("21:00", 0.35)),
        meals=(
            ("07:20", 40, "breakfast"),
            ("10:15", 15, "snack"),
            ("12:20", 20, "lunch"),
            ("14:10", 10, "treatment"),
            ("15:45", 20, "snack"),
            ("18:10", 50, "dinner"),
        ),
        boluses=(
            ("07:20", 2.2, "breakfast"),
            ("10:15", 0.7, "snack"),
            ("12:10", 3, "lunch"),
            ("15:45", 0.7, "snack"),
            ("18:10", 2.5, "dinner"),
        ),
        first_glucose_mg_dl=138,
        seed=3,
    ),
    "night-lows": Person(
        name="Night-time lows, 14 days",
        story="An adult on a pump whose overnight basal is too high, most of all after evening exercise.",
        weight_kg=66,
        theta=_theta(106, 6.2e-4, 0.72),
        carb_ratio_g_per_unit=12,
        correction_factor_mg_dl_per_unit=50,
        basal_units_per_hour=(("00:00", 1.15), ("04:00", 0.7), ("08:00", 0.55), ("21:00", 1.15)),
        meals=(("07:15", 45, "breakfast"), ("12:40", 60, "lunch"), ("16:00", 20, "snack"), ("19:20", 70, "dinner")),
        start=datetime(2026, 3, 2),
        hours=14 * 24,
        exercise={1: "18:00", 3: "18:00", 5: "17:30"},
        first_glucose_mg_dl=142,
        seed=4,
    ),
    "injections": Person(
        name="Injections, 14 days",
        story="An adult on pens: long-acting insulin at bedtime, whole-unit doses, and snacks often left uncovered.",
        weight_kg=84,
        theta=_theta(125, 6.6e-4, 0.96),
        carb_ratio_g_per_unit=9,
        correction_factor_mg_dl_per_unit=40,
        long_acting=("22:00", 24),
        dose_step_units=1,
        meals=(("07:00", 50, "breakfast"), ("13:00", 70, "lunch"), ("16:15", 20, "snack"), ("19:30", 85, "dinner")),
        start=datetime(2026, 3, 2),
        hours=14 * 24,
        exercise={2: "14:30", 5: "14:30", 6: "10:00"},
        first_glucose_mg_dl=156,
        seed=15,
    ),
    "single-meal": Person(
        name="A single meal",
        story="Six hours around one 75 g lunch, bolused 15 minutes late.",
        weight_kg=72,
        theta=_BODY | {"Gb": 118, "SI": 6e-4, "f": 0.68, "kempt": 0.11, "kabs": 0.011, "beta": 5},
        carb_ratio_g_per_unit=12,
        correction_factor_mg_dl_per_unit=45,
        basal_units_per_hour=(("00:00", 0.8),),
        meals=(("12:30", 75, "lunch"),),
        boluses=(("12:45", 6.2, "lunch"),),
        start=datetime(2026, 3, 2, 12),
        hours=6,
        blueprint="single-meal",
        first_glucose_mg_dl=116,
        seed=6,
    ),
    # The lessons' numbers rest on this one.
    "classroom": Person(
        name="Classroom adult",
        story="A quiet afternoon for teaching: one 60 g lunch with its bolus, and nothing else.",
        weight_kg=75,
        theta=_BODY | {"Gb": 120, "f": 0.65, "SI_B": 6e-4, "SI_L": 6e-4, "SI_D": 6e-4},
        carb_ratio_g_per_unit=12,
        correction_factor_mg_dl_per_unit=45,
        basal_units_per_hour=(("00:00", 0.8),),
        meals=(("12:00", 60, "lunch"),),
        boluses=(("12:00", 5, "lunch"),),
        start=datetime(2026, 3, 2, 11),
        hours=10,
        first_glucose_mg_dl=120,
        seed=7,
    ),
}
