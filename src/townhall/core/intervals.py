"""95% intervals for a mean return that hold even when what matters is rare."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .scores import Score

Array = np.ndarray

Z = 1.96
_SKEW = (Z**2 - 1) / 3  # the Cornish-Fisher term for a Poisson count, in events


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean, and how far its 95% interval reaches `below` and `above` it."""

    mean: Any
    below: Any
    above: Any

    @classmethod
    def of(cls, samples: Array, margins: Array | float = 0.0) -> "Estimate":
        """Over seeds, along the first axis, by Student's t.

        It is never narrower than the seeds' own `margins[seed, (below, above), ...]` allow, as when none saw a crash.
        """
        count = len(samples)
        own = np.broadcast_to(margins, (count, 2, *samples.shape[1:]))
        if count == 1:
            return cls(samples[0], *own[0])
        between = student(count - 1) * (samples - samples[0]).std(axis=0, ddof=1) / np.sqrt(count)
        return cls(samples.mean(axis=0), *np.maximum(between, np.sqrt((own**2).sum(axis=0)) / count))

    @property
    def margin(self) -> Any:
        """The wider of the two."""
        return np.maximum(self.below, self.above)

    def bounds(self) -> tuple[Any, Any]:
        return self.mean - self.below, self.mean + self.above


def student(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(freedom, 1), 0.975))


def wilson(share: Any, count: Any, errors: float) -> Any:
    """Wilson's (1927) bound on a chance that came true in a `share` of `count` tries, so many standard `errors` up.

    >>> round(float(wilson(0.0, 10, Z)), 4)
    0.2775
    """
    spread = errors * np.sqrt(share * (1 - share) * count + errors**2 / 4)
    return (share * count + errors**2 / 2 + spread) / (count + errors**2)


def extremes_of(scores: Iterable[Score], episodic: bool) -> Array:
    """`[(lowest, highest), column]`: the samples furthest out that any of `scores` had."""
    parts = [part for score in scores for part in score.members or [score]]
    ends = [
        part.mean(episodic)[None] if part.extremes is None else part.extremes[int(episodic)].T
        for part in parts
        if part.samples(episodic)
    ]
    seen = np.vstack(ends or [part.mean(episodic) for part in parts])
    return np.array([seen.min(axis=0), seen.max(axis=0)])


def margins_of(score: Score, episodic: bool, extremes: Array) -> Array:
    """`[(below, above), column]`: how far the true mean may lie from the measured one.

    A policy that met no crash may only have been lucky. So each side counts one more sample, as far out as any policy's
    was (Gaffke, 2005), and allows for the skew of a count of rare events. Where no sample has ever differed from
    another, that sample is taken to differ by their size, or by 1.
    """
    if score.members and score.shares is not None:
        parts = np.array([margins_of(member, episodic, extremes) for member in score.members])
        return np.sqrt(np.tensordot(score.shares**2, parts**2, axes=1))
    count, mean = max(score.samples(episodic), 1), score.mean(episodic)
    unseen = np.maximum(np.abs(mean), 1) * (extremes[0] == extremes[1])
    reach = np.maximum([mean - extremes[0], extremes[1] - mean], unseen)
    squares = score.error(episodic) ** 2 * count * (count - 1) + reach**2 * count / (count + 1)
    margins = (1 + _SKEW) * reach / (count + 1) + student(count) * np.sqrt(squares / count / (count + 1))
    return np.minimum(margins, np.maximum(reach, student(count - 1) * score.error(episodic)))
