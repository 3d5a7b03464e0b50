"""Figures as Plotly objects, which a notebook shows by itself."""

import json
from typing import Any

import plotly.graph_objects as go

from replay_core.charts import theme
from replay_core.charts.day import day_figure
from replay_core.engine.driver import replay
from replay_core.engine.result import Replay


def show(figure: theme.Figure, dark: bool = False) -> go.Figure:
    """Any of our figures, on a background of its own. Outside a notebook, call `.show()` or `.write_html()` on it."""
    backed = figure | {"layout": figure["layout"] | {"paper_bgcolor": theme.PAPER, "template": {}}}
    return go.Figure(json.loads(theme.to_json(backed, dark)))


def plot(what_if: Replay, dark: bool = False, **options: Any) -> go.Figure:
    """A replay against its baseline. `options` are those of `day_figure`."""
    options.setdefault("baseline", replay(what_if.twin, what_if.scenario.baseline()))
    return show(day_figure(what_if, **options), dark)
