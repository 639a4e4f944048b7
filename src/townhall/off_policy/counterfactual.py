"""Playing logged episodes again, with other actions."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core.spec import Spec
from ..core.transitions import Transitions
from ..envs.logs.episodes import LoggedEpisodes
from .dynamics import Dynamics, StepCoding
from .ensemble import MEMBERS

_PROBES, _PROBED_ACTIONS, _PROBED_STEPS = 400, 4, 8  # rows at which an action is changed; and how far that is followed
_AGREED, _AGREED_ON_AVERAGE = 4.0, 36.0  # an effect's square over its variance among the members, to be a real one
_SLIGHT = 0.01  # of a column's spread: an average effect that is smaller is none


class Replayed(NamedTuple):
    """One step of each episode that is `going`. Arrays are `[member, episode, ...]`."""

    age: int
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

    def replay(
        self, first: np.ndarray, choose: Callable[[np.ndarray, np.ndarray, Any], Any], steps: int, seed: Any
    ) -> Iterator[Replayed]:
        """From the rows `first`. `choose(rows, going, age)` gives the actions of the episodes that are going."""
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

    def transitions(self, choose: Callable[[np.ndarray, np.ndarray, Any], Any], steps: int, seed: Any) -> Transitions:
        """About so many `steps`, of whole episodes, for a learner."""
        episodes = self.episodes
        count = 1 + int(steps / MEMBERS / episodes.lengths.mean())
        played = list(
            self.replay(np.random.default_rng(seed).choice(episodes.starts, count), choose, episodes.horizon, seed)
        )
        _, going, rows, action, reward, following, ended = (np.array(part) for part in zip(*played, strict=True))
        limit = (np.arange(len(played)) == episodes.horizon - 1)[:, None, None]

        def by_episode(part: np.ndarray) -> np.ndarray:
            return np.moveaxis(part, 0, 2)[np.moveaxis(going & (~limit | episodes.clocked), 0, 2)]

        rows, action, reward, following, ended = map(by_episode, (rows, action, reward, following, ended | limit))
        no_masks = np.ones((len(rows), 0), bool)
        return Transitions(
            rows, no_masks, action, reward, np.zeros(len(rows)), following, no_masks, ended, ended & False
        )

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

            for step in self.replay(first, choose, min(_PROBED_STEPS, left[first].max()), 0):
                known = step.age < left[first]
                change = step.following[:, known] - episodes.observation[first[known] + step.age + 1]
                change = np.where(self.coding.real, change / self.coding.spread, change != 0)
                squares, variance = (change.mean(axis=0) ** 2).mean(axis=0), change.var(axis=0, ddof=1).mean(axis=0)
                moved |= squares > _AGREED * variance + (_SLIGHT / 10) ** 2
                if not step.age:
                    average = change.mean(axis=1)
                    moved |= average.mean(axis=0) ** 2 > _AGREED_ON_AVERAGE * average.var(axis=0, ddof=1) + _SLIGHT**2
        return moved
