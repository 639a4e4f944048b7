"""What a bandit knows about one goal: a `table[row, arm]` and a `head` of single numbers. Higher is better."""

import math

import numpy as np

from ..jit.compiling import compiled
from ..rules.step_sizes import step_size_at
from ..rules.ties import larger

# Rows of the table. Stores hold the rows before KEPT and the head, so a change to either needs a new store format.
VALUE, COUNT, VARIANCE = 0, 1, 2
BLUR = 3  # the variance of VALUE over that of one reward: 1 / COUNT for a sample average
PLANNED = 4  # this row and the next three: the four above, as they were when PLAN was made
RESIDUE = 8  # what rounding has dropped from VALUE
PREFERENCE, MINIMUM = 9, 10
PLAN = 11  # what the explorer would otherwise work out again for every choice
KEPT = 12
SHARE, SCORE, CENTRE, WIDTH, BELOW, MASS, SCALE = range(KEPT, KEPT + 7)  # scratch space
ROWS = KEPT + 7

# Entries of the head.
TOTAL, MEAN, SPREAD, LOWEST, HIGHEST = range(5)  # over all arms; SPREAD is the variance
FRACTIONAL = 5  # 1 once a reward has been neither 0 nor 1
FAILURE = 6  # a failure among rewards of 0 and 1: 0, or −1 where they are costs
STEP_SCALE, STEP_POWER = 7, 8
FROM_FIRST = 9  # 1 if the first reward replaces an estimate's starting value, whatever the step size
FRESH = 10  # 1 while PLAN holds
SETTINGS = 11  # this entry and the next three: the explorer's settings
LEADER, RIVAL, REFERENCE, TEMPERATURE = range(15, 19)  # the explorer's notes on its plan
HEAD = 19


@compiled
def count_pull(table: np.ndarray, head: np.ndarray, arm: int) -> float:
    """Count a reward, and return the step size for it."""
    count = table[COUNT, arm] + 1
    table[COUNT, arm] = count
    return step_size_at(head[STEP_SCALE], head[STEP_POWER], count)


@compiled
def record(table: np.ndarray, head: np.ndarray, arm: int, reward: float) -> None:
    """Take a reward into its arm's estimate and variance, and into those over all arms."""
    step = count_pull(table, head, arm)
    if head[FROM_FIRST]:
        step = larger(step, 1 / table[COUNT, arm])
    value, kept = table[VALUE, arm], 1 - step
    error = reward - value - table[RESIDUE, arm]
    # Kahan's sum: after a billion rewards a move can be smaller than the estimate's last digit.
    move = step * error + table[RESIDUE, arm]
    table[VALUE, arm] = value + move if kept > 0 else reward
    table[RESIDUE, arm] = move - (table[VALUE, arm] - value) if kept > 0 else 0.0
    table[VARIANCE, arm] = kept * (table[VARIANCE, arm] + step * error * error)
    table[BLUR, arm] = kept * kept * table[BLUR, arm] + step * step

    first = head[TOTAL] == 0
    head[TOTAL] += 1
    step, error = 1 / head[TOTAL], reward - head[MEAN]
    head[MEAN] += step * error
    head[SPREAD] = (1 - step) * (head[SPREAD] + step * error * error)
    head[LOWEST] = reward if first else -larger(-reward, -head[LOWEST])
    head[HIGHEST] = reward if first else larger(reward, head[HIGHEST])
    head[FRACTIONAL] = larger(head[FRACTIONAL], 1.0 * ((reward != head[FAILURE]) & (reward != head[FAILURE] + 1)))


@compiled
def forget(table: np.ndarray, head: np.ndarray, initial: float) -> None:
    """Go back to knowing nothing, keeping the settings."""
    for arm in range(table.shape[1]):
        table[VALUE, arm], table[BLUR, arm] = initial, 1.0
        table[COUNT, arm] = table[VARIANCE, arm] = table[RESIDUE, arm] = table[PREFERENCE, arm] = 0.0
    head[TOTAL] = head[MEAN] = head[SPREAD] = head[LOWEST] = head[HIGHEST] = head[FRACTIONAL] = head[FRESH] = 0.0
    head[LEADER], head[RIVAL] = 0.0, math.inf


@compiled
def movement(table: np.ndarray, head: np.ndarray) -> float:
    """How far the estimates have come since the plan, in standard errors and growth; busy arms count for more."""
    arms, moved = table.shape[1], 0.0
    for arm in range(arms):
        count, before = table[COUNT, arm], table[PLANNED + COUNT, arm]
        if count != before:
            error = math.sqrt(larger(table[VARIANCE, arm], head[SPREAD]) * table[BLUR, arm])
            shift = abs(table[VALUE, arm] - table[PLANNED + VALUE, arm]) / larger(error, 1e-300)
            moved += (count / head[TOTAL] + 1 / arms) * (shift + shift * shift + (count - before) / (before + 1))
    return moved


@compiled
def mark_planned(table: np.ndarray, head: np.ndarray) -> None:
    for row in range(PLANNED):
        for arm in range(table.shape[1]):
            table[PLANNED + row, arm] = table[row, arm]
    head[FRESH] = 1.0
