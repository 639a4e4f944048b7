"""A Gymnasium environment, and what its goals and actions are called."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import WrongType

_GOAL_NAMES = {
    "deep-sea-treasure.*": ("treasure", "time"),
    "resource-gathering": ("enemy", "gold", "gem"),
    "fruit-tree": ("protein", "carbs", "fats", "vitamins", "minerals", "water"),
    "fishwood": ("fish", "wood"),
    "four-room": ("blue squares", "green triangles", "red circles"),
    "breakable-bottles": ("time", "delivery", "litter"),
    "minecart.*": ("ore 1", "ore 2", "fuel"),
    "mo-mountaincar": ("time", "reverse", "forward"),
    "mo-mountaincar-3d": ("time", "move", "speed"),
    "mo-mountaincar-timemove": ("time", "move"),
    "mo-mountaincar-timespeed": ("time", "speed"),
    "mo-lunar-lander": ("landing", "shaping", "main engine", "side engines"),
}
_ACTION_NAMES = {
    "deep-sea-treasure.*|resource-gathering": ("up", "down", "left", "right"),
    "fruit-tree": ("left", "right"),
    "fishwood": ("go fishing", "go to the woods"),
    "four-room": ("left", "up", "right", "down"),
    "breakable-bottles": ("left", "right", "pick up"),
    "minecart.*": ("mine", "left", "right", "accelerate", "brake", "wait"),
    "mo-mountaincar.*|MountainCar": ("push left", "coast", "push right"),
    "mo-lunar-lander|LunarLander": ("drift", "left engine", "main engine", "right engine"),
    "FrozenLake.*": ("left", "down", "right", "up"),
    "CliffWalking.*": ("up", "right", "down", "left"),
    "Taxi": ("south", "north", "east", "west", "pick up", "drop off"),
    "CartPole": ("push left", "push right"),
}


class Environment:
    """`env`, with the `maker` that builds another like it, unless the user gave the object itself."""

    def __init__(
        self,
        env: Any,
        maker: Callable[[], Any] | None = None,
        name: str | None = None,
        arguments: Mapping[str, Any] | None = None,
    ) -> None:
        if not all(hasattr(env, part) for part in ("reset", "step", "action_space", "observation_space")):
            raise WrongType(f"{env!r} is no Gymnasium environment: it needs reset, step and its two spaces.")
        if hasattr(env, "num_envs"):
            raise WrongType("Give one environment, not a vector of them: runs are spread over cores for you.")
        self._env, self.maker = env, maker
        inner = getattr(env, "unwrapped", env)
        spec = getattr(env, "spec", None)
        self.name: str = name or getattr(spec, "id", None) or type(inner).__name__
        self.id: str = getattr(spec, "id", "")
        self.family: str = getattr(spec, "name", "")
        self.given_arguments = dict(arguments or {})  # that `maker` uses
        self._spec_arguments = getattr(spec, "kwargs", {})
        self.max_steps: int | None = getattr(spec, "max_episode_steps", None)
        self.action_space, self.observation_space = env.action_space, env.observation_space
        self.scored: bool = getattr(getattr(inner, "world", None), "scored", False)
        self._own_names = tuple(getattr(inner, "goal_names", ()))
        known = next((names for pattern, names in _ACTION_NAMES.items() if re.fullmatch(pattern, self.family)), ())
        self.action_names = tuple(map(str, getattr(inner, "action_names", known)))

    @property
    def arguments(self) -> dict[str, Any]:
        return self._spec_arguments | self.given_arguments

    @property
    def env(self) -> Any:
        if self._env is None and self.maker:
            self._env = self.maker()
        return self._env

    def can_be_remade(self) -> bool:
        """Whether `maker` really builds a new one each time."""
        another = self.maker() if self.maker else self.env
        if another is not self.env and hasattr(another, "close"):
            another.close()
        return another is not self.env

    def close(self) -> None:
        """Close the environment, unless it is the user's own object. It is made again when it is next used."""
        if self.maker and self._env is not None:
            env, self._env = self._env, None
            if hasattr(env, "close"):
                env.close()

    def goal_names(self, reward: Any) -> tuple[str, ...]:
        """For an environment that pays rewards like this one."""
        if isinstance(reward, Mapping):
            return tuple(reward)
        count = np.size(reward)
        known = (names for pattern, names in _GOAL_NAMES.items() if re.fullmatch(pattern, self.family))
        plain = ("reward",) if count == 1 else tuple(f"goal {goal}" for goal in range(count))
        return next(names for names in (self._own_names, *known, plain) if len(names) == count)

    def __getstate__(self) -> dict[str, Any]:
        """Many environments lose their state when copied, so another process makes its own if it can."""
        return vars(self) | ({"_env": None} if self.maker else {})
