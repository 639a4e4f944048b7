"""Counts of what each action did in each state, and the model that they make."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array

from ..compiling import kernel
from .members import Member
from .model import Evidence, Model

Array = np.ndarray

# pairs[state, action]. Outcomes are a linked list in `edges`, whose row 0 stands for none.
VISITS, FIRST, BARRED = range(3)
TARGET, COUNT, NEXT = range(3)
ENDED = -1
CUT_OFF = -2  # both flags were set, so the end may be the clock's doing


@kernel
def record(pairs: Array, moments: Array, edges: Array, state: int, action: int, rewards: Array, target: int) -> int:
    """Count one step. Returns the number of rows of `edges` in use, which row 0 keeps."""
    pair, goals = pairs[state, action], len(rewards)
    pair[VISITS] += 1
    for goal in range(goals):
        surprise = rewards[goal] - moments[state, action, goal]
        moments[state, action, goal] += surprise / pair[VISITS]
        moments[state, action, goals + goal] += surprise * (rewards[goal] - moments[state, action, goal])
    edge = pair[FIRST]
    while edge and edges[edge, TARGET] != target:
        edge = edges[edge, NEXT]
    if not edge:
        edges[0, COUNT] += 1
        edge = edges[0, COUNT]
        edges[edge, TARGET], edges[edge, NEXT], pair[FIRST] = target, pair[FIRST], edge
    edges[edge, COUNT] += 1
    return edges[0, COUNT] + 1


@kernel
def _owners(firsts: Array, edges: Array, owners: Array) -> None:
    for pair in range(len(firsts)):
        edge = firsts[pair]
        while edge:
            owners[edge] = pair
            edge = edges[edge, NEXT]


@dataclass
class Experience:
    """Arrays with room to grow. `moments` holds each goal's mean reward, then its summed squared deviation."""

    pairs: Array
    moments: Array
    starts: Array
    staleness: Array
    edges: Array

    @classmethod
    def empty(cls, actions: int, goals: int) -> "Experience":
        pairs, moments = np.zeros((0, actions, 3), np.int32), np.zeros((0, actions, 2 * goals))
        return cls(pairs, moments, np.zeros(0), np.zeros(0), np.zeros((64, 3), np.int32))

    def make_room(self, states: int) -> None:
        for name in ("pairs", "moments", "starts", "staleness"):
            setattr(self, name, _longer(getattr(self, name), 2 * states))

    def make_room_for_edges(self) -> None:
        self.edges = _longer(self.edges, 2 * len(self.edges))

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def model(self, states: int, max_steps: int | None, episodic: bool, measured: tuple[Member, ...] = ()) -> Model:
        """Plans may use only actions that were tried. A state in which none was is taken to be as bad as any seen."""
        pairs, actions, goals = self.pairs[:states], self.pairs.shape[1], self.moments.shape[2] // 2
        visits = pairs[:, :, VISITS].astype(float)
        edges = self.edges[: self.edges[0, COUNT] + 1]
        owners = np.zeros(len(edges), np.int32)
        _owners(pairs[:, :, FIRST].flatten(), edges, owners)
        owners, targets, counts = owners[1:], edges[1:, TARGET], edges[1:, COUNT]
        totals = np.bincount(owners, counts * (targets != CUT_OFF), visits.size)
        owners, targets, counts = (each[targets >= 0] for each in (owners, targets, counts))

        tried, legal = visits > 0, pairs[:, :, BARRED] == 0
        usable = tried & legal
        known = usable.any(axis=1)
        met = (self.starts[:states] > 0) | known
        met[targets] = True
        rewards = self.moments[:states, :, :goals].copy()
        lost = np.flatnonzero(~known).astype(np.int32)
        worst = rewards[tried].min(axis=0) if tried.any() else np.zeros(goals)
        rewards[lost, 0], usable[lost, 0] = np.minimum(worst, 0) if episodic else worst, True
        # An episode drags on there. An endless life must get out again, or one stray step would decide its average.
        exits = lost if episodic else np.full_like(lost, visits.sum(axis=1).argmax())
        real = usable.ravel()[owners] & known[owners // actions]
        chances = np.r_[(counts / totals[owners])[real], np.full(len(lost), 0.999 if episodic else 1.0)]
        places = np.r_[owners[real], lost * actions], np.r_[targets[real], exits]
        moves = csr_array((chances, places), (visits.size, states))

        variances = self.moments[:states, :, goals:] / np.maximum(visits, 1)[:, :, None]
        evidence = Evidence(visits, variances, float((~tried[met])[legal[met]].mean()), measured)
        start = self.starts[:states] / self.starts.sum()
        return Model(moves, rewards, start, usable, known, max_steps, episodic, evidence)


def _longer(array: Array, length: int) -> Array:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
