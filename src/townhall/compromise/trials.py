"""Candidate policies on trial in real episodes, which both sharpens the model where it matters and tests it."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from .members import UNKNOWN, Member
from .model import Model

_ENOUGH = 5  # episodes before a mean counts


class Trials:
    """`tallies[member]` holds the episodes played, each goal's summed return, and its summed squared return.

    A member has `strayed` if it met a state that it had no action for; the model cannot say what it should get.
    """

    def __init__(self, goals: int) -> None:
        self.members: list[Member] = []
        self.tallies = np.zeros((0, 1 + 2 * goals))
        self.current, self.strayed = np.zeros(0, int), np.zeros(0, bool)
        self.units = np.ones(goals)

    def enter(self, members: list[Member], model: Model, units: np.ndarray) -> None:
        """Put these on trial in place of the last ones, whose tallies stay."""
        self.current = len(self.members) + np.arange(len(members))
        self.members += [replace(each, plans=np.where(model.known, each.plans, UNKNOWN)) for each in members]
        self.tallies = np.vstack([self.tallies, np.zeros((len(members), self.tallies.shape[1]))])
        self.units, self.strayed = units, np.r_[self.strayed, np.zeros(len(members), bool)]

    def least_played(self) -> int:
        return int(self.current[self.tallies[self.current, 0].argmin()])

    def action(self, member: int, step: int, state: int, legal: np.ndarray | None) -> int:
        plans, schedule = self.members[member].plans, self.members[member].schedule
        if state < plans.shape[1]:
            action = plans.item(schedule.item(min(step, len(schedule) - 1)), state)
            if action != UNKNOWN and (legal is None or legal[action]):
                return action
        self.strayed[member] = True
        return UNKNOWN

    def score(self, member: int, returns: np.ndarray) -> None:
        self.tallies[member] += np.concatenate(([1.0], returns, returns**2))

    def measured(self, model_returns: np.ndarray) -> tuple[Member, ...]:
        """The members with their real returns, if those contradict `model_returns[member, goal]`; else nothing."""
        played = np.flatnonzero(self.tallies[:, 0] >= _ENOUGH)
        counts = self.tallies[played, :1]
        means, squares = np.hsplit(self.tallies[played, 1:] / counts, 2)
        errors = np.sqrt(np.maximum(squares - means**2, 0) / (counts - 1))
        # An outcome too rare to have come up yet can still move a mean by a few units / episodes.
        doubt = stdtrit(counts - 1, 1 - 1e-6) * errors + self.units * (0.05 + 3 / counts)
        wrong = (np.abs(means - model_returns[played]) > doubt).any(axis=1)
        if not (wrong & ~self.strayed[played]).any():
            return ()
        # Where the model holds, it steadies a mean of few episodes, lest the luckiest win.
        means[~wrong] += ((model_returns[played] - means) * _ENOUGH / (_ENOUGH + counts))[~wrong]
        return tuple(replace(self.members[index], returns=mean) for index, mean in zip(played, means, strict=True))

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"tallies": self.tallies, "current": self.current, "strayed": self.strayed, "units": self.units}
        for index, member in enumerate(self.members):
            arrays |= {f"{name}_{index}": array for name, array in vars(member).items()}
        return arrays

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.tallies, self.current, self.units = arrays["tallies"], arrays["current"], arrays["units"]
        self.strayed = arrays["strayed"]
        self.members = [
            Member(*(arrays[f"{name}_{index}"] for name in ("plans", "schedule", "returns")))
            for index in range(len(self.tallies))
        ]
