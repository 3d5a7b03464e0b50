"""Writes iglu.json: invented readings, and what the iglu-python package makes of them.

Run it where iglu-python is installed. It imports nothing of ours.
"""

import json
from importlib.metadata import version
from pathlib import Path

import iglu_python as iglu
import numpy as np
import pandas as pd

START = "2025-03-03 00:00"


def readings(seed, days, every_min, centre, gaps):
    rng = np.random.default_rng(seed)
    minutes = np.arange(every_min, days * 1440 + 1, every_min)
    waves = sum(np.sin(2 * np.pi * minutes / period + rng.uniform(0, 6)) for period in (230, 410, 1130))
    levels = np.rint(centre * np.exp(0.36 * waves) + rng.normal(0, 4, len(minutes))).clip(40, 400)
    for start, end in gaps:
        levels[(minutes >= start) & (minutes < end)] = np.nan
    return minutes[~np.isnan(levels)], levels[~np.isnan(levels)]


def judged(minutes, levels):
    table = pd.DataFrame({"id": "a", "time": pd.Timestamp(START) + pd.to_timedelta(minutes, "min"), "gl": levels})
    parts = (iglu.mean_glu, iglu.cv_glu, iglu.gmi, iglu.gri, iglu.lbgi, iglu.hbgi)
    tables = [part(table) for part in parts] + [
        iglu.below_percent(table, [54, 70]),
        iglu.above_percent(table, [180, 250]),
        iglu.in_range_percent(table, [[70, 180], [70, 140]]),
    ]
    values = {name: float(value) for each in tables for name, value in each.iloc[0].items() if name != "id"}
    events = iglu.episode_calculation(table, tz="UTC")
    return values | {f"{row.type}_{row.level}": int(row.total_episodes) for row in events.itertuples()}


cases = {}
for name, settings in {
    "three days": (1, 3, 5, 125, []),
    "often low, with gaps": (2, 3, 5, 85, [(300, 325), (1500, 1800), (2900, 2935)]),
    "a fortnight every 15 minutes": (3, 14, 15, 150, [(5000, 6000)]),
}.items():
    minutes, levels = readings(*settings)
    cases[name] = {"minutes": minutes.tolist(), "mg_dl": levels.astype(int).tolist(), "iglu": judged(minutes, levels)}
content = {"iglu_python": version("iglu-python"), "cases": cases}
Path(__file__).with_name("iglu.json").write_text(json.dumps(content, separators=(",", ":")) + "\n")
