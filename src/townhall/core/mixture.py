"""Policies made without learning: a lottery over others, a constant action, and chance."""

import bisect
import copy
import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..jit.compiling import compiled, numba_is_imported
from ..rules.explorers import allowed, any_legal
from ..rules.streams import LOTTERY_STREAM, fraction, run_streams, uniform
from .explanation import Explanation
from .policy import CompiledPolicy, Policy
from .spec import Spec
from .transitions import NO_MASK

GOLDEN = (math.sqrt(5) - 1) / 2
_SHORTEST_TURN = 10  # steps: a member needs a few to get anywhere


class Mixture(Policy, kind="mixture"):
    """Follows `members[m]` with chance `shares[m]`: for an episode or, in a life without episodes, for a turn.

    Draws start at random and advance by the golden ratio. Each has the right chances, and a few already come close to
    the shares, which independent ones would not. Turns grow as √(age × `distance`), the steps from where one member
    settles to where another does, so that the cost of switching fades. If `stepwise`, it draws independently at every
    step instead.
    """

    def __init__(
        self, spec: Spec, members: Sequence[Policy], shares: Any, distance: float = 1.0, stepwise: bool = False
    ) -> None:
        super().__init__(spec, {"shares": np.asarray(shares, float), "distance": distance, "stepwise": stepwise})
        self.shares, self.members, self.stepwise = self.parameters["shares"], list(members), stepwise
        if self.shares.shape != (len(self.members),):
            raise ValueError("its shares do not fit its members")
        self._reached = self.shares.cumsum().tolist()[:-1]
        self.member, self._draw, self._turn_ends = 0, 0.0, 0

    def choose(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        member = self.members[self._at_random(stream)] if self.stepwise else self._in_force(age)
        return member.choose(observation, legal, age, stream)

    def choose_or_ask(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        if self.stepwise:
            return super().choose_or_ask(observation, legal, age, stream)
        return self._in_force(age).choose_or_ask(observation, legal, age, stream)

    def knows(self, observations: np.ndarray) -> np.ndarray:
        members = self.members if self.stepwise else [self.members[self.member]]
        return functools.reduce(np.logical_and, [member.knows(observations) for member in members])

    def following(self, age: int) -> Policy:
        return self if self.stepwise else self.members[self._drawn(age)[0]].following(age)

    def compiled(self, age: int = 0) -> CompiledPolicy | None:
        if self.spec.episodic or self.stepwise or not all(member.compiled() for member in self.members):
            return None
        how = self._in_force(age).compiled(age)
        return how and how._replace(stream=self.stream, steps=self._turn_ends - age)

    def explanation(self, observation: np.ndarray, legal: Any, age: int, stream: np.ndarray) -> Explanation:
        member = self._at_random(stream) if self.stepwise else self._drawn(age)[0]
        return dataclasses.replace(self.members[member].explanation(observation, legal, age, stream), member=member)

    def explainer(self, observation: Any, legal: np.ndarray | None, stream: np.ndarray) -> Policy:
        other = copy.copy(self)
        other.members = [member.explainer(observation, legal, stream) for member in self.members]
        return other

    def reseed(self, seed: int, run: int, *purpose: int) -> None:
        super().reseed(seed, run, *purpose)
        self._draw = float(fraction(run_streams(seed, [run], LOTTERY_STREAM, *purpose)[0, 0]))

    def fork(self, seed: int | None = None, run: int | None = None, *purpose: int) -> Self:
        other = super().fork(seed, run, *purpose)
        other.members = [member.fork() for member in self.members]
        return other

    def obeyed(self) -> np.ndarray | None:
        counts = [counted for member in self.members if (counted := member.obeyed()) is not None]
        return np.sum(counts, axis=0) if len(counts) == len(self.members) else None

    def contents(self) -> dict[str, Any]:
        members = [member.contents() for member in self.members]
        return {"kind": self.kind, "parameters": dict(self.parameters), "members": members}

    def turn_length(self, age: int) -> int:
        return _SHORTEST_TURN + int(math.sqrt(age * self.parameters["distance"]))

    def _in_force(self, age: int) -> Policy:
        if age == 0 or age == self._turn_ends:
            self.member, self._draw = self._drawn(age)
            self._turn_ends = -1 if self.spec.episodic else age + self.turn_length(age)
        return self.members[self.member]

    def _drawn(self, age: int) -> tuple[int, float]:
        """The member for this step, and the draw that picked it."""
        if age and age != self._turn_ends:
            return self.member, self._draw
        draw = (self._draw + GOLDEN) % 1
        return bisect.bisect_right(self._reached, draw), draw

    def _at_random(self, stream: np.ndarray) -> int:
        with np.errstate(over="ignore"):  # the stream wraps around
            return bisect.bisect_right(self._reached, uniform(stream))


def steps_by_member(shares: np.ndarray) -> np.ndarray:
    """The share of a measurement that each member gets. A rare one gets more, so that it cannot hide a disaster."""
    return (shares + 1 / len(shares)) / 2


def mixture_of(spec: Spec, members: Sequence[Policy], shares: Any, distance: float = 1.0) -> Policy:
    return Mixture(spec, members, shares, distance) if len(members) > 1 else members[0].fork()


@compiled
def _constant(parameters: tuple[int, int], observation: np.ndarray, legal: np.ndarray, age: int, stream: Any) -> int:
    action, actions = parameters
    return action if action >= 0 and allowed(legal, action) else any_legal(actions, legal, stream)


class Constant(Policy, kind="constant"):
    """Always `parameters["action"]`. Where that is not legal, or is −1, any legal action with equal chance.

    It has no values of its own, so it explains itself by those of an `adviser`, if it has one.
    """

    def __init__(self, spec: Spec, parameters: Mapping[str, Any], adviser: Policy | None = None) -> None:
        super().__init__(spec, parameters)
        self.adviser = adviser
        action, actions = parameters["action"], spec.actions
        self.action = action if action == -1 else actions.number(action) if actions.continuous else int(action)
        if not actions.continuous and not -1 <= self.action < actions.count:
            raise ValueError("its action does not fit its description")
        self.random_rate, self._numbers = float(self.action == -1), (self.action, actions.count)

    def choose(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        legal, actions = NO_MASK if legal is None else legal, self.spec.actions
        if not actions.continuous and numba_is_imported():  # a lottery of this and networks can do without
            return self._rule(observation, legal, age, stream)  # type: ignore[misc]
        with np.errstate(over="ignore"):  # the stream wraps around
            if not actions.continuous:
                return int(_constant(self._numbers, observation, legal, age, stream))
            return actions.at_random(None, lambda: uniform(stream)) if self.random_rate else self.action

    def compiled(self, age: int = 0) -> CompiledPolicy | None:
        return None if self.spec.actions.continuous else CompiledPolicy(_constant, self._numbers, self.stream)

    def explanation(self, observation: np.ndarray, legal: Any, age: int, stream: np.ndarray) -> Explanation:
        own = super().explanation(observation, legal, age, stream)
        if not self.adviser:
            return own
        if self.spec.actions.continuous:
            return self.adviser.continuous_explanation(observation, self.spec.actions.number(own.action))
        values = self.adviser.explanation(observation, legal, age, stream).values
        return Explanation.of(values, self.spec.names, self.spec.actions, self.spec.actions.number(own.action))

    def contents(self) -> dict[str, Any]:
        return super().contents() | {"members": [self.adviser.contents()] if self.adviser else []}
