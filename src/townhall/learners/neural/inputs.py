"""From observations of any scale to a network's inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.spec import Spec
from .network import taken_from

_LARGEST = 1e18  # whose square still fits in single precision
_OUTLIERS = 0.002  # the share at each end that is clipped for the mean and spread, so that a glitch cannot set them
_BLEND = 0.5  # of each new estimate: the network must follow every change in them
_MOST_LEVELS, _MOST_FLAGS = 32, 256  # values of one number that get a flag each, and flags in all
_FREQUENCIES = 3.0, 7.0  # radians to a standard deviation: waves about two long, and about one
_MARGIN = 0.2  # of the range that was seen: new draws from the same distribution hardly ever pass it by more
_MOST_WAVED = 32  # numbers: among more, fine detail in one would mostly fit noise


def seen_columns(spec: Spec) -> np.ndarray:
    """The features that are in some goal's view."""
    return np.array(sorted({place for view in spec.layout.views for place in view}), np.int64)


class Inputs(NamedTuple):
    """Each number that a goal sees becomes asinh((x − mean) / spread), which is nearly linear and tames outliers.

    Sines and cosines of the `waved` ones let a small network draw sharp borders (Li and Pathak, 2021). A whole number
    with few values, such as an hour or a word, also gets a flag for each: flag f is set where column `flagged[f]`
    equals `levels[f]`. All is counted from the first observation, the `origin`, so that single precision can hold a
    time stamp. `low` and `high` are the furthest that each number has been from there.
    """

    columns: np.ndarray
    origin: np.ndarray
    mean: np.ndarray
    gain: np.ndarray  # 1 / spread, or 0 for a number that has never changed
    waved: np.ndarray
    frequencies: np.ndarray
    flagged: np.ndarray
    levels: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, spec: Spec, observations: np.ndarray) -> "Inputs":
        columns = seen_columns(spec)
        zeros, nothing = np.zeros(len(columns), np.float32), np.zeros(0, np.int64)
        # An actor does better without waves: it has no border to draw, and they make what it does uneven.
        waved = np.arange(0 if spec.actions.continuous or len(columns) > _MOST_WAVED else len(columns))
        waves = np.tile(waved, len(_FREQUENCIES)), np.repeat(np.array(_FREQUENCIES, np.float32), len(waved))
        inputs = cls(columns, observations[0, columns], zeros, zeros, *waves, nothing, zeros[:0], zeros, zeros)
        offsets, flagged, levels = inputs.offsets(observations), list[int](), list[float]()
        for place in np.flatnonzero((observations[:, columns] % 1 == 0).all(axis=0)).tolist():
            values = np.unique(offsets[:, place])
            if 2 < len(values) <= min(_MOST_LEVELS, _MOST_FLAGS - len(levels)):
                flagged += [place] * len(values)
                levels += values.tolist()
        return inputs._replace(flagged=np.array(flagged, np.int64), levels=np.array(levels, np.float32))

    @property
    def size(self) -> int:
        return len(self.columns) + 2 * len(self.waved) + len(self.flagged)

    def offsets(self, observations: np.ndarray) -> np.ndarray:
        """What the replay buffer keeps of one observation, or of rows of them."""
        offsets = observations.take(self.columns, axis=-1) - self.origin
        return np.maximum(np.minimum(offsets, _LARGEST), -_LARGEST).astype(np.float32)

    def encode(self, offsets: np.ndarray) -> np.ndarray:
        numbers = np.arcsinh((offsets - self.mean) * self.gain)
        angles = numbers.take(self.waved, axis=-1) * self.frequencies
        flags = [offsets.take(self.flagged, axis=-1) == self.levels] if len(self.flagged) else []
        return np.concatenate([numbers, np.sin(angles), np.cos(angles), *flags], axis=-1)

    def familiar_range(self, width: int) -> np.ndarray:
        """`[low and high, number]` for a whole row: a little wider than where each number has been."""
        span, bounds = self.high - self.low, np.tile([[-np.inf], [np.inf]], width)
        margin = np.where(span > 0, _MARGIN * span, np.finfo(np.float32).eps * abs(self.origin))
        bounds[:, self.columns] = self.origin + (self.low - margin), self.origin + (self.high + margin)
        return bounds

    def widened(self, offsets: np.ndarray) -> "Inputs":
        return self._replace(
            low=np.minimum(self.low, offsets.min(axis=0)), high=np.maximum(self.high, offsets.max(axis=0))
        )

    def fitted(self, offsets: np.ndarray) -> "Inputs":
        """Moved toward the mean and spread of a sample."""
        clipped = offsets.clip(*np.quantile(offsets, [_OUTLIERS, 1 - _OUTLIERS], axis=0)).astype(float)
        clipped = np.where(np.ptp(clipped, axis=0) > 0, clipped, offsets)
        varies, known = np.ptp(clipped, axis=0) > 1 / _LARGEST, self.gain > 0
        blend = np.where(known, _BLEND, 1.0) * varies
        spread = (1 - blend) / np.where(known, self.gain, 1) + blend * clipped.std(axis=0)
        mean = (1 - blend) * self.mean + blend * clipped.mean(axis=0)
        return self._replace(mean=mean.astype(np.float32), gain=((known | varies) / spread).astype(np.float32))

    def rearranged(self, columns: np.ndarray, kept: Sequence[int | None]) -> tuple["Inputs", list[int | None]]:
        """For other `columns`, of which `kept` gives each one's old place. Also gives each input's old place."""
        waves, flags = (np.flatnonzero([place in kept for place in each]) for each in (self.waved, self.flagged))
        waved, flagged = (
            np.array([*map(kept.index, each)], np.int64) for each in (self.waved[waves], self.flagged[flags])
        )
        moved = {name: taken_from(getattr(self, name), kept) for name in ("origin", "mean", "gain", "low", "high")}
        rest = len(self.columns) + np.r_[waves, len(self.waved) + waves, 2 * len(self.waved) + flags]
        moved |= {
            "waved": waved,
            "frequencies": self.frequencies[waves],
            "flagged": flagged,
            "levels": self.levels[flags],
        }
        return Inputs(columns, **moved), [*kept, *rest.tolist()]
