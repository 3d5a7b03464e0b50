"""The five-band bar: the share of time very low, low, in range, high and very high."""

from collections.abc import Mapping
from html import escape

from replay_core.analysis.metrics import BANDS, Metrics
from replay_core.analysis.summary import percent_text
from replay_core.charts import theme
from replay_core.units import GlucoseUnit

# The AGP's usual colours, each with one for text on it.
COLOURS = (
    ("#A30014", "#FFFFFF"),
    ("#F20000", "#FFFFFF"),
    ("#14B85C", "#000000"),
    ("#FFA600", "#000000"),
    ("#FF6900", "#000000"),
)
_ROOM_FOR_A_LABEL_PCT = 6


def bands_figure(columns: Mapping[str, Metrics], unit: GlucoseUnit = "mg/dL") -> theme.Figure:
    """A bar for each name."""
    data = []
    for index, (name, (colour, ink)) in enumerate(zip(_names(unit), COLOURS, strict=True)):
        shares = [metrics.bands_pct[index] for metrics in columns.values()]
        data.append(
            {"type": "bar", "orientation": "h", "name": name, "x": shares, "y": list(range(len(shares)))}
            | {"text": [percent_text(share) for share in shares], "hovertemplate": "%{text}"}
            | {"textposition": "inside", "insidetextanchor": "middle", "textangle": 0, "textfont": {"color": ink}}
            | {"marker": {"color": colour, "line": {"color": theme.PAPER, "width": 1}}}
        )
    names = {"tickvals": list(range(len(columns))), "ticktext": [theme.escape(name) for name in columns]}
    layout = theme.layout(
        70 + 32 * len(columns),
        barmode="stack",
        uniformtext={"mode": "hide", "minsize": 11},
        xaxis={"visible": False, "range": [0, 100], "fixedrange": True},
        yaxis=theme.axis(autorange="reversed", automargin=True, fixedrange=True, showgrid=False, **names),
    )
    layout["legend"] |= {"traceorder": "normal", "itemclick": False, "itemdoubleclick": False}
    layout["margin"]["b"] = 4
    return {"data": data, "layout": layout}


def bands_html(columns: Mapping[str, Metrics], unit: GlucoseUnit = "mg/dL") -> str:
    """The same bars as HTML, which a page draws far sooner than a second chart and a printer needs no script for."""
    names, rows = _names(unit), []
    for label, metrics in columns.items():
        told = [f"{name}: {percent_text(share)}" for name, share in zip(names, metrics.bands_pct, strict=True)]
        parts = "".join(
            f'<span title="{text}" style="flex:{share:.2f} 0 0;min-width:2px;overflow:hidden;background:{colour};'
            f'color:{ink}">{percent_text(share) if share >= _ROOM_FOR_A_LABEL_PCT else ""}</span>'
            for text, share, (colour, ink) in zip(told, metrics.bands_pct, COLOURS, strict=True)
            if share
        )
        rows.append(
            f'<span style="overflow:hidden;text-overflow:ellipsis;white-space:nowrap">{escape(label)}</span>'
            f'<span role="img" aria-label="{"; ".join(told)}" style="display:flex;gap:1px;text-align:center">'
            f"{parts}</span>"
        )
    key = " ".join(
        f'<span style="white-space:nowrap;margin-right:.6em"><span style="color:{colour}">■</span> {name}</span>'
        for name, (colour, _) in zip(names, COLOURS, strict=True)
    )
    return (
        '<div style="display:grid;grid-template-columns:fit-content(30%) 1fr;gap:3px 8px;font-size:.9em">'
        f'{"".join(rows)}<span style="grid-column:1/-1;font-size:.9em">{key}</span></div>'
    )


def _names(unit: GlucoseUnit) -> list[str]:
    return [f"{band.name} ({band.mg_dl if unit == 'mg/dL' else band.mmol_l})" for band in BANDS]
