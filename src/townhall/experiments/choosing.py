"""Which methods a comparison runs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..core.goals import has_own_actions
from ..core.settings import Settings
from ..errors import InputError
from ..learners.tabular.methods import METHODS, method_of
from ..rules.arbiters import Arbiter
from .own_defaults import can_learn, on_networks
from .problem import Problem

Methods = dict[str, str | Arbiter]
ALL = "all"
# One of each kind: a whole run's compromise, the least worst loss, the least summed loss, a learned leader, and the
# usual baseline.
USUAL = "compromise", "worst-unhappiness", "collective", "w-learning", "monolithic"


def methods_to_compare(
    problem: Problem, settings: Settings, given: Iterable[str | Arbiter] | None, tune: Any = False
) -> Methods:
    """By name. "all" stands for all that fit `problem`. By default they are the usual ones, and any to `tune`."""
    if given is None:
        fitting = _fitting(problem, settings)
        usual = [name for name in fitting if name in USUAL]
        tuned = _listed(tune) if isinstance(tune, Iterable) else []
        given = [*(usual if len(usual) > 1 else fitting), *tuned]
    listed = [
        each for method in _listed(given) for each in (_fitting(problem, settings) if method == ALL else [method])
    ]
    chosen = {method_of(method).name: method for method in listed if method != "random"}
    if not chosen:
        raise InputError("Name at least one method besides random, which is always shown.")
    return chosen


def _listed(methods: Any) -> list[str | Arbiter]:
    return [methods] if isinstance(methods, str | Arbiter) else list(methods)


def _fitting(problem: Problem, settings: Settings) -> list[str]:
    own_actions = has_own_actions(problem.goals, problem.actions.count)
    one_view = all(goal.view is None for goal in problem.goals) or problem.table is not None
    repeats = one_view or on_networks(problem, replace(settings, method="w-learning"))  # its W sees the whole state
    # With one goal, every arbiter would do the same.
    names = ["compromise", "monolithic"] if len(problem.goals) == 1 else METHODS
    return [
        name
        for name in names
        if name != "random"
        and not (name == "w-learning-full" and repeats)
        and not (METHODS[name].needs_shared_actions and own_actions)
        and can_learn(problem, replace(settings, method=name))
    ]
