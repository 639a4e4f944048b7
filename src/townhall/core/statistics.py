"""Counting what each goal gets: discounted returns where episodes end, and reward per step where they do not."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..jit.arrays import record_type
from ..jit.compiling import compiled
from .transitions import Transitions

# Steps of an endless life are not independent, so its samples are batch means (Law and Kelton, 2000, section 9.5).
BATCH = 256
BAD_EPISODES = 0.05  # the worst in twenty
KEPT_EPISODES = 2_000  # whose returns are kept one by one, to tell how bad the bad ones are
_FORGOTTEN = 1e-100  # a discount below this counts as 0, since arithmetic on denormals is slow

COUNTS = record_type(episodes="i8", steps="i8", batch="i8")  # a batch's length is a power of two
SUMS = record_type(
    gamma="f8",
    discount="f8",
    running="f8",  # this episode's discounted return so far
    first="f8",  # the first episode's: sums are taken from it, which keeps the variance accurate
    total="f8",
    squares="f8",
    lowest="f8",
    highest="f8",
    undiscounted="f8",  # over all steps
    batch="f8",  # the reward in this batch so far
    batch_squares="f8",
    batch_lowest="f8",
    batch_highest="f8",
)


class Statistics(NamedTuple):
    """One COUNTS, and SUMS for each goal and then the overall score. Those of many runs have a leading axis."""

    counts: np.ndarray
    sums: np.ndarray
    returns: np.ndarray  # [episode, goal and score] of the first episodes, as far as there is room

    @classmethod
    def zeros(cls, gammas: ArrayLike, runs: tuple[int, ...] = (), batch: int = BATCH, kept: int = 0) -> "Statistics":
        columns = np.size(gammas)
        made = cls(np.zeros((*runs, 1), COUNTS), np.zeros((*runs, columns), SUMS), np.zeros((*runs, kept, columns)))
        made.counts["batch"], made.sums["gamma"], made.sums["discount"] = batch, gammas, 1
        made.clear()
        return made

    @property
    def episodes(self) -> np.ndarray:
        """The `returns` of one run, as far as they are filled."""
        return self.returns[: self.counts["episodes"][0]]

    def clear(self) -> None:
        """An episode that is under way will count in full."""
        self.counts["episodes"] = self.counts["steps"] = 0
        for field in "first", "total", "squares", "undiscounted", "batch", "batch_squares":
            self.sums[field] = 0
        self.sums["lowest"] = self.sums["batch_lowest"] = math.inf
        self.sums["highest"] = self.sums["batch_highest"] = -math.inf

    def means(self) -> tuple[np.ndarray, np.ndarray]:
        """The discounted return and the reward per step. With no episode ended, the one under way is the sample."""
        sums, episodes, steps = self.sums, self.counts["episodes"], self.counts["steps"]
        discounted = np.where(episodes, sums["first"] + sums["total"] / np.maximum(episodes, 1), sums["running"])
        return discounted, sums["undiscounted"] / np.maximum(steps, 1)

    def drop_episode(self) -> None:
        """The episode under way will not count."""
        self.sums["running"], self.sums["discount"] = 0, 1


def horizon_of(gamma: float, discount: float) -> int:
    """The step by which the discount has fallen to `discount`."""
    return 2**62 if gamma >= 1 else 1 + int(math.log(discount) / math.log(max(gamma, discount)))


@compiled
def statistics_of(many: Statistics, run: int) -> Statistics:
    return Statistics(many.counts[run], many.sums[run], many.returns[run])


@compiled
def count_reward(statistics: Statistics, column: int, reward: float) -> None:
    counts, sums = statistics.counts[0], statistics.sums[column]
    sums.running += sums.discount * reward
    sums.discount = sums.discount * sums.gamma if sums.discount > _FORGOTTEN else 0.0
    sums.undiscounted += reward
    sums.batch += reward
    if counts.steps & (counts.batch - 1) == 0:
        sums.batch_squares += sums.batch**2
        sums.batch_lowest, sums.batch_highest = min(sums.batch, sums.batch_lowest), max(sums.batch, sums.batch_highest)
        sums.batch = 0.0


@compiled
def count_episode(statistics: Statistics) -> None:
    counts = statistics.counts[0]
    for column in range(len(statistics.sums)):
        sums = statistics.sums[column]
        if counts.episodes == 0:
            sums.first = sums.running
        if counts.episodes < len(statistics.returns):
            statistics.returns[counts.episodes, column] = sums.running
        sums.total += sums.running - sums.first
        sums.squares += (sums.running - sums.first) ** 2
        sums.lowest, sums.highest = min(sums.running, sums.lowest), max(sums.running, sums.highest)
        sums.running, sums.discount = 0.0, 1.0
    counts.episodes += 1


@compiled
def count_step(statistics: Statistics, rewards: np.ndarray, ended: bool) -> None:
    statistics.counts[0].steps += 1
    for column in range(len(rewards)):
        count_reward(statistics, column, rewards[column])
    if ended:
        count_episode(statistics)


@compiled
def count_transitions(statistics: Statistics, steps: Transitions) -> None:
    goals = steps.reward.shape[1]
    for step in range(len(steps.action)):
        statistics.counts[0].steps += 1
        for goal in range(goals):
            count_reward(statistics, goal, steps.reward[step, goal])
        count_reward(statistics, goals, steps.score[step])
        if steps.terminated[step] or steps.truncated[step]:
            count_episode(statistics)
