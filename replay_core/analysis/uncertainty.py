"""How sure a twin is of a what-if: the same question put to other parameters that explain the recording as well."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from replay_core.engine.course import Course
from replay_core.engine.driver import course_for
from replay_core.engine.follow import solve_disturbance
from replay_core.engine.layout import Plan, Records
from replay_core.engine.loop import execute
from replay_core.engine.periods import pack_periods
from replay_core.engine.scenario import Scenario
from replay_core.parameters import Theta
from replay_core.twin import Twin
from replay_core.units import Floats

BAND_SHARE = 0.9


class Member(NamedTuple):
    """Other parameters, with the disturbance under which they give the twin's own baseline, up to rounding."""

    periods: Records
    risk_table: Floats
    disturbance: Floats
    baseline_output: Floats

    def plan(self, twins_plan: Plan) -> Plan:
        return twins_plan._replace(periods=self.periods, risk_table=self.risk_table, disturbance=self.disturbance)


class Band(NamedTuple):
    """Glucose [mg/dL] at each minute: `curves` has a row for each member, and `low` to `high` holds 90% of them."""

    curves: Floats
    low: Floats
    high: Floats


# Keyed on the course, which goes when its twin does.
_MEMBERS: WeakKeyDictionary[Course, tuple[Member, ...]] = WeakKeyDictionary()


def members_of(twin: Twin, course: Course) -> tuple[Member, ...]:
    """The twin's ensemble over `course_for(twin, scenario)`; empty if the twin carries no uncertainty."""
    if course not in _MEMBERS:
        _MEMBERS[course] = tuple(_member(course, draw) for draw in twin.uncertainty)
    return _MEMBERS[course]


def what_if_band(twin: Twin, scenario: Scenario, first: int = 0, last: int | None = None) -> Band | None:
    """The band from minute `first` up to `last`.

    None if the twin carries no uncertainty, or the scenario holds a user's code, which must run only once.
    """
    if not twin.uncertainty or not scenario.is_built_in:
        return None
    course = course_for(twin, scenario)
    plan, shown = course.plan(scenario), slice(*slice(first, last).indices(course.recording.minutes))
    plan = plan._replace(minute_of_day=plan.minute_of_day[: max(shown.stop, 1)])
    # Going through the change cancels the rounding, so that no change gives no width at all.
    changes = [execute(m.plan(plan)).output[shown] - m.baseline_output[shown] for m in members_of(twin, course)]
    curves = course.baseline_output[shown] + np.array(changes)
    low, high = central_range(curves)
    what_if = execute(plan).output[shown]
    return Band(curves, np.minimum(low, what_if), np.maximum(high, what_if))


def central_range(values: Floats) -> tuple[Floats, Floats]:
    """The 90% range along the first axis, which runs over the members: of curves, or of a metric of each curve."""
    ordered = np.sort(values, axis=0)
    # Each of n members stands for the middle of its n-th of the distribution.
    position = max(len(ordered) * (1 - BAND_SHARE) / 2 - 0.5, 0.0)
    outer, inner, share = int(position), min(int(position) + 1, len(ordered) - 1), position % 1
    low, high = ordered[outer], ordered[-1 - outer]
    return low + share * (ordered[inner] - low), high + share * (ordered[-1 - inner] - high)


def _member(course: Course, draw: Theta) -> Member:
    stretches = [stretch._replace(theta={**stretch.theta, **draw}) for stretch in course.stretches]
    periods, risk_table = pack_periods(stretches, course.blueprint)
    plan = course.unchanged._replace(periods=periods, risk_table=risk_table)
    disturbance = solve_disturbance(plan, course.baseline_output)
    return Member(periods, risk_table, disturbance, execute(plan._replace(disturbance=disturbance)).output)
