"""What the compromise expects of its policy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .preferences import Preferences
from .scale import Scale


@dataclass(frozen=True, eq=False)
class Findings:
    """What the compromise expects of its policy, in each goal's own units. Arrays end in an axis over goals.

    Member m is drawn with chance `shares[m]`. `weights` are those that the compromise implies, per unit of
    unhappiness. No policy has a worst unhappiness below `bound`; it is None where that is not proved. `exact` says
    that the result is proved best of its kind, and `plain_exact` the same of the best plain policy. `shortfall` is how
    far each floor is missed.
    """

    best: np.ndarray
    random: np.ndarray
    scale: np.ndarray  # the divisor of unhappiness
    achieved: np.ndarray
    shares: np.ndarray
    member_returns: np.ndarray
    plain_returns: np.ndarray
    weights: np.ndarray
    shortfall: np.ndarray
    bound: float | None = None
    exact: bool = False
    plain_exact: bool = False
    unexplored: float | None = None  # the share of actions in known states that were never tried
    whims: np.ndarray | None = None  # [member]: the share of its steps on which it acts at random
    stepwise: bool = False  # whether it draws its action anew at each step
    undetermined: np.ndarray | None = None  # the goals whose best could not be told from random
    lower_limit: np.ndarray | None = None  # the goals whose best was still rising, or rests on little
    interval: np.ndarray | None = None  # [low and high, goal]: 95% for `achieved`, where fresh episodes judged it
    lottery_gain: float | None = None  # the worst unhappiness that `lottery=True` would save
    baseline: np.ndarray | None = None  # what the user's own controller was measured to get

    @classmethod
    def from_description(cls, stored: Mapping[str, Any]) -> "Findings":
        parts: dict[str, Any] = {key: np.array(v) if isinstance(v, list) else v for key, v in stored.items()}
        return cls(**parts)

    def in_own_units(self, signs: np.ndarray) -> "Findings":
        """From figures in which each cost was negated."""
        names = "best", "random", "scale", "achieved", "member_returns", "plain_returns", "interval", "baseline"
        figures = {name: signs * getattr(self, name) + 0.0 for name in names if getattr(self, name) is not None}
        if "interval" in figures:
            figures["interval"].sort(axis=0)
        return replace(self, **figures)

    def unproved(self) -> "Findings":
        """The same figures, as estimates only."""
        return replace(self, exact=False, plain_exact=False, bound=None)

    @property
    def proved(self) -> bool:
        """Whether `best` and `random` are the world's own: its model was given, or nothing was left to learn of it."""
        return self.bound is not None and self.lower_limit is not None

    @property
    def measure(self) -> Scale:
        return Scale(
            self.best,
            self.random,
            self.scale,
            Preferences.of(len(self.best)),
            False if self.undetermined is None else self.undetermined,
        )

    def unhappiness(self, returns: np.ndarray | None = None) -> np.ndarray:
        """Of `member_returns`, `plain_returns` or any others; by default, of the policy. NaN if undetermined."""
        return self.measure.reported(self.achieved if returns is None else returns)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "unhappiness": self.unhappiness(),
            "member_unhappiness": self.unhappiness(self.member_returns),
            "plain_unhappiness": self.unhappiness(self.plain_returns),
        }
