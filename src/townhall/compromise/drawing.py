"""When a result may draw among policies. By default it does only where that pays, and gives no episode away."""

import numpy as np

from ..core.preferences import Preferences
from ..core.scale import Scale
from ..core.statistics import BAD_EPISODES

WORTH_DRAWING = 0.05  # of worst unhappiness: for less, a deterministic policy is easier to trust
AS_GOOD = 0.01  # within this, drawing at each step is preferred to a lottery
_SURE = 2.5  # standard errors
_ROUNDING = 1e-6  # of a goal's range


def is_better(scale: Scale, returns: np.ndarray, other: np.ndarray, margin: float) -> bool:
    """Whether `returns` come nearer the floors than `other` do, or as near and with less worst unhappiness."""
    short, other_short = scale.deficits(np.array([returns, other])).max(axis=1, initial=0)
    if abs(short - other_short) > _ROUNDING:
        return bool(short < other_short)
    return bool(scale.worst(returns) < scale.worst(other) - margin)


def bad_episode(by_chance: np.ndarray, scale: Scale) -> np.ndarray:
    """What each goal gets in the worst twentieth of chance's `returns[episode, goal]`."""
    return np.quantile(by_chance, BAD_EPISODES, axis=0, method="lower") - _ROUNDING * scale.units(by_chance)


def fit_for_a_lottery(returns: np.ndarray, preferences: Preferences, bad: np.ndarray, scale: Scale) -> np.ndarray:
    """Which of `returns[policy, goal]` meet the user's floors, and expect no less than a `bad` episode of chance."""
    floors = preferences.floors - _ROUNDING * scale.units(returns)
    return (returns >= np.maximum(floors, bad)).all(axis=1)


def gives_episodes_away(episodes: np.ndarray, bad: np.ndarray) -> bool:
    """Whether `episodes[episode, goal]` are `bad` for some goal clearly more often than chance's are."""
    error = np.sqrt(2 * BAD_EPISODES * (1 - BAD_EPISODES) / len(episodes))  # chance's own were counted too
    return bool(((episodes < bad).mean(axis=0) > BAD_EPISODES + _SURE * error).any())
