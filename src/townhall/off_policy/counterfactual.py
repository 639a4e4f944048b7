"""Playing logged episodes again, with other actions."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core.spec import Spec
from ..core.transitions import Transitions
from ..envs.logs.episodes import LoggedEpisodes
from .dynamics import Dynamics, StepCoding
from .ensemble import MEMBERS

Choosing = Callable[[np.ndarray, np.ndarray, int], Any]  # (rows, going, step): the actions of those that are going
_STRETCH = 100  # steps: over more, a model would drift far from the log
_PROBES, _PROBED_ACTIONS, _PROBED_STEPS = 400, 4, 8  # rows at which an action is changed; and how far that is followed
_AGREED, _AGREED_ON_AVERAGE = 4.0, 36.0  # an effect's square over its variance among the members, to be a real one
_SLIGHT, _SLIGHT_ON_AVERAGE = 0.001, 0.01  # of a column's spread: a smaller effect is none


class Replayed(NamedTuple):
    """One step of each episode that is `going`. Arrays are `[member, episode, ...]`."""

    step: int
    going: np.ndarray
    rows: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    following: np.ndarray
    ended: np.ndarray


class Counterfactuals:
    """What logged episodes would have been under other actions (Buesing et al., 2019), by each model of an ensemble.

    A step brings f(x, a) + y' − f(x', a'), where the logged step at x' took a' and brought y', and f is the model. So
    doing what the log did gives just what the log got, and the model only gives the difference that an action makes.
    Columns that are `exogenous`, such as the weather, keep their logged values.
    """

    def __init__(self, episodes: LoggedEpisodes, spec: Spec, random: np.random.Generator) -> None:
        self.episodes, self.spec, self.coding = episodes, spec, StepCoding(episodes, spec)
        self.dynamics = Dynamics(episodes, self.coding, random)
        self.exogenous = np.zeros(spec.width, bool)
        self.exogenous = ~self._moved_by_actions(random)

    def replay(self, first: np.ndarray, choose: Choosing, steps: int, seed: Any) -> Iterator[Replayed]:
        """For up to so many `steps`, from the rows `first`."""
        episodes, random = self.episodes, np.random.default_rng(seed)
        ends = (episodes.starts + episodes.lengths)[episodes.episode[first]]
        places = np.tile(first, (MEMBERS, 1))
        rows, action, going = episodes.observation[places], episodes.action[places], np.ones(places.shape, bool)
        for step in range(steps):
            age = episodes.age[first] + step
            action = action.copy()
            action[going] = choose(rows, going, step)
            # An episode that outlasts the logged one has the luck of any other step.
            logged = np.where(first + step < ends, first + step, random.integers(episodes.steps, size=len(first)))
            reward, following, ended = self.dynamics.step(rows, self.coding.state(rows, age), action, logged)
            kept = self.exogenous & (first + step + 1 < ends)[:, None]
            following = np.where(kept, episodes.observation[np.minimum(first + step + 1, ends - 1)], following)
            yield Replayed(step, going, rows, action, reward, following, ended)
            if not (going := going & ~ended & (age + 1 < episodes.horizon)).any():
                break
            rows = following

    def transitions(self, choose: Choosing, steps: int, random: np.random.Generator) -> Transitions:
        """About so many `steps` for a learner: whole episodes or, if those are long, stretches from any logged row."""
        episodes, length = self.episodes, min(self.episodes.horizon, _STRETCH)
        count = 1 + int(steps / MEMBERS / min(episodes.lengths.mean(), length))
        first = random.choice(episodes.starts if length == episodes.horizon else episodes.steps, count)
        played = zip(*self.replay(first, choose, length, random), strict=True)
        step, going, rows, action, reward, following, ended = map(np.array, played)
        limit = episodes.age[first] + step[:, None, None] == episodes.horizon - 1

        def by_episode(part: np.ndarray) -> np.ndarray:
            return np.moveaxis(part, 0, 2)[np.moveaxis(going & (~limit | episodes.clocked), 0, 2)]

        rows, action, reward, following, ended = map(by_episode, (rows, action, reward, following, ended | limit))
        no_masks, no_score = np.ones((len(rows), 0), bool), np.zeros(len(rows))
        return Transitions(rows, no_masks, action, reward, no_score, following, no_masks, ended, np.zeros_like(ended))

    def _moved_by_actions(self, random: np.random.Generator) -> np.ndarray:
        """By column: whether the members agree on how it changes, over the next steps, when one action is changed.

        Far from the log a model would move the others too, having taken what went with them for their cause.
        """
        episodes, moved = self.episodes, np.zeros(self.spec.width, bool)
        left = episodes.lengths[episodes.episode] - episodes.age - 1
        if not left.any():
            return moved
        first = random.choice(np.flatnonzero(left), _PROBES)
        for probe in self.spec.actions.some(_PROBED_ACTIONS):

            def choose(rows: np.ndarray, going: np.ndarray, step: int, probe: Any = probe) -> Any:
                logged = episodes.action[np.tile(first + np.minimum(step, left[first]), (MEMBERS, 1))]
                return logged[going] if step else probe

            for played in self.replay(first, choose, min(_PROBED_STEPS, left[first].max()), 0):
                known = played.step < left[first]
                change = played.following[:, known] - episodes.observation[first[known] + played.step + 1]
                change = np.where(self.coding.real, change / self.coding.spread, change != 0)
                squares, variance = (change.mean(axis=0) ** 2).mean(axis=0), change.var(axis=0, ddof=1).mean(axis=0)
                moved |= squares > _AGREED * variance + _SLIGHT**2
                if not played.step:
                    average = change.mean(axis=1)
                    noise = _AGREED_ON_AVERAGE * average.var(axis=0, ddof=1) + _SLIGHT_ON_AVERAGE**2
                    moved |= average.mean(axis=0) ** 2 > noise
        return moved
