"""Files to a Recording."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from replay_core.errors import InputError
from replay_core.readers.kinds import with_inferred_kinds
from replay_core.readers.therapy import infer_therapy
from replay_core.recording import ROW_MINUTES, Bolus, Meal, Recording, Therapy

KINDS: dict[str, Any] = {"B": "breakfast", "L": "lunch", "D": "dinner", "S": "snack"}


def read_recording(source: Any, *, therapy: Therapy | None = None) -> Recording:
    """Read a table in ReplayBG's layout from a path, an open file or a DataFrame."""
    table = source if isinstance(source, pd.DataFrame) else pd.read_csv(source, float_precision="round_trip")
    if not {"t", "glucose", "cho", "bolus", "basal"} <= set(table.columns):
        raise InputError("The table needs the columns t, glucose, cho, bolus and basal.")
    table = table.assign(t=pd.to_datetime(table.t)).sort_values("t")
    minutes = ((table.t - table.t.iloc[0]) / pd.Timedelta(minutes=1)).to_numpy().astype(int)
    basal = np.full(minutes[-1] + ROW_MINUTES, np.nan)
    for offset in range(ROW_MINUTES):
        basal[minutes + offset] = table.basal.to_numpy() * 60

    def events(column: str, kinds: dict[str, Any]) -> list[tuple[int, float, Any, int, bool, bool]]:
        rates = table[column].to_numpy(float)
        labels = table[f"{column}_label"].to_numpy() if f"{column}_label" in table else [""] * len(table)
        return [
            (int(minutes[row]), float(rates[row]) * 5, kinds.get(label[:1], "snack"), 5, not label, "2" in label)
            for row in np.flatnonzero(rates > 1e-12)
            for label in [labels[row] if isinstance(labels[row], str) else ""]
        ]

    glucose = table.glucose.to_numpy(float)
    read = ~np.isnan(glucose)
    meals = tuple(Meal(*event) for event in events("cho", KINDS | {"H": "treatment"}))
    boluses = tuple(Bolus(*event[:5]) for event in events("bolus", KINDS | {"C": "correction"}))
    recording = Recording(table.t.iloc[0].to_pydatetime(), basal, minutes[read], glucose[read], meals, boluses)
    recording = with_inferred_kinds(recording)
    return replace(recording, therapy=therapy or infer_therapy(recording)[0])
