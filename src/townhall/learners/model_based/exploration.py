"""Compiled rules for heading toward what is least known: count-based exploring (Strehl and Littman, 2008).

A state's *bonus* is the novelty of the least tried action within reach, fading with distance. It is stored as
`staleness`, 1 − bonus, so that a new state's zero is right.
"""

import math

import numpy as np

from ...jit.compiling import compiled, kernel
from ...rules.streams import below
from .counts import BARRED, COUNT, FIRST, FULL_VISITS, MEAN, NEXT, TARGET, VISITS, Counts

Array = np.ndarray

_FADE = 0.95  # for each step of distance
_NOVELTY = 0.1  # of an action after one try, where an untried one has 1: so those within 45 steps come first
_NEAR = 0.5  # the bonus of an untried action about 13 steps away
_SWEEPS = 4  # two in each direction carry a bonus along most ways
_ROUNDING = 1e-9
_MOST_OUTCOMES = 8  # that stand for all of an action's, so that a step costs no more as they pile up
TRAIL = 32  # recent states, after which the trail holds the next place to write and the episode's first state
CURSOR, HOME = TRAIL, TRAIL + 1


@compiled
def bonus_of(seen: Counts, state: int, action: int, restart: float) -> float:
    pair, edges = seen.pairs[state, action], seen.edges
    if pair[BARRED]:
        return -1.0
    if pair[FULL_VISITS] == 0:
        return 1.0
    ahead, weight, looked, edge = 0.0, 0, 0, np.uint32(pair[FIRST])
    while edge and looked < _MOST_OUTCOMES:
        target = edges[edge, TARGET]
        ahead += edges[edge, COUNT] * (restart if target < 0 else 1 - seen.staleness[np.uint32(target)])
        weight += edges[edge, COUNT]
        edge = np.uint32(edges[edge, NEXT])
        looked += 1
    # An action that has always done the same has less left to teach.
    return max((_NOVELTY if looked > 1 else _NOVELTY / 4) / pair[FULL_VISITS], _FADE * ahead / weight)


@compiled
def refresh(seen: Counts, state: int, restart: float) -> None:
    top = 0.0
    for action in range(seen.pairs.shape[1]):
        top = max(top, bonus_of(seen, state, action, restart))
    seen.staleness[state] = 1 - top


@compiled
def refresh_all(seen: Counts, states: int, home: int) -> None:
    for sweep in range(_SWEEPS):
        for index in range(states):
            refresh(seen, index if sweep % 2 else states - 1 - index, 1 - seen.staleness[home])


@compiled
def most_novel(seen: Counts, trail: Array, stream: Array, state: int) -> int:
    """The action with the highest bonus."""
    restart = 1 - seen.staleness[trail[HOME]]
    if seen.staleness[state] < _NEAR:  # while new things are near, bonuses change fast
        for back in range(1, TRAIL + 1):
            refresh(seen, trail[(trail[CURSOR] - back) % TRAIL], restart)
    top, chosen, ties = -math.inf, 0, 0
    for action in range(seen.pairs.shape[1]):
        bonus = bonus_of(seen, state, action, restart)
        if bonus > top:
            top, chosen, ties = bonus, action, 1
        elif bonus == top:
            ties += 1
            if below(stream, ties) == 0:
                chosen = action
    seen.staleness[state] = 1 - top
    trail[trail[CURSOR]] = state
    trail[CURSOR] = (trail[CURSOR] + 1) % TRAIL
    return chosen


@kernel
def search_frontier(
    pairs: Array, moments: Array, edges: Array, weights: Array, gamma: float, tree: Array, gains: Array, leads: Array
) -> None:
    """Search breadth first along likely outcomes from `tree[0, 2]`, keeping the best way to each state.

    `tree[state]` gets the pair that leads there and the depth (−1 on entry); its last column is the queue.
    `leads[depth]` gets the state with an untried action whose way there gains most.
    """
    actions, head, tail = pairs.shape[1], 0, 1
    tree[tree[0, 2], 1] = 0
    while head < tail:
        state = tree[head, 2]
        head += 1
        depth = tree[state, 1]
        if depth >= len(leads):
            break
        discount = gamma**depth
        for action in range(actions):
            visits, edge = pairs[state, action, VISITS], pairs[state, action, FIRST]
            if pairs[state, action, BARRED]:
                continue
            if pairs[state, action, FULL_VISITS] == 0 and (
                leads[depth] < 0 or gains[state] > gains[leads[depth]] + _ROUNDING
            ):
                leads[depth] = state
            while edge and 2 * edges[edge, COUNT] <= visits:
                edge = edges[edge, NEXT]
            target = edges[edge, TARGET]
            if not edge or target < 0 or 0 <= tree[target, 1] <= depth:
                continue
            gain = gains[state]
            for goal in range(len(weights)):
                gain += discount * weights[goal] * moments[state, action, goal, MEAN]
            if tree[target, 1] < 0:
                tree[tail, 2] = target
                tail += 1
            elif gain <= gains[target] + _ROUNDING:
                continue
            tree[target, 0], tree[target, 1], gains[target] = state * actions + action, depth + 1, gain
