"""Steps taken in a world, whoever chose the actions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .spec import Spec

NO_MASK = np.ones(0, bool)  # compiled code takes an empty mask in place of None


class Transitions(NamedTuple):
    """Consecutive steps, a row each. The source reuses these arrays, so copy what you keep.

    Observations are rows of `spec.width` numbers. `reward[step, goal]` has a cost negated, so higher is always better,
    and `score` is the world's overall score, or 0. A mask has no columns where none was given. After `terminated`
    nothing follows; after `truncated` the episode was only cut short, so learners bootstrap through it. A continuous
    `action` is a row of numbers, in the world's own units.
    """

    observation: np.ndarray
    legal: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    score: np.ndarray
    next_observation: np.ndarray
    next_legal: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray

    @classmethod
    def zeros(cls, spec: Spec, steps: int, masked: bool = False) -> "Transitions":
        observations = np.zeros((2, steps, spec.width))
        masks, flags = np.ones((2, steps, spec.actions.count * masked), bool), np.zeros((2, steps), bool)
        paid = np.zeros((steps, len(spec.goals))), np.zeros(steps)
        actions = np.zeros((steps, len(spec.actions.low))) if spec.actions.continuous else np.zeros(steps, np.int64)
        return cls(observations[0], masks[0], actions, *paid, observations[1], masks[1], *flags)

    @classmethod
    def joined(cls, parts: Sequence["Transitions"]) -> "Transitions":
        """One after another. If any has masks, those without allow every action."""
        columns = dict(zip(cls._fields, zip(*parts, strict=True), strict=True))
        for name in "legal", "next_legal":
            actions = max(mask.shape[1] for mask in columns[name])
            columns[name] = tuple(m if m.shape[1] else np.ones((len(m), actions), bool) for m in columns[name])
        return cls(*map(np.concatenate, columns.values()))

    @property
    def steps(self) -> int:
        return len(self.action)

    def rows(self, which: slice) -> "Transitions":
        return Transitions(*(column[which] for column in self))

    def copy(self) -> "Transitions":
        return Transitions(*(column.copy() for column in self))
