"""The one measure of unhappiness."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .preferences import Preferences

_ROUNDING = 1e-11  # of a return's size: sums of this many steps cannot be trusted any further
_MISSED = 1e-6  # of a goal's range: less is within the solver's tolerance
_TIE_DIGITS = 8  # of unhappiness, beyond which two policies rank as equal


@dataclass(frozen=True, eq=False)
class Scale:
    """A goal's unhappiness is (best − got) / `divisor`: 0 is all that it could want, and 1 no better than chance.

    The divisor is best − random, but never below the goal's tolerance. It is infinite for a goal that is left out.
    Arrays of returns end in an axis over goals. Higher is better, except after `in_own_units`.
    """

    best: np.ndarray
    random: np.ndarray
    divisor: np.ndarray
    preferences: Preferences
    undetermined: np.ndarray | bool = False  # the goals whose best cannot yet be told from random

    @classmethod
    def of(
        cls,
        best: ArrayLike,
        random: ArrayLike,
        preferences: Preferences,
        noise: ArrayLike = 0.0,
        default_tolerances: ArrayLike = 0.0,
    ) -> "Scale":
        """A goal whose best is no more than `noise` above random is left out."""
        best, random = np.asarray(best, float), np.asarray(random, float)
        span = best - random
        tolerances = np.where(np.isnan(preferences.tolerances), default_tolerances, preferences.tolerances)
        counts = span > np.maximum(noise, _ROUNDING * np.abs(random))
        return cls(best, random, np.where(counts, np.maximum(span, tolerances), np.inf), preferences)

    @property
    def counted(self) -> np.ndarray:
        """Which goals are not left out."""
        return np.isfinite(self.divisor)

    def doubting(self, undetermined: np.ndarray, doubt: np.ndarray) -> "Scale":
        """For choosing: each `undetermined` goal must get what chance gives it, and its divisor is at least `doubt`."""
        divisor = np.maximum(np.where(self.counted, self.divisor, 0), doubt)
        floors = np.maximum(self.preferences.floors, np.where(undetermined, self.random, -np.inf))
        return replace(
            self,
            divisor=np.where(undetermined & (divisor > 0), divisor, self.divisor),
            preferences=replace(self.preferences, floors=floors),
            undetermined=undetermined,
        )

    def shortfall(self, returns: np.ndarray) -> np.ndarray:
        """How far one policy's returns miss each floor."""
        missed = self.preferences.floors - returns
        return np.where(missed > _MISSED * self.units(returns[None]), missed, 0.0)

    def in_own_units(self, signs: np.ndarray) -> "Scale":
        """For returns in which a cost, whose sign is −1, is not negated. Its divisor is then negative."""
        return replace(
            self, best=signs * self.best + 0.0, random=signs * self.random + 0.0, divisor=signs * self.divisor
        )

    def unhappiness(self, returns: ArrayLike) -> np.ndarray:
        return (self.best - returns) / self.divisor + 0.0  # never −0

    def reported(self, returns: ArrayLike) -> np.ndarray:
        """The same, but NaN for an undetermined goal, which must never look happy."""
        return np.where(self.undetermined, np.nan, self.unhappiness(returns))

    def reported_worst(self, returns: ArrayLike) -> Any:
        """Without priorities, among the goals that are determined; NaN if none is."""
        known = self.counted & ~np.asarray(self.undetermined)
        if known.any():
            return self.unhappiness(returns)[..., known].max(axis=-1)
        return self.reported(returns).max(axis=-1)

    def weighted(self, returns: ArrayLike) -> np.ndarray:
        """Unhappiness times priority, whose maximum the compromise makes least."""
        return self.preferences.priorities * self.unhappiness(returns)

    def worst(self, returns: ArrayLike) -> Any:
        """The highest `weighted` unhappiness among the goals that count; 0 if none does."""
        weighted = self.weighted(returns)
        return weighted[..., self.counted].max(axis=-1) if self.counted.any() else weighted.max(axis=-1)

    def units(self, returns: np.ndarray) -> np.ndarray:
        """A finite divisor for every goal, from `returns[policy, goal]` where it has none: its floor still counts."""
        size = np.abs(returns).max(axis=0)
        return np.where(self.counted, self.divisor, np.where(size > 0, size, 1.0))

    def deficits(self, returns: np.ndarray) -> np.ndarray:
        """`[policy, goal that has a floor]`: how far each return is below it, in `units`.

        A floor such as ±1e16 would swamp the returns, so one that is far from all of them is moved near. No choice
        changes: a floor that all meet is still met, and the one that is missed by most still is.
        """
        floored = np.isfinite(self.preferences.floors)
        units, returns = self.units(returns)[floored], returns[:, floored]
        below_top = (returns.max(axis=0) - returns) / units
        far = below_top.max(initial=0) + 1
        with np.errstate(over="ignore"):
            gaps = np.clip((self.preferences.floors[floored] - returns.max(axis=0)) / units, -far, np.finfo(float).max)
        return below_top + np.minimum(gaps, np.maximum(gaps - gaps.max(initial=0) + far, 0))

    def ranking(self, returns: np.ndarray) -> np.ndarray:
        """The rows of `returns`, best first: by how far they miss the floors, then by worst and summed unhappiness."""
        short = self.deficits(returns).clip(0)
        losses = self.weighted(returns)
        keys = [losses.sum(axis=1), losses.max(axis=1), short.sum(axis=1), short.max(axis=1, initial=0)]
        return np.lexsort(np.round(keys, _TIE_DIGITS))
