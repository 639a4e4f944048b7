"""Counts of what each action did in each state, and the model that they make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..jit.compiling import compiled
from ..learning.addressing import slot_of
from ..learning.population import reindexed
from .model import Evidence, Model

Array = np.ndarray

# pairs[state, action]. LESSONS are the visits that every learning goal was there for. FIRST starts a list of edges.
VISITS, LESSONS, FIRST, BARRED = range(4)
# moments[state, action, goal]: the rewards heard, their mean, and their summed squared deviation.
HEARD, MEAN, SPREAD = range(3)
# edges[edge]: one outcome of a pair. Row 0 stands for none, and counts the others.
TARGET, COUNT, NEXT, OWNER = range(4)
ENDED = -1
CUT_OFF = -2  # both flags were set, so the end may be the clock's doing


class Experience(NamedTuple):
    """Arrays with room to grow. `lookup` is a hash table of the edges."""

    pairs: Array
    moments: Array
    starts: Array
    staleness: Array
    edges: Array
    lookup: Array


@compiled
def edge_key(owner: Array, target: Array) -> Array:
    return (np.uint64(owner) << np.uint64(32)) | np.uint64(target - CUT_OFF)  # type: ignore[return-value]


@compiled
def record(seen: Experience, voices: Array, state: int, action: int, rewards: Array, target: int) -> None:
    pair, edges = seen.pairs[state, action], seen.edges
    pair[VISITS] += 1
    pair[LESSONS] = pair[VISITS]
    for goal in range(seen.moments.shape[2]):
        if voices[goal].learns:
            moments, reward = seen.moments[state, action, goal], voices[goal].sign * rewards[goal]
            surprise = reward - moments[MEAN]
            moments[HEARD] += 1
            moments[MEAN] += surprise / moments[HEARD]
            moments[SPREAD] += surprise * (reward - moments[MEAN])
            pair[LESSONS] = min(pair[LESSONS], int(moments[HEARD]))
    edge = np.int64(pair[FIRST])
    if edge == 0 or edges[edge, TARGET] != target:
        owner = state * seen.pairs.shape[1] + action
        key = edge_key(owner, target)  # type: ignore[arg-type]
        slot = slot_of(seen.lookup, key)  # type: ignore[arg-type]
        edge = np.int64(seen.lookup[slot, 1])
        if edge == 0:
            edges[0, COUNT] += 1
            edge = np.int64(edges[0, COUNT])
            seen.lookup[slot, 0], seen.lookup[slot, 1] = key, edge
            edges[edge, TARGET], edges[edge, NEXT], edges[edge, OWNER], pair[FIRST] = target, pair[FIRST], owner, edge
    edges[edge, COUNT] += 1


def no_experience(actions: int, goals: int) -> Experience:
    pairs, moments = np.zeros((0, actions, 4), np.int32), np.zeros((0, actions, goals, 3))
    lookup = np.zeros((256, 2), np.uint64)
    return Experience(pairs, moments, np.zeros(0), np.zeros(0), np.zeros((128, 4), np.int32), lookup)


def with_room(seen: Experience, states: int) -> Experience:
    """With room for these states, and for one more edge."""
    if states > len(seen.pairs):
        by_state = "pairs", "moments", "starts", "staleness"
        seen = seen._replace(**{name: _longer(getattr(seen, name), 2 * states) for name in by_state})
    if seen.edges[0, COUNT] + 1 == len(seen.edges):
        edges = _longer(seen.edges, 2 * len(seen.edges))
        seen = seen._replace(edges=edges, lookup=reindexed(seen.lookup[None], 2 * len(edges))[0])
    return seen


def for_goals(seen: Experience, kept: Sequence[int | None], learns: Array) -> Experience:
    """For the goals that had the places `kept`. Of a new one, None, nothing has been heard."""
    moments = np.zeros((*seen.moments.shape[:2], len(kept), 3))
    for goal, place in enumerate(kept):
        if place is not None:
            moments[:, :, goal] = seen.moments[:, :, place]
    heard = moments[:, :, learns, HEARD].min(axis=2, initial=np.inf)
    seen.pairs[:, :, LESSONS] = np.minimum(heard, seen.pairs[:, :, VISITS])
    seen.staleness[:] = 0
    return seen._replace(moments=moments)


def model_of(seen: Experience, states: int, max_steps: int | None, episodic: bool) -> Model:
    """Plans may use only actions that were tried. A state in which none was is taken to be as bad as any seen."""
    pairs, actions = seen.pairs[:states], seen.pairs.shape[1]
    visits = pairs[:, :, VISITS].astype(float)
    targets, counts, _, owners = seen.edges[1 : seen.edges[0, COUNT] + 1].T
    totals = np.bincount(owners, counts * (targets != CUT_OFF), visits.size)
    owners, targets, counts = (each[targets >= 0] for each in (owners, targets, counts))

    tried, legal = visits > 0, pairs[:, :, BARRED] == 0
    usable = tried & legal
    known = usable.any(axis=1)
    met = (seen.starts[:states] > 0) | known
    met[targets] = True
    heard, means, spreads = np.moveaxis(seen.moments[:states], 3, 0)
    usual = means.sum(axis=(0, 1)) / np.maximum(np.count_nonzero(heard, axis=(0, 1)), 1)
    rewards = np.where(tried[:, :, None] & (heard == 0), usual, means)  # for a goal that came late, or was frozen
    lost = np.flatnonzero(~known).astype(np.int32)
    worst = rewards[tried].min(axis=0)
    rewards[lost, 0], usable[lost, 0] = np.minimum(worst, 0) if episodic else worst, True
    # An episode drags on there. An endless life must get out again, or one stray step would decide its average.
    exits = lost if episodic else np.full_like(lost, visits.sum(axis=1).argmax())
    real = usable.ravel()[owners] & known[owners // actions]
    chances = np.r_[(counts / totals[owners])[real], np.full(len(lost), 0.999 if episodic else 1.0)]
    places = np.r_[owners[real], lost * actions], np.r_[targets[real], exits]
    moves = csr_array((chances, places), (visits.size, states))

    unexplored = float((pairs[met, :, LESSONS] == 0)[legal[met]].mean())
    evidence = Evidence(heard.copy(), spreads / np.maximum(heard, 1), unexplored)
    start = seen.starts[:states] / seen.starts.sum()
    return Model(moves, rewards, start, usable, known, max_steps, episodic, evidence)


def _longer(array: Array, length: int) -> Array:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
