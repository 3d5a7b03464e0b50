"""Arriving on the page."""

from pathlib import Path

import streamlit as st

from pages.widgets import session
from pages.widgets.what_if.controls import wants_therapy
from pages.widgets.what_if.state import page_state

_STYLE = f"<style>{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>"


def arrive() -> None:
    """A twin or scenario that another page has just chosen opens on its day, under the controls that it uses."""
    st.html(_STYLE)
    state = page_state()
    if state.revision != session.revision():
        state.revision, state.view, state.chosen_event = session.revision(), "day", None
        state.by_therapy = wants_therapy(session.scenario())
