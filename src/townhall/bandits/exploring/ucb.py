"""Upper confidence bounds."""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import number
from ...jit.compiling import compiled
from ...rules.explorers import Explorer, Settings
from .estimates import CACHED, COUNT, FRESH, LEADER, REFERENCE, RUNNER_UP, SCORE, VALUE
from .rules import BanditRules, score_legal, share_top, top_two


@compiled
def note_bonus(table: np.ndarray, head: np.ndarray, arm: int, reward: float, settings: Settings) -> None:
    count = table[COUNT, arm]
    table[CACHED, arm] = settings[0] / math.sqrt(count) if count > 0 else math.inf


@compiled
def growth_at(step: int) -> float:
    return math.sqrt(math.log(step)) if step > 1 else 1e-300  # not 0, which would spoil an untried arm's infinity


@compiled
def score_bounds(table: np.ndarray, head: np.ndarray, growth: float, settings: Settings) -> None:
    if not head[FRESH]:
        for arm in range(table.shape[1]):
            note_bonus(table, head, arm, 0.0, settings)
        head[FRESH] = 1.0
    for arm in range(table.shape[1]):
        table[SCORE, arm] = table[VALUE, arm] + growth * table[CACHED, arm]


@compiled
def ucb_act(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    """No other bound has risen faster than c × growth since the last search, so the leader is often known at once."""
    growth, leader = growth_at(step), int(head[LEADER])
    if (
        table[VALUE, leader] + growth * table[CACHED, leader]
        > head[RUNNER_UP] + (growth - head[REFERENCE]) * settings[0]
    ):
        return leader
    score_bounds(table, head, growth, settings)
    leader, second = top_two(table, SCORE, stream)
    head[LEADER], head[RUNNER_UP], head[REFERENCE] = leader, second, growth
    return leader


@compiled
def ucb_shares(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> None:
    score_bounds(table, head, growth_at(step), settings)
    score_legal(table, SCORE, legal)
    share_top(table)


@dataclass(frozen=True)
class UCB1(Explorer):
    """Untried arms first, then the highest estimate + c √(ln t / n): t rewards in all, n of them from that arm.

    `c` is in the rewards' units; √2 is meant for rewards from 0 to 1 (Auer, Cesa-Bianchi and Fischer 2002).
    For bandits only.
    """

    c: float = math.sqrt(2)
    explore = None  # type: ignore[assignment]
    bandit_rules = BanditRules(ucb_act, ucb_shares, note_bonus)

    def __post_init__(self) -> None:
        super().__post_init__()
        number("c", self.c, 0)

    def settings(self, steps: int | None) -> Settings:
        return float(self.c), 0.0, 0.0, 0.0
