"""Floors that must hold in a share of episodes. Trials show which candidates do, and a floor on the mean finds more."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.intervals import wilson
from ..core.preferences import Preferences

_SURE = 1.28  # standard errors, for nine chances in ten
_FORGIVEN = 2  # a candidate is still worth measuring if flawless episodes that allow so many lapses would clear it
_AIM = 0.5  # of the lapses that are allowed: with more, no number of trials that can be afforded would clear it


class Lapses(NamedTuple):
    """`broken[candidate, limited goal]` of its `episodes[candidate, 1]` broke the floor. A share `allowed` may."""

    broken: np.ndarray
    episodes: np.ndarray
    allowed: np.ndarray

    @classmethod
    def of(cls, returns: Sequence[np.ndarray], preferences: Preferences) -> "Lapses":
        """From each candidate's `returns[episode, goal]`."""
        limited = preferences.limited
        broken = np.array([(~preferences.holds(each)).sum(axis=0)[limited] for each in returns])
        return cls(broken, np.array([[len(each)] for each in returns]), 1 - preferences.episodes[limited])

    def cleared(self, hopeful: bool = False) -> np.ndarray:
        """[candidate]: whether Wilson's bound on its lapses is allowed. If none's is, those that come nearest."""
        episodes = np.maximum(self.episodes + hopeful * _FORGIVEN / self.allowed, 1e-9)
        excess = (wilson(self.broken / episodes, episodes, _SURE) - self.allowed).max(axis=1, initial=0)
        return excess <= excess.min()


def with_mean_floors(preferences: Preferences, means: np.ndarray, lapses: Lapses) -> Preferences:
    """With a floor at the mean that best parts the candidates that seldom lapse from the rest, by `means[candidate]`.

    It lies half way between two of them, so the responses to it bisect.
    """
    floors, seldom = preferences.floors.copy(), lapses.broken <= _AIM * lapses.allowed * lapses.episodes
    for goal, passes in zip(np.flatnonzero(preferences.limited), seldom.T, strict=True):
        order = np.argsort(-means[:, goal], kind="stable")
        last = np.where(passes[order], 1, -1).cumsum().argmax()
        if last < len(order) - 1:
            floors[goal] = max(floors[goal], means[order[last : last + 1 + passes[order[last]]], goal].mean())
    return replace(preferences, floors=floors)
