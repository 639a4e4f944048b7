"""A view's key is `radix[-1]` plus the sum of `radix` times the observation's cells, modulo 2⁶⁴.

In a small view of known size the radix is a mixed one, and the key is a row. Otherwise it holds random numbers, and the
key is looked up in a hash table.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..core.features import text_bits
from ..core.spec import Spec

_MOST_DENSE_STATES = 100_000  # beyond this, most states are never met, and rows are given out only to those that are


def dense_states(spec: Spec, view: Sequence[int]) -> int | None:
    """The size of a view that is small enough for a row per state."""
    states = math.prod(spec.sizes[feature] if spec.sizes else 0 for feature in view)
    return states if states and (len(view) == 1 or states <= _MOST_DENSE_STATES) else None


def dense_radix(spec: Spec, view: Sequence[int], stride: int = 1, first_row: int = 0) -> np.ndarray:
    radix = np.zeros(len(spec.grid) + 1, np.uint64)
    for feature in view:
        assert spec.sizes
        radix[feature] = stride
        stride *= spec.sizes[feature]
    radix[-1] = first_row
    return radix


def hashed_radix(spec: Spec, view: Sequence[int], salt: int = -1) -> np.ndarray:
    """It goes by each feature's name, so a view keeps its keys when other features come and go."""
    radix = np.zeros(len(spec.grid) + 1, np.uint64)
    radix[list(view)] = [text_bits(spec.layout.features[feature].name) | 1 for feature in view]
    radix[-1] = text_bits(f"salt {salt}")
    return radix
