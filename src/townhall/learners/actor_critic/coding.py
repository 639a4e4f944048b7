"""Coarse coding (Sutton and Barto, 2018, section 9.5.3): an observation picks one row of a table for each small group
of its numbers, and the rows are summed.

The groups are an empty one, which all observations share, each number alone, each goal's view, and pairs. So what is
learned about one sense carries over to all observations that share it, while "dirt lies east and the bag is full" can
still be told from its parts.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.features import text_bits
from ...core.grid import place_on_grid
from ...core.spec import Spec
from ...jit.compiling import compiled
from ...rules.explorers import allowed

Array = np.ndarray

_MOST_GROUPS = 96  # each costs time at every step, so further pairs are left out
_LARGEST_VIEW = 2**15  # combinations: the rows of a larger one are met too seldom to learn much
_UNKNOWN_SIZE = 2**12 - 3  # rows for a group whose combinations cannot be counted; a prime spreads keys evenly


class Group(NamedTuple):
    """`members` are places among the features and then, for each goal that brings its own values, its best action."""

    members: Sequence[int]
    tiling: int
    size: int  # its rows. Combinations share them if there are more.


class Coding(NamedTuple):
    """Groups, as compiled code reads them. A group's key is the sum of `cells[places] × strides` over its terms."""

    grid: Array
    actions: int
    ends: Array  # [group]: where its terms end
    places: Array  # [term]
    strides: Array  # [term]
    starts: Array  # [group]: its first row
    sizes: Array  # [group]
    cells: Array  # [tiling, member]: room to work in
    rows: Array  # [group]: those of the last observation


@compiled
def encode(coding: Coding, observation: Array, legal: Array) -> None:
    """Set `coding.rows`. Each lies within its group's, whatever the observation."""
    tilings, features = len(coding.cells), len(coding.grid)
    for tiling in range(tilings):
        place_on_grid(observation, coding.grid, tiling, tilings, coding.cells[tiling])
    for supplied in range(coding.cells.shape[1] - features):
        first, best = features + supplied * coding.actions, -1
        for action in range(coding.actions):
            if allowed(legal, action) and (best < 0 or observation[first + action] > observation[first + best]):
                best = action
        coding.cells[0, features + supplied] = best
    cells, term = coding.cells.flat, np.uint64(0)
    for group in range(len(coding.rows)):
        key = np.uint64(0)
        while term < coding.ends[group]:
            key += np.uint64(cells[coding.places[term]]) * coding.strides[term]
            term += np.uint64(1)
        size = coding.sizes[group]
        coding.rows[group] = coding.starts[group] + (key if key < size else key % size)


def groups_for(spec: Spec, most_rows: int) -> list[Group]:
    """Over what some goal sees. The largest are cut down alike until all fit in `most_rows`, or have one row each."""
    wanted: dict[tuple[int, ...], int] = {}
    groups = 0
    for members in _combinations(spec):
        if len(members) > 1 and groups >= _MOST_GROUPS:
            break
        if members not in wanted:
            wanted[members] = spec.tilings if spec.tiled_in([m for m in members if m < len(spec.grid)]) else 1
            groups += wanted[members]
    sizes = {members: _count(spec, members) or _UNKNOWN_SIZE for members in wanted}
    largest = min(max(sizes.values()), most_rows)
    while largest > 1 and sum(min(size, largest) * wanted[members] for members, size in sizes.items()) > most_rows:
        largest = max(int(largest * 0.9) - 1, 0) | 1
    return [
        Group(members, tiling, min(sizes[members], largest)) for members in wanted for tiling in range(wanted[members])
    ]


def coding_of(spec: Spec, groups: Sequence[Group]) -> Coding:
    names = member_names(spec)
    if not all(0 <= g.tiling < spec.tilings and g.size > 0 and set(g.members) <= {*range(len(names))} for g in groups):
        raise ValueError("its groups do not fit its description")
    places = [group.tiling * len(names) + member for group in groups for member in group.members]
    strides = [stride for group in groups for stride in _strides(spec, group, names)]
    ends, sizes = np.cumsum([len(group.members) for group in groups]), np.array([group.size for group in groups])
    arrays = [np.array(part, np.uint64) for part in (ends, places, strides, sizes.cumsum() - sizes, sizes)]
    arrays += [np.zeros((spec.tilings, len(names)), np.int64), np.zeros(len(groups), np.uint64)]
    return Coding(spec.grid, spec.actions.count, *arrays)


def member_names(spec: Spec) -> list[str]:
    """These stay the same when goals come and go."""
    features = [feature.name for feature in spec.layout.features]
    return features + [f"wish of {spec.names[goal]}" for goal in spec.supplied]


def _combinations(spec: Spec) -> Iterator[tuple[int, ...]]:
    """The most useful first. Neighbours pair before numbers that lie far apart, and those of one view before others."""
    views, wishes = spec.layout.views, range(len(spec.grid), len(spec.grid) + len(spec.supplied))
    seen = (*sorted({member for view in views for member in view}), *wishes)
    yield from [(), *zip(seen)]
    yield from (view for view in views if view and _count(spec, view) <= _LARGEST_VIEW)
    for among in views, [seen]:
        for distance, members in itertools.product(range(1, len(seen)), among):
            yield from zip(members, members[distance:], strict=False)


def _count(spec: Spec, members: Sequence[int]) -> int:
    """How many combinations they have; 0 if that is not known."""
    features = len(spec.grid)
    return math.prod(spec.actions.count if m >= features else spec.sizes[m] if spec.sizes else 0 for m in members)


def _strides(spec: Spec, group: Group, names: Sequence[str]) -> list[int]:
    """A mixed radix where each combination has a row of its own, and otherwise a hash."""
    if len(group.members) > 1 and _count(spec, group.members) != group.size:
        return [text_bits(names[member]) | 1 for member in group.members]
    return [_count(spec, group.members[:place]) for place in range(len(group.members))]
