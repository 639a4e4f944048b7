"""Which actions a log supports in a state, where states cannot be counted."""

from typing import NamedTuple

import numpy as np

from ..core.actions import Actions, ContinuousActions
from ..envs.logs.episodes import LoggedEpisodes
from .dynamics import StepCoding
from .ensemble import Ensemble, Targets

_RAREST, _RARER = 0.005, 0.5  # a discrete action needs half the chance that all but this share of the logged ones had
_SAMPLE, _EVERYWHERE = 8_192, 0.9  # rows; and the share of them at which an action must be supported, to be so at any
_SPREADS = 3.0  # standard deviations of the logged continuous action, within which another is supported
_LEAST_SPREAD = 0.02  # of half the range: a continuous action that varies less is a function of the state


class Propensities:
    """The chance of each discrete action in a state, or the mean and spread of a continuous one.

    `variety` is the share of the log's steps at which more than one action is supported.
    """

    def __init__(self, episodes: LoggedEpisodes, coding: StepCoding, random: np.random.Generator) -> None:
        self.actions: Actions = coding.actions
        nothing, states = np.zeros((episodes.steps, 0), int), coding.state(episodes.observation, episodes.age)
        if isinstance(self.actions, ContinuousActions):
            targets, sizes = Targets(nothing, self.actions.to_unit(episodes.action), nothing), []
        else:
            targets, sizes = Targets(nothing, nothing, episodes.action[:, None]), [self.actions.count]
        self.ensemble = Ensemble.fitted(states, targets, sizes, episodes.lengths, random)
        rows = random.permutation(len(states))[:_SAMPLE]
        if not self.actions.continuous:
            chances = self._chances(states[rows])
            self.least = _RARER * np.quantile(chances[np.arange(len(rows)), episodes.action[rows]], _RAREST)
            # Beyond the log, a network would rule out even an action that the log tries in every state.
            tried = chances >= self.least
            self.everywhere = (tried & (tried.sum(axis=1, keepdims=True) > 1)).mean(axis=0) > _EVERYWHERE
        self.variety = float(self.at(states[rows]).varied().mean())

    def at(self, states: np.ndarray) -> "Support":
        if isinstance(self.actions, ContinuousActions):
            found = self.ensemble.predict(states)
            return Around(self.actions, found.mean.mean(axis=0).clip(-1, 1), np.exp(found.log_spread).mean(axis=0))
        chances = self._chances(states)
        return Listed((chances >= np.minimum(self.least, chances.max(axis=1, keepdims=True))) | self.everywhere)

    def _chances(self, states: np.ndarray) -> np.ndarray:
        return self.ensemble.predict(states).chances()[0].mean(axis=0)


class Listed(NamedTuple):
    """The discrete actions that are `supported[row, action]`."""

    supported: np.ndarray

    def holds(self, action: np.ndarray) -> np.ndarray:
        return self.supported[np.arange(len(action)), action]

    def drawn(self, random: np.random.Generator) -> np.ndarray:
        return (random.random(self.supported.shape) * self.supported).argmax(axis=1)

    def varied(self) -> np.ndarray:
        return self.supported.sum(axis=1) > 1


class Around(NamedTuple):
    """The continuous actions that are supported, around a `mean[row, part]` between −1 and 1."""

    actions: ContinuousActions
    mean: np.ndarray
    spread: np.ndarray

    def holds(self, action: np.ndarray) -> np.ndarray:
        reach = _SPREADS * np.maximum(self.spread, _LEAST_SPREAD)
        return (np.abs(self.actions.to_unit(action) - self.mean) <= reach).all(axis=1)

    def drawn(self, random: np.random.Generator) -> np.ndarray:
        low, high = ((self.mean + side * _SPREADS * self.spread).clip(-1, 1) for side in (-1, 1))
        return np.array(self.actions.from_unit(random.uniform(low, high)))

    def varied(self) -> np.ndarray:
        return self.spread.max(axis=1) > _LEAST_SPREAD


Support = Listed | Around
