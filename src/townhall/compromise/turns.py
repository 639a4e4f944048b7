"""Members that can take turns within one endless life."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from .columns import Judge
from .members import Member
from .planning import Planner


def compatible(planner: Planner, judge: Judge, members: list[Member]) -> list[Member]:
    """The best group of `members` that settle in the same part of the world. One life cannot take both of two exits."""
    graph = planner.model.links()
    _, parts = connected_components(graph, connection="strong")
    sources = np.repeat(parts, np.diff(graph.indptr))
    looping = np.unique(sources[sources == parts[graph.indices]])
    if len(looping) == 1:
        return members
    groups: dict[bytes, list[Member]] = {}
    for member in members:
        homes = np.bincount(parts, planner.use(member.plans).sum(axis=1))[looping]
        groups.setdefault(np.rint(homes * 1000).astype(int).tobytes(), []).append(member)
    choices = list(groups.values())
    return choices[judge.order(np.array([judge.mix(group).returns for group in choices]))[0]]


def homing(planner: Planner, member: Member) -> Member:
    """`member`, changed so that it returns to its own haunts from wherever another member leaves off."""
    plan, chain = member.plans[0], planner.chain(member.plans[0])
    _, parts = connected_components(chain, connection="strong")
    sources = np.repeat(parts, np.diff(chain.indptr))
    closed = np.setdiff1d(parts, sources[sources != parts[chain.indices]])
    if len(closed) == 1:
        return member
    shares = np.bincount(parts, planner.use(member.plans).sum(axis=1))
    home = np.isin(parts, closed[shares[closed] > 1e-7])
    gains = np.zeros(planner.model.usable.shape)
    gains[home, plan[home]] = 1
    return planner.member(np.where(home, plan, planner.best_plan(gains)))
