"""What users say about their goals in place of weights."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import number, per_goal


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


def _is(entry: Any, unset: float) -> bool:
    if isinstance(entry, bool) or not isinstance(entry, numbers.Real):
        return entry is None
    return entry == unset or (math.isnan(entry) and math.isnan(unset))
