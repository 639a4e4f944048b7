"""Telling real differences from floating-point rounding, so that 0.3 ties with 1 − 0.7.

A loss is rounded to the decimal places that its two values can vouch for. The arbiters then compare exactly.
"""

import math

import numpy as np

from ..jit.compiling import compiled
from ..rules.ties import larger

Array = np.ndarray
EPSILON = 2.0**-52
LARGEST = 1e300  # sums and differences of values stay finite
COARSEST = 80 * EPSILON
"""No step of rounding is more than this share of the values."""

# For each binary exponent, one over the least power of ten that is at least 8 units in the last place.
_PER_STEP = np.array([float(f"1e{min(math.floor((1072 - bits) * math.log10(2)), 308)}") for bits in range(2048)])


@compiled
def size_bits(value: float) -> int:
    """A whole number that sorts as |value| does, with NaN above infinity."""
    return np.float64(value).view(np.int64) & 0x7FFF_FFFF_FFFF_FFFF  # type: ignore[return-value]


@compiled
def rounded_loss(best: float, value: float) -> float:
    per_step = _PER_STEP[size_bits(larger(best, -value)) >> 52]
    return np.rint((best - value) * per_step) / per_step if per_step < 1e308 else best - value


def round_losses(values: Array, best: Array, gains: Array, slack: Array) -> None:
    """Fill `gains` with minus the rounded losses, and `slack[table, action]` with how far that can move a score."""
    for table in range(len(values)):
        for action in range(values.shape[1]):
            moved = 0.0
            for goal in range(values.shape[2]):
                top, value = best[table, goal], values[table, action, goal]
                loss = math.inf
                if value > -math.inf:
                    loss = rounded_loss(top, value)
                    moved += abs(top - value - loss)
                gains[table, action, goal] = -loss
            slack[table, action] = 2 * moved


@compiled
def decimal_scale(size: float) -> float:
    """A power of ten that makes short decimals of up to this size whole, so that they add up exactly."""
    return _PER_STEP[size_bits(size) >> 52] / 100


@compiled
def counted(gain: float, scale: float) -> float:
    """`gain` times its `decimal_scale`, rid of what multiplying rounds."""
    count = gain * scale
    return np.rint(count) if abs(np.rint(count) - count) <= -2 * EPSILON * count else count


def count_in_decimals(gains: Array, counts: Array) -> None:
    """Each row of gains times its `decimal_scale`."""
    for row in range(len(gains)):
        size = 0.0
        for gain in gains[row]:
            size = larger(-gain if gain > -math.inf else 0.0, size)
        scale = decimal_scale(size)
        for cell in range(gains.shape[1]):
            counts[row, cell] = counted(gains[row, cell], scale)
