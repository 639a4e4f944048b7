"""Upper confidence bounds."""

import math
from dataclasses import dataclass

import numpy as np

from ..choice.explorers import Explorer, Settings
from ..choice.ties import pick_top
from ..compiling import compiled
from ..errors import number
from .estimates import COUNT, FRESH, PLAN, SCORE, VALUE
from .rules import Rules, score_legal, share_top


@compiled
def note_bonus(table: np.ndarray, head: np.ndarray, arm: int, reward: float, settings: Settings) -> None:
    count = table[COUNT, arm]
    table[PLAN, arm] = settings[0] / math.sqrt(count) if count > 0 else math.inf


@compiled
def score_bounds(table: np.ndarray, head: np.ndarray, step: int, settings: Settings) -> None:
    if not head[FRESH]:
        for arm in range(table.shape[1]):
            note_bonus(table, head, arm, 0.0, settings)
        head[FRESH] = 1.0
    growth = math.sqrt(math.log(step)) if step > 1 else 1e-300  # not 0, which would spoil an untried arm's infinity
    for arm in range(table.shape[1]):
        table[SCORE, arm] = table[VALUE, arm] + growth * table[PLAN, arm]


@compiled
def ucb_act(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    score_bounds(table, head, step, settings)
    return pick_top(table[SCORE], stream)


@compiled
def ucb_shares(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> None:
    score_bounds(table, head, step, settings)
    score_legal(table, SCORE, legal)
    share_top(table)


@dataclass(frozen=True)
class UCB1(Explorer):
    """Untried arms first, then the highest estimate + c √(ln t / n): t rewards in all, n of them from that arm.

    `c` is in the rewards' units; √2 is meant for rewards from 0 to 1. For bandits only.
    """

    c: float = math.sqrt(2)
    explore = None  # type: ignore[assignment]
    bandit_rules = Rules(ucb_act, ucb_shares, note_bonus)

    def __post_init__(self) -> None:
        super().__post_init__()
        number("c", self.c, 0)

    def settings(self, steps: int | None) -> Settings:
        return float(self.c), 0.0, 0.0, 0.0
