"""Best responses from tables, where there is no model: Q-learning under a few weightings at once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.learner import Focus, Learner
from ...core.policy import CompiledPolicy, Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import Transitions
from ...rules.streams import LEARNER_STREAM, below, uniform
from .batch import Batch
from .learner import TabularLearner
from .policy import TabularPolicy

WEIGHTINGS = 3  # as many as the compromise asks for in a round
_TURN = 100  # steps for which one weighting explores, or to the end of the episode that is then under way
_CENTRING = 0.002  # the step size of a goal's usual reward, which so follows the last several hundred steps
# A policy that sees too little can be stuck for ever, so these chances of a random action are tried in turn.
_RANDOM_RATES = 0.5, 0.0, 0.3, 0.0


class WeightedQ(Learner):
    """Scalarised Q-learning (Van Moffaert et al., 2013), in tables or tiles, over each goal's own view.

    The first table holds what each goal could get alone. Each further one holds what every goal gets when one weighting
    rules: Q(x, a) moves toward r + γ Q(y, argmax w · Q(y, ·)). All learn from every step, and take turns to explore.

    Without episodes, rewards are counted from their usual level (Naik et al., 2024). Values that start at 0 would take
    long to reach reward / (1 − γ), and until then the least tried actions would look best or worst.
    """

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        kinds = [replace(settings, bootstrap="shared" if table else "own") for table in range(1 + WEIGHTINGS)]
        self.tables = [TabularLearner(spec, kind, run) for kind in kinds]
        for number, table in enumerate(self.tables):
            table.batch.learners.stream[:] = table.batch.streams(LEARNER_STREAM, number)
            table.batch.learners.weights[:] = 1
        self.usual, self.units = np.zeros(len(spec.goals)), np.ones(len(spec.goals))
        self.episodic, self.steps, self.rounds, self.exploring, self.turn_ends = int(spec.episodic), 0, 0, 0, 0

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> int:
        return self.tables[self.exploring].explore(observation, legal)

    def compiled(self, age: int = 0) -> CompiledPolicy:
        return self.tables[self.exploring].compiled()._replace(steps=max(self.turn_ends - self.steps, _TURN // 4))

    def update(self, transitions: Transitions) -> None:
        ended, steps = transitions.terminated[-1] or transitions.truncated[-1], len(transitions.action)
        self.episodic |= bool(ended) and not self.spec.life
        if not self.episodic:
            rate = max(1 - (1 - _CENTRING) ** steps, steps / (self.steps + steps))
            self.usual += rate * self.spec.learning * (transitions.reward.sum(axis=0) / steps - self.usual)
            transitions = transitions._replace(reward=transitions.reward - self.usual)
        for table in self.tables:
            table.update(transitions)
        self.steps += steps
        if self.steps >= self.turn_ends and (ended or steps > 1 or not self.episodic):
            self._next_turn()

    def focus(self, focus: Focus) -> None:
        rates = [policy.random_rate for policy in focus.policies]
        trying, settled = divmod(self.rounds, 2)  # every other round keeps the rate that has done best
        rate = min(np.median(rates), max(_RANDOM_RATES)) if settled and rates else _RANDOM_RATES[trying % 4]
        for table, weights in zip(self.tables, [focus.weights[0], *focus.weights], strict=False):
            table.batch.learners.weights[:] = weights
            table.batch.learners.run["random_rate"] = rate * (self.settings.lottery is not False)
        self.rounds, self.units = self.rounds + 1, focus.units

    def best_response(self, weights: np.ndarray) -> Policy:
        """From the table whose weighting is nearest. One goal alone goes by its own values."""
        gaps = [_gap(table.batch.learners.weights[0] * self.units, weights * self.units) for table in self.tables[1:]]
        number = 1 + int(np.argmin(gaps)) if self.rounds and np.count_nonzero(weights) > 1 else 0
        if self._frozen.get(number, [-1])[0] != self.steps:
            batch = self.tables[number].batch.copy(tables=False)
            batch.learners = batch.learners._replace(visits=np.zeros((1, 0)))
            self._frozen[number] = self.steps, batch.copy()
        policy = TabularPolicy(self._frozen[number][1].copy(tables=False))
        policy.weigh(weights)
        return policy

    def end_episode(self) -> None:
        self.episodic = 1

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        for table in self.tables:
            table.change_goals(spec, settings, kept)
        self.spec, self.usual = spec, np.array([0.0 if place is None else self.usual[place] for place in kept])
        self.rounds, self.units = 0, np.ones(len(kept))
        self.unbind()

    def state(self) -> dict[str, Any]:
        return super().state() | {"tables": [table.state() for table in self.tables]}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore({name: part for name, part in state.items() if name != "tables"})
        for table, stored in zip(self.tables, state["tables"], strict=True):
            table.restore(stored)

    @cached_property
    def _frozen(self) -> dict[int, tuple[int, Batch]]:
        """Copies of tables, and the step at which each was made, which responses share."""
        return {}

    def _next_turn(self) -> None:
        """Half of the turns go to the goals alone."""
        self.turn_ends, goals = self.steps + _TURN, len(self.usual)
        with np.errstate(over="ignore"):  # the stream wraps around
            alone, goal, weighting = (
                uniform(self.stream) < 0.5,
                below(self.stream, goals),
                below(self.stream, WEIGHTINGS),
            )
        self.exploring = 0 if alone else 1 + int(weighting)
        self.tables[0].batch.learners.weights[:] = np.arange(goals) == goal


def _gap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first / (first.sum() or 1) - second / (second.sum() or 1)).sum())
