"""A sample of the observations that a table has learned in, so that its policy can act elsewhere as at the nearest."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.spec import Spec
from ..jit.compiling import compiled
from ..rules.streams import scramble

Array = np.ndarray

_MOST_ROWS, _MOST_NUMBERS = 4_096, 2**15  # a search then takes some tens of microseconds at most
_OFFERED, _TABLE_SIZE = range(2)


class Sample(NamedTuple):
    """The observations at which a table grew. Of more than fit in `rows`, each has the same chance (Vitter, 1985)."""

    rows: Array
    counts: Array  # the observations offered so far, and the table's size at the last

    @classmethod
    def of(cls, spec: Spec, state: Mapping[str, Any] | None = None) -> "Sample":
        """Empty, or as `state` gave it."""
        width = len(spec.grid)
        sample = cls(np.zeros((min(_MOST_ROWS, _MOST_NUMBERS // max(width, 1)), width)), np.zeros(2, np.int64))
        if state:
            sample.rows[: len(state["rows"])], sample.counts[:] = state["rows"], state["counts"]
        return sample

    def observations(self) -> Array:
        return self.rows[: self.counts[_OFFERED]].copy()

    def state(self) -> dict[str, Array]:
        return {"rows": self.observations(), "counts": self.counts.copy()}

    def rearranged(self, old: Spec, new: Spec) -> "Sample":
        """For other goals. A number that only they read is taken to have been 0."""
        other, before = Sample.of(new), {feature: place for place, feature in enumerate(old.layout.features)}
        rows = self.observations()[: len(other.rows)]
        for place, feature in enumerate(new.layout.features):
            other.rows[: len(rows), place] = rows[:, before[feature]] if feature in before else 0
        other.counts[:] = len(rows), self.counts[_TABLE_SIZE]
        return other


@compiled
def offer(sample: Sample, table_size: int, observation: Array) -> None:
    """It is passed over unless the table has grown since the last one."""
    if table_size != sample.counts[_TABLE_SIZE]:
        place = count = sample.counts[_OFFERED]
        sample.counts[_OFFERED], sample.counts[_TABLE_SIZE] = count + 1, table_size
        if count >= len(sample.rows):
            place = np.int64(scramble(np.uint64(count)) % np.uint64(count + 1))
        if place < len(sample.rows):
            for feature in range(sample.rows.shape[1]):
                sample.rows[place, feature] = observation[feature]


class Neighbours(NamedTuple):
    """Distance is Euclidean, with each number as a share of its range among the `rows`."""

    rows: Array
    columns: Array  # the same, transposed, so that all the distances grow side by side
    gains: Array  # 1 / range, or 0 for a number that never changed
    distances: Array  # scratch space

    @classmethod
    def of(cls, spec: Spec, observations: Array | None = None) -> "Neighbours":
        rows = np.zeros((0, len(spec.grid))) if observations is None else np.ascontiguousarray(observations, float)
        spans = np.ptp(rows, axis=0) if len(rows) else np.zeros(len(spec.grid))
        return cls(rows, rows.T.copy(), (spans > 0) / np.where(spans > 0, spans, 1), np.zeros(len(rows)))


def stored_neighbours(spec: Spec, parameters: Mapping[str, Any]) -> Array:
    """From a policy's file. One of version 1 has none."""
    rows = parameters.get("neighbours", np.zeros((0, len(spec.grid))))
    if rows.shape[1:] != (len(spec.grid),) or not np.isfinite(rows).all():
        raise ValueError("its known observations do not fit its description")
    return rows


@compiled
def nearest(known: Neighbours, observation: Array) -> int:
    """The place of the first of the nearest rows. There must be some."""
    distances, best = known.distances, 0
    for row in range(len(distances)):
        distances[row] = 0.0
    for feature in range(len(known.gains)):
        number, gain = observation[feature], known.gains[feature]
        for row in range(len(distances)):
            gap = (number - known.columns[feature, row]) * gain
            distances[row] += gap * gap
    for row in range(len(distances)):
        if distances[row] < distances[best]:
            best = row
    return best
