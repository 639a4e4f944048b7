"""From values in each goal's own units to numbers near 1, which a network can learn."""

from typing import NamedTuple

import numpy as np

from ...core.spec import Spec
from .replay import ReplayBuffer, Stretch

_HIGHEST_GAMMA = 0.999  # without some discount, values would grow for ever where nothing terminates
_HORIZON = 100  # steps of reward that show how far returns spread
_LEVEL_STEPS = 2_000  # rewards that settle a goal's level
_LARGEST_STEP = 10.0  # times the spread that one reward may be, however rare it is
_ROUNDING = 1e-9  # of the level: a spread below this is none


def gammas_of(spec: Spec) -> np.ndarray:
    return np.minimum(spec.gammas, _HIGHEST_GAMMA)


class ValueScale(NamedTuple):
    """value = `level` + `spread` × output, by goal, as in Pop-Art (van Hasselt et al., 2016).

    The level is the constant that fits the first steps best, so rewards need no natural zero (Naik et al., 2024). The
    spread is 0 for a goal whose reward has never varied. The rewards so far allow no value outside `low` and `high`.
    """

    level: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def divisor(self) -> np.ndarray:
        return np.where(self.spread > 0, self.spread, 1.0)

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """From weights per unit of reward to weights per spread, whose sizes sum to 1."""
        shares = weights * self.spread
        total = np.abs(shares).sum(axis=-1, keepdims=True)
        return shares / np.where(total > 0, total, 1)

    def rewards(self, stretch: Stretch) -> np.ndarray:
        """Those under which outputs obey the Bellman equation that values do."""
        return (stretch.reward - (1 - stretch.discount) * self.level) / self.divisor * (self.spread > 0)

    def is_outgrown_by(self, stretch: Stretch) -> bool:
        """Whether a reward is so far beyond all before it that this scale must be fitted again at once."""
        surprise = np.abs(stretch.reward - (1 - stretch.discount) * self.level)
        return bool((surprise > 2 * _LARGEST_STEP * self.spread + _ROUNDING * np.abs(self.level)).any())

    def fitted(self, spec: Spec, replay: ReplayBuffer, sample: np.ndarray) -> "ValueScale":
        """To the buffer, of which `sample` is some rows. A goal that is not heard there keeps its figures."""
        level, spread, low, high = (each.copy() for each in self)
        gammas, ended = gammas_of(spec), replay.is_final(np.arange(replay.size))
        returns = replay.stretch(sample, _HORIZON, gammas)
        for goal, gamma in enumerate(gammas):
            heard = ~np.isnan(replay["reward"][:, goal])
            if not heard.any():
                continue
            reward, fading = replay["reward"][heard, goal], 1 - gamma * ~ended[heard]
            if len(reward) <= _LEVEL_STEPS or not spread[goal]:
                level[goal] = reward.sum() / fading.sum()
            gaps = returns.reward[:, goal] - (1 - returns.discount[:, goal]) * level[goal]
            usual = np.sqrt(np.nansum(gaps**2) / max((~np.isnan(gaps)).sum(), 1))
            found = max(usual, np.abs(reward - fading * level[goal]).max() / _LARGEST_STEP)
            spread[goal] = found * (found > _ROUNDING * abs(level[goal]))
            ends = np.outer([reward.min(), reward.max()], [1 / (1 - gamma), 1 / fading.max()])
            low[goal], high[goal] = ends.min(), ends.max()
        for count, goal in enumerate(spec.supplied):
            spread[goal] = replay["supplied"][sample, count].std()
        return ValueScale(level, spread, low, high)
