"""The thesis's methods on the neural learner's values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.goals import has_own_actions
from ...core.learner import Focus, Learner
from ...core.policy import Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import Transitions
from ..tabular.methods import LED, method_of
from .arbitrated_policy import ArbitratedPolicy
from .leading import NetworkW
from .learner import NeuralLearner
from .policy import NetworkPolicy


def why_not_on_networks(goals: Sequence[Any], actions: int, settings: Settings) -> str | None:
    method = method_of(settings.method)
    if method.needs_overall and (method.family == LED or settings.score is not None):
        return "it learns from an overall score"
    if method.name == "random":
        return "it learns nothing"
    if settings.bootstrap == "shared":
        return "it would bootstrap on shared actions"
    return "some goals have actions of their own" if has_own_actions(goals, actions) else None


class NetworkArbitration(Learner):
    """One network learns what each goal can get alone, and `settings.method` picks among their wishes.

    The goals take turns to explore, whatever the method. For one that learns who leads, the network stops at `w_after`,
    and `leading` goes on from there. `monolithic` asks the network for the sum of rewards, weighted by the strengths.
    """

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        self.method = method_of(settings.method)
        self.w_after = max(settings.w_after or 0, 1) if self.method.family == LED else np.inf
        steps = int(self.w_after) if self.method.family == LED else settings.steps
        self.values = NeuralLearner(spec, replace(settings, steps=steps), run)
        self.leading: NetworkW | None = None
        self._aim()

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> Any:
        return (self.leading or self.values).explore(observation, legal)

    def update(self, transitions: Transitions) -> None:
        (self.leading or self.values).update(transitions)
        if not self.leading and self.values.steps >= self.w_after:
            self.leading = self._new_leading()

    def end_episode(self) -> None:
        self.values.end_episode()

    def best_response(self, weights: np.ndarray) -> Policy:
        return self.values.best_response(weights)

    def policy(self) -> Policy:
        networks = self.best_response(self._strengths)
        if self.method.sole or not isinstance(networks, NetworkPolicy):
            return networks
        if self.method.family == LED:
            return (self.leading or self._new_leading()).policy()
        return ArbitratedPolicy.of(networks, networks.spec, self.settings)

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        """The network learns again for as long as it did at first, and then W starts afresh."""
        self.values.change_goals(spec, self.values.settings, kept)
        self.spec, self.settings, self.leading = spec, settings, None
        if self.method.family == LED:
            self.w_after = self.values.steps + max(settings.w_after or 0, 1)
        self._aim()

    def state(self) -> dict[str, Any]:
        return super().state() | {"values": self.values.state(), "leading": self.leading and self.leading.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        rest = dict(state)
        self.values.restore(rest.pop("values"))
        leading = rest.pop("leading")
        self.leading = leading and NetworkW.from_state(self.spec, self.settings, leading)
        super().restore(rest)

    @property
    def _strengths(self) -> np.ndarray:
        return np.array([goal.strength for goal in self.spec.goals])

    def _aim(self) -> None:
        goals = len(self.spec.goals)
        self.values.focus(Focus(np.ones(goals), self._strengths[None] if self.method.sole else np.eye(goals)))

    def _new_leading(self) -> NetworkW:
        left = max((self.settings.steps or 0) - self.values.steps, 0) or int(self.w_after)
        return NetworkW(self.best_response(self._strengths), self.settings, self.run, left)
