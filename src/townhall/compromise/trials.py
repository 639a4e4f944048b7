"""Candidate policies on trial in real episodes, which both sharpens the model where it matters and tests it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..jit.compiling import compiled
from .members import UNKNOWN, Member, pack
from .model import Model

_ENOUGH = 5  # episodes before a mean counts


class Candidates(NamedTuple):
    """The members now on trial, for compiled code. The last two arrays are views of those in `Trials`."""

    plans: np.ndarray
    schedule: np.ndarray
    tallies: np.ndarray
    strayed: np.ndarray


@compiled
def least_played(candidates: Candidates) -> int:
    chosen = 0
    for member in range(len(candidates.tallies)):
        if candidates.tallies[member, 0] < candidates.tallies[chosen, 0]:
            chosen = member
    return chosen


@compiled
def planned_action(candidates: Candidates, member: int, step: int, state: int) -> int:
    if state >= candidates.plans.shape[1]:
        return UNKNOWN
    return candidates.plans[candidates.schedule[member, min(step, candidates.schedule.shape[1] - 1)], state]


@compiled
def score(candidates: Candidates, member: int, returns: np.ndarray) -> None:
    tally = candidates.tallies[member]
    tally[0] += 1
    for goal in range(len(returns)):
        tally[1 + goal] += returns[goal]
        tally[1 + len(returns) + goal] += returns[goal] ** 2


class Trials:
    """`tallies[member]` holds the episodes played, each goal's summed return, and its summed squared return.

    A member has `strayed` if it met a state that it had no action for; the model cannot say what it should get.
    Those from `first` on are on trial now.
    """

    def __init__(self, goals: int) -> None:
        self.members: list[Member] = []
        self.tallies, self.strayed = np.zeros((0, 1 + 2 * goals)), np.zeros(0, bool)
        self.units, self.first = np.ones(goals), 0

    def enter(self, members: list[Member], model: Model, units: np.ndarray) -> None:
        """Put these on trial in place of the last ones, whose tallies stay."""
        self.first = len(self.members)
        self.members += [replace(each, plans=np.where(model.known, each.plans, UNKNOWN)) for each in members]
        self.tallies = np.vstack([self.tallies, np.zeros((len(members), self.tallies.shape[1]))])
        self.units, self.strayed = units, np.r_[self.strayed, np.zeros(len(members), bool)]

    def candidates(self) -> Candidates:
        plans = schedule = np.zeros((0, 0), np.int32)
        if current := self.members[self.first :]:
            plans, schedule = pack(current, np.ones(current[0].plans.shape[1], bool))
        return Candidates(plans.astype(np.int32), schedule, self.tallies[self.first :], self.strayed[self.first :])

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
        arrays = {
            "tallies": self.tallies,
            "first": np.array([self.first]),
            "strayed": self.strayed,
            "units": self.units,
        }
        for index, member in enumerate(self.members):
            arrays |= {f"{name}_{index}": array for name, array in vars(member).items()}
        return arrays

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.tallies, self.first, self.units = arrays["tallies"], int(arrays["first"][0]), arrays["units"]
        self.strayed = arrays["strayed"]
        self.members = [
            Member(*(arrays[f"{name}_{index}"] for name in ("plans", "schedule", "returns")))
            for index in range(len(self.tallies))
        ]
