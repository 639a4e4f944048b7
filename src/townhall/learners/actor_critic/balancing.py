"""Weights that move toward the goals that suffer, while one actor learns under them.

The compromise is a game between a policy and the weights. Rounds of trials move the weights only a few times in a run,
which is too seldom to balance many goals. Here they move after every turn, by multiplicative weights (Freund and
Schapire, 1999), and each floor has a Lagrange multiplier (Tessler et al., 2019). With u for priority × unhappiness:

    log w_g += η (u_g − w · u),    μ_g = max(0, μ_g + η (floor_g − got_g) / unit_g)

η falls with the noise seen so far, as in AdaGrad. Those rules alone circle the solution, and the policy swings from one
goal to the next. So a term in proportion to the recent error is added to each, which damps them (Stooke et al., 2020).
"""

from typing import NamedTuple

import numpy as np

from ...core.scale import Scale

# Each of these two is divided by the noise. Recent returns must follow well before the sum moves, or they do not damp.
_RATE, _SMOOTHING = 0.1, 0.75
_GAIN = 6.0  # of the proportional term: a goal that is 0.1 more unhappy weighs nearly twice as much
_LEAST_NOISE = 0.2  # of a turn's unhappiness, so that a world without noise does not get huge steps
_LEAST_LOG_WEIGHT = -6.0  # below the highest, so that a goal that starts to suffer is soon heard again
_FAR = 1e6  # units: a floor that is further off than this counts as this far
_HIGHEST_MULTIPLIER = 20.0  # a floor that cannot be met must not silence the other floors


class Balance(NamedTuple):
    """Arrays by goal. The first four say what is aimed at, and are 0 until the compromise has spoken."""

    best: np.ndarray
    units: np.ndarray
    urgency: np.ndarray  # priority / divisor
    floors: np.ndarray
    log_weights: np.ndarray
    multipliers: np.ndarray
    recent: np.ndarray  # returns. These and their `squares` are in the goals' own units, so they outlast a new scale.
    squares: np.ndarray
    turns: np.ndarray

    @classmethod
    def zeros(cls, goals: int) -> "Balance":
        return cls(*np.zeros((len(cls._fields), goals)))

    def aim(self, scale: Scale, units: np.ndarray) -> None:
        priorities = scale.preferences.priorities
        self.best[:], self.units[:], self.floors[:] = scale.best, units, scale.preferences.floors
        self.urgency[:] = priorities / priorities.max() / scale.divisor

    def weights(self) -> np.ndarray:
        """Per unit of reward."""
        lean = _GAIN * self.turns.any()
        multipliers = np.clip(self.multipliers + lean * self._missed(self.recent), 0, _HIGHEST_MULTIPLIER)
        return self._shares() * self.urgency + multipliers / self.units

    def move(self, got: np.ndarray) -> None:
        """After a turn in which the goals `got` these returns."""
        if not self.turns.any():
            self.recent[:] = got
        self.turns[:] += 1
        self.squares[:] += (got - self.recent) ** 2
        losses = self.urgency * (self.best - got)
        excess = (losses - self._shares() @ losses) * (self.urgency > 0)
        noise = np.sqrt((self.squares / self.units**2).mean() + _LEAST_NOISE**2 * self.turns[0])
        self.recent[:] += min(max(_SMOOTHING / noise, 1 / self.turns[0]), 1) * (got - self.recent)
        self.log_weights[:] += _RATE / noise * excess
        self.log_weights[:] = np.maximum(self.log_weights - self.log_weights.max(), _LEAST_LOG_WEIGHT)
        self.multipliers[:] = np.clip(self.multipliers + _RATE / noise * self._missed(got), 0, _HIGHEST_MULTIPLIER)

    def _missed(self, got: np.ndarray) -> np.ndarray:
        """How far each floor is missed, or below 0 how well it is met. A goal without one is well above it."""
        return np.clip(self.floors - got, -_FAR * self.units, _FAR * self.units) / self.units

    def _shares(self) -> np.ndarray:
        losses = self.urgency * (self.best - self.recent) * self.turns.any()
        lean = np.maximum(_GAIN * (losses - losses.max()), _LEAST_LOG_WEIGHT)
        weights = np.exp(self.log_weights + lean) * (self.urgency > 0)
        return weights / (weights.sum() or 1)
