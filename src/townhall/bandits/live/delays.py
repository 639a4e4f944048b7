"""Without a window: noticing that the choices still waiting are mostly zeros, and counting them as such.

If clicks are sent at once and zeros later, the busiest arm has the most zeros on their way, looks best, and so stays
busiest. By Little's law, the zeros that are overdue next to the clicks are about 1 − (the delay of clicks) / (the delay
of zeros) of the waiting choices. Delays are counted in choices, from the ids.
"""

import math

import numpy as np

from ...jit.compiling import compiled
from ...rules.ties import larger
from ..exploring.estimates import (
    COUNT,
    DELAY_COUNT,
    DELAY_MEAN,
    HIGHEST,
    INVERSE_SIZE,
    LOWEST,
    NONZERO,
    TOTAL,
    VALUE,
    VARIANCE,
    WAITING,
    WINDOWED,
    smaller,
)
from ..exploring.rules import total_of

NO_DELAY = -1  # stands for the delay of a reward that has no id
EVIDENCE = 20  # the rewards of each kind, or the waiting choices, below which a pattern may be chance
SLOWER = math.log(2)  # zeros must take twice as long, in the geometric mean, which a few stragglers cannot move
UNANSWERED = 0.1  # waiting choices per reward, above which rewards that are all alike look like clicks without zeros


@compiled
def note_answer(table: np.ndarray, head: np.ndarray, arm: int, reward: float, delay: int) -> None:
    table[WAITING, arm] = larger(table[WAITING, arm] - 1, 0.0)
    if delay >= 0:
        kind = int(reward != 0)
        head[DELAY_COUNT + kind] += 1
        head[DELAY_MEAN + kind] += (math.log1p(delay) - head[DELAY_MEAN + kind]) / head[DELAY_COUNT + kind]


@compiled
def overdue_zeros(table: np.ndarray, head: np.ndarray) -> float:
    """The part of the waiting choices to count as zeros; 0 unless the signs are clear."""
    if head[WINDOWED]:
        return 0.0
    if head[LOWEST] == head[HIGHEST] != 0:
        return 1.0 * (total_of(table, WAITING) >= larger(EVIDENCE, UNANSWERED * head[TOTAL]))
    lag = head[DELAY_MEAN] - head[DELAY_MEAN + 1]
    if lag > SLOWER and head[DELAY_COUNT] >= EVIDENCE and head[DELAY_COUNT + 1] >= EVIDENCE:
        return 1 - math.exp(-lag)
    return 0.0


@compiled
def add_overdue_zeros(table: np.ndarray, head: np.ndarray) -> None:
    """Change the rows before SNAPSHOT and the range, as if those zeros had come. The caller puts them back."""
    part = overdue_zeros(table, head)
    for arm in range(table.shape[1]):
        zeros = part * table[WAITING, arm]
        if zeros > 0:
            count, value = table[COUNT, arm], table[VALUE, arm]
            kept = count / (count + zeros)
            table[VALUE, arm], table[COUNT, arm] = kept * value, count + zeros
            table[VARIANCE, arm] = kept * (table[VARIANCE, arm] + (1 - kept) * value * value)
            table[INVERSE_SIZE, arm] = kept * kept * table[INVERSE_SIZE, arm] + zeros / (count + zeros) ** 2
            table[INVERSE_SIZE, arm] = smaller(table[INVERSE_SIZE, arm], 1.0)
            table[NONZERO, arm] *= kept
            head[LOWEST], head[HIGHEST] = smaller(head[LOWEST], 0.0), larger(head[HIGHEST], 0.0)
