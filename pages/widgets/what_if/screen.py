"""Arriving on the page, and keeping the parts that a fragment does not redraw true to the scenario."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from pages.widgets import session
from pages.widgets.what_if.controls import MAIN_SLIDERS, wants_therapy
from pages.widgets.what_if.idle import idle_reasons
from pages.widgets.what_if.state import page_state

_STYLE = f"<style>{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>"
_DRAWN = "controls_drawn_for"


def arrive() -> None:
    """A twin or scenario that another page has just chosen opens on its day, under the controls that it uses."""
    st.html(_STYLE)
    state = page_state()
    if state.revision != session.revision():
        state.revision, state.view, state.chosen_event = session.revision(), "day", None
        state.by_therapy = wants_therapy(session.scenario())


def note_controls() -> dict[str, str]:
    """Remember what the controls are about to show, and return why any of them would change nothing."""
    idle = idle_reasons(session.twin(), session.scenario())
    st.session_state[_DRAWN] = _shown_outside(idle)
    return idle


def keep_controls_current() -> dict[str, str]:
    """Run the whole page again if a change inside the fragment bears on anything outside it."""
    idle = idle_reasons(session.twin(), session.scenario())
    if st.session_state[_DRAWN] != _shown_outside(idle):
        st.rerun()
    return idle


def _shown_outside(idle: dict[str, str]) -> tuple[object, ...]:
    scenario = session.scenario()
    # An open menu holds downloads or a title made from the whole scenario.
    if not st.session_state.get("export") and not st.session_state.get("pins"):
        scenario = replace(scenario, **dict.fromkeys(MAIN_SLIDERS, 1.0))  # type: ignore[arg-type]
    return scenario, idle, session.day()
