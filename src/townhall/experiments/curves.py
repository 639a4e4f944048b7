"""Learning curves in a Gymnasium environment, from the rewards that any kind of learner is paid."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..control.actor import Actor
from ..learning.scores import Score


class Tallied:
    """Stands in for `actor`, and notes each reward that it observes. `gammas` are by goal, then the score's."""

    def __init__(self, actor: Actor, gammas: Sequence[float]) -> None:
        self.act, self._observe, self._row = actor.act, actor.observe, actor._paying.row
        self._gammas = np.array(gammas)
        self._paid, self._ended = bytearray(), bytearray()
        self._running, self._age = np.zeros(len(self._row)), 0  # of the episode under way

    def observe(self, reward: Any, seen: Any, terminated: bool, truncated: bool, info: Any, legal: Any) -> None:
        self._observe(reward, seen, terminated, truncated, info, legal=legal)
        self._paid += self._row.tobytes()
        self._ended.append(1 if terminated or truncated else 0)

    def snapshot(self) -> list[Any]:
        return [np.array(self._paid, np.uint8), np.array(self._ended, np.uint8), self._running, self._age]

    def restore(self, snapshot: list[Any]) -> None:
        paid, ended, self._running, self._age = snapshot
        self._paid, self._ended = bytearray(paid.data), bytearray(ended.data)

    def take_score(self) -> Score:
        """Of the steps since the last call. An episode counts in full when it ends."""
        rewards = np.frombuffer(self._paid).reshape(-1, len(self._row))
        ends, steps = np.flatnonzero(self._ended) + 1, np.arange(len(rewards))
        self._paid, self._ended = bytearray(), bytearray()
        starts, episode = np.r_[-self._age, ends], np.searchsorted(ends, steps, "right")
        returns = np.zeros((len(starts), len(self._row)))
        returns[0] = self._running
        np.add.at(returns, episode, rewards * self._gammas ** (steps - starts[episode])[:, None])
        self._running, self._age = returns[-1], len(rewards) - starts[-1]
        discounted = returns[:-1].mean(axis=0) if len(ends) else self._running
        unknown, per_step = np.zeros(len(self._row)), rewards.sum(axis=0) / max(len(rewards), 1)
        return Score(discounted, unknown, per_step, unknown, np.zeros(0), len(ends), len(rewards))
