"""Bandit rules for the explorers that start from the greedy arm: greedy, ε-greedy and users' own."""

import functools
from collections.abc import Callable

import numpy as np

from ...jit.compiling import compiled
from ...rules.explorers import Settings, epsilon_greedy, scheduled
from ...rules.ties import larger, pick_top
from .estimates import LEADER, RUNNER_UP, SCORE, SHARE, VALUE
from .rules import BanditRules, normalise, score_legal, share_top, spread_epsilon, top_two

TRIALS = 1000  # draws that stand in for a user's explorer's chances: about ± 0.03, in some microseconds


@compiled
def greedy_arm(table: np.ndarray, head: np.ndarray, stream: np.ndarray) -> int:
    """No other arm is above RUNNER_UP, so the arms are searched only when the leader falls to it."""
    leader = int(head[LEADER])
    if table[VALUE, np.uint64(leader)] > head[RUNNER_UP]:
        return leader
    leader, second = top_two(table, VALUE, stream)
    head[LEADER], head[RUNNER_UP] = leader, second
    return leader


@compiled
def note_runner_up(table: np.ndarray, head: np.ndarray, arm: int, reward: float, settings: Settings) -> None:
    if arm != int(head[LEADER]):
        head[RUNNER_UP] = larger(table[VALUE, arm], head[RUNNER_UP])


@compiled
def epsilon_greedy_shares(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> None:
    score_legal(table, VALUE, legal)
    share_top(table)
    spread_epsilon(table, legal, scheduled(settings, step))


@functools.cache
def rules_around(explore: Callable[..., int]) -> BanditRules:
    """The rules for an `Explorer.explore`. Where its chances are unknown, the shares are those of TRIALS draws."""

    @compiled
    def act(
        table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
    ) -> int:
        return explore(greedy_arm(table, head, stream), table[VALUE], legal, step, settings, stream)

    @compiled
    def tried_shares(
        table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
    ) -> None:
        score_legal(table, VALUE, legal)
        for arm in range(table.shape[1]):
            table[SHARE, arm] = 0.0
        for _ in range(TRIALS):
            table[SHARE, explore(pick_top(table[SCORE], stream), table[SCORE], legal, step, settings, stream)] += 1
        normalise(table, SHARE)

    return BanditRules(act, epsilon_greedy_shares if explore is epsilon_greedy else tried_shares, note_runner_up)
