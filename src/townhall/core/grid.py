"""From numbers to whole-number cells: as they are, in bins, or in overlapping tilings.

Tile coding follows Sutton and Barto (2018), section 9.5.4.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..jit.compiling import compiled
from .features import Feature

Array = np.ndarray

# A grid has a row per feature: cell = floor(clip(x, LOW, HIGH) × SCALE + SHIFT), moved a little in each tiling.
SCALE, SHIFT, LOW, HIGH, KIND = range(5)
WHOLE, BINNED, TILED = range(3)  # a WHOLE feature outside LOW..HIGH, or with a fraction, is refused
LARGEST = 2.0**53
_SMALLEST_CODE = 2.0**20  # one word in four billion has a smaller code, so a smaller number is taken for a mistake

_FEW = 4  # real features; beyond this, fine tiles would be too many to learn
_FINE, _COARSE = 8, 3  # tiles across a feature's range
_MOST_WHOLE_VALUES = 64  # floats that are always whole count as discrete over a range up to this
_TOO_WIDE = 20  # declared bounds that exceed what was seen by this factor say nothing useful
_REACH = 1e6  # spans beyond the range, after which all values share a tile, so that cells fit an integer
_MARGIN = 1.5  # times what was seen; coarse tiles any wider than this would hide a number altogether


@compiled
def fits_grid(features: Array, grid: Array) -> bool:
    fits = True
    for index in range(len(grid)):
        value = features[index]
        if grid[index, KIND] == WHOLE:
            fits &= grid[index, LOW] <= value <= grid[index, HIGH] and value == np.int64(value)
        else:
            fits &= abs(value) < math.inf
    return fits


def misfits(features: Any, grid: Array) -> Any:
    """Which of `features[..., feature]` keep `fits_grid` from being true."""
    whole = (grid[:, LOW] <= features) & (features <= grid[:, HIGH]) & (features == np.floor(features))
    return ~np.where(grid[:, KIND] == WHOLE, whole, abs(features) < math.inf)


@compiled
def position(features: Array, grid: Array, index: int) -> float:
    return min(max(features[index], grid[index, LOW]), grid[index, HIGH]) * grid[index, SCALE] + grid[index, SHIFT]


@compiled
def place_on_grid(features: Array, grid: Array, tiling: int, tilings: int, cells: Array) -> None:
    tiled = 0
    for index in range(len(grid)):
        place = position(features, grid, index)
        if grid[index, KIND] == TILED:  # odd multiples keep the tilings from lining up along the diagonal
            place += ((tiling * (2 * tiled + 1)) & (tilings - 1)) / tilings
            tiled += 1
        cells[index] = math.floor(place)


def plain_grid(features: Sequence[Feature], sizes: Sequence[int | None] | None = None) -> Array:
    """Whole features as they are, within their `sizes` if known, and real ones rounded."""
    grid = np.tile([1.0, 0.0, -LARGEST, LARGEST, WHOLE], (len(features), 1))
    for row, feature, size in zip(grid, features, sizes or [None] * len(features), strict=True):
        if feature.real:
            row[[SHIFT, KIND]] = 0.5, BINNED
        elif size:
            row[[LOW, HIGH]] = 0, size - 1
        elif feature.words:
            row[LOW] = _SMALLEST_CODE
    return grid


def fitted_grid(features: Sequence[Feature], samples: Array, bins: int | None) -> Array:
    """A grid that suits the `samples[step, feature]` of a warm-up."""
    grid = plain_grid(features)
    low, high = samples.min(axis=0), samples.max(axis=0)
    countable = (samples == np.rint(samples)).all(axis=0) & (high - low <= _MOST_WHOLE_VALUES)
    coarse = (~countable).sum() > _FEW and not bins
    tiles = _COARSE if coarse else _FINE
    for index, feature in enumerate(features):
        constant = low[index] == high[index]
        # One that never moved may just not have had its chance; it takes after the others.
        if not feature.real or (countable[index] and (not constant or countable.all() or feature.low is None)):
            continue
        start, span = _range(feature, low[index], high[index], _MARGIN if coarse else _TOO_WIDE)
        if bins:
            grid[index] = bins / span, -start * bins / span, start, start + span * (1 - 0.5 / bins), BINNED
        else:
            grid[index] = tiles / span, -start * tiles / span, start - _REACH * span, start + _REACH * span, TILED
    return grid


def tilings_for(grid: Array) -> int:
    """Always a power of two."""
    tiled_features = (grid[:, KIND] == TILED).sum()
    return 1 if tiled_features == 0 else 8 if tiled_features <= _FEW else 16


def _range(feature: Feature, low: float, high: float, widest: float) -> tuple[float, float]:
    """The declared start and span, unless that is over `widest` times what was seen."""
    if feature.low is not None and feature.high is not None:
        declared = feature.high - feature.low
        if declared > 0 and (low == high or declared <= widest * (high - low)):
            return feature.low, declared
    span = _MARGIN * (high - low) or max(abs(low), 1.0)
    return (low + high - span) / 2, span
