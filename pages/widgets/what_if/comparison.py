"""What the page is showing, worked out once for each run."""

from dataclasses import replace
from functools import cached_property

from pages.widgets import session
from pages.widgets.what_if.state import View, page_state
from replay_core import Replay, Scenario, Twin, replay
from replay_core.analysis.metrics import Metrics, replay_metrics
from replay_core.analysis.spans import Span, day_spans, whole_span
from replay_core.analysis.treatments import starting_scenario
from replay_core.analysis.uncertainty import Band, what_if_band


class Comparison:
    """The baseline, the what-if and the pinned what-ifs, over the span in view."""

    def __init__(self) -> None:
        self.twin, self.scenario, self.unit = session.twin(), session.scenario(), session.unit()
        self.days = day_spans(self.twin.recording)
        self.day: Span = self.days[min(session.day(), len(self.days) - 1)]
        self.view: View = page_state().view if len(self.days) > 1 else "day"
        self.span = self.day if self.view == "day" else whole_span(self.twin.recording)
        self.first, self.last = self.span.first, self.span.last
        self.what_if = replay(self.twin, self.scenario)
        self.baseline = replay(self.twin, self.scenario.baseline())
        self.pins: dict[str, Replay] = {
            name: replay(self.twin, on_footing_of(self.scenario, self.twin, pin))
            for name, pin in page_state().pins.items()
        }

    @cached_property
    def metrics(self) -> list[Metrics]:
        """Baseline, what-if, then each pin."""
        runs = (self.baseline, self.what_if, *self.pins.values())
        return [replay_metrics(run, self.first, self.last) for run in runs]

    @cached_property
    def curve_changed(self) -> bool:
        return bool((self.baseline.output != self.what_if.output)[self.first : self.last].any())

    @cached_property
    def band(self) -> Band | None:
        return what_if_band(self.twin, self.scenario) if self.curve_changed and self.view != "profile" else None

    @property
    def asks_something(self) -> bool:
        """Whether the scenario changes the therapy at all. A sensor alone does not."""
        return replace(self.scenario, treatments=(), sensor=None, seed=Scenario.seed) != self.scenario.baseline()


def on_footing_of(scenario: Scenario, twin: Twin, pin: Scenario) -> Scenario:
    """A pin is compared with the baseline on show, so it follows the recording exactly when that does."""
    follow = scenario.follow_recording
    if pin.follow_recording == follow:
        return pin
    return replace(pin, follow_recording=follow, treatments=starting_scenario(twin, follow).treatments)
