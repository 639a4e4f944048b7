"""Column generation: the lottery's dual prices are the weights for the next best response."""

from dataclasses import dataclass

import numpy as np

from ..core.preferences import Preferences
from ..core.scale import Scale
from .master import Mix as Lottery
from .master import best_mix
from .members import Member, returns_of
from .planning import Planner

_ROUNDS = 300


def floor_units(returns: np.ndarray, scale: np.ndarray) -> np.ndarray:
    size = np.abs(returns).max(axis=0)
    return np.where(np.isfinite(scale), scale, np.where(size > 0, size, 1.0))


@dataclass(frozen=True, eq=False)
class Judge:
    """The standard by which policies are ranked."""

    best: np.ndarray
    scale: np.ndarray
    preferences: Preferences

    def mix(self, members: list[Member]) -> Lottery:
        return best_mix(returns_of(members), Scale(self.best, self.best, self.scale, self.preferences))

    def order(self, returns: np.ndarray) -> np.ndarray:
        """The rows of `returns`, best first: by shortfall, then by worst and by summed unhappiness."""
        short = np.maximum(self.preferences.floors - returns, 0) / floor_units(returns, self.scale)
        losses = self.preferences.priorities * (self.best - returns) / self.scale
        keys = [losses.sum(axis=1), losses.max(axis=1), short.sum(axis=1), short.max(axis=1)]
        return np.lexsort(np.round(keys, 8))

    def worst(self, returns: np.ndarray) -> float:
        return float((self.preferences.priorities * (self.best - returns) / self.scale).max())


def generate(planner: Planner, judge: Judge, members: list[Member], gap: float) -> tuple[Lottery, float | None]:
    """Add to `members` until no response gains `gap` of unhappiness. Returns their lottery, and a lower bound."""
    units = floor_units(returns_of(members), judge.scale)
    urgency = judge.preferences.priorities / judge.scale
    bound = 0.0 if not urgency.any() else -np.inf

    def gains(prices: np.ndarray) -> bool:
        nonlocal bound
        if not prices.any():
            return False
        prices = prices / (prices @ units)
        found = planner.respond(prices, gap / 2)
        cares = urgency > 0
        if not prices[~cares].any():
            # Every policy's worst unhappiness is at least its weighted mean, and none has a lower mean than this one.
            mean = (prices @ (judge.best - found.returns) - gap / 2) / (prices[cares] / urgency[cares]).sum()
            bound = max(bound, mean)
        better = found.returns @ prices > (returns_of(members) @ prices).max() + gap
        members.extend([found] * bool(better))
        return bool(better)

    gains(urgency)
    lottery = judge.mix(members)
    for _ in range(_ROUNDS):
        if not any(gains(prices) for prices in lottery.prices):
            break
        lottery = judge.mix(members)
    else:
        return lottery, None
    # With floors the weighted mean is too low a bound, but duality still holds: no response gains more than the gap.
    if np.isfinite(judge.preferences.floors).any():
        prices = lottery.prices[1] * judge.preferences.priorities.max()
        bound = max(bound, lottery.worst - 1.5 * gap * (prices @ units))
    return lottery, float(min(bound, lottery.worst))
