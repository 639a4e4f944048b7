"""W-learning over the whole state (Humphrys, 1997), from a network whose values no longer change.

A goal's W is one more output on the network's last hidden layer. It is the least-squares fit to the same losses that a
table would average; see `tabular/w_learning.py`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.learner import Learner
from ...core.policy import Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import Transitions
from ...rules.explorers import scheduled
from ...rules.streams import uniform
from ..tabular.methods import method_of
from ..tabular.w_learning import COLD, COLLECTIVE, HOT, STOCHASTIC, W_EPSILON
from .arbitrated_policy import ArbitratedPolicy, NetworkOptions
from .network import WIDTH

_REFIT = 100  # steps. Until the first fit, all claims tie, so every goal gets a turn.
_RIDGE = 1.0  # about the weight of one step, which keeps the first fits finite


class NetworkW(Learner):
    """Learns who should lead among the goals of `networks`, a policy of the neural learner, in about `steps`."""

    def __init__(self, networks: Policy, settings: Settings, run: int, steps: int) -> None:
        super().__init__(networks.spec, settings, run)
        shape = len(self.spec.goals), WIDTH + 1
        self.leadership = method_of(settings.method).leadership
        self.acting = ArbitratedPolicy.of(networks, self.spec, settings, np.zeros(shape))
        self.products, self.sums = np.zeros((*shape, WIDTH + 1)), np.zeros(shape)
        self.steps, self.cooling = 0, steps
        self._choice: tuple[NetworkOptions, int, int] | None = None  # that `explore` last made

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> Any:
        self._choice = options, taken, _ = self._choose(observation, legal)
        with np.errstate(over="ignore"):  # the stream wraps around
            if uniform(self.stream) < W_EPSILON:
                return self.spec.actions.at_random(legal, lambda: uniform(self.stream))
        return options.actions[taken]

    def update(self, transitions: Transitions) -> None:
        for row in range(transitions.steps):
            self._learn(transitions.rows(slice(row, row + 1)))
            self.steps += 1
            if self.steps % _REFIT == 0:
                self.acting = self.policy()

    def policy(self) -> ArbitratedPolicy:
        fit = np.linalg.solve(self.products + _RIDGE * np.eye(WIDTH + 1), self.sums[..., None])[..., 0]
        claims = -fit if self.leadership == COLLECTIVE else fit  # there the lowest W leads
        return ArbitratedPolicy.of(self.acting, self.spec, self.settings, claims)

    def state(self) -> dict[str, Any]:
        return super().state() | {"acting": dict(self.acting.parameters)}

    @classmethod
    def from_state(cls, spec: Spec, settings: Settings, state: Mapping[str, Any]) -> "NetworkW":
        acting = ArbitratedPolicy(spec, state["acting"], None)
        learner = cls(acting, settings, state["run"], state["cooling"])
        learner.restore({name: part for name, part in state.items() if name != "acting"})
        learner.acting = acting
        return learner

    def _choose(self, observation: np.ndarray, legal: np.ndarray | None) -> tuple[NetworkOptions, int, int]:
        options = self.acting.options(observation, legal)
        temperature = scheduled((HOT, COLD, self.cooling, 1.0), self.steps) * (self.leadership == STOCHASTIC)
        return options, *self.acting.settle(options, self.stream, temperature)

    def _learn(self, step: Transitions) -> None:
        legal, next_legal = (mask[0] if mask.size else None for mask in (step.legal, step.next_legal))
        (options, taken, leader), self._choice = self._choice or self._choose(step.observation[0], legal), None
        if not np.allclose(step.action[0], options.actions[taken]):  # the leader was not obeyed
            return
        ahead = (
            0 if step.terminated[0] else self.acting.options(step.next_observation[0], next_legal).values.max(axis=0)
        )
        losses = self.acting.strengths * (options.values.max(axis=0) - step.reward[0] - self.spec.gammas * ahead)
        moves = np.arange(len(losses)) != leader
        if self.leadership == COLLECTIVE:
            moves, losses = ~moves, np.full(len(losses), losses[moves].sum())
        for goal in np.flatnonzero(moves):
            self.products[goal] += np.outer(options.features[goal], options.features[goal])
            self.sums[goal] += losses[goal] * options.features[goal]
