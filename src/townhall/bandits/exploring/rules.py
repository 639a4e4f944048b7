"""The form in which an explorer plays a bandit, and the steps that explorers share."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...jit.compiling import compiled
from ...rules.explorers import Settings, allowed
from ...rules.streams import uniform
from ...rules.ties import larger, pick_equal
from .estimates import MINIMUM, SCORE, SHARE, record_value, smaller


@compiled
def no_adapting(table: np.ndarray, head: np.ndarray, arm: int, reward: float, settings: Settings) -> None:
    pass


class BanditRules(NamedTuple):
    """Compiled rules over the table and head of `estimates`. An empty `legal` mask allows every arm."""

    act: Callable[..., int]
    """(table, head, legal, step, settings, stream): draw an arm. The testbed uses it, with an empty mask."""
    shares: Callable[..., None]
    """(table, head, legal, step, settings, stream): write each arm's chance under `act` to the SHARE row."""
    adapt: Callable[..., None] = no_adapting
    """(table, head, arm, reward, settings): called after each reward has been recorded."""
    record: Callable[..., None] = record_value
    """(table, head, arm, reward): keep as much of what `estimates.record` does as the rules read. For the testbed."""


@compiled
def score_legal(table: np.ndarray, row: int, legal: np.ndarray) -> None:
    for arm in range(table.shape[1]):
        table[SCORE, arm] = table[row, arm] if allowed(legal, arm) else -math.inf


@compiled
def top_of(table: np.ndarray, row: int) -> float:
    top = -math.inf
    for arm in range(table.shape[1]):
        top = larger(table[row, arm], top)
    return top


@compiled
def top_two(table: np.ndarray, row: int, stream: np.ndarray) -> tuple[int, float]:
    """An arm with the row's highest entry, and the highest of the others: one pass, unless there is a tie."""
    leader, top, second = 0, -math.inf, -math.inf
    for arm in range(table.shape[1]):
        entry = table[row, arm]
        second = larger(second, smaller(entry, top))
        leader = arm if entry > top else leader
        top = larger(entry, top)
    return pick_equal(table[row], top, stream) if second == top else leader, second


@compiled
def total_of(table: np.ndarray, row: int) -> float:
    total = 0.0
    for arm in range(table.shape[1]):
        total += table[row, arm]
    return total


@compiled
def normalise(table: np.ndarray, row: int) -> None:
    total = total_of(table, row)
    for arm in range(table.shape[1]):
        table[row, arm] /= total


@compiled
def share_top(table: np.ndarray) -> None:
    """Equal shares for the arms with the highest SCORE."""
    top, tied = top_of(table, SCORE), 0
    for arm in range(table.shape[1]):
        tied += table[SCORE, arm] == top
    share = 1 / tied
    for arm in range(table.shape[1]):
        table[SHARE, arm] = share if table[SCORE, arm] == top else 0.0


@compiled
def spread_epsilon(table: np.ndarray, legal: np.ndarray, epsilon: float) -> None:
    """Take `epsilon` of the shares, and spread it evenly over the legal arms."""
    count = 0
    for arm in range(table.shape[1]):
        count += allowed(legal, arm)
    each = epsilon / count
    for arm in range(table.shape[1]):
        table[SHARE, arm] = (1 - epsilon) * table[SHARE, arm] + (each if allowed(legal, arm) else 0.0)


@compiled
def lift_to_minimum(table: np.ndarray, legal: np.ndarray) -> None:
    """Raise each legal arm to its MINIMUM share; the others pay in proportion to what they have above theirs."""
    owed, spare = 0.0, 0.0
    for arm in range(table.shape[1]):
        gap = table[MINIMUM, arm] * allowed(legal, arm) - table[SHARE, arm]
        owed += larger(gap, 0.0)
        spare += larger(-gap, 0.0)
    if owed > 0:
        kept = larger(1 - owed / larger(spare, owed), 0.0)
        for arm in range(table.shape[1]):
            least = table[MINIMUM, arm] * allowed(legal, arm)
            table[SHARE, arm] = least + kept * larger(table[SHARE, arm] - least, 0.0)


@compiled
def draw_from(table: np.ndarray, row: int, total: float, stream: np.ndarray) -> int:
    """An arm with a chance in proportion to its entry in `row`. Counting beats a branch that nothing can predict."""
    point, passed, drawn = uniform(stream) * total, 0.0, 0
    for arm in range(table.shape[1] - 1):
        passed += table[row, arm]
        drawn += passed <= point
    while table[row, drawn] == 0 and drawn > 0:  # rounding can leave the sum short of the total
        drawn -= 1
    return drawn


@compiled
def draw_share(table: np.ndarray, legal: np.ndarray, stream: np.ndarray) -> tuple[int, float]:
    """The arm is drawn from the very shares that are reported, so its probability is exact."""
    lift_to_minimum(table, legal)
    arm = draw_from(table, SHARE, 1.0, stream)
    return arm, min(table[SHARE, arm], 1.0)
