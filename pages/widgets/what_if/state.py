"""How one twin is being looked at. It outlives the widgets, which Streamlit forgets on leaving the page."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakKeyDictionary

import streamlit as st

from pages.widgets import session
from pages.widgets.settings import seed
from replay_core import Scenario

View = Literal["day", "all", "profile"]
Tab = Literal["Actions", "Edit", "Lows", "Metrics"]
_STATES = "what_if_states"


@dataclass
class PageState:
    view: View = "day"
    on_board: bool = False
    by_therapy: bool = False
    tab: Tab = "Actions"
    pins: dict[str, Scenario] = field(default_factory=dict)
    chosen_event: str | None = None
    list_automatic: bool = False
    # The settings of policies that were switched off, by class, for when they come back on.
    resting_policies: dict[type, Any] = field(default_factory=dict)
    revision: int = -1


def page_state() -> PageState:
    return st.session_state.setdefault(_STATES, WeakKeyDictionary()).setdefault(session.twin(), PageState())


def bound(name: str) -> dict[str, Any]:
    """The arguments that tie a widget to that field of the page's state."""
    return wired(name, getattr(page_state(), name), lambda value: setattr(page_state(), name, value))


def wired(key: str, value: object, on_change: Callable[[Any], object], shape: Any = None) -> dict[str, Any]:
    """The arguments that make a widget show `value` and hand the user's new one to `on_change`."""
    seed(key, value, shape)
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def fold(label: str, key: str) -> Any:
    """A folded section. Draw into it only if it is `.open`, so that it costs nothing while closed."""
    return st.expander(label, key=key, on_change="rerun", type="compact")
