"""A copy of one actor-critic, as a `Policy`."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.explanation import Explanation
from ...core.policy import CompiledPolicy, Policy, knowing
from ...core.spec import Spec
from ...core.transitions import NO_MASK
from ...jit.binding import bind
from ...jit.compiling import compiled
from ...jit.lanes import padded
from .actor import Actor, Choices, act, weigh_actions
from .coding import Coding, coding_of, encode
from .gradient import slot_of
from .heads import Heads, groups_from

_TABLES = "preferences", "values", "advantages"


class Singles(NamedTuple):
    """The groups that hold one feature alone: they show which of its values learning has met."""

    coding: Coding
    features: np.ndarray  # [group]
    met: np.ndarray  # [row]: whether its critic's values have moved
    found: np.ndarray  # [feature]: scratch space


class ActorPolicy(Policy, kind="actor-critic"):
    """Draws its actions by a softmax or, if `parameters["greedy"]`, takes the likeliest.

    Its critic says what each goal can expect from an action if the drawing policy is followed afterwards. That is
    counted from the goal's usual reward, except in a world whose episodes terminate.
    """

    def __init__(self, spec: Spec, parameters: Mapping[str, Any]) -> None:
        super().__init__(spec, parameters)
        self.stepwise = not parameters["greedy"]

    @classmethod
    def of(cls, heads: Heads, number: int, greedy: bool) -> "ActorPolicy":
        tables = {name: getattr(heads[number], name).copy() for name in _TABLES}
        critic = {"voices": heads.spec.names, "magnitudes": heads.signals.magnitudes.copy()}
        return cls(heads.spec, tables | critic | {"groups": heads.groups, "greedy": greedy})

    def made_greedy(self) -> "ActorPolicy":
        return ActorPolicy(self.spec, {**self.parameters, "greedy": True})

    def compiled(self, age: int = 0) -> CompiledPolicy:
        return CompiledPolicy(act, self._actor, self.stream)

    def knows(self, observations: np.ndarray) -> np.ndarray:
        """Whether each number by itself has been met. To new combinations of them, the coding generalises."""
        return self._knows(observations)

    def chances(self, observation: np.ndarray, legal: np.ndarray | None) -> np.ndarray:
        """Of each action, for a row of numbers."""
        self._look(observation, NO_MASK if legal is None else legal)
        odds = self._actor.odds[: self.spec.actions.count].astype(float)
        odds = odds if self.stepwise else odds == odds.max()
        return odds / odds.sum()

    def values(self, observation: np.ndarray, legal: np.ndarray | None) -> np.ndarray:
        self._look(observation, NO_MASK if legal is None else legal)
        rows, actions, advantages = self._actor.coding.rows, self.spec.actions.count, self.parameters["advantages"]
        voices = self.parameters["voices"]  # the goals, or the overall score
        slots = slot_of(rows[:, None], np.arange(actions, dtype=np.uint64), actions, len(advantages))
        values = self.parameters["values"][rows].sum(axis=0) + advantages[slots].sum(axis=0, dtype=float)
        values = values[:, : len(voices)] * self.parameters["magnitudes"]
        for goal, first in self.spec.supplied.items() if tuple(voices) == self.spec.names else ():
            values[:, goal] = observation[first : first + actions]
        return values

    def explanation(self, observation: np.ndarray, legal: Any, age: int, stream: np.ndarray) -> Explanation:
        action, values = self.choose(observation, legal, age, stream), self.values(observation, legal)
        values = values if legal is None else np.where(legal[:, None], values, -np.inf)
        return Explanation.of(values, self.parameters["voices"], self.spec.actions, action)

    @classmethod
    def from_parameters(cls, spec: Spec, parameters: Mapping[str, Any], functions: Mapping[str, Any]) -> Policy:
        tables = {name: np.ascontiguousarray(parameters[name], np.float32) for name in _TABLES}
        rows, voices, slots = len(tables["preferences"]), len(parameters["voices"]), len(tables["advantages"])
        shapes = (rows, padded(spec.actions.count)), (rows, padded(voices)), (max(slots, 1), padded(voices))
        if shapes != tuple(table.shape for table in tables.values()) or np.shape(parameters["magnitudes"]) != (voices,):
            raise ValueError("its tables do not fit its description")
        if not np.isfinite(tables["preferences"]).all():
            raise ValueError("its preferences are not all numbers")
        return cls(spec, {**parameters, **tables, "groups": groups_from(spec, parameters["groups"], rows)})

    @cached_property
    def singles(self) -> Singles:
        groups, features = self.parameters["groups"], len(self.spec.grid)
        alone = [at for at, group in enumerate(groups) if len(group.members) == 1 and group.members[0] < features]
        coding = coding_of(self.spec, [groups[at] for at in alone])._replace(starts=self._actor.coding.starts[alone])
        met = self.parameters["values"][: (coding.starts + coding.sizes).max(initial=0)].any(axis=1)
        return Singles(
            coding, np.array([groups[at].members[0] for at in alone], np.int64), met, np.zeros(features, bool)
        )

    @cached_property
    def _knows(self) -> Callable[[np.ndarray], np.ndarray]:
        return knowing(_flag_met, self.singles)

    @cached_property
    def _actor(self) -> Actor:
        coding = coding_of(self.spec, self.parameters["groups"])
        return Actor.of(coding, self.parameters["preferences"], not self.stepwise, Choices.room_for(0))

    @cached_property
    def _look(self) -> Any:
        return bind(_look, self._actor, np.zeros(0), NO_MASK)


@compiled
def _flag_met(singles: Singles, observations: np.ndarray, flags: np.ndarray) -> None:
    """A tiled feature has been met if it has in any tiling."""
    coding, features, met, found = singles
    for row in range(len(flags)):
        encode(coding, observations[row], flags[:0])
        for feature in features:
            found[feature] = False
        for group in range(len(features)):
            found[features[group]] |= met[coding.rows[group]]
        flags[row] = True
        for feature in features:
            flags[row] &= found[feature]


@compiled
def _look(actor: Actor, observation: np.ndarray, legal: np.ndarray) -> None:
    encode(actor.coding, observation, legal)
    weigh_actions(actor, legal)
