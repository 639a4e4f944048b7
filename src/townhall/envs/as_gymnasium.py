"""Any compiled world as an MO-Gymnasium environment, run by the same rules."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from ..errors import InputError, WrongType, unknown
from ..jit.compiling import compiled, edition, kernel
from ..rules.streams import new_stream, settle_seed
from .compiled import CompiledWorld, no_mask


class CompiledEnv(gymnasium.Env):
    """A `CompiledWorld`, a step at a time.

    The observation holds the senses, or is the only one. The reward has an entry per goal, within `reward_bounds`.
    `info` has the step's `score` if the world is scored, and the `action_mask` if it has one. `reset(seed=s)` sets
    `stream`, which all of the world's chance comes from, to `new_stream(s)`; a reset without a seed goes on with it.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        world: CompiledWorld,
        render_mode: str | None = None,
        reward_bounds: tuple[float, float] = (-math.inf, math.inf),
    ) -> None:
        if not isinstance(world, CompiledWorld):
            raise WrongType(f"world must be a CompiledWorld, not {world!r}.")
        if world.render is None:
            self.metadata = {**self.metadata, "render_modes": []}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown(f"render mode for {world.name}:", render_mode, self.metadata["render_modes"])
        self.world, self.render_mode = world, render_mode
        self._edition = edition(world.reset, world.step, world.mask, world.controller)
        self.goal_names, self.action_names = tuple(world.goals), tuple(world.action_names)
        self.reward_dim = len(world.goals)
        self.reward_space = spaces.Box(*reward_bounds, shape=(self.reward_dim,), dtype=np.float64)
        sizes = list(world.senses.values())
        self.observation_space = spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(sizes)
        self.action_space = spaces.Discrete(world.actions)
        self.state = np.zeros(world.state_size, np.int32)
        self._seed_streams(settle_seed(None))
        self._legal = np.ones(world.actions, bool)
        self._elapsed, self._started, self._running = 0, False, False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            seed = settle_seed(seed)
            self._seed_streams(seed)
        super().reset(seed=seed)
        self.state[:] = 0
        _kernel_of(self.world.reset, self._edition)(self.world.constants, self.state, self.stream)
        self._elapsed, self._started, self._running = 0, True, True
        return self._observe()

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded("No episode is under way: call reset() before step().")
        world, rewards = self.world, np.zeros(self.reward_dim + 1)
        terminated = bool(
            _kernel_of(world.step, self._edition)(
                world.constants, self.state, self._checked(action), rewards, self.stream
            )
        )
        self._elapsed += 1
        truncated = self._elapsed == world.max_steps
        self._running = not (terminated or truncated)
        observation, info = self._observe()
        if world.scored:
            info["score"] = rewards.item(-1)
        return observation, rewards[:-1], terminated, truncated, info

    def hand_written_action(self) -> int:
        """What the world's hand-written controller would do now. Asking does not change what happens next."""
        if self.world.controller is None:
            raise InputError(f"{self.world.name} has no hand-written controller.")
        if not self._running:
            raise ResetNeeded("No episode is under way: call reset() first.")
        return _kernel_of(self.world.controller, self._edition)(
            self.world.constants, self.state, self._controller_stream
        )

    def render(self) -> Any:
        if self.render_mode is None or self.world.render is None:
            return None
        if not self._started:
            raise ResetNeeded("There is nothing to draw yet: call reset() before render().")
        return self.world.render(self.world.constants, self.state)

    def _seed_streams(self, seed: int) -> None:
        self.stream, self._controller_stream = new_stream(seed), new_stream(seed, 0)

    def _checked(self, action: Any) -> int:
        """Compiled rules index with the action unchecked."""
        try:
            index = operator.index(action)
        except TypeError:
            raise WrongType(f"An action must be a whole number, not {action!r}.") from None
        if not 0 <= index < self.world.actions:
            raise InputError(f"An action must be from 0 to {self.world.actions - 1}, not {index}.")
        if not self._legal[index]:
            raise InputError(f"Action {index} is not legal now; see info['action_mask'].")
        return index

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        world, info = self.world, {}
        if world.mask is not no_mask:
            _kernel_of(world.mask, self._edition)(world.constants, self.state, self._legal)
            info["action_mask"] = self._legal.astype(np.int8)
        senses = len(world.senses)
        return self.state.item(0) if senses == 1 else self.state[:senses].astype(np.int64), info


@functools.cache
def _kernel_of(rule: Callable[..., Any], edition: str) -> Any:
    """Kept outside the environment, so that a copy or a pickle of one holds plain data only."""

    rule = compiled(rule)

    def call(*arguments: Any) -> Any:
        return rule(*arguments)

    return kernel(call)
