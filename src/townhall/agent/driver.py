"""The step API: a user's objects go in, and a learner gets rows of numbers and transitions."""

import copy
import itertools
from functools import cached_property
from typing import Any

import numpy as np

from ..core.goals import Step
from ..core.observations import ObservationReader
from ..core.policy import nothing_legal
from ..core.rewards import RewardReader
from ..core.spec import Spec
from ..core.transitions import Transitions
from ..errors import InputError, WrongType
from ..jit.binding import Rebinds
from ..learners.warm_up import WarmUp

_NOTHING = object()


class Driver(Rebinds):
    """Runs a `Learner`, or an `Evaluation`, a step at a time.

    With `undisturbed`, nothing changes an observation between `observe` and `act`, so it need not be read twice.
    """

    def __init__(self, spec: Spec, learner: Any, rewards: RewardReader, undisturbed: bool = False) -> None:
        self._learner, self._undisturbed = learner, undisturbed
        self._taken = -1  # the action that awaits `observe`
        self._legal: np.ndarray | None = None  # when it was taken
        self._last_seen: Any = None
        self.episodes = 0
        self._read_by(spec, rewards)

    def act(self, observation: Any, legal: Any = None) -> Any:
        """The action to take. `legal` is a flag for each action, or a set of actions; by default all are allowed."""
        if observation is self._already_read:
            self._before_cells[:] = self._after_cells
        else:
            self._read_first(observation)
        if legal is not None and not (legal := self._actions.mask(legal)).any():
            raise nothing_legal(observation)
        self._taken = action = self._learner.explore(self._before.row, legal)
        self._legal = legal
        # A reward function is given this observation after the step, when the world may have reused its array.
        self._last_seen = _kept(observation) if self._rewards.calls_functions else observation
        return action if self._plain_actions else self._actions.label(action)

    def observe(
        self,
        reward: Any,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        info: Any = None,
        *,
        legal: Any = None,
        action: Any = None,
    ) -> None:
        """Learn what followed the last `act`.

        `reward` is a number for each goal, as a sequence or a dict by name, unless the goals say where theirs is.
        `terminated` means that nothing follows, and `truncated` that the episode was only cut short. `legal` is for
        the next observation. Give `action` if what was done differs from what was asked.
        """
        if self._taken < 0:
            raise InputError("observe() reports what followed an action: call act() before each observe().")
        taken = self._taken if action is None else self._actions.number(action)
        if not self._rewards.read_plain(reward):
            label = self._actions.label(taken)
            self._rewards.read(Step(self._last_seen, label, reward, next_observation, terminated, truncated, info))
        self._already_read, self._action_cell[0] = _NOTHING, taken
        if terminated is False is truncated and legal is None is self._legal:
            lasting = self._after.read(next_observation)
            self._learner.update(self._plain_step)
        else:
            lasting = self._observe_fully(next_observation, terminated, truncated, legal)
        self._taken = -1
        if lasting or (self._undisturbed and not (terminated or truncated)):
            self._already_read = next_observation
        if self._warming and self._learner.done:
            self._end_warm_up()

    def end_episode(self) -> None:
        self.episodes += 1
        self._learner.end_episode()

    def _observe_fully(self, observation: Any, terminated: Any, truncated: Any, legal: Any) -> bool:
        if isinstance(terminated, dict | str) or isinstance(truncated, dict | str):
            raise WrongType(
                "After the next observation come terminated and truncated, each True or False, and then info."
            )
        terminated, truncated = bool(terminated), bool(truncated)
        if legal is not None and not (legal := self._actions.mask(legal)).any():
            if not (terminated or truncated):
                raise nothing_legal(observation)
            legal = None  # a world may have nothing to offer once it has stopped
        lasting = (observation is not None or not terminated) and self._after.read(observation)
        step = self._steps[terminated, truncated, self._legal is not None, legal is not None]
        if self._legal is not None:
            step.legal[0] = self._legal
        if legal is not None:
            step.next_legal[0] = legal
        self._learner.update(step)
        if terminated or truncated:
            self.end_episode()
        return lasting

    def _read_first(self, observation: Any) -> None:
        self._before.read(observation)

    def _read_by(self, spec: Spec, rewards: RewardReader) -> None:
        self._spec, self._actions, self._plain_actions, self._rewards = spec, spec.actions, spec.actions.plain, rewards
        self._before, self._after = ObservationReader(spec), ObservationReader(spec)
        self._already_read, self._warming = _NOTHING, isinstance(self._learner, WarmUp)
        self.unbind()

    def _end_warm_up(self) -> None:
        self._learner, self._warming = self._learner.warm(), False

    @cached_property
    def _plain_step(self) -> Transitions:
        """One transition, whose arrays are the readers' own rows."""
        paid = self._rewards.row[None]
        own = {"observation": self._before.row[None], "next_observation": self._after.row[None]}
        return Transitions.zeros(self._spec, 1)._replace(**own, reward=paid[:, :-1], score=paid[:, -1])

    @cached_property
    def _steps(self) -> dict[tuple[bool, ...], Transitions]:
        """The same, by whether it terminated, was truncated, has a mask and has a next one."""
        plain, masked = self._plain_step, Transitions.zeros(self._spec, 1, masked=True)
        return {
            (terminated, truncated, legal, next_legal): plain._replace(
                terminated=np.array([terminated]),
                truncated=np.array([truncated]),
                legal=(masked if legal else plain).legal,
                next_legal=(masked if next_legal else plain).next_legal,
            )
            for terminated, truncated, legal, next_legal in itertools.product((False, True), repeat=4)
        }

    # Writing through a memoryview takes half the time that NumPy does.

    @cached_property
    def _action_cell(self) -> memoryview:
        return self._plain_step.action.data

    @cached_property
    def _before_cells(self) -> memoryview:
        return self._before.row.data

    @cached_property
    def _after_cells(self) -> memoryview:
        return self._after.row.data


def _kept(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {key: _kept(part) for key, part in observation.items()}
    return observation.copy() if isinstance(observation, np.ndarray | list) else copy.copy(observation)
