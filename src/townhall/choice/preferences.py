"""What users say about their goals in place of weights, and the one measure of unhappiness."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import number, per_goal

DEFAULT_TOLERANCE = 0.01  # of |random|
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Preferences:
    """A priority, a tolerance and a floor for each goal. Higher values are better throughout; callers flip costs.

    A priority multiplies the goal's unhappiness when the worst is sought. A tolerance (NaN if not set) is the
    difference, in the goal's units, that only just matters. A floor (minus infinity if not set) is the least to accept.
    """

    goals: tuple[str, ...]
    priorities: np.ndarray
    tolerances: np.ndarray
    floors: np.ndarray

    @classmethod
    def of(
        cls, goals: Sequence[str] | int, priorities: Any = None, tolerances: Any = None, floors: Any = None
    ) -> "Preferences":
        """From lists with an entry per goal, or dicts by goal name. `goals` are the names, or just their number."""
        names = tuple(str(goal) for goal in range(goals)) if isinstance(goals, int) else tuple(goals)

        def column(plural: str, singular: str, given: Any, unset: float, check: Callable[..., float]) -> np.ndarray:
            entries = zip(names, per_goal(plural, given, names, None), strict=True)
            values = np.array(
                [unset if _is(entry, unset) else check(f"The {singular} of {goal!r}", entry) for goal, entry in entries]
            )
            values.flags.writeable = False
            return values

        return cls(
            names,
            column("priorities", "priority", priorities, 1.0, lambda name, value: number(name, value, 0, above=True)),
            column("tolerances", "tolerance", tolerances, math.nan, lambda name, value: number(name, value, 0)),
            column("floors", "floor", floors, -math.inf, number),
        )

    def scale(self, best: ArrayLike, random: ArrayLike, noise: ArrayLike = 0.0) -> np.ndarray:
        """The divisor of each goal's unhappiness: best − random, but never below the goal's tolerance.

        It is infinite for an indifferent goal, one whose best is no more than `noise` above random.
        """
        best, random = np.asarray(best, float), np.asarray(random, float)
        span = best - random
        tolerances = np.where(np.isnan(self.tolerances), DEFAULT_TOLERANCE * np.abs(random), self.tolerances)
        matters = span > np.maximum(noise, _ROUNDING * np.abs(random))
        return np.where(matters, np.maximum(span, tolerances), np.inf)

    def unhappiness(self, got: ArrayLike, best: ArrayLike, random: ArrayLike, noise: ArrayLike = 0.0) -> np.ndarray:
        """For `got[..., goal]`: 0 is all that a goal could want, 1 no better than chance. Priorities play no part."""
        return (np.asarray(best, float) - got) / self.scale(best, random, noise) + 0.0  # never −0


def _is(entry: Any, unset: float) -> bool:
    if isinstance(entry, bool) or not isinstance(entry, numbers.Real):
        return entry is None
    return entry == unset or (math.isnan(entry) and math.isnan(unset))
