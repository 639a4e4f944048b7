"""Plans that can take turns within one endless life."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..core.scale import Scale
from ..learners.model_based.planning import Planner
from ..learners.model_based.plans import Plan, returns_of
from .master import best_mix

_RESOLUTION = 1_000  # plans settle alike if their shares of time in each part agree to one in so many
_NEVER = 1e-7  # of a life


def taking_turns(planner: Planner, scale: Scale, plans: list[Plan]) -> list[Plan]:
    """The best mix's members, among those that one life can alternate between."""
    plans = _compatible(planner, scale, plans)
    return [_homing(planner, plans[member]) for member in np.flatnonzero(best_mix(returns_of(plans), scale).shares)]


def _compatible(planner: Planner, scale: Scale, members: list[Plan]) -> list[Plan]:
    """The best group of `members` that settle in the same part of the world. One life cannot take both of two exits."""
    graph = planner.model.links()
    _, parts = connected_components(graph, connection="strong")
    sources = np.repeat(parts, np.diff(graph.indptr))
    looping = np.unique(sources[sources == parts[graph.indices]])
    if len(looping) == 1:
        return members
    groups: dict[bytes, list[Plan]] = {}
    for member in members:
        homes = np.bincount(parts, planner.use(member.actions).sum(axis=1))[looping]
        groups.setdefault(np.rint(homes * _RESOLUTION).astype(int).tobytes(), []).append(member)
    choices = list(groups.values())
    return choices[scale.ranking(np.array([best_mix(returns_of(group), scale).returns for group in choices]))[0]]


def _homing(planner: Planner, member: Plan) -> Plan:
    """`member`, changed so that it returns to its own recurrent class from wherever another member leaves off."""
    plan, chain = member.actions[0], planner.chain(member.actions[0])
    _, parts = connected_components(chain, connection="strong")
    sources = np.repeat(parts, np.diff(chain.indptr))
    closed = np.setdiff1d(parts, sources[sources != parts[chain.indices]])
    if len(closed) == 1:
        return member
    shares = np.bincount(parts, planner.use(member.actions).sum(axis=1))
    home = np.isin(parts, closed[shares[closed] > _NEVER])
    gains = np.zeros(planner.model.usable.shape)
    gains[home, plan[home]] = 1
    return planner.stationary(np.where(home, plan, planner.best_plan(gains)))
