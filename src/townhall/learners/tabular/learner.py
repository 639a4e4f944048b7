"""The thesis's methods as a `Learner`."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.learner import Learner
from ...core.policy import CompiledPolicy, Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import NO_MASK, Transitions
from ...envs.faults import FULL
from ...jit.binding import bind
from .batch import Batch
from .finishing import acting_by, with_noise_tied
from .goal_changes import with_goals
from .policy import TabularPolicy, not_legal
from .transition_step import FINISHED, Workspace, step_rules


class TabularLearner(Learner):
    """Each goal Q-learns from its own reward, over its own view, and `settings.method` picks among their wishes."""

    hot = "_act", "_update", "_stream"
    _act: Any
    _update: Any

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        self.batch = Batch(spec, settings, [run])
        self.unbind()

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> int:
        action = (self._act or self._bind_act())(observation, NO_MASK if legal is None else legal, 0, self._stream)
        if action >= 0:
            return action
        if action != FULL:
            raise not_legal(observation)
        self._make_room(legal is not None)
        return self.explore(observation, legal)

    def update(self, transitions: Transitions) -> None:
        step = (self._update or self._bind_update())(transitions, 0)
        while step != FINISHED:
            self._make_room(bool(transitions.legal.size or transitions.next_legal.size))
            step = self._bind_update()(transitions, step)

    def policy(self) -> Policy:
        return TabularPolicy(acting_by(with_noise_tied(self.batch), self.settings).copy())

    def best_response(self, weights: np.ndarray) -> Policy:
        """The action with the highest weighted sum of the goals' values."""
        policy = TabularPolicy(self.batch.copy())
        policy.weigh(weights)
        return policy

    def compiled(self, age: int = 0) -> CompiledPolicy:
        return self._exploring

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        self.batch, self.spec = with_goals(self.batch, spec, kept), spec
        self._start_afresh()

    def state(self) -> dict[str, Any]:
        return self.batch.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self.batch.restore(state)
        self._start_afresh()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_last_choice": (self._workspace.scratch, self._workspace.acted_on)}

    def _start_afresh(self) -> None:
        vars(self).pop("_last_choice", None)
        self.unbind()

    def _make_room(self, masked: bool) -> None:
        self._last_choice = self._workspace.scratch, self._workspace.acted_on
        if masked and not self.batch.spec.masked:
            self.batch.use_masks()
        else:
            self.batch.grow()
        self.unbind()

    @cached_property
    def _workspace(self) -> Workspace:
        space = Workspace.of(self.batch, self.batch.spec.masked)
        if last := vars(self).pop("_last_choice", None):  # the next update still needs it
            space = space._replace(scratch=last[0]._replace(legal=space.scratch.legal), acted_on=last[1])
        return space

    def _bind_act(self) -> Callable[..., int]:
        rules, self._stream = step_rules(self.batch), self._workspace.learner.stream
        self._act = bind(rules.act, self._workspace, np.zeros(0), NO_MASK, 0, self._stream, version=rules.version)
        return self._act

    def _bind_update(self) -> Callable[..., int]:
        rules = step_rules(self.batch)
        self._update = bind(rules.update, self._workspace, Transitions.zeros(self.spec, 1), 0, version=rules.version)
        return self._update

    @cached_property
    def _exploring(self) -> CompiledPolicy:
        """It only reads the tables, so it never needs room."""
        space, rules = Workspace.of(self.batch, True), step_rules(self.batch)
        space = space._replace(flags=space.flags._replace(learning=0))
        return CompiledPolicy(rules.act, space, space.learner.stream, version=rules.version)
