"""Finding a plain table's header, and what each of its columns holds."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from replay_core.errors import QuestionError
from replay_core.readers.dates import CLOCK, NUMERIC_DATE
from replay_core.readers.documents import HEADER_WITHIN_ROWS, Sheet
from replay_core.readers.events import LONG_ACTING, RAPID_ACTING
from replay_core.readers.options import Role, question
from replay_core.readers.table import key, plain

PER_HOUR = r"(/|per )\s*(h|hr|hour|std)\b|rate|_h$|uph"
UNWANTED = (
    r"note|comment|remark|ratio\b|factor|target|on board|\b[ic]ob\b|active|keton|duration|trend|%|temp\b|weight|steps"
    r"|heart|\b(id|no|nr|index|row|unnamed|patient$|subject$)\b|serial|transmitter|protein|\bfat\b|calor"
    # Settings, advice and summaries, which name insulin or carbs without being any that was taken.
    r"|sensitiv|\b(isf|icr|tdd)\b|insulin\W*(:|/|to)\W*carb|carbs?\W*(:|/|per|to)\W*(u|units?|insulin)\b"
    r"|suggest|recommend|advis|cumulative|daily (total|insulin|bolus|carb)|absorption|how long"
    r"|sugars?\W*\bg(rams)?\b(?!/)"
)
LENGTH_OF_TIME = r"[(\[](min|mins|minutes|h|hrs?|hours)[)\]]"
# No role takes a rate in these units, so the column is asked about.
OTHER_RATE = r"(/|per ) ?\d* ?min|rate.*(/|per ) ?(d\b|day|24)"
# The first pattern that a heading matches gives its role.
HEADINGS: tuple[tuple[Role, str], ...] = (
    ("ignore", f"{UNWANTED}|{OTHER_RATE}"),
    ("insulin_kind", r"insulin.?(type|kind|name)|(type|kind) of insulin"),
    ("meal_kind", r"^(meal|mahlzeit|repas)(.?(type|kind|name|label))?$"),
    ("date", r"\b(date|datum|fecha|data|datetime|timestamp|zeitstempel|when)\b|^day$"),
    ("time", r"\b(time|zeit|uhrzeit|heure|hora|ora|tijd|clock)\b|^t$"),
    ("ignore", LENGTH_OF_TIME),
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


def guess_role(heading: object) -> Role:
    text = re.sub(r"(?<=[a-z])_(?=[a-z]{2}|g$)", " ", plain(heading)[:100])
    return next((role for role, pattern in HEADINGS if re.search(pattern, text)), "ignore")


def roles_of(header: Sequence[Any], assigned: Mapping[str, Role]) -> list[Role]:
    by_key = {key(heading): role for heading, role in assigned.items()}
    return [by_key.get(key(heading)) or guess_role(heading) for heading in header]


def _has_date_or_time(row: Sequence[Any]) -> bool:
    texts = (plain(cell)[:60] for cell in row)
    return any(NUMERIC_DATE.match(text) or (":" in text and CLOCK.search(text)) for text in texts)


def header_row(sheet: Sheet, assigned: Mapping[str, Role]) -> int | None:
    """The row that names the most kinds of column, among them a time and a value."""
    scores = {}
    for position, row in enumerate(sheet.rows[:HEADER_WITHIN_ROWS]):
        if not _has_date_or_time(row):
            roles = set(roles_of(row, assigned)) - {"ignore"}
            if roles & {"date", "time"} and roles.intersection(VALUE_ROLES):
                scores[position] = len(roles)
    return max(scores, key=scores.__getitem__, default=None)


def likely_header(sheet: Sheet) -> Sequence[Any]:
    """The likely header, even if its words are unknown: the last row of text above the first dated rows."""
    position = 0 if sheet.frame is not None else header_row(sheet, {})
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


def is_unknown(heading: str) -> bool:
    return bool(heading) and not re.search(f"{UNWANTED}|{LENGTH_OF_TIME}", heading)
