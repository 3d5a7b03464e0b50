"""From a person's files to their twin: read, review, choose the days, fit."""

import streamlit as st

from pages.widgets import new_twin_files, new_twin_fit, new_twin_review
from pages.widgets.new_twin_questions import assumption_controls, read_asking

controls, review = st.columns([3, 7], gap="medium")

with controls:
    draft = new_twin_files.choose_files()
with review:
    recording = read_asking(draft) if draft.files else None
    if not draft.files:
        new_twin_files.what_to_bring()

if recording:
    with controls:
        choices = new_twin_fit.choose_data(draft, recording)
        prepared = new_twin_fit.prepare(recording, choices)
        new_twin_fit.fit_form(draft, prepared)
    with review:
        new_twin_review.show(recording, prepared, choices.leave_out, lambda: assumption_controls(draft))
