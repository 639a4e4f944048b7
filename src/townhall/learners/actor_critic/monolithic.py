"""The usual baseline as an actor-critic: one head, for the overall score."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.goals import Goal
from ...core.learner import Learner
from ...core.policy import CompiledPolicy, Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import Transitions
from ..registry import ACTOR_CRITIC
from .learner import ActorCritic
from .policy import ActorPolicy


class Monolithic(Learner):
    """Where the world has no score, it learns the sum of the goals' rewards, each times its strength."""

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        self.inner = ActorCritic(_as_one(spec), settings, run)
        self.inner.learning_share = 1.0

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> int:
        return self.inner.explore(observation, legal)

    def compiled(self, age: int = 0) -> CompiledPolicy:
        return self.inner.compiled(age)

    def update(self, transitions: Transitions) -> None:
        spec = self.spec
        overall = transitions.score if spec.scored else transitions.reward @ [goal.strength for goal in spec.goals]
        transitions = transitions._replace(reward=overall[:, None])
        if spec.supplied:  # values that goals bring have no part in it
            seen, following = transitions.observation, transitions.next_observation
            width = self.inner.spec.width
            transitions = transitions._replace(observation=seen[:, :width], next_observation=following[:, :width])
        self.inner.update(transitions)

    def end_episode(self) -> None:
        self.inner.end_episode()

    def policy(self) -> Policy:
        policy = ActorPolicy(self.spec, self.inner.policy().parameters)
        policy.about["learner"] = ACTOR_CRITIC
        return policy

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        self.inner.change_goals(_as_one(spec), settings, [0])
        self.spec, self.settings = spec, settings

    def state(self) -> dict[str, Any]:
        return self.inner.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self.inner.restore(state)


def _as_one(spec: Spec) -> Spec:
    """One goal, which sees the whole state."""
    layout = copy.copy(spec.layout)
    layout.goals, layout.views = (Goal("overall"),), [layout.whole]
    return replace(spec, layout=layout)
