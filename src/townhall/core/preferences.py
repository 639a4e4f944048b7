"""What users say about their goals in place of weights."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError, number, per_goal

_ROUNDING = 1e-6  # of a limit: rewards often come in single precision


@dataclass(frozen=True)
class Floor:
    """A floor that must hold in a share of `episodes`, and not just on average. A cost's is the most that it may be.

    `floors={"discomfort": Floor(2, episodes=0.95)}` allows one bad day in twenty. As with every floor, `value` is a
    discounted return, and so a plain total with `gamma=1`.
    """

    value: float
    episodes: float | None = None

    def __post_init__(self) -> None:
        number("The value of a Floor", self.value)
        if self.episodes is not None and not 0 < number("episodes", self.episodes) < 1:
            raise InputError(
                f"episodes is a share above 0 and below 1, such as 0.95, not {self.episodes!r}. "
                "No number of trials can show that a floor always holds."
            )


@dataclass(frozen=True, eq=False)
class Preferences:
    """A priority, a tolerance and a floor for each goal. Higher values are better throughout; callers flip costs.

    A priority multiplies the goal's unhappiness when the worst is sought. A tolerance (NaN if not set) is the
    difference, in the goal's units, that only just matters. A floor (minus infinity if not set) is the least to accept
    on average. A limit (the same) is the least to accept in that share of `episodes`.
    """

    goals: tuple[str, ...]
    priorities: np.ndarray
    tolerances: np.ndarray
    floors: np.ndarray
    limits: np.ndarray
    episodes: np.ndarray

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
            np.full(len(names), -math.inf),
            np.zeros(len(names)),
        )

    def with_limits(self, episodes: Sequence[float]) -> "Preferences":
        """With each floor whose share of `episodes` is above 0 turned into a limit."""
        limited = np.greater(episodes, 0)
        floors, limits = np.where(limited, -math.inf, self.floors), np.where(limited, self.floors, -math.inf)
        return replace(self, floors=floors, limits=limits, episodes=np.array(episodes, float))

    @property
    def limited(self) -> np.ndarray:
        return self.episodes > 0

    def holds(self, returns: np.ndarray) -> np.ndarray:
        """Whether each of `returns[..., goal]` is within its limit."""
        return returns >= self.limits - _ROUNDING * np.abs(self.limits)


def _is(entry: Any, unset: float) -> bool:
    if isinstance(entry, bool) or not isinstance(entry, numbers.Real):
        return entry is None
    return entry == unset or (math.isnan(entry) and math.isnan(unset))
