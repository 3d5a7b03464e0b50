"""`replay`: the one way from a twin and a scenario to a result."""

from weakref import WeakKeyDictionary

from replay_core.engine.context import run_with_python
from replay_core.engine.course import UNCHANGED, Course
from replay_core.engine.follow import disturbance_for
from replay_core.engine.loop import execute
from replay_core.engine.result import Replay
from replay_core.engine.scenario import Scenario
from replay_core.errors import InputError
from replay_core.twin import Twin

# At most two for each twin, following its recording and not, and they go when the twin does.
_COURSES: WeakKeyDictionary[Twin, dict[bool, Course]] = WeakKeyDictionary()


def replay(twin: Twin, scenario: Scenario | None = None) -> Replay:
    """Replay the twin's days under `scenario`; without one, as they were recorded."""
    scenario = UNCHANGED if scenario is None else scenario
    if not isinstance(twin, Twin) or not isinstance(scenario, Scenario):
        raise InputError("replay takes a Twin, from load_twin or fit_twin, and then a Scenario.")
    course = course_for(twin, scenario)
    plan = course.plan(scenario)
    if scenario.is_built_in:
        return Replay(twin, scenario, course.recording, plan, execute(plan))
    return Replay(twin, scenario, course.recording, *run_with_python(course, plan, scenario))


def course_for(twin: Twin, scenario: Scenario) -> Course:
    follows = twin.follows_recording if scenario.follow_recording is None else bool(scenario.follow_recording)
    if scenario.inputs is not None:
        return _new_course(twin, scenario, follows)
    courses = _COURSES.setdefault(twin, {})
    if follows not in courses:
        courses[follows] = _new_course(twin, scenario, follows)
    return courses[follows]


def _new_course(twin: Twin, scenario: Scenario, follows: bool) -> Course:
    if not follows:
        return Course(twin, scenario.inputs)
    stored = twin.disturbance_mg_kg_min
    return Course(twin, scenario.inputs, disturbance_for(twin) if stored is None else stored)
