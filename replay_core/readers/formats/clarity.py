"""Dexcom Clarity's CSV. Translations keep the order of the columns and the word EGV."""

import numpy as np

from replay_core.readers.documents import Sheet
from replay_core.readers.events import Events
from replay_core.readers.glucose import glucose_column
from replay_core.readers.table import lenient_number


def read(sheet: Sheet, events: Events) -> bool:
    table = sheet.table(lambda keys: len(keys) >= 10 and any("thhmmss" in name for name in keys))
    if table is None:
        return False
    time = table.find(".*thhmmss")
    glucose, insulin, carbs = table.find("glucosevalue", 7), table.find("insulinvalue", 8), table.find("carbvalue", 9)
    event_type = table.find("eventtype", 2)
    # The opening rows have no time, and put alert thresholds in the glucose column.
    table = table.where(table.matches(event_type, "^egv") | (table.matches(time, r"\d") & table.filled(insulin, carbs)))
    times = events.times(table, time)
    is_reading = table.matches(event_type, "^egv")
    readings = table.where(is_reading)
    events.add(
        "glucose",
        times[is_reading],
        glucose_column(readings, glucose, events),
        order=readings.each(table.find("transmittertime", 12), lenient_number, float),
    )
    events.add("carbs", times, np.where(is_reading, np.nan, table.numbers(carbs)))
    events.add_injections(times, table.numbers(insulin), table, table.find("eventsubtype", 3))
    return True
