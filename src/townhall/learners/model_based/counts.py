"""Counts of what each action did in each state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...jit.compiling import compiled
from ..hashing import hash_table, slot_of

Array = np.ndarray

# pairs[state, action]. FULL_VISITS are those that every learning goal was there for. FIRST starts a list of edges.
VISITS, FULL_VISITS, FIRST, BARRED = range(4)
# moments[state, action, goal]: the rewards heard, their mean, and their summed squared deviation.
HEARD, MEAN, SPREAD = range(3)
# edges[edge]: one outcome of a pair. Row 0 stands for none, and counts the others.
TARGET, COUNT, NEXT, OWNER = range(4)
ENDED = -1
CUT_OFF = -2  # both flags were set, so the end may be the clock's doing
_FIRST_EDGES = 128


class Counts(NamedTuple):
    """Arrays with room to grow. `lookup` is a hash table of the edges."""

    pairs: Array
    moments: Array
    starts: Array
    staleness: Array  # [state]; see exploration.py
    edges: Array
    lookup: Array


@compiled
def record(seen: Counts, learning: Array, state: int, action: int, rewards: Array, target: int) -> None:
    pair, edges = seen.pairs[state, action], seen.edges
    pair[VISITS] += 1
    pair[FULL_VISITS] = pair[VISITS]
    for goal in range(len(learning)):
        if learning[goal]:
            moments = seen.moments[state, action, goal]
            surprise = rewards[goal] - moments[MEAN]
            moments[HEARD] += 1
            moments[MEAN] += surprise / moments[HEARD]
            moments[SPREAD] += surprise * (rewards[goal] - moments[MEAN])
            pair[FULL_VISITS] = min(pair[FULL_VISITS], int(moments[HEARD]))
    edge = np.int64(pair[FIRST])
    if edge == 0 or edges[edge, TARGET] != target:
        owner = state * seen.pairs.shape[1] + action
        key = (np.uint64(owner) << np.uint64(32)) | np.uint64(target - CUT_OFF)
        slot = slot_of(seen.lookup, key)
        edge = np.int64(seen.lookup[slot, 1])
        if edge == 0:
            edges[0, COUNT] += 1
            edge = np.int64(edges[0, COUNT])
            seen.lookup[slot, 0], seen.lookup[slot, 1] = key, edge
            edges[edge, TARGET], edges[edge, NEXT], edges[edge, OWNER], pair[FIRST] = target, pair[FIRST], owner, edge
    edges[edge, COUNT] += 1


def no_counts(actions: int, goals: int) -> Counts:
    pairs, moments = np.zeros((0, actions, 4), np.int32), np.zeros((0, actions, goals, 3))
    edges, lookup = np.zeros((_FIRST_EDGES, 4), np.int32), np.zeros((2 * _FIRST_EDGES, 2), np.uint64)
    return Counts(pairs, moments, np.zeros(0), np.zeros(0), edges, lookup)


def with_room(seen: Counts, states: int) -> Counts:
    """With room for these states, and for one more edge."""
    if states > len(seen.pairs):
        by_state = "pairs", "moments", "starts", "staleness"
        seen = seen._replace(**{name: _longer(getattr(seen, name), 2 * states) for name in by_state})
    if seen.edges[0, COUNT] + 1 == len(seen.edges):
        edges = _longer(seen.edges, 2 * len(seen.edges))
        seen = seen._replace(edges=edges, lookup=hash_table(seen.lookup, 2 * len(edges)))
    return seen


def for_goals(seen: Counts, kept: Sequence[int | None], learning: Array) -> Counts:
    """For the goals that had the places `kept`. Of a new one, None, nothing has been heard."""
    moments = np.zeros((*seen.moments.shape[:2], len(kept), 3))
    for goal, place in enumerate(kept):
        if place is not None:
            moments[:, :, goal] = seen.moments[:, :, place]
    heard = moments[:, :, learning, HEARD].min(axis=2, initial=np.inf)
    seen.pairs[:, :, FULL_VISITS] = np.minimum(heard, seen.pairs[:, :, VISITS])
    seen.staleness[:] = 0
    return seen._replace(moments=moments)


def _longer(array: Array, length: int) -> Array:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
