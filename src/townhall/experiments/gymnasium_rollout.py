"""Letting a learner act in a Gymnasium environment, a step at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..agent.driver import Driver
from ..core.progress import Watch
from ..core.rewards import RewardReader
from ..core.spec import Spec
from ..core.turns import NEVER
from ..rules.streams import new_stream

RESEED_EVERY = 500  # steps; an episode that starts from a fresh seed is a point from which a run can resume
STRETCH = 250  # steps between reports of progress, which so moves even in a slow simulator


class GymnasiumRollout(Driver):
    """`stream` names the random stream that the environment's seeds come from.

    An episode is cut after `cuts[0]` steps. Once that has happened, later ones are cut after `cuts[1]`, or twice the
    longest that ended.
    """

    def __init__(
        self, env: Any, spec: Spec, actor: Any, rewards: RewardReader, stream: tuple[int, ...], cuts: tuple[int, int]
    ) -> None:
        super().__init__(spec, actor, rewards, undisturbed=True)
        self.env, self.stream, (self.cut, self.shorter_cut) = env, stream, cuts
        self.steps = self.age = self.longest = self.reseed_at = 0
        self._observation = self._mask = None

    @property
    def actor(self) -> Any:
        return self._learner

    @property
    def resumable(self) -> bool:
        """A world that has shown no end may never have an episode's start to wait for."""
        return self.steps >= self.reseed_at if not self.age else not (self.episodes or self._spec.max_steps)

    def advance(self, until: int, end: int, watch: Watch | None) -> None:
        act, observe, step, cut = self.act, self.observe, self.env.step, self.cut
        observation, legal, age, done = self._observation, self._mask, self.age, self.steps
        stop = min(until, done + STRETCH)
        while done < stop:
            if not age:
                if done >= self.reseed_at and done > self.steps:
                    break
                observation, info = self._reset(done)
                legal = info.get("action_mask")
            observation, reward, terminated, truncated, info = step(act(observation, legal))
            age += 1
            done += 1
            legal = info.get("action_mask")
            observe(reward, observation, terminated, truncated or age >= cut, info, legal=legal)
            if terminated or truncated:
                self.longest, age = max(self.longest, age), 0
            elif age >= cut:
                cut, age = self._cut_short(), 0
        taken, self.steps = done - self.steps, done
        self._observation, self._mask, self.age = observation, legal, age
        if watch:
            watch(taken)

    def finish_episode(self) -> None:
        while self.age:
            self.advance(self.steps + 1, NEVER, None)

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("steps", "episodes", "longest")}

    def restore(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)

    def _reset(self, done: int) -> tuple[Any, Any]:
        if done < self.reseed_at:
            return self.env.reset()
        self.reseed_at = done + RESEED_EVERY
        return self.env.reset(seed=world_seed((*self.stream, done)))

    def _cut_short(self) -> int:
        self.cut, self.reseed_at = min(max(self.shorter_cut, 2 * self.longest), self.cut), 0
        return self.cut


def world_seed(stream: tuple[int, ...]) -> int:
    return int(new_stream(*stream)[0] >> np.uint64(33))
