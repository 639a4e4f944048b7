"""How new an observation is, from counts of visits to hashed cells (Tang et al., 2017)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .inputs import Inputs
from .replay import ReplayBuffer

_MOST_AXES = 8  # more numbers than this are projected onto so many random directions
_CELLS, _SPAN = 4_000, 4.0  # about so many cells cover so many standard deviations of every axis
_FINEST = 0.1  # standard deviations: finer cells would count noise
_BUCKETS = 2**16  # far more than the cells that are visited, so few share one
_CANDIDATES = 3  # rows drawn evenly for each that is then picked by novelty


class Novelty:
    """novelty(x) = 1 / √(visits to x's cell). It pays curiosity, and picks the rows to learn from."""

    def __init__(
        self, projection: np.ndarray, shift: np.ndarray, multipliers: np.ndarray, replay: ReplayBuffer
    ) -> None:
        self.projection, self.shift, self.multipliers = projection, shift, multipliers
        self.cells = np.zeros((2, replay.capacity), np.int32)  # [before and after the step, row]
        self.visits = np.zeros(_BUCKETS, np.int64)
        self.count(replay, np.arange(replay.size))

    @classmethod
    def of(cls, replay: ReplayBuffer, inputs: Inputs, random: np.random.Generator) -> "Novelty":
        """Cells lie elsewhere each time, so no border between two of them lasts."""
        varying = np.flatnonzero(inputs.gain)
        axes = int(np.clip(len(varying), 1, _MOST_AXES))
        projection = np.zeros((len(inputs.gain), axes))
        many = len(varying) > _MOST_AXES
        projection[varying] = random.normal(0, len(varying) ** -0.5, (len(varying), axes)) if many else np.eye(axes)
        projection *= inputs.gain[:, None] / max(_SPAN / _CELLS ** (1 / axes), _FINEST)
        shift = random.random(axes) - inputs.mean @ projection
        return cls(projection, shift, random.integers(_BUCKETS, size=axes) | 1, replay)

    def count(self, replay: ReplayBuffer, rows: np.ndarray) -> None:
        for block in np.array_split(rows, 1 + len(rows) * len(self.projection) // _BUCKETS):
            for cells, name in zip(self.cells, ("observation", "next_observation"), strict=True):
                place = np.floor(replay[name].take(block, axis=0) @ self.projection + self.shift)
                cells[block] = (place.clip(-1e9, 1e9).astype(np.int64) @ self.multipliers) % _BUCKETS
        np.add.at(self.visits, self.cells[0, rows], 1)

    def after(self, rows: np.ndarray) -> np.ndarray:
        """The novelty of where each step led."""
        return (1.0 + self.visits.take(self.cells[1].take(rows))) ** -0.5

    def sample(self, size: int, count: int, random: np.random.Generator) -> np.ndarray:
        """`count` of the first `size` rows, in proportion to the novelty of where each started.

        A policy that is stuck then cannot crowd out the rest. What followed plays no part, so values stay unbiased.
        """
        rows = random.integers(size, size=_CANDIDATES * count)
        reached = (self.visits.take(self.cells[0].take(rows)) ** -0.5).cumsum()
        return rows[reached.searchsorted((np.arange(count) + 0.5) * (reached[-1] / count))]

    def state(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("projection", "shift", "multipliers", "visits")}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], replay: ReplayBuffer) -> "Novelty":
        novelty = cls(state["projection"], state["shift"], state["multipliers"], replay)
        novelty.visits = state["visits"].copy()
        return novelty
