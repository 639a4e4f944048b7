"""The rules of `rules/arbiters.py` for a batch. Tests hold the two to the same chances of each action."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..rules import arbiters
from .feeds import Feeds


class Wishes:
    """`values[batch, goal, action]`, which are minus infinity for an action that is not legal."""

    def __init__(self, values: Any, feeds: Feeds) -> None:
        self.values, self.feeds = values, feeds
        self.losses = values.max(axis=2, keepdims=True) - values
        self.goals, self.actions = values.shape[1:]

    @cached_property
    def suggestions(self) -> Any:
        """`[batch, goal]`."""
        return self.feeds.pick_top(self.values)

    def suggestion_of(self, goal: Any) -> Any:
        return np.take_along_axis(self.suggestions, goal[:, None], axis=1)[:, 0]

    def losses_under(self, action: Any) -> Any:
        """`[batch, goal]`."""
        return np.where(self.flags(action)[:, None], self.losses, 0.0).sum(axis=2)

    def flags(self, actions: Any) -> Any:
        """With a new last axis, along which only each action's own place is true."""
        return actions[..., None] == np.arange(self.actions)


def forgiven(values: Any, indifference: float) -> Any:
    best = values.max(axis=2, keepdims=True)
    return np.where(best - values <= indifference, best, values)


def _worst_unhappiness_suggested(wishes: Wishes) -> Any:
    return np.where(wishes.flags(wishes.suggestions).any(axis=1), -wishes.losses.max(axis=1), -np.inf)


def _negotiated(wishes: Wishes) -> Any:
    """The stake rises with every change of leader, so there are no more changes than goals."""
    leader, stake = np.floor(wishes.feeds.uniform() * wishes.goals).astype(np.int64), 0.0
    for _ in range(wishes.goals):
        losses = wishes.losses_under(wishes.suggestion_of(leader))
        loss = losses.max(axis=1)
        leader, stake = np.where(loss > stake, wishes.feeds.pick_top(losses), leader), np.maximum(loss, stake)
    return wishes.flags(wishes.suggestion_of(leader)).astype(float)


def _look_ahead(wishes: Wishes) -> Any:
    start = wishes.feeds.pick_top(-wishes.losses.sum(axis=1))
    losses = wishes.losses_under(start)
    wish = wishes.suggestion_of(wishes.feeds.pick_top(losses))
    return wishes.flags(np.where(losses.max(axis=1) > wishes.losses_under(wish).max(axis=1), wish, start)).astype(float)


def _pessimist(wishes: Wishes) -> Any:
    suggested = wishes.flags(wishes.suggestions)
    fears = np.where(suggested.any(axis=1, keepdims=True), wishes.losses, -np.inf).max(axis=2, keepdims=True)
    return np.where(suggested, fears, -np.inf).max(axis=1)


_SCORES: dict[Any, Callable[[Wishes], Any]] = {
    arbiters.worst_unhappiness: lambda wishes: -wishes.losses.max(axis=1),
    arbiters.worst_unhappiness_suggested: _worst_unhappiness_suggested,
    arbiters.negotiated: _negotiated,
    arbiters.look_ahead: _look_ahead,
    arbiters.pessimist: _pessimist,
    arbiters.best_happiness: lambda wishes: wishes.values.max(axis=1),
    arbiters.collective: lambda wishes: -wishes.losses.sum(axis=1),
    arbiters.maximin: lambda wishes: wishes.values.min(axis=1),
}


def scores_by(arbiter: arbiters.Arbiter, wishes: Wishes) -> Any:
    """`[batch, action]`; the top one wins."""
    if arbiter.rule not in _SCORES:
        raise InputError(
            "This policy cannot be exported, since it calls an arbiter of yours. Deploy it with "
            "townhall.load(path, functions={'method': ...})."
        )
    return _SCORES[arbiter.rule](wishes)
