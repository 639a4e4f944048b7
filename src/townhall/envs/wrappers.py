"""Looking through the wrappers around a Gymnasium environment."""

import math
from collections.abc import Iterator
from typing import Any

import gymnasium

# Wrappers that take several steps for each of ours, and the attribute that says how many.
_REPEATS = {
    "AtariPreprocessing": "frame_skip",
    "MaxAndSkipObservation": "_skip",
    "MOMaxAndSkipObservation": "_skip",
    "RepeatAction": "num_repeats",
}


def layers(env: Any) -> Iterator[Any]:
    """Each wrapper from the outside in, and last the bare environment."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env
    if (bare := getattr(env, "unwrapped", env)) is not env:  # under a wrapper of another kind
        yield bare


def time_limit(env: Any) -> int | None:
    """The steps after which an episode is cut. `spec` knows only the outermost limit, and only if there is an id."""
    limit = None
    for layer in reversed(list(layers(env))):
        if isinstance(layer, gymnasium.wrappers.TimeLimit):
            limit = min(layer._max_episode_steps, limit or layer._max_episode_steps)
        elif limit and (attribute := _REPEATS.get(type(layer).__name__)):
            limit = math.ceil(limit / getattr(layer, attribute, 1))
    return limit or getattr(getattr(env, "spec", None), "max_episode_steps", None)
