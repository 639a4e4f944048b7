"""From observations to rows of tables, as `core/grid.py`, `learners/keys.py` and `learners/neighbours.py` find them.

Keys are signed here, since few runtimes multiply unsigned numbers. They wrap around to the same bits.
"""

from typing import Any

import numpy as np

from ..core.grid import HIGH, KIND, LOW, SCALE, SHIFT, TILED
from ..core.spec import Spec
from ..learners.neighbours import Neighbours
from .feeds import Feeds


def cells_of(observation: Any, spec: Spec, feeds: Feeds) -> Any:
    """`[batch, tiling, feature]`."""
    grid, tilings = spec.grid, spec.tilings
    if not len(grid):  # runtimes dislike an empty axis, and a cell of 0 adds nothing to a key
        return feeds.zero[:, None, None]
    feeds.needs_precision(grid[:, SHIFT])
    feeds.needs_exactness(np.array(spec.sizes or ()))
    tiled = grid[:, KIND] == TILED
    offsets = tiled * (np.outer(np.arange(tilings), 2 * tiled.cumsum() - 1) % tilings) / tilings
    position = observation.clip(grid[:, LOW], grid[:, HIGH]) * grid[:, SCALE] + grid[:, SHIFT]
    return np.floor(position[:, None] + offsets).astype(np.int64)


def keys_of(cells: Any, radix: np.ndarray) -> Any:
    """`[..., view]`, from `cells[..., feature]` and `radix[view, feature and constant]`."""
    radix = radix.view(np.int64)
    return cells @ radix[:, : cells.shape[-1]].T + radix[:, -1]


def look_up(keys: Any, entries: np.ndarray) -> Any:
    """Each key's value among `entries[entry, (key, value)]`, or 0 where it has none."""
    signed = np.vstack([[np.iinfo(np.int64).min, 0], entries.view(np.int64)])
    known, values = signed[signed[:, 0].argsort(kind="stable")].T
    place = np.searchsorted(known, keys, side="right") - 1
    return np.where(keys.graph.tensor(known)[place] == keys, keys.graph.tensor(values)[place], 0)


def or_nearest(feeds: Feeds, kept: Any, neighbours: np.ndarray) -> Any:
    """The observations that are `kept`, and in place of each other one its nearest neighbour."""
    observation, graph = feeds.observation, feeds.graph
    if not neighbours.size:
        return observation
    feeds.needs_exactness(neighbours[:, feeds.spec.grid[:, SCALE] == 1])
    known, strangers = Neighbours.of(feeds.spec, neighbours), observation.compress(~kept)
    distances = 0.0
    for feature, (column, gain) in enumerate(zip(known.columns, known.gains, strict=True)):
        gaps = (strangers.take([feature], 1) - column) * gain
        distances = distances + gaps * gaps
    found = np.concatenate([graph.tensor([0]), (-distances).argmax(axis=1)], axis=0)  # type: ignore[attr-defined]
    return np.where(kept[:, None], observation, graph.tensor(neighbours)[found[(~kept).astype(np.int64).cumsum(0)]])
