"""A plain table as a clinician types it: amounts at irregular times, under headings in ordinary words."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from replay_core.errors import QuestionError
from replay_core.readers.basal import ROW_S
from replay_core.readers.dates import DAY_S
from replay_core.readers.documents import Sheet
from replay_core.readers.events import LONG_ACTING, RAPID_ACTING, Events
from replay_core.readers.formats.headings import VALUE_ROLES, column_question, header_row, is_unknown, roles_of
from replay_core.readers.formats.typed import data_rows
from replay_core.readers.glucose import glucose_column
from replay_core.readers.options import Role
from replay_core.readers.table import Cells, Table, key, lenient_number, plain
from replay_core.recording import MAX_BASAL_UNITS_PER_HOUR, MAX_DOSE_UNITS, MAX_MEAL_GRAMS
from replay_core.units import Floats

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
USUAL_FIVE_MINUTE_DOSE_BELOW = 0.4
ROUNDING = 0.11


def read(sheet: Sheet, events: Events) -> bool:
    assigned = events.options.columns or {}
    position = header_row(sheet, assigned)
    if position is None:
        return False
    events.is_table = True
    table = _with_units_row(sheet.table_at(position))
    roles = roles_of(sheet.rows[position], assigned)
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
    lacks_date = ~table.filled(time_columns[0])
    if len(time_columns) == 2:
        table = _with_dates_filled_down(table, *time_columns)
    table = _with_halves_of_day(data_rows(sheet, table, time_columns, value_columns, events), time_columns[-1])
    is_utc = any(re.search(r"\b(utc|gmt)\b(?! ?[+-])", table.heading(each).replace("_", " ")) for each in time_columns)
    times = events.times(table, *time_columns, utc=is_utc)
    is_past_midnight = lacks_date[table.rows] & (np.diff(times, prepend=times[0]) < -DAY_S / 4)
    table.refuse(is_past_midnight, time_columns[-1], "is earlier than the row above, and has no date. Add its date.")

    for role in ("carbs", "bolus"):
        parts = columns(role)
        if chosen.isdisjoint(parts) and len(parts) > 1 and any(re.search(r"\bnet\b", table.heading(n)) for n in parts):
            raise ask(f"more than one column could be the {role}")
        for total in (column for column, each in enumerate(roles) if each == role and column not in parts):
            summed = np.nansum([table.numbers(column) for column in parts], axis=0)
            if chosen.isdisjoint(parts) and (table.each(total, lenient_number, float) > summed + ROUNDING).any():
                raise ask(f'"{table.header[total][:40]}" is more than the columns beside it add up to')

    for column in columns("glucose"):
        events.add("glucose", times, glucose_column(table, column, events))
    for column in columns("carbs"):
        grams = table.amounts(column, MAX_MEAL_GRAMS) * events.grams_per(table.heading(column), table.name)
        events.add(
            "carbs", times, grams, kind=_meal_kinds(table, columns("meal_kind")), wording=table.wordings(grams > 0)
        )
    doses = [table.amounts(column, MAX_DOSE_UNITS) for column in columns("bolus")]
    has_basal = bool(columns("basal_rate") or columns("long_acting"))
    is_rapid = has_basal or any(
        each in chosen or re.search(RAPID_ACTING, table.heading(each)) for each in columns("bolus")
    )
    if doses and (columns("insulin_kind") or not is_rapid):
        events.add_injections(times, np.nansum(doses, axis=0), table, *columns("insulin_kind"))
    elif doses:
        units = np.nansum(doses, axis=0)
        events.add("bolus", times, units, wording=table.wordings(units > 0))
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
    unknown = [column for column in numeric if roles[column] == "ignore" and is_unknown(table.heading(column))]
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


def _with_halves_of_day(table: Table, time_column: int) -> Table:
    """Join a column that holds AM or PM to the times."""
    first = table.where(slice(1))
    halves = next((each for each in range(len(table.header)) if first.matches(each, r"^[ap]\.?m\.?$").any()), None)
    if halves is None or table.matches(time_column, r"[ap]\.?m").any():
        return table
    joined = np.array([f"{a} {b}" for a, b in zip(table.fetch(time_column), table.fetch(halves), strict=True)], object)
    return replace(table, fetch=lambda column: joined if column == time_column else table.fetch(column))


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
    is_dense = given.sum() > 2 and np.median(np.diff(np.sort(times[given]))) <= ROW_S
    if is_dense and re.search(r"\b(u|units?|ie)\b", heading) and np.median(units[given]) < USUAL_FIVE_MINUTE_DOSE_BELOW:
        return None  # as likely the units given in each row
    if (
        units[given].max() < USUAL_RATE_BELOW
        and np.median(units[given]) >= 0.15
        and ((units[given] % 0.5).any() or most_a_day > 2)
    ):
        events.notes.append("The basal column has no unit. By their size, its values were read as units an hour.")
        return True
    return None
