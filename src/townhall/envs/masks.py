"""Bringing the other conventions for legal actions to the one that the learners read, `info["action_mask"]`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from .wrappers import layers

_KEY = "action_mask"


def with_mask_in_info(env: Any) -> Any:
    """`env` itself, unless it has sb3-contrib's `action_masks()` or an `observation["action_mask"]`."""
    layer = layer_with_masks(env)
    if layer is not env and _is_observed(env.observation_space):
        layer = None
    reader = MaskReader.of(env.action_space, env.observation_space, getattr(layer, "action_space", None))
    return _MaskInInfo(env, reader, getattr(layer, "action_masks", None)) if reader else env


def layer_with_masks(env: Any) -> Any:
    """The outermost that has `action_masks()`, if any."""
    return next((layer for layer in layers(env) if callable(getattr(layer, "action_masks", None))), None)


class _MaskInInfo:
    """Stands for `env`. `ask` is its `action_masks()`, if that is what `reader` reads."""

    def __init__(self, env: Any, reader: "MaskReader", ask: Any) -> None:
        self._env, self._reader, self._ask = env, reader, ask

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_env"), name)

    def reset(self, **options: Any) -> Any:
        match started := self._env.reset(**options):
            case tuple((observation, Mapping() as info)):
                return observation, self._reader.added(info, observation, self._ask)
        return started  # for the caller to refuse

    def step(self, action: Any) -> Any:
        match stepped := self._env.step(action):
            case tuple((observation, reward, terminated, truncated, Mapping() as info)) if not terminated:
                try:
                    return observation, reward, terminated, truncated, self._reader.added(info, observation, self._ask)
                except LookupError:  # sb3-contrib never asks after the last step, so it may read past its data
                    if not truncated:
                        raise
        return stepped


class MaskReader:
    """For actions of `space`. The mask is that of `action_masks()` for actions of `asked`, or else is observed."""

    def __init__(self, space: Any, asked: Any) -> None:
        self._space, self._observed = space, asked is None
        self._source = f"observation[{_KEY!r}]" if self._observed else "action_masks()"
        self._sizes = _part_sizes(space)
        self._fits = self._observed or _part_sizes(asked) == self._sizes
        self._ends = np.cumsum(self._sizes).tolist()

    @classmethod
    def of(cls, space: Any, observation_space: Any, asked: Any) -> "MaskReader | None":
        """None where there is no such mask."""
        has_one = _part_sizes(space) and (asked is not None or _is_observed(observation_space))
        return cls(space, asked) if has_one else None

    def added(self, info: Mapping[str, Any], observation: Any, ask: Any) -> Mapping[str, Any]:
        # For an action of several parts, a mask in `info` may be a copy of sb3-contrib's, and be misread there.
        if info.get(_KEY) is not None and not (self._fits and len(self._sizes) > 1):
            return info
        if not self._fits:
            raise InputError(
                f"{self._source} is for other actions than a wrapper around it offers. Give that wrapper its own."
            )
        return {**info, _KEY: self._flags(observation[_KEY] if self._observed else ask())}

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
            f"{self._source} must give {sum(self._sizes)} true or false flags for {self._space}, not {mask!r}."
        )


def _is_observed(observation_space: Any) -> bool:
    return isinstance(observation_space, spaces.Dict) and _KEY in observation_space.spaces


def _part_sizes(space: Any) -> list[int]:
    """How many values each part of an action takes; empty if the actions are not discrete."""
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    return [int(space.n)] if isinstance(space, spaces.Discrete) else []
