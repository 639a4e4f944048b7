"""The one way to score: let something act, and count the rewards in its transitions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..jit.binding import Rebinds, bind
from .policy import CompiledPolicy, Policy
from .scores import Score
from .spec import Spec
from .statistics import BATCH, Statistics, count_transitions
from .transitions import Transitions


class Counter(Rebinds):
    """Keeps the `statistics` of the transitions that it is given."""

    def __init__(self, spec: Spec, batch: int = BATCH, kept: int = 0) -> None:
        self.spec = spec
        self.statistics = Statistics.zeros(np.r_[spec.gammas, spec.gamma], batch=batch, kept=kept)

    @cached_property
    def count(self) -> Callable[[Transitions], None]:
        return bind(count_transitions, self.statistics, Transitions.zeros(self.spec, 1))


class Evaluation(Counter):
    """Runs in a world as a learner does, but follows `policy` and only counts."""

    def __init__(self, policy: Policy, batch: int = BATCH, kept: int = 0) -> None:
        super().__init__(policy.spec, batch, kept)
        self.policy, self.age, self.unfamiliar = policy, 0, 0

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> Any:
        self.age += 1
        if self.spec.baseline is None:
            return self.policy.choose(observation, legal, self.age - 1, self.policy.stream)
        return self.policy.choose_or_ask(observation, legal, self.age - 1, self.policy.stream)

    def ask_baseline(self, observation: Any, legal: np.ndarray | None) -> Any:
        return self.spec.ask_baseline(observation, legal)

    def compiled(self, age: int = 0) -> CompiledPolicy | None:
        return self.policy.compiled(age)

    def update(self, transitions: Transitions) -> None:
        self.count(transitions)
        if type(self.policy).knows is not Policy.knows:
            known = self.policy.knows(transitions.observation)
            self.unfamiliar += len(known) - int(np.count_nonzero(known))

    def end_episode(self) -> None:
        self.age = 0

    def score(self) -> Score:
        """With each cost negated."""
        return Score.of(self.statistics, self.policy.obeyed(), self.unfamiliar, self.spec.baseline is not None)
