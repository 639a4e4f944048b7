"""What learning leaves behind."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..learning.population import Population
from ..learning.scores import Score


@dataclass(frozen=True, eq=False)
class Findings:
    """What the compromise expects of its lottery, in each goal's own units. Arrays end in an axis over goals.

    These come from what was learned, not from fresh episodes. Member m is drawn with chance `shares[m]`. `weights` are
    those that the compromise implies, per unit of unhappiness. No policy has a worst unhappiness below `bound` in the
    learned model; it is None where there is no model to prove it on. `exact` says that the result is proved best of
    its kind, and `plain_exact` the same of the best plain policy. `shortfall` is how far each floor is missed.
    """

    best: np.ndarray
    random: np.ndarray
    scale: np.ndarray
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

    def unhappiness(self, returns: np.ndarray | None = None) -> np.ndarray:
        """Of `member_returns`, `plain_returns` or any others; by default, of the lottery."""
        return (self.best - (self.achieved if returns is None else returns)) / self.scale + 0.0

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "unhappiness": self.unhappiness(),
            "member_unhappiness": self.unhappiness(self.member_returns),
            "plain_unhappiness": self.unhappiness(self.plain_returns),
        }


@dataclass(frozen=True, eq=False)
class Outcome:
    """`population` runs the method. For the compromise, `specialists[g]` serves goal g alone."""

    population: Population
    specialists: tuple[Population, ...] = ()
    findings: Findings | None = None
    curve: tuple[Score, ...] = ()  # of a contest in a compiled world


@dataclass(frozen=True, eq=False)
class Points:
    """Undominated plain policies: `populations[p]` gets `returns[p, goal]`. `findings` are the compromise's.

    They are `complete` if no undominated policy is missing, and `exact` if none is that some weighting favours.
    """

    populations: tuple[Population, ...]
    returns: np.ndarray
    findings: Findings
    episodic: bool
    complete: bool = False
    exact: bool = False
