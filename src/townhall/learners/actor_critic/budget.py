"""How many steps the actor-critic takes in a compiled world, unless it is told."""

from ...core.spec import Spec
from ...jit.lanes import padded
from .coding import groups_for

_STEPS_PER_PREFERENCE, _MOST_STEPS = 600, 60_000_000
# Work is counted in numbers added, of which this many take about 20 seconds. A step costs some groups' worth before it
# has read any, and each action costs an exponential.
_MOST_WORK, _OVERHEAD, _PER_ACTION = 1e11, 8, 40


def usual_steps(spec: Spec, overall: bool) -> int:
    """In proportion to what there is to learn, as far as time allows, and to two digits.

    That is a policy for each goal and one for the compromise or, if `overall`, one for the score.
    """
    goals, actions, groups = 1 if overall else len(spec.goals), spec.actions.count, groups_for(spec, _MOST_STEPS)
    wanted = _STEPS_PER_PREFERENCE * sum(group.size for group in groups) * actions * (goals + (goals > 1))
    work = (len(groups) + _OVERHEAD) * (padded(actions) + 2 * padded(goals)) + _PER_ACTION * actions
    return int(float(f"{min(wanted, _MOST_WORK / work, _MOST_STEPS):.2g}"))
