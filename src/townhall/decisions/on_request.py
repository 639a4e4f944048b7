"""Deciding among actions too many to list: each goal suggests one, and values the others' on request."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, WrongType, number
from ..rules.arbiters import ARBITERS
from ..rules.streams import new_stream, settle_seed
from .decide import find_arbiter, first_leader, table_streams
from .engine import Tables
from .question import Question
from .results import Decision

METHODS = ("worst-unhappiness-suggested", "negotiated", "pessimist")


@dataclass(frozen=True)
class Advocate:
    """A goal with no list of actions: `suggest(observation)` gives one, `value(observation, action)` rates any."""

    name: str
    suggest: Callable[[Any], Any]
    value: Callable[[Any, Any], float]
    strength: float = 1.0

    def __post_init__(self) -> None:
        if not (callable(self.suggest) and callable(self.value)):
            raise WrongType(f"suggest and value of {self.name!r} must be functions.")
        number(f"The strength of {self.name!r}", self.strength, 0)


class Hearing(Decision):
    """A decision among suggested actions. `actions` are the distinct suggestions, and the rows of `losses`."""

    def to_frame(self) -> Any:
        """The losses. Actions can be any objects, so the rows go by position in `actions`."""
        import pandas as pd

        return pd.DataFrame(self.losses, columns=self.goals).rename_axis(index="action", columns="goal")


def decide_on_request(
    advocates: Sequence[Advocate],
    observation: Any = None,
    method: str = "worst-unhappiness-suggested",
    seed: int | None = None,
    *,
    leader: str | int | None = None,
) -> Hearing:
    """Pick one of the goals' suggestions, with one call of each `suggest` and at most goals² calls of `value`.

    A goal that rates another's suggestion above its own loses nothing under it.
    """
    arbiter, seed = find_arbiter(method), settle_seed(seed)
    if arbiter not in (ARBITERS[name] for name in METHODS):
        raise InputError(f"{arbiter.name!r} needs every action's value. Choose from: {', '.join(METHODS)}.")
    if not advocates or not all(isinstance(each, Advocate) for each in advocates):
        raise WrongType("advocates must be a list of at least one Advocate.")
    names = [each.name for each in advocates]
    if len(set(names)) < len(names):
        raise InputError(f"Each advocate needs a name of its own, but they are {names}.")

    actions, wishes = _distinct([each.suggest(observation) for each in advocates])
    values = np.array([[_ask(each, observation, action) for each in advocates] for action in actions])
    values = np.minimum(values, values[wishes, range(len(names))])
    question = Question(values[None], actions, names, strengths=np.array([each.strength for each in advocates], float))
    tables, streams = Tables(question.weighed()[0]), table_streams(new_stream(seed), 0, 1)
    outcome = tables.arbitrate(arbiter, np.array([wishes]), streams, first_leader(question, arbiter, leader))
    return Hearing(question, tables, outcome, arbiter.name, seed)


def _ask(advocate: Advocate, observation: Any, action: Any) -> float:
    value: Any = advocate.value(observation, action)
    if hasattr(value, "item") and np.prod(value.shape) == 1:  # as a network returns it
        value = value.item()
    return number(f"The value that {advocate.name!r} gives an action", value)


def _distinct(suggested: list[Any]) -> tuple[list[Any], list[int]]:
    """The different actions, and the position of each suggestion among them: one suggested twice counts once."""
    actions: list[Any] = []
    wishes = []
    for action in suggested:
        wishes.append(next((at for at, known in enumerate(actions) if _equal(known, action)), len(actions)))
        if wishes[-1] == len(actions):
            actions.append(action)
    return actions, wishes


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(_equal(first[key], second[key]) for key in first)
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        return len(first) == len(second) and all(map(_equal, first, second))
    try:
        return first is second or np.array_equal(first, second)
    except (TypeError, ValueError, RuntimeError):  # objects that cannot be compared count as different
        return False
