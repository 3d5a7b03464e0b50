"""A recording's meals and boluses beside a scenario's edits of them, and the edits that a user can make."""

from dataclasses import replace
from typing import Any, NamedTuple

from replay_core import Bolus, Meal, Recording, Scenario
from replay_core.engine.changes import BolusEdit, MealEdit

Event = Meal | Bolus


class EventRow(NamedTuple):
    """An added event has no `recorded`, a removed one no `current`. `edit` is its place among the scenario's edits."""

    id: str
    recorded: Event | None
    current: Event | None
    edit: int | None = None

    @property
    def shown(self) -> Event:
        event = self.current or self.recorded
        assert event is not None
        return event

    @property
    def is_automatic(self) -> bool:
        return self.edit is None and self.shown.kind == "automatic"


def event_rows(recording: Recording, scenario: Scenario, first: int, last: int) -> list[EventRow]:
    """The events from minute `first` up to `last`, in time order. A row keeps its id when it is edited."""
    rows = _rows("meal", recording.meals, scenario.meal_edits, first, last)
    rows += _rows("bolus", recording.boluses, scenario.bolus_edits, first, last)
    return sorted(rows, key=lambda row: row.shown.minute)


def with_event(scenario: Scenario, row: EventRow, event: Event | None) -> Scenario:
    """The scenario in which that row is `event`, or is removed. Back at what was recorded, the edit goes."""
    field, make = ("meal_edits", MealEdit) if isinstance(row.shown, Meal) else ("bolus_edits", BolusEdit)
    edits = list(getattr(scenario, field))
    place = slice(len(edits), None) if row.edit is None else slice(row.edit, row.edit + 1)
    edits[place] = [] if event == row.recorded else [make(row.recorded, event)]  # type: ignore[arg-type]
    return replace(scenario, **{field: edits})  # type: ignore[arg-type]


def with_kind(row: EventRow, kind: Any) -> Event:
    """A kind that the user chose is no longer inferred, unless they chose the recorded one again."""
    inferred = row.recorded is not None and row.recorded.kind == kind and row.recorded.kind_inferred
    return replace(row.shown, kind=kind, kind_inferred=inferred)


def added_id(scenario: Scenario, event: Event) -> str:
    """The id that `event` has if it was the last to be added."""
    if isinstance(event, Meal):
        return f"meal+{len(scenario.meal_edits) - 1}"
    return f"bolus+{len(scenario.bolus_edits) - 1}"


def _rows(what: str, events: tuple[Event, ...], edits: Any, first: int, last: int) -> list[EventRow]:
    rows = []
    places: dict[Event, list[int]] = {}
    for place, edit in enumerate(edits):
        if edit.recorded is None:
            if edit.changed is not None:
                rows.append(EventRow(f"{what}+{place}", None, edit.changed, place))
        else:
            places.setdefault(edit.recorded, []).append(place)
    edited_minutes = {event.minute for event in places}
    for index, event in enumerate(events):
        if event.minute in edited_minutes and places.get(event):
            place = places[event].pop(0)
            rows.append(EventRow(f"{what}{index}", event, edits[place].changed, place))
        elif first <= event.minute < last:
            rows.append(EventRow(f"{what}{index}", event, event))
    return [row for row in rows if first <= row.shown.minute < last]
