"""Seeded random streams that compiled code can draw from. A stream is an array of one uint64 (SplitMix64)."""

import secrets
from collections.abc import Sequence

import numpy as np

from ..errors import whole
from ..jit.compiling import compiled

# What a run's streams are for.
LEARNER_STREAM, WORLD_STREAM, POLICY_STREAM, SCORING_WORLD_STREAM, LOTTERY_STREAM = range(5)

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@compiled
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def draw_bits(stream: np.ndarray) -> np.uint64:
    stream[0] += _STRIDE
    return scramble(stream[0])


@compiled
def fraction(bits: np.uint64) -> float:
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@compiled
def uniform(stream: np.ndarray) -> float:
    """A random number from 0 up to, but not including, 1."""
    return fraction(draw_bits(stream))


@compiled
def below(stream: np.ndarray, count: int) -> int:
    """A random whole number from 0 to `count` − 1."""
    high = draw_bits(stream) >> np.uint64(32)
    return np.int64((high * np.uint64(count)) >> np.uint64(32))  # type: ignore[return-value]


def new_stream(seed: int, *path: int) -> np.ndarray:
    """The stream for one purpose of one run: `path` tells it from the seed's other streams."""
    return np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64)


def run_streams(seed: int, runs: Sequence[int], *purpose: int) -> np.ndarray:
    """[run, 1]: a stream for each of `runs`, which depends on its number and on no other run."""
    root = new_stream(seed, *purpose)
    return scramble(root + _STRIDE * np.array(runs, np.uint64)[:, None])  # type: ignore[return-value]


def settle_seed(seed: int | None) -> int:
    """The seed to use, and to report: a fresh one if none was given."""
    return secrets.randbelow(2**31) if seed is None else whole("seed", seed, 0, 2**64 - 1)
