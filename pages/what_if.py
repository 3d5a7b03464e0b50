"""The What-if page: controls on the left, the result beside them."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets.scenario_state import show_problem
from pages.widgets.what_if import chart, controls, headline, link, screen, toolbar
from pages.widgets.what_if.comparison import Comparison
from pages.widgets.what_if.details import details


@st.fragment
def result(sliders: DeltaGenerator) -> None:
    """All that moving a main slider has to redraw."""
    idle = screen.keep_controls_current()
    shown = Comparison()
    sentence = headline.sentence(shown)
    st.html(headline.headline_html(shown, sentence))
    with st.container(horizontal=True, key="panes"):
        with st.container(gap=None, key="chart_pane"):
            chart.chart(shown, sentence)
            st.html(headline.sensor_html(shown))
        with st.container(gap=None, key="details_pane"):
            st.html(headline.warnings_html(shown))
            details(shown)
    with sliders:
        controls.main_sliders(idle)
    link.write_link()
    with st.container(key="problem"):
        show_problem()
    chart.preview(shown)


link.read_link()
screen.arrive()
toolbar.twin_row()
with st.container(horizontal=True, wrap=False, key="what_if"):
    with st.container(width=280, gap="xsmall", key="controls"):
        controls.mode_choice()
        sliders = st.container(gap="xsmall", key="main_sliders")
        controls.other_controls(screen.note_controls())
    with st.container(gap="xsmall", key="result"):
        toolbar.toolbar()
        result(sliders)
