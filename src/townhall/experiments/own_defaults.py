"""The defaults that go with the actor-critic, which learns little from each step but takes millions in a second."""

from typing import Any

from ..core.settings import TABLES, Settings, fields_in
from ..learners.actor_critic.budget import usual_steps
from ..learners.registry import ACTOR_CRITIC, learner_class, name_of, suitable_learner
from .problem import Problem

_SHARE_IF_MANY = 4  # the steps fall to a quarter where there are many runs to make


def own_defaults(problem: Problem, settled: Settings, given: Settings, many_runs: bool) -> dict[str, Any]:
    """The options that `settled.method` takes in place of the shared ones: none, unless the actor-critic serves it."""
    world, method = problem.compiled, settled.method
    if not world or method not in ("compromise", "monolithic"):
        return {}
    spec = problem.spec(settled)
    learner = name_of(learner_class(given.learner or suitable_learner(spec, True)))
    for_tables = any(getattr(given, option.name) != option.default for option in fields_in(TABLES))
    if learner != ACTOR_CRITIC or (method == "monolithic" and for_tables and not given.learner):
        return {}
    own: dict[str, Any] = {"learner": ACTOR_CRITIC} if method == "monolithic" else {}
    if given.steps is None and world.steps is None:
        steps = usual_steps(spec, method == "monolithic") // (_SHARE_IF_MANY if many_runs else 1)
        own["steps"] = max(steps, problem.steps)
    return own
