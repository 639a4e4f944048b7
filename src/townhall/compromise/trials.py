"""Candidate policies on trial in real episodes, which both sharpens the model where it matters and tests it."""

from dataclasses import replace

import numpy as np

from .members import UNKNOWN, Member
from .model import Model

_ENOUGH = 5  # episodes before a mean counts


class Trials:
    """`tallies[member]` holds the episodes played, each goal's summed return, and its summed squared return."""

    def __init__(self, goals: int) -> None:
        self.members: list[Member] = []
        self.tallies = np.zeros((0, 1 + 2 * goals))
        self.current = np.zeros(0, int)
        self.units = np.ones(goals)

    def enter(self, members: list[Member], model: Model, units: np.ndarray) -> None:
        """Put these on trial in place of the last ones, whose tallies stay."""
        self.current = len(self.members) + np.arange(len(members))
        self.members += [replace(each, plans=np.where(model.known, each.plans, UNKNOWN)) for each in members]
        self.tallies = np.vstack([self.tallies, np.zeros((len(members), self.tallies.shape[1]))])
        self.units = units

    def least_played(self) -> int:
        return int(self.current[self.tallies[self.current, 0].argmin()])

    def score(self, member: int, returns: np.ndarray) -> None:
        self.tallies[member] += np.r_[1, returns, returns**2]

    def measured(self, model_returns: np.ndarray) -> tuple[Member, ...]:
        """The members with their real returns, if those contradict `model_returns[member, goal]`; else nothing."""
        played = np.flatnonzero(self.tallies[:, 0] >= _ENOUGH)
        counts = self.tallies[played, :1]
        means, squares = np.hsplit(self.tallies[played, 1:] / counts, 2)
        errors = np.sqrt(np.maximum(squares - means**2, 0) / (counts - 1))
        # An outcome too rare to have come up yet can still move a mean by a few units / episodes.
        doubt = 5 * errors + self.units * (0.05 + 3 / counts)
        if not (np.abs(means - model_returns[played]) > doubt).any():
            return ()
        return tuple(replace(self.members[index], returns=mean) for index, mean in zip(played, means, strict=True))

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"tallies": self.tallies, "current": self.current, "units": self.units}
        for index, member in enumerate(self.members):
            arrays |= {f"{name}_{index}": array for name, array in vars(member).items()}
        return arrays

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.tallies, self.current, self.units = arrays["tallies"], arrays["current"], arrays["units"]
        self.members = [
            Member(*(arrays[f"{name}_{index}"] for name in ("plans", "schedule", "returns")))
            for index in range(len(self.tallies))
        ]
