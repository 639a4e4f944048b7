"""A Gymnasium environment, what is known about it, and how to make another like it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import WrongType
from .masks import with_mask_in_info
from .names import action_names_of, goal_names_of
from .vector import Lockstep, OneAtATime, is_vector, one_copy, stop_copies
from .wrappers import time_limit


class Environment:
    """`env`, with the `maker` that builds another like it, unless the user gave the object itself."""

    def __init__(
        self,
        env: Any,
        maker: Callable[[], Any] | None = None,
        name: str | None = None,
        arguments: Mapping[str, Any] | None = None,
    ) -> None:
        self._made, self.maker = env, maker
        self._env: Any = None
        if fault := _fault_of(env):
            self.close()
            raise WrongType(fault)
        self.copies: int = env.num_envs if is_vector(env) else 0  # in a vector environment
        self.action_space = env.single_action_space if self.copies else env.action_space
        self.observation_space = env.single_observation_space if self.copies else env.observation_space
        self.given_arguments = dict(arguments or {})  # that `maker` uses
        with one_copy(env) as single:
            inner, spec = getattr(single, "unwrapped", single), getattr(single, "spec", None)
            self.id: str = getattr(spec, "id", "")
            self.name: str = name or self.id or type(inner).__name__
            self.family: str = getattr(spec, "name", "")
            self._spec_arguments = getattr(spec, "kwargs", {}) | ({"num_envs": self.copies} if self.copies else {})
            self.max_steps = time_limit(single)
            self.scored: bool = getattr(getattr(inner, "world", None), "scored", False)
            self._goal_names, self.action_names = [*goal_names_of(env), *goal_names_of(single)], action_names_of(single)

    @property
    def arguments(self) -> dict[str, Any]:
        return self._spec_arguments | self.given_arguments

    @property
    def env(self) -> Any:
        """The environment to step. Its legal actions are in `info["action_mask"]`, wherever it keeps them itself."""
        if self._env is None:
            self._env = (OneAtATime if self.copies else with_mask_in_info)(self._as_made())
        return self._env

    @property
    def lockstep(self) -> Lockstep | None:
        """Of a vector environment, if stepping its copies together can save time."""
        return self.env.lockstep if self.copies else None

    def goal_names(self, reward: Any) -> tuple[str, ...]:
        """For an environment that pays rewards like this one."""
        if isinstance(reward, Mapping):
            return tuple(reward)
        count = np.size(reward)
        plain = ("reward",) if count == 1 else tuple(f"goal {goal}" for goal in range(count))
        return next(names for names in (*self._goal_names, plain) if len(names) == count)

    def can_be_remade(self) -> bool:
        """Whether `maker` builds a new one each time. One that hands out the same object is dropped."""
        if self.maker:
            first, second = self._as_made(), self.maker()
            if getattr(first, "unwrapped", first) is getattr(second, "unwrapped", second):
                self.maker = None
            else:
                _close(second)
        return self.maker is not None

    def close(self, failed: bool = False) -> None:
        """Close the environment, unless it is the user's own object. It is made again when it is next used."""
        if self.maker:
            made, self._made, self._env = self._made, None, None
            if failed:
                stop_copies(made)
            _close(made)

    def _as_made(self) -> Any:
        if self._made is None and self.maker:
            self._made = self.maker()
        return self._made

    def __getstate__(self) -> dict[str, Any]:
        """Many environments lose their state when copied, so another process makes its own if it can."""
        return vars(self) | {"_env": None, "_made": None if self.maker else self._made}


def _fault_of(env: Any) -> str | None:
    if callable(getattr(env, "action_space", None)) and {"possible_agents", "num_agents"} & set(dir(env)):
        return (
            "This is a PettingZoo environment, with several agents, but a world is a Gymnasium environment, with one. "
            "Step it in a loop of your own with a townhall.Agent for each agent, as docs/environments.md shows."
        )
    if not all(hasattr(env, part) for part in ("reset", "step", "action_space", "observation_space")):
        return f"{env!r} is no Gymnasium environment: it needs reset, step and its two spaces."
    if hasattr(env, "num_envs") and not is_vector(env):
        return "This is not one of Gymnasium's vector environments. Give the function that makes one copy."
    return None


def _close(env: Any) -> None:
    if hasattr(env, "close"):
        env.close()
