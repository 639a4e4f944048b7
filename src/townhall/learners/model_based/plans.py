"""Deterministic policies in a model, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Plan:
    """A deterministic policy and its returns. At step t it does `actions[schedule[t], state]`."""

    actions: np.ndarray
    schedule: np.ndarray
    returns: np.ndarray

    @classmethod
    def stationary(cls, plan: np.ndarray, returns: np.ndarray) -> "Plan":
        return cls(plan[None], np.zeros(1, np.int32), returns)


def action_type(actions: int) -> type:
    return np.int16 if actions <= 2**15 else np.int32


def returns_of(members: Sequence[Any]) -> np.ndarray:
    return np.array([member.returns for member in members])


def pack(members: Sequence[Plan], known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`actions[row, state]` and `schedule[member, step]` for several plans, with UNKNOWN outside `known[state]`."""
    plans = np.full((sum(len(member.actions) for member in members), len(known)), UNKNOWN, members[0].actions.dtype)
    steps = np.arange(max(len(member.schedule) for member in members))
    schedule, first = [], 0
    for member in members:
        count, states = member.actions.shape  # a member made earlier knows fewer states
        plans[first : first + count, :states] = member.actions
        schedule.append(first + member.schedule.take(steps, mode="clip"))
        first += count
    plans[:, ~known] = UNKNOWN
    return plans, np.array(schedule, np.int32)
