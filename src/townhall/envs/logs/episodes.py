"""Past episodes, as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.transitions import Transitions


@dataclass(frozen=True, eq=False)
class LoggedEpisodes:
    """A row for each step, and the `lengths` of the episodes. Actions are by number, as in `Transitions`.

    An episode that lasts `horizon` steps may only have met a time limit. Unless the observation is `clocked`, and
    shows that the end has come, what would have followed its last step is unknown. Any shorter one has terminated.
    """

    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    lengths: np.ndarray
    horizon: int
    clocked: bool

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def steps(self) -> int:
        return len(self.action)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def episode(self) -> np.ndarray:
        """Of each row."""
        return np.arange(len(self)).repeat(self.lengths)

    @cached_property
    def age(self) -> np.ndarray:
        return np.arange(self.steps) - self.starts[self.episode]

    @cached_property
    def last(self) -> np.ndarray:
        return self.age == self.lengths[self.episode] - 1

    @cached_property
    def complete(self) -> np.ndarray:
        """The rows of which it is known what followed."""
        return np.flatnonzero((self.age < self.horizon - 1) | self.clocked)

    def returns(self, gamma: float, steps: float = np.inf) -> np.ndarray:
        """`[episode, goal]`, over the first `steps` of each."""
        return np.add.reduceat(self.reward * (gamma**self.age * (self.age < steps))[:, None], self.starts)

    def picked(self, episodes: np.ndarray) -> "LoggedEpisodes":
        kept = np.isin(np.arange(len(self)), episodes)
        columns = {name: getattr(self, name)[kept[self.episode]] for name in ("observation", "action", "reward")}
        return replace(self, lengths=self.lengths[kept], **columns)

    def transitions(self) -> Transitions:
        """Those that are `complete`."""
        rows = self.complete
        terminated, no_masks = self.last[rows], np.ones((len(rows), 0), bool)
        return Transitions(
            self.observation[rows],
            no_masks,
            self.action[rows],
            self.reward[rows],
            np.zeros(len(rows)),
            self.observation[rows + ~terminated],
            no_masks,
            terminated,
            ~terminated & (self.age[rows] == self.horizon - 2) & (not self.clocked),
        )
