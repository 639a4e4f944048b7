"""A one-step rule, or a learned leader, on the values that a network gives each goal. It acts through NumPy alone."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.actions import ContinuousActions
from ...core.explanation import Explanation
from ...core.policy import Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...rules.arbiters import ARBITERS, Arbiter, forgive, suggest
from ...rules.explorers import softmax_draw
from ...rules.streams import uniform
from ...rules.ties import pick_top
from .batches import GAP, WIDEST_GAP
from .network import by_action, features_of, forward, outputs_of, parts_of
from .policy import NetworkPolicy


class NetworkOptions(NamedTuple):
    """What there is to choose from in one state."""

    actions: list[Any]  # their numbers
    values: np.ndarray  # [option, goal], in the goals' own units
    features: np.ndarray  # [goal, feature]: the state as the network sees it for each goal, and a last 1


class ArbitratedPolicy(NetworkPolicy, kind="arbitrated-networks"):
    """A goal's values are those of the network under weights that are all on that goal.

    With continuous actions, each goal suggests the action that the actor takes for it, and values the others'
    suggestions too (Humphrys, 1997, chapter 13). The `arbiter` picks among the options or, where there is none, the
    goal with the highest claim leads: `parameters["w"][goal]` times its features.
    """

    def __init__(self, spec: Spec, parameters: Mapping[str, Any], arbiter: Arbiter | None) -> None:
        super().__init__(spec, parameters)
        self.arbiter, self.random_rate = arbiter, parameters["random_rate"]
        self.strengths = np.array([goal.strength for goal in spec.goals])

    @classmethod
    def of(cls, networks: Policy, spec: Spec, settings: Settings, w: np.ndarray | None = None) -> "ArbitratedPolicy":
        """From any policy of the neural learner, for the strengths in `spec` and the method of `settings`."""
        own = isinstance(settings.method, Arbiter)
        acting = {"method": settings.method_name, "own_method": own, "w": w}
        acting |= {"random_rate": settings.random_rate or 0.0, "indifference": settings.indifference or 0.0}
        return cls(spec, {**networks.parameters, **acting}, settings.method if own else ARBITERS.get(settings.method))

    @classmethod
    def from_parameters(cls, spec: Spec, parameters: Mapping[str, Any], functions: Mapping[str, Any]) -> Policy:
        arbiter = functions["method"] if parameters["own_method"] else ARBITERS.get(parameters["method"])
        policy = cls(spec, parameters, arbiter)
        with np.errstate(all="ignore"):
            if not np.isfinite(policy.explanation(np.zeros(spec.width), None, 0, policy.stream.copy()).values).all():
                raise ValueError("its network does not give finite values")
        return policy

    def options(self, observation: np.ndarray, legal: np.ndarray | None) -> NetworkOptions:
        """The legal actions, or the goals' suggestions where actions are continuous."""
        actions, goals, critic = self.spec.actions, len(self.goals), self.parameters["critic"]
        inputs, each = np.tile(self._encoded(observation), (goals, 1)), np.arange(goals)
        alone = np.eye(goals, len(self.shares), dtype=np.float32)
        if isinstance(actions, ContinuousActions):
            features = features_of(self.parameters["actor"], inputs, alone)
            units = outputs_of(self.parameters["actor"], features).clip(-1, 1)
            numbers: list[Any] = [*map(actions.from_unit, units)]
            outputs = forward(critic, inputs[:1], np.tile(alone, (goals, 1)), units.repeat(goals, axis=0))
            outputs = outputs.reshape(goals, goals, -1)[:, each, each]
        else:
            features = features_of(critic, inputs, alone)
            numbers = [*range(actions.count)] if legal is None else np.flatnonzero(legal).tolist()
            outputs = by_action(outputs_of(critic, features)[each, :, each], parts_of(actions)).T[numbers]
            outputs += GAP * np.minimum(outputs.max(axis=0) - outputs, WIDEST_GAP)  # learning widened the gaps
        values = self.scale.level + self.scale.spread * outputs
        if self.spec.supplied:
            values[:, list(self.spec.supplied)] = self._supplied(observation).T[numbers]
        return NetworkOptions(numbers, values, np.column_stack([features, np.ones(goals)]))

    def settle(self, options: NetworkOptions, stream: np.ndarray, temperature: float = 0.0) -> tuple[int, int]:
        """The option that the method prefers, and the leader, or -1. A `temperature` is a share of the top claim."""
        values = options.values * self.strengths
        best, suggestions, scores = values.max(axis=0), np.zeros(len(self.goals), np.uint32), np.zeros(len(values))
        if self.parameters["indifference"]:
            forgive(values, best, self.parameters["indifference"])
        with np.errstate(over="ignore"):  # the stream wraps around
            if self.arbiter is None or self.arbiter.suggestions:
                suggest(values, best, suggestions, stream)
            if self.arbiter:
                self.arbiter.rule(values, best, suggestions, scores, stream)
                return int(pick_top(scores, stream)), -1
            claims = (options.features * self.parameters["w"]).sum(axis=1)
            leader = pick_top(claims, stream)
            if temperature:
                leader = softmax_draw(claims, leader, temperature * abs(claims[leader]), stream)
        return int(suggestions[leader]), int(leader)

    def choose(self, observation: np.ndarray, legal: np.ndarray | None, age: int, stream: np.ndarray) -> Any:
        if (action := self._stray(legal, stream)) is not None:
            return action
        options = self.options(observation, legal)
        taken, leader = self.settle(options, stream)
        served = options.values[taken] == options.values.max(axis=0)
        self._obeyed[:] += served if leader < 0 else np.arange(len(served)) == leader
        return options.actions[taken]

    def obeyed(self) -> np.ndarray:
        return self._obeyed

    def explanation(self, observation: np.ndarray, legal: Any, age: int, stream: np.ndarray) -> Explanation:
        actions, options, strayed = self.spec.actions, self.options(observation, legal), self._stray(legal, stream)
        taken, leader = self.settle(options, stream) if strayed is None else (0, -1)
        if not actions.continuous:
            values = np.full((actions.count, len(self.goals)), -np.inf)
            values[options.actions] = options.values
            action = options.actions[taken] if strayed is None else strayed
            return Explanation.of(values, self.spec.names, actions, action, leader)
        if strayed is not None:
            return self.continuous_explanation(observation, strayed)
        order = [taken, *(option for option in range(len(options.actions)) if option != taken)]
        offered = [options.actions[option] for option in order]
        return Explanation.of(options.values[order], self.spec.names, actions, 0, leader, offered)

    def _stray(self, legal: np.ndarray | None, stream: np.ndarray) -> Any:
        """A random action at the random rate, and otherwise None."""
        with np.errstate(over="ignore"):
            if self.random_rate and uniform(stream) < self.random_rate:
                return self.spec.actions.at_random(legal, lambda: uniform(stream))
        return None

    @cached_property
    def _obeyed(self) -> np.ndarray:
        return np.zeros(len(self.goals), np.int64)
