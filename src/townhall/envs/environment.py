"""A Gymnasium environment, what is known about it, and how to make another like it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import WrongType
from .masks import with_mask_in_info
from .names import action_names_of, goal_names_of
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
        self._made, self._env, self.maker = env, None, maker
        if fault := _fault_of(env):
            self.close()
            raise WrongType(fault)
        inner = getattr(env, "unwrapped", env)
        spec = getattr(env, "spec", None)
        self.id: str = getattr(spec, "id", "")
        self.name: str = name or self.id or type(inner).__name__
        self.family: str = getattr(spec, "name", "")
        self.given_arguments = dict(arguments or {})  # that `maker` uses
        self._spec_arguments = getattr(spec, "kwargs", {})
        self.max_steps = time_limit(env)
        self.action_space, self.observation_space = env.action_space, env.observation_space
        self.scored: bool = getattr(getattr(inner, "world", None), "scored", False)
        self._goal_names, self.action_names = goal_names_of(env), action_names_of(env)

    @property
    def arguments(self) -> dict[str, Any]:
        return self._spec_arguments | self.given_arguments

    @property
    def env(self) -> Any:
        """The environment to step. Its legal actions are in `info["action_mask"]`, wherever it keeps them itself."""
        if self._env is None:
            self._env = with_mask_in_info(self._as_made())
        return self._env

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

    def close(self) -> None:
        """Close the environment, unless it is the user's own object. It is made again when it is next used."""
        if self.maker:
            made, self._made, self._env = self._made, None, None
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
    if hasattr(env, "num_envs"):
        return "Give one environment, not a vector of them: runs are spread over cores for you."
    return None


def _close(env: Any) -> None:
    if hasattr(env, "close"):
        env.close()
