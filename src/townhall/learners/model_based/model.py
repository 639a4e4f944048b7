"""A sparse model of a world whose states can be counted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

MOSTLY_TRIED = 0.05  # with more of the actions untried than this, a world counts as too large to cover


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a learned model rests on. Arrays are by state, action and goal."""

    visits: np.ndarray  # the rewards heard
    means: np.ndarray  # theirs, before any evidence was shared
    variances: np.ndarray
    doubts: np.ndarray  # the variance of each estimate; empty if no reward has varied
    unexplored: float  # the share of legal actions, in the states met, that were never tried
    repeatable: bool  # whether every action was repeated and always did the same, and so did the time limit


@dataclass(frozen=True, eq=False)
class Model:
    """`moves[state × actions + action, next state]` holds chances; what a row lacks of 1 is the chance of ending.

    A plan picks among `usable[state, action]`. Where a state is not `known`, that is one stand-in action.
    """

    moves: csr_array
    rewards: np.ndarray
    start: np.ndarray
    usable: np.ndarray
    known: np.ndarray
    max_steps: int | None
    episodic: bool
    evidence: Evidence | None = None

    @classmethod
    def from_table(
        cls,
        next_states: np.ndarray,
        probabilities: np.ndarray,
        rewards: np.ndarray,
        start: np.ndarray,
        terminal: np.ndarray,
        legal: np.ndarray | None = None,
        max_steps: int | None = None,
    ) -> "Model":
        """The model of a table that has been checked. Entering a terminal state ends the episode."""
        states, actions, branches = next_states.shape
        legal = np.ones((states, actions), bool) if legal is None else legal
        usable = legal & ~terminal[:, None]
        known = usable.any(axis=1)
        chances = np.array(probabilities, float)
        totals = chances.sum(axis=2, keepdims=True)
        chances /= np.where(totals > 0, totals, 1)  # a leak of 1e-7 would count as an ending in a long life
        chances *= usable[:, :, None] & ~terminal[next_states]
        offsets = np.arange(0, chances.size + 1, branches, dtype=np.int32)
        moves = csr_array((chances.ravel(), next_states.astype(np.int32).ravel(), offsets), (usable.size, states))
        moves.sum_duplicates()
        moves.eliminate_zeros()
        rewards = np.where(usable[:, :, None], rewards, 0).astype(float, order="C")
        usable[~known, 0] = True
        episodic = bool(terminal.any()) or max_steps is not None
        return cls(moves, rewards, np.array(start, float), np.ascontiguousarray(usable), known, max_steps, episodic)

    @property
    def states(self) -> int:
        return self.rewards.shape[0]

    @property
    def actions(self) -> int:
        return self.rewards.shape[1]

    @property
    def goals(self) -> int:
        return self.rewards.shape[2]

    def links(self) -> csr_array:
        """`[state, next state]` is above 0 where some action can lead there."""
        moves = self.moves
        links = csr_array((moves.data, moves.indices, moves.indptr[:: self.actions]), (self.states,) * 2, copy=True)
        links.sum_duplicates()
        return links

    @cached_property
    def certain(self) -> bool:
        """Whether each action has one outcome."""
        return bool(
            (self.moves.data[np.repeat(self.known.repeat(self.actions), np.diff(self.moves.indptr))] == 1).all()
        )

    @property
    def deterministic(self) -> bool:
        return self.certain and np.count_nonzero(self.start) == 1

    @property
    def unexplored(self) -> float:
        return self.evidence.unexplored if self.evidence else 0.0

    @property
    def complete(self) -> bool:
        """Whether what is proved about the model can hold for the world: it was given, or nothing is left to learn."""
        return not self.evidence or (self.evidence.repeatable and self.deterministic and not self.unexplored)

    def uniform(self) -> np.ndarray:
        """The chances, by state and action, of acting at random."""
        return self.usable / self.usable.sum(axis=1, keepdims=True)
