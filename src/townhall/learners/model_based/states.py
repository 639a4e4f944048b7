"""Numbering the states of a world, as they are met."""

import math
from typing import NamedTuple

import numpy as np

from ...core.grid import position
from ...core.spec import Spec
from ...jit.compiling import compiled
from ..hashing import slot_of
from ..keys import dense_radix, hashed_radix

Array = np.ndarray


class States(NamedTuple):
    """`lookup` gives a key's state, plus 1. Where it is empty, the key is the state."""

    grid: Array
    radix: Array
    lookup: Array

    @classmethod
    def none_yet(cls, spec: Spec) -> "States":
        return cls(spec.grid, hashed_radix(spec, spec.layout.whole), np.zeros((64, 2), np.uint64))

    @classmethod
    def of_table(cls, spec: Spec) -> "States":
        return cls(spec.grid, dense_radix(spec, spec.layout.whole), np.zeros((0, 2), np.uint64))


@compiled
def key_of(states: States, observation: Array) -> np.uint64:
    key = states.radix[len(states.grid)]
    for feature in range(len(states.grid)):
        key += np.uint64(np.int64(math.floor(position(observation, states.grid, feature)))) * states.radix[feature]
    return key


@compiled
def state_of(states: States, observation: Array) -> int:
    """Its number, or −1 if it was never met."""
    key = key_of(states, observation)
    state = np.int64(states.lookup[slot_of(states.lookup, key), 1]) - 1 if len(states.lookup) else np.int64(key)
    return state  # type: ignore[return-value]


@compiled
def number_state(states: States, observation: Array, count: int) -> int:
    """Its number, which is `count` if it is new."""
    key = key_of(states, observation)
    slot = slot_of(states.lookup, key)
    if states.lookup[slot, 1] == 0:
        states.lookup[slot, 0], states.lookup[slot, 1] = key, count + 1
    return np.int64(states.lookup[slot, 1]) - 1  # type: ignore[return-value]
