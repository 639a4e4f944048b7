"""The step API: a user's objects go in, and a learner gets rows of numbers and transitions."""

import copy
import itertools
from typing import Any

import numpy as np

from ..core.goals import Step
from ..core.observations import ObservationReader
from ..core.policy import ASK_BASELINE, nothing_legal
from ..core.rewards import RewardReader
from ..core.spec import Spec
from ..core.transitions import Transitions
from ..errors import InputError, WrongType
from ..learners.warm_up import WarmUp

_NOTHING = object()
_NO_FLAG = dict, str  # what a misplaced info or observation is likely to be


class _Buffer:
    """An observation's `row`, and the transition that starts from it, whose arrays are the readers' own rows."""

    __slots__ = "action", "other", "plain", "read", "row", "variants"
    other: "_Buffer"  # that the next observation is read into

    def __init__(self, own: ObservationReader, following: ObservationReader, rewards: RewardReader) -> None:
        paid, masked = rewards.row[None], Transitions.zeros(own.spec, 1, masked=True)
        rows = {"observation": own.row[None], "next_observation": following.row[None]}
        self.plain = plain = Transitions.zeros(own.spec, 1)._replace(**rows, reward=paid[:, :-1], score=paid[:, -1])
        self.row, self.read = own.row, own.read
        # A memoryview is quicker to write to, but takes only one number.
        self.action: Any = plain.action if own.spec.actions.continuous else plain.action.data
        self.variants = {  # by whether it terminated, was truncated, has a mask and has a next one
            (terminated, truncated, legal, next_legal): plain._replace(
                terminated=np.array([terminated]),
                truncated=np.array([truncated]),
                legal=(masked if legal else plain).legal,
                next_legal=(masked if next_legal else plain).next_legal,
            )
            for terminated, truncated, legal, next_legal in itertools.product((False, True), repeat=4)
        }


class Driver:
    """Runs a `Learner`, or an `Evaluation`, a step at a time.

    With `undisturbed`, nothing changes an observation between `observe` and `act`, so it need not be read twice.
    """

    _now: _Buffer
    _warming: bool

    def __init__(self, spec: Spec, learner: Any, rewards: RewardReader, undisturbed: bool = False) -> None:
        self._learner, self._undisturbed = learner, undisturbed
        self._taken: Any = None  # the action that awaits `observe`
        self._legal: np.ndarray | None = None  # when it was taken
        self._last_seen: Any = None
        self.episodes = 0
        self._read_by(spec, rewards)

    def act(self, observation: Any, legal: Any = None) -> Any:
        """The action to take. `legal` is a flag for each action, or a set of actions; by default all are allowed."""
        if observation is not self._already_read:
            self._read_first(observation)
        if legal is not None and not (legal := self._actions.mask(legal)).any():
            raise nothing_legal(observation)
        action = self._learner.explore(self._now.row, legal)
        if action is ASK_BASELINE:
            action = self._learner.ask_baseline(observation, legal)
        self._taken, self._legal = action, legal
        # A reward function is given this observation after the step, when the world may have reused its array.
        self._last_seen = _kept(observation) if self._keeps_observations else observation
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
        taken, now = self._taken, self._now
        if taken is None:
            raise InputError("observe() reports what followed an action: call act() before each observe().")
        now.action[0] = taken = taken if action is None else self._actions.number(action)
        if not self._rewards.read_plain(reward):
            label = self._actions.label(taken)
            self._rewards.read(Step(self._last_seen, label, reward, next_observation, terminated, truncated, info))
        following = now.other
        if terminated is False is truncated and legal is None is self._legal:
            lasting = following.read(next_observation) or self._undisturbed
            self._learner.update(now.plain)
        else:
            lasting = self._observe_fully(next_observation, terminated, truncated, legal)
        self._taken, self._now = None, following
        self._already_read = next_observation if lasting else _NOTHING
        if self._warming and self._learner.done:
            self._learner, self._warming = self._learner.warm(), False

    def end_episode(self) -> None:
        self.episodes += 1
        self._learner.end_episode()

    def _observe_fully(self, observation: Any, terminated: Any, truncated: Any, legal: Any) -> bool:
        if isinstance(terminated, _NO_FLAG) or isinstance(truncated, _NO_FLAG):
            raise WrongType(
                "After the next observation come terminated and truncated, each True or False, and then info."
            )
        terminated, truncated = bool(terminated), bool(truncated)
        if legal is not None and not (legal := self._actions.mask(legal)).any():
            if not (terminated or truncated):
                raise nothing_legal(observation)
            legal = None  # a world may have nothing to offer once it has stopped
        lasting = (observation is not None or not terminated) and self._now.other.read(observation)
        step = self._now.variants[terminated, truncated, self._legal is not None, legal is not None]
        if self._legal is not None:
            step.legal[0] = self._legal
        if legal is not None:
            step.next_legal[0] = legal
        self._learner.update(step)
        if terminated or truncated:
            self.end_episode()
            return False
        return lasting or self._undisturbed

    def _read_first(self, observation: Any) -> None:
        self._already_read = _NOTHING
        self._now.read(observation)

    def _read_by(self, spec: Spec, rewards: RewardReader) -> None:
        self._spec, self._actions, self._plain_actions, self._rewards = spec, spec.actions, spec.actions.plain, rewards
        self._keeps_observations, self._warming = rewards.calls_functions, isinstance(self._learner, WarmUp)
        first, second = ObservationReader(spec), ObservationReader(spec)
        self._now, other = _Buffer(first, second, rewards), _Buffer(second, first, rewards)
        self._now.other, other.other, self._already_read = other, self._now, _NOTHING

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own buffers."""
        return vars(self) | {"_now": self._now.row}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._read_by(self._spec, self._rewards)
        self._now.row[:] = state["_now"]


def _kept(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {key: _kept(part) for key, part in observation.items()}
    return observation.copy() if isinstance(observation, np.ndarray | list) else copy.copy(observation)
