"""The result at a glance: a sentence, and the main metrics as baseline → what-if."""

from html import escape

import numpy as np

from pages.widgets.what_if.comparison import Comparison
from replay_core.analysis.checks import beyond_recording, verdict
from replay_core.analysis.helped_hurt import HELPED_RULE, helped_and_hurt
from replay_core.analysis.metrics import band_counts, sensor_metrics
from replay_core.analysis.summary import adds_low, caveats, metric_rows, percent_text, result_sentence
from replay_core.analysis.uncertainty import central_range
from replay_core.units import (
    READABLE_MAX_MG_DL,
    READABLE_MIN_MG_DL,
    GlucoseUnit,
    glucose_number,
    level_text,
    units_text,
)

_METRICS = ("in_range", "below", "above", "mean", "lowest", "insulin", "rescue_carbs")


def sentence(shown: Comparison) -> str:
    return result_sentence(shown.baseline, shown.what_if, shown.unit, shown.first, shown.last)


def headline_html(shown: Comparison, said: str) -> str:
    warning = " warning" if adds_low(shown.baseline, shown.what_if, shown.first, shown.last) else ""
    return (
        f'<div class="headline"><p class="sentence{warning}" role="status">{escape(said)}</p>'
        f'<p class="context">{_context(shown)}</p>{_tiles(shown)}</div>'
    )


def warnings_html(shown: Comparison) -> str:
    """What a reader must know before trusting the result."""
    warnings = caveats(shown.what_if, shown.unit, shown.first, shown.last)
    if (far := beyond_recording(shown.what_if)) and far not in warnings:
        warnings.append(far)
    if (found := verdict(shown.twin)).level == "unreliable":
        warnings.insert(0, f"Do not rely on this twin. {found.reasons(shown.unit)[0]}")
    return '<div class="warnings">' + "".join(f'<p class="warning">{escape(text)}</p>' for text in warnings) + "</div>"


def sensor_html(shown: Comparison) -> str:
    text = ""
    if read := sensor_metrics(shown.what_if, shown.first, shown.last):
        text = (
            f"The sensor would have reported {percent_text(read.in_range_pct)} in range, "
            f"{percent_text(read.below_pct)} below and {percent_text(read.above_pct)} above, "
            f"with a mean of {level_text(read.mean_mg_dl, shown.unit)}."
        )
    return f'<div class="sensor">{text}</div>'


def _context(shown: Comparison) -> str:
    """The span that the figures cover and, so that one day cannot mislead, what happened on the others."""
    parts = [f"<b>{escape(shown.span.label)}</b>"]
    if not shown.asks_something:
        parts.append("Move a slider or switch on a policy to ask a what-if.")
    elif not shown.curve_changed:
        parts.append("These settings change nothing here: no dose, meal or policy that they touch acts in this span.")
    if shown.asks_something and len(shown.days) > 1:
        if shown.view == "day":
            counts = (band_counts(run.output) for run in (shown.baseline, shown.what_if))
            was, now = (percent_text(100 * each[2] / shown.twin.recording.minutes) for each in counts)
            parts.append(f"All {len(shown.days)} days: time in range {was} → {now}.")
            if adds_low(shown.baseline, shown.what_if):
                parts.append('<span class="warning">Adds or worsens a low.</span>')
        tally = helped_and_hurt(shown.baseline, shown.what_if)
        parts.append(f'<span title="{escape(HELPED_RULE)}">{escape(tally.sentence)}</span>')
    return " ".join(parts)


def _tiles(shown: Comparison) -> str:
    rows = {row.key: row for row in metric_rows(shown.metrics, shown.unit)}
    if shown.view != "day":
        daily = tuple(units_text((each.insulin_units or 0) / shown.twin.recording.days) for each in shown.metrics)
        rows["insulin"] = rows["insulin"]._replace(label="Insulin a day", values=daily)
    ranges = _ranges(shown)
    labels, changes, likely = [], [], []
    if shown.pins:
        labels, changes, likely = ['<td class="name"></td>'], ['<th scope="row">Baseline → what-if</th>'], ["<td></td>"]
    for key in _METRICS:
        row = rows[key]
        was, now = row.values[:2]
        labels.append(f'<th scope="col" title="{escape(row.help)}">{escape(row.label)}</th>')
        changes.append(f"<td>{_change(was, now, live=key == 'in_range')}</td>")
        likely.append(f"<td>{ranges.get(key, '')}</td>")
    lines = [f"<tr>{''.join(labels)}</tr>", f'<tr class="change">{"".join(changes)}</tr>']
    if shown.twin.uncertainty:
        lines.append(
            f'<tr class="likely" title="Where 90% of the twin\'s plausible versions fall">{"".join(likely)}</tr>'
        )
    for place, name in enumerate(shown.pins):
        cells = "".join(f"<td>{escape(rows[key].values[2 + place])}</td>" for key in _METRICS)
        lines.append(f'<tr class="pin"><th scope="row" title="{escape(name)}">{escape(name)}</th>{cells}</tr>')
    return f'<table class="tiles">{"".join(lines)}</table>'


def _change(was: str, now: str, *, live: bool) -> str:
    """Both values, with their unit said once."""
    number, unit = _without_unit(now)
    value = f'<span class="now{" live-in-range" if live else ""}">{escape(number)}</span>'
    return f'<span class="was">{escape(_without_unit(was)[0])} →</span> {value} <small>{escape(unit)}</small>'


def _without_unit(text: str) -> tuple[str, str]:
    number, _, unit = text.rpartition(" ")
    return (number.replace("below ", "<").replace("above ", ">"), unit) if number else (text, "")


def _ranges(shown: Comparison) -> dict[str, str]:
    if shown.band is None:
        return {}
    curves = shown.band.curves[:, shown.first : shown.last]
    shares = 100 * band_counts(curves) / curves.shape[1]
    members = (
        shares[:, 2],
        shares[:, :2].sum(axis=1),
        shares[:, 3:5].sum(axis=1),
        curves.mean(axis=1),
        curves.min(axis=1),
    )
    own = shown.metrics[1]
    values = (own.in_range_pct, own.below_pct, own.above_pct, own.mean_mg_dl, own.lowest_mg_dl)
    lows, highs = central_range(np.column_stack(members))
    ranges = {}
    for key, low, value, high in zip(_METRICS, lows, values, highs, strict=False):
        ends = [
            _level(end, shown.unit) if key in ("mean", "lowest") else percent_text(end)
            for end in (min(low, value), max(high, value))
        ]
        ranges[key] = escape(f"likely {ends[0].rstrip('%')}–{ends[1]}" if ends[0] != ends[1] else "")
    return ranges


def _level(mg_dl: float, unit: GlucoseUnit) -> str:
    beyond = "<" if mg_dl < READABLE_MIN_MG_DL else ">" if mg_dl > READABLE_MAX_MG_DL else ""
    return beyond + glucose_number(min(max(mg_dl, READABLE_MIN_MG_DL), READABLE_MAX_MG_DL), unit)
