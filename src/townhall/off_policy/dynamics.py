"""A model of what a step brings, for a log whose states cannot be counted."""

from typing import NamedTuple

import numpy as np

from ..core.actions import ContinuousActions
from ..core.spec import Spec
from ..envs.logs.episodes import LoggedEpisodes
from .ensemble import MEMBERS, Ensemble, Prediction, Targets

_MOST_LEVELS = 32  # a column with no more values than this never takes any other
_ACTION_GAIN = 2.0  # a flag should stir the first layer as much as a standardised number does
_MOST_RESCALING = 5.0  # of a residual, since a spread that is predicted far from the log can be anything
_REACH = 2.0  # ranges beyond the log's, past which a number is held, so that a wild model stays finite
_AT_A_LIMIT = 0.005  # the share of rows at a number's lowest or highest value that shows it can go no further
_BLOCK = 8_192  # rows that are predicted at once


class StepCoding:
    """From rows and actions to a network's inputs. Columns are `free` numbers, or take one of a few `levels`."""

    def __init__(self, episodes: LoggedEpisodes, spec: Spec) -> None:
        seen, self.actions, self.horizon = episodes.observation, spec.actions, episodes.horizon
        self.real = np.array([feature.real for feature in spec.layout.features])
        values = {at: np.unique(column) for at, column in enumerate(seen.T)}
        self.levels = {at: each for at, each in values.items() if len(each) <= _MOST_LEVELS or not self.real[at]}
        self.free = [at for at in values if at not in self.levels]
        self.mean, self.spread = seen.mean(axis=0), _spread(seen)

    def state(self, rows: np.ndarray, age: np.ndarray | int) -> np.ndarray:
        ages = np.broadcast_to(age, rows.shape[:-1])[..., None]
        flags = [rows[..., at, None] == levels for at, levels in self.levels.items()]
        clock = [4 * ages / self.horizon - 2, ages == self.horizon - 1]
        return np.concatenate([((rows - self.mean) / self.spread)[..., self.real], *flags, *clock], -1, dtype="f4")

    def step(self, state: np.ndarray, action: np.ndarray) -> np.ndarray:
        actions = self.actions
        if isinstance(actions, ContinuousActions):
            parts = [actions.to_unit(action)]
        else:
            sizes = actions.sizes or (actions.count,)
            parts = [
                cell[..., None] == range(size)
                for cell, size in zip(np.unravel_index(action, sizes), sizes, strict=True)
            ]
        return np.concatenate([state, *(_ACTION_GAIN * part for part in parts)], -1, dtype="f4")


class Luck(NamedTuple):
    """By logged step, what the model could not foresee: residuals, and quantiles for each of its categories."""

    reward: np.ndarray
    change: np.ndarray
    log_spread: np.ndarray  # that was predicted for the change
    quantiles: np.ndarray


class Dynamics:
    """A step's rewards, the change in the free columns, the next levels of the others, and whether the episode ends."""

    def __init__(self, episodes: LoggedEpisodes, coding: StepCoding, random: np.random.Generator) -> None:
        seen, last, self.coding = episodes.observation, episodes.last, coding
        following = np.roll(seen, -1, axis=0)
        change = np.where(last[:, None], np.nan, (following - seen)[:, coding.free])
        self.reward_mean, self.reward_spread = episodes.reward.mean(axis=0), _spread(episodes.reward)
        self.change_spread = _spread(change[~last]) if not last.all() else np.ones(len(coding.free))
        levels = [np.where(last, -1, each.searchsorted(following[:, at])) for at, each in coding.levels.items()]
        ends = np.where(episodes.age == episodes.horizon - 1, -1, last)
        self.ending = bool((ends == 1).any())
        rewards = (episodes.reward - self.reward_mean) / self.reward_spread
        targets = Targets(rewards, change / self.change_spread, np.column_stack([*levels, ends]))
        inputs = coding.step(coding.state(seen, episodes.age), episodes.action)
        sizes = [*map(len, coding.levels.values()), 2]
        self.ensemble = Ensemble.fitted(inputs, targets, sizes, episodes.lengths, random)
        blocks = np.array_split(np.arange(len(seen)), 1 + len(seen) // _BLOCK)
        parts = [
            _luck(self.ensemble.predict(inputs[rows]), Targets(*(part[rows] for part in targets)), random)
            for rows in blocks
        ]
        self.luck = Luck(*(np.concatenate(each, axis=1) for each in zip(*parts, strict=True)))
        free = seen[:, coding.free]
        self.whole = ~(free % 1).any(axis=0)
        self.bounds = [
            end + side * _REACH * np.ptp(free, axis=0) * ((free == end).mean(axis=0) < _AT_A_LIMIT)
            for side, end in ((-1, free.min(axis=0)), (1, free.max(axis=0)))
        ]

    def step(
        self, rows: np.ndarray, state: np.ndarray, action: np.ndarray, logged: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rewards, next rows and ends, by member and episode, with the luck that the `logged` steps had."""
        coding, luck = self.coding, Luck(*(part[:, logged] for part in self.luck))
        found, following = self.ensemble.predict(coding.step(state, action)), rows.copy()
        rescaling = np.minimum(np.exp(found.log_spread - luck.log_spread), _MOST_RESCALING)
        free = (rows[..., coding.free] + (found.mean + rescaling * luck.change) * self.change_spread).clip(*self.bounds)
        following[..., coding.free] = np.where(self.whole, free.round(), free)
        *levels, ends = (
            (chances.cumsum(axis=-1)[..., :-1] < luck.quantiles[..., at, None]).sum(axis=-1)
            for at, chances in enumerate(found.chances())
        )
        for (at, values), level in zip(coding.levels.items(), levels, strict=True):
            following[..., at] = values[level]
        reward = self.reward_mean + self.reward_spread * (found.averaged + luck.reward)
        return reward, following, (ends == 1) & self.ending


def _luck(found: Prediction, real: Targets, random: np.random.Generator) -> Luck:
    """A level's quantile is drawn among those that give that level, and freely where it is unknown."""
    quantiles, rows = random.random(real.levels.shape) + np.zeros((MEMBERS, 1, 1)), np.arange(len(real.levels))
    for at, chances in enumerate(found.chances()):
        level = real.levels[:, at]
        within = chances.cumsum(axis=-1)[:, rows, level] - chances[:, rows, level] * quantiles[..., at]
        quantiles[..., at] = np.where(level < 0, quantiles[..., at], within)
    return Luck(real.averaged - found.averaged, np.nan_to_num(real.numbers - found.mean), found.log_spread, quantiles)


def _spread(columns: np.ndarray) -> np.ndarray:
    return np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1.0)
