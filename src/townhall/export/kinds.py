"""Which graph each kind of policy has, and those of the kinds that did not learn.

A graph gives each observation's action: its number, or the cells of a continuous one.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core.actions import ContinuousActions
from ..core.baseline import Baseline
from ..core.mixture import GOLDEN, Constant, Mixture
from ..core.policy import Policy
from ..errors import InputError
from ..learners.neural.policy import NetworkPolicy
from .feeds import Feeds
from .networks import network_action

_GROWING_TURNS = 2**13  # over 16 million steps, after which a file's turns grow no longer


def action_of(policy: Policy, feeds: Feeds) -> Any:
    return _GRAPHS[type(policy)](policy, feeds)


def parts(policy: Policy) -> Iterator[Policy]:
    """The policy, and all that it may follow."""
    yield policy
    for member in policy.members if isinstance(policy, Mixture) else ():
        yield from parts(member)


def check_exportable(policy: Policy) -> None:
    goals = policy.goals
    if own := [f"{g.name}.{part}" for g in goals for part in ("view", "values") if callable(getattr(g, part))]:
        raise InputError(
            f"This policy cannot be exported, since it calls functions of yours: {', '.join(own)}. Work out what they "
            "give in the environment, as part of the observation, and learn again with views that list its places."
        )
    for part in parts(policy):
        if isinstance(part, Baseline):
            raise InputError(
                "This policy cannot be exported, since it is your baseline itself. Deploy that, or learn for longer."
                if part is policy
                else "This policy cannot be exported, since it draws among policies of which one is your baseline. "
                "Learn again with lottery=False, or deploy it with townhall.load(path, functions={'baseline': ...})."
            )
        if type(part) not in _GRAPHS:
            raise InputError(
                f"This policy cannot be exported, since {type(part).__name__} acts through Python code that has no "
                "ONNX graph. Deploy it with townhall.load."
            )


def _constant_action(policy: Constant, feeds: Feeds) -> Any:
    actions = policy.spec.actions
    if isinstance(actions, ContinuousActions):
        if policy.random_rate:
            return actions.cells_from_unit(2 * feeds.uniform(len(actions.low)) - 1)
        return (feeds.zero[:, None] + np.array(policy.action)).astype(actions.dtype)
    if policy.random_rate:
        return feeds.draw(feeds.legal)
    return np.where(feeds.legal[:, policy.action], policy.action, feeds.draw(feeds.legal))


def _mixed_action(policy: Mixture, feeds: Feeds) -> Any:
    if policy.stepwise:
        draw = feeds.uniform()
    else:
        draw = feeds.lottery if policy.spec.episodic else feeds.lottery + GOLDEN * _turn(policy, feeds.step)
        draw = draw - np.floor(draw)
    chosen = action_of(policy.members[0], feeds)
    for member, start in zip(policy.members[1:], policy.shares.cumsum(), strict=False):
        drawn = (draw >= start)[:, None] if policy.spec.actions.continuous else draw >= start
        chosen = np.where(drawn, action_of(member, feeds), chosen)
    return chosen


def _turn(policy: Mixture, step: Any) -> Any:
    """How many turns are over, so many steps into a life without episodes."""
    ends = [policy.turn_length(0)]
    while len(ends) < _GROWING_TURNS:
        ends.append(ends[-1] + policy.turn_length(ends[-1]))
    later = np.floor(np.maximum(step - ends[-1], 0) / float(policy.turn_length(ends[-1])))
    return np.searchsorted(np.array(ends), step, side="right") + later


_GRAPHS: dict[type, Callable[[Any, Feeds], Any]] = {
    Constant: _constant_action,
    Mixture: _mixed_action,
    NetworkPolicy: network_action,
}
