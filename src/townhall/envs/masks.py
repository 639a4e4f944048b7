"""Bringing the other conventions for legal actions to the one that the learners read, `info["action_mask"]`."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from .wrappers import layers

_KEY = "action_mask"


def with_mask_in_info(env: Any) -> Any:
    """`env` itself, unless it has sb3-contrib's `action_masks()` or an `observation["action_mask"]`."""
    if not _part_sizes(env.action_space):
        return env
    layer = next((layer for layer in layers(env) if callable(getattr(layer, "action_masks", None))), None)
    observed = isinstance(env.observation_space, spaces.Dict) and _KEY in env.observation_space.spaces
    if observed and layer is not env:
        return _MaskInInfo(env, env, f"observation[{_KEY!r}]", lambda observation: observation[_KEY])
    return env if layer is None else _MaskInInfo(env, layer, "action_masks()", lambda _: layer.action_masks())


class _MaskInInfo:
    """Stands for `env`, whose `layer` has a mask that `read` gets from an observation."""

    def __init__(self, env: Any, layer: Any, source: str, read: Callable[[Any], Any]) -> None:
        self._env, self._source, self._read = env, source, read
        self._sizes = _part_sizes(env.action_space)
        self._fits = _part_sizes(layer.action_space) == self._sizes
        self._ends = np.cumsum(self._sizes).tolist()

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_env"), name)

    def reset(self, **options: Any) -> Any:
        match started := self._env.reset(**options):
            case tuple((observation, Mapping() as info)):
                return observation, self._with_mask(observation, info)
        return started  # for the caller to refuse

    def step(self, action: Any) -> Any:
        match stepped := self._env.step(action):
            case tuple((observation, reward, terminated, truncated, Mapping() as info)) if not terminated:
                try:
                    return observation, reward, terminated, truncated, self._with_mask(observation, info)
                except LookupError:  # sb3-contrib never asks after the last step, so it may read past its data
                    if not truncated:
                        raise
        return stepped

    def _with_mask(self, observation: Any, info: Mapping[str, Any]) -> Mapping[str, Any]:
        # For an action of several parts, a mask in `info` may be a copy of sb3-contrib's, and be misread there.
        if info.get(_KEY) is not None and not (self._fits and len(self._sizes) > 1):
            return info
        if not self._fits:
            raise InputError(
                f"{self._source} is for other actions than a wrapper around it offers. Give that wrapper its own."
            )
        return {**info, _KEY: self._flags(self._read(observation))}

    def _flags(self, mask: Any) -> np.ndarray | tuple[np.ndarray, ...]:
        """Flags for each part of the action in turn, as sb3-contrib has them, or else one for each whole action."""
        nested = isinstance(mask, list | tuple) and len(mask) > 0 and np.ndim(mask[0]) > 0
        given = np.concatenate(mask, axis=None) if nested else np.ravel(mask)
        flags = given.astype(bool)
        if given.dtype == bool or (flags == given).all():
            if len(self._sizes) > 1 and len(flags) == self._ends[-1]:
                return tuple(flags[end - size : end] for size, end in zip(self._sizes, self._ends, strict=True))
            if len(flags) == math.prod(self._sizes):
                return flags
        raise InputError(
            f"{self._source} must give {sum(self._sizes)} true or false flags for {self._env.action_space}, "
            f"not {mask!r}."
        )


def _part_sizes(space: Any) -> list[int]:
    """How many values each part of an action takes; empty if the actions are not discrete."""
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    return [int(space.n)] if isinstance(space, spaces.Discrete) else []
