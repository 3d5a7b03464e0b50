"""A plain table as a clinician types it: amounts at irregular times, under headings in ordinary words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from replay_core.errors import QuestionError
from replay_core.readers.dates import CLOCK, DAY_S, NUMERIC_DATE
from replay_core.readers.documents import HEADER_WITHIN_ROWS, Sheet
from replay_core.readers.events import LONG_ACTING, RAPID_ACTING, Events
from replay_core.readers.formats.typed import data_rows
from replay_core.readers.glucose import glucose_column
from replay_core.readers.options import Role, question
from replay_core.readers.table import Cells, Table, key, plain
from replay_core.recording import MAX_BASAL_UNITS_PER_HOUR, MAX_DOSE_UNITS, MAX_MEAL_GRAMS
from replay_core.units import Floats

PER_HOUR = r"(/|per )\s*(h|hr|hour|std)\b|rate|_h$|uph"
UNWANTED = (
    r"note|comment|remark|ratio\b|factor|target|on board|\b[ic]ob\b|active|keton|duration|trend|%|temp\b|weight|steps"
    r"|heart|\b(id|no|nr|index|row|unnamed)\b|serial|transmitter|protein|\bfat\b|calor"
)
# The first pattern that a heading matches gives its role.
HEADINGS: tuple[tuple[Role, str], ...] = (
    ("ignore", UNWANTED + "|/ ?min"),
    ("insulin_kind", r"insulin.?(type|kind|name)|(type|kind) of insulin"),
    ("meal_kind", r"^(meal|mahlzeit|repas)(.?(type|kind|name|label))?$"),
    ("date", r"\b(date|datum|fecha|data|datetime|timestamp|zeitstempel|when)\b|^day$"),
    ("time", r"\b(time|zeit|uhrzeit|heure|hora|ora|tijd|clock)\b|^t$"),
    ("glucose", r"gluco|gluko|glyc[eé]m|glicem|sugar|zucker|\b(bg|bgl|sg|sgv|cgm|bz|sensor)\b|mmol|mg/dl"),
    ("basal_rate", rf"basal.*({PER_HOUR})|\b(u|units?|ie)\s*(/|per )\s*(h|hr|hour)\b"),
    ("long_acting", LONG_ACTING),
    (
        "bolus",
        r"bolus|insulin|\bdose\b|correction|\(\s*(u|units?|ie)\s*\)|^units$|"
        + RAPID_ACTING.replace("|meal", "").replace("|fast", r"|\bfast\b"),
    ),
    ("carbs", r"carb|\b(cho|kh|be|ke)\b|kohlenhydrat|glucides|koolhydra|hidratos|^(meal|food).*\bg(rams)?\b"),
)
VALUE_ROLES: tuple[Role, ...] = ("glucose", "carbs", "bolus", "basal_rate", "long_acting")
SINGLE_ROLES: tuple[Role, ...] = ("date", "time", "glucose", "basal_rate")
MEAL_WORDS = {
    "breakfast": "^b$|breakfast|frühstück",
    "lunch": "^l$|lunch|mittag",
    "dinner": "^d$|dinner|supper|abend",
    "snack": "^s$|snack",
    "treatment": "^h$|hypo|treatment|rescue",
}
USUAL_RATE_BELOW = 3.0
USUAL_INJECTION_FROM = 5.0


def guess_role(heading: object) -> Role:
    text = re.sub(r"(?<=[a-z])_(?=[a-z]{2}|g$)", " ", plain(heading)[:100])
    return next((role for role, pattern in HEADINGS if re.search(pattern, text)), "ignore")


def _roles(header: Sequence[Any], assigned: Mapping[str, Role]) -> list[Role]:
    by_key = {key(heading): role for heading, role in assigned.items()}
    return [by_key.get(key(heading)) or guess_role(heading) for heading in header]


def _has_date_or_time(row: Sequence[Any]) -> bool:
    texts = (plain(cell)[:60] for cell in row)
    return any(NUMERIC_DATE.match(text) or (":" in text and CLOCK.search(text)) for text in texts)


def _header_row(sheet: Sheet, assigned: Mapping[str, Role]) -> int | None:
    """The row that names the most kinds of column, among them a time and a value."""
    scores = {}
    for position, row in enumerate(sheet.rows[:HEADER_WITHIN_ROWS]):
        if not _has_date_or_time(row):
            roles = set(_roles(row, assigned)) - {"ignore"}
            if roles & {"date", "time"} and roles.intersection(VALUE_ROLES):
                scores[position] = len(roles)
    return max(scores, key=scores.__getitem__, default=None)


def likely_header(sheet: Sheet) -> Sequence[Any]:
    """The likely header, even if its words are unknown: the last row of text above the first dated rows."""
    position = 0 if sheet.frame is not None else _header_row(sheet, {})
    if position is None:
        rows = [
            (row, cells)
            for row, cells in enumerate(sheet.rows[:HEADER_WITHIN_ROWS])
            if sum(map(bool, map(plain, cells))) > 1
        ]
        dated = [_has_date_or_time(cells) for _, cells in rows]
        above = [
            row for place, (row, _) in enumerate(rows[:-1]) if not dated[place] and all(dated[place + 1 : place + 3])
        ]
        position = above[0] if above else None
    return [] if position is None else sheet.rows[position]


def column_question(sheet: Sheet, header: Sequence[Any], problem: str) -> QuestionError:
    names = [str(cell).strip() for cell in header if key(cell)]
    listed = ", ".join(f'"{name[:40]}"' for name in names[:12])
    return question(f"{sheet.name}: {problem}. Say what each column holds: {listed}.", "columns", names)


def read(sheet: Sheet, events: Events) -> bool:
    assigned = events.options.columns or {}
    position = _header_row(sheet, assigned)
    if position is None:
        return False
    events.is_table = True
    table = _with_units_row(sheet.table_at(position))
    roles = _roles(sheet.rows[position], assigned)
    chosen = {column for column, heading in enumerate(sheet.rows[position]) if key(heading) in map(key, assigned)}

    def columns(role: Role) -> list[int]:
        """Without a column of totals beside its parts, or a meter's readings beside the sensor's."""
        found = [column for column, each in enumerate(roles) if each == role]
        parts = [column for column in found if "total" not in table.heading(column)]
        sensors = [column for column in found if role == "glucose" and re.search("cgm|sensor", table.heading(column))]
        return [column for column in found if column in chosen or column in (sensors or parts or found)]

    def ask(problem: str) -> QuestionError:
        return column_question(sheet, sheet.rows[position], problem)

    for role in SINGLE_ROLES:
        if len(columns(role)) > 1:
            raise ask(f"more than one column could be the {role.replace('_', ' ')}")
    time_columns = [*columns("date"), *columns("time")]
    value_columns = [column for role in VALUE_ROLES for column in columns(role)]
    if len(time_columns) == 2:
        table = _with_dates_filled_down(table, *time_columns)
    table = data_rows(sheet, table, time_columns, value_columns, events)
    times = events.times(table, *time_columns)

    for column in columns("glucose"):
        events.add("glucose", times, glucose_column(table, column, events))
    for column in columns("carbs"):
        grams = table.amounts(column, MAX_MEAL_GRAMS) * events.grams_per(table.heading(column), table.name)
        events.add("carbs", times, grams, kind=_meal_kinds(table, columns("meal_kind")))
    doses = [table.amounts(column, MAX_DOSE_UNITS) for column in columns("bolus")]
    has_basal = bool(columns("basal_rate") or columns("long_acting"))
    is_rapid = has_basal or any(
        each in chosen or re.search(RAPID_ACTING, table.heading(each)) for each in columns("bolus")
    )
    if doses and (columns("insulin_kind") or not is_rapid):
        events.add_injections(times, np.nansum(doses, axis=0), table, *columns("insulin_kind"))
    elif doses:
        events.add("bolus", times, np.nansum(doses, axis=0))
    for column in columns("basal_rate"):
        events.add("basal_rate", times, table.amounts(column, MAX_BASAL_UNITS_PER_HOUR))
    for column in columns("long_acting"):
        units = table.amounts(column, MAX_DOSE_UNITS)
        is_rate = column not in chosen and _is_rate(table.heading(column), units, times, events)
        if is_rate is None:
            raise ask("the basal could be a pump's rate in units an hour, or long-acting doses")
        events.add("basal_rate" if is_rate else "long_acting", times, units)
    if len(events["basal_rate"]):
        events.notes.append("Each basal rate was taken to hold until the next.")

    unread = [column for column in range(len(roles)) if column not in {*time_columns, *value_columns, *chosen}]
    numeric = [column for column in unread if table.matches(column, r"^[\d.,]+$").any()]
    unknown = [column for column in numeric if roles[column] == "ignore" and _is_unknown(table.heading(column))]
    if unknown and not (columns("glucose") and columns("carbs") and doses and has_basal):
        raise ask(f'"{table.header[unknown[0]][:40]}" holds numbers, which might be glucose, carbs or insulin')
    if numeric:
        listed = ", ".join(str(column + 1) for column in numeric)
        events.notes.append(f"Columns not read, although they hold numbers: {listed}.")
    return True


def _with_units_row(table: Table) -> Table:
    """Add a row of units, just under the header, to the headings."""
    below = [plain(table.cells(column)[0]) if len(table) else "" for column in range(len(table.header))]
    if any(re.search(r"\d", text) for text in below):
        return table
    return replace(
        table, header=[f"{heading} {unit}".strip() for heading, unit in zip(table.header, below, strict=True)]
    )


def _with_dates_filled_down(table: Table, date_column: int, time_column: int) -> Table:
    """People write the date on a day's first row only."""
    is_dated = table.matches(date_column, r"\d")
    dates = pd.Series(table.cells(date_column), dtype=object)
    filled = (
        dates.where(is_dated).ffill().where(table.filled(time_column) & ~table.filled(date_column), dates).to_numpy()
    )

    def fetch(column: int) -> Cells:
        return filled if column == date_column else table.fetch(column)

    return replace(table, fetch=fetch)


def _meal_kinds(table: Table, columns: list[int]) -> np.ndarray:
    kinds = np.zeros(len(table), "S10")
    for column in columns:
        for kind, pattern in MEAL_WORDS.items():
            kinds[table.matches(column, pattern)] = kind
    return kinds


def _is_rate(heading: str, units: Floats, times: Floats, events: Events) -> bool | None:
    """A column headed just "Basal" may be a pump's hourly rate or a daily injection. None if its values do not tell."""
    given = units > 0
    if re.search(LONG_ACTING.replace("basal|", "") + "|inject", heading) or not given.any():
        return False
    most_a_day = np.unique(times[given] // DAY_S, return_counts=True)[1].max()
    if units[given].min() >= USUAL_INJECTION_FROM and most_a_day <= 2:
        events.notes.append(
            "The basal column has no unit. By their size, its values were read as long-acting injections."
        )
        return False
    if (
        units[given].max() < USUAL_RATE_BELOW
        and np.median(units[given]) >= 0.15
        and ((units[given] % 0.5).any() or most_a_day > 2)
    ):
        events.notes.append("The basal column has no unit. By their size, its values were read as units an hour.")
        return True
    return None


def _is_unknown(heading: str) -> bool:
    return bool(heading) and not re.search(UNWANTED, heading)
