"""What a bandit knows about one goal: a `table[row, arm]` and a `head` of single numbers. Higher is better."""

import math

import numpy as np

from ...jit.compiling import compiled
from ...rules.explorers import Settings
from ...rules.step_sizes import step_size_at
from ...rules.ties import larger

# Rows of the table. Stores hold the rows before KEPT and the head, so a change to either needs a new store format.
VALUE, COUNT, VARIANCE = 0, 1, 2
INVERSE_SIZE = 3  # 1 / the effective sample size behind VALUE: 1 / COUNT for a sample average
NONZERO = 4  # the share of rewards that were not 0
SNAPSHOT = 5  # this row and the next four: the five above, as they were when the shares were last worked out
COMPENSATION = 10  # what rounding has dropped from VALUE
PREFERENCE, MINIMUM = 11, 12
CACHED = 13  # what the explorer would otherwise work out again for every choice
LEAST, MOST = 14, 15  # the arm's extreme rewards
WAITING = 16  # choices whose reward has not been counted yet
REPEATS = 17  # the sum of visits × (visits − 1) over the visitors who have a key
KEPT = 18
SHARE, SCORE, CENTRE, WIDTH, BELOW, MASS, SCALE = range(KEPT, KEPT + 7)  # scratch space
ROWS = KEPT + 7

# Entries of the head.
TOTAL, MEAN, POOLED_VARIANCE, LOWEST, HIGHEST = range(5)  # over all arms
FRACTIONAL = 5  # 1 once a reward has been neither 0 nor 1
FAILURE = 6  # a failure among rewards of 0 and 1: 0, or −1 where they are costs
STEP_SCALE, STEP_POWER = 7, 8
FROM_FIRST = 9  # 1 if the first reward replaces an estimate's starting value, whatever the step size
FRESH = 10  # 1 while CACHED holds
SETTINGS = 11  # this entry and the next three: the explorer's settings
LEADER, RUNNER_UP, REFERENCE, TEMPERATURE = range(15, 19)  # the explorer's notes on what it has cached
PROCESS_NOISE = 19  # what INVERSE_SIZE of an idle arm grows by with each reward, where rewards drift
SNAPSHOT_RANGE = 20  # HIGHEST − LOWEST at the snapshot
WINDOWED = 21  # 1 if rewards are counted when their window closes
DELAY_COUNT, DELAY_MEAN = 22, 24  # two entries each, for zeros and for other rewards: see live/delays.py
HEAD = 26


@compiled
def smaller(first: float, second: float) -> float:
    return first if first < second else second


@compiled
def settings_in(head: np.ndarray) -> Settings:
    return head[SETTINGS], head[SETTINGS + 1], head[SETTINGS + 2], head[SETTINGS + 3]


@compiled
def count_pull(table: np.ndarray, head: np.ndarray, arm: int) -> float:
    """Count a reward, and return the step size for it."""
    count = table[COUNT, arm] + 1
    table[COUNT, arm] = count
    return step_size_at(head[STEP_SCALE], head[STEP_POWER], count)


@compiled
def record_value(table: np.ndarray, head: np.ndarray, arm: int, reward: float) -> None:
    """Take a reward into its arm's VALUE and COUNT only."""
    table[VALUE, arm] += count_pull(table, head, arm) * (reward - table[VALUE, arm])


@compiled
def record_mean(table: np.ndarray, head: np.ndarray, arm: int, reward: float) -> None:
    """Take a reward into the MEAN and TOTAL over all arms only."""
    head[TOTAL] += 1
    head[MEAN] += 1 / head[TOTAL] * (reward - head[MEAN])


@compiled
def age_others(table: np.ndarray, head: np.ndarray, arm: int) -> float:
    """Grow less sure of the idle arms, and return the Kalman gain P / (P + 1) for `arm`, where P is INVERSE_SIZE.

    The means are taken to be random walks (Granmo and Berg 2010). An arm that was idle is then tried again, and its
    new rewards weigh more.
    """
    own = table[INVERSE_SIZE, arm]
    for other in range(table.shape[1]):
        table[INVERSE_SIZE, other] = smaller(table[INVERSE_SIZE, other] + head[PROCESS_NOISE], 1.0)
    table[INVERSE_SIZE, arm] = own
    return own / (own + 1)


@compiled
def record(table: np.ndarray, head: np.ndarray, arm: int, reward: float) -> None:
    """Take a reward into its arm's estimate and variance, and into those over all arms."""
    step = count_pull(table, head, arm)
    if head[FROM_FIRST]:
        step = larger(step, 1 / table[COUNT, arm])
    if head[PROCESS_NOISE] > 0:
        step = larger(step, age_others(table, head, arm))
    value, kept = table[VALUE, arm], 1 - step
    error = reward - value - table[COMPENSATION, arm]
    # Kahan's sum: after a billion rewards a move can be smaller than the estimate's last digit.
    move = step * error + table[COMPENSATION, arm]
    table[VALUE, arm] = value + move if kept > 0 else reward
    table[COMPENSATION, arm] = move - (table[VALUE, arm] - value) if kept > 0 else 0.0
    table[VARIANCE, arm] = kept * (table[VARIANCE, arm] + step * error * error)
    table[INVERSE_SIZE, arm] = kept * kept * table[INVERSE_SIZE, arm] + step * step
    table[NONZERO, arm] += step * ((reward != 0) - table[NONZERO, arm])
    first = table[COUNT, arm] == 1
    table[LEAST, arm] = reward if first else smaller(reward, table[LEAST, arm])
    table[MOST, arm] = reward if first else larger(reward, table[MOST, arm])

    first = head[TOTAL] == 0
    error = reward - head[MEAN]
    record_mean(table, head, arm, reward)
    step = 1 / head[TOTAL]
    head[POOLED_VARIANCE] = (1 - step) * (head[POOLED_VARIANCE] + step * error * error)
    head[LOWEST] = reward if first else smaller(reward, head[LOWEST])
    head[HIGHEST] = reward if first else larger(reward, head[HIGHEST])
    head[FRACTIONAL] = larger(head[FRACTIONAL], 1.0 * ((reward != head[FAILURE]) & (reward != head[FAILURE] + 1)))


@compiled
def forget(table: np.ndarray, head: np.ndarray, initial: float) -> None:
    """Go back to knowing nothing, keeping the settings."""
    for arm in range(table.shape[1]):
        table[VALUE, arm], table[INVERSE_SIZE, arm] = initial, 1.0
        table[COUNT, arm] = table[VARIANCE, arm] = table[NONZERO, arm] = 0.0
        table[COMPENSATION, arm] = table[PREFERENCE, arm] = 0.0
    head[TOTAL] = head[MEAN] = head[POOLED_VARIANCE] = head[LOWEST] = head[HIGHEST] = 0.0
    head[FRACTIONAL] = head[FRESH] = head[LEADER] = 0.0
    head[RUNNER_UP] = math.inf


@compiled
def movement(table: np.ndarray, head: np.ndarray) -> float:
    """How far the estimates have come since the snapshot, in standard errors and growth; busy arms count for more."""
    arms, moved = table.shape[1], 0.0
    for arm in range(arms):
        count, before = table[COUNT, arm], table[SNAPSHOT + COUNT, arm]
        if count != before:
            error = math.sqrt(larger(table[VARIANCE, arm], head[POOLED_VARIANCE]) * table[INVERSE_SIZE, arm])
            shift = abs(table[VALUE, arm] - table[SNAPSHOT + VALUE, arm]) / larger(error, 1e-300)
            moved += (count / head[TOTAL] + 1 / arms) * (shift + shift * shift + abs(count - before) / (before + 1))
    if head[PROCESS_NOISE] > 0:
        for arm in range(arms):
            moved += abs(table[INVERSE_SIZE, arm] / table[SNAPSHOT + INVERSE_SIZE, arm] - 1) / arms
    return moved


@compiled
def take_snapshot(table: np.ndarray, head: np.ndarray) -> None:
    for row in range(SNAPSHOT):
        for arm in range(table.shape[1]):
            table[SNAPSHOT + row, arm] = table[row, arm]
    head[SNAPSHOT_RANGE], head[FRESH] = head[HIGHEST] - head[LOWEST], 1.0
