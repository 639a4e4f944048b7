"""Runs of the testbed, from rules that allocate nothing, and the CPU loop over a block of runs."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..jit.arrays import on_stack
from ..jit.compiling import compiled, kernel
from ..rules.explorers import Settings
from ..rules.streams import draw_bits, scramble, uniform
from ..rules.ties import larger
from .exploring.distributions import normal
from .exploring.estimates import HEAD, STEP_POWER, STEP_SCALE, forget, smaller
from .exploring.rules import BanditRules

# Columns of `sums[step, column]`. Each is followed by the sum of its squares, but for OPTIMAL, which is 0 or 1.
REWARD, REGRET, OPTIMAL, COLUMNS = 0, 2, 4, 5
# Rows of `totals[row, (sum, sum of squares)]`, which are taken over runs.
ALL_REWARD, FINAL_REWARD, FINAL_OPTIMAL, TOTALS = range(4)
# A run's tally has its sums for those rows and then its regret, the best arm's mean, and this step's arm and reward.
LOST, BEST, ARM, PAID, TALLY = range(TOTALS, TOTALS + 5)
CHOOSING, PAYING = range(2)  # its streams: with one of their own, rewards do not depend on how an explorer draws


class ArmProblem(NamedTuple):
    steps: int
    final_from: int  # the first step of the last tenth
    bernoulli: bool
    noise: float
    drift: float
    centre: float  # taken off rewards before they are summed, so that an offset does not swamp their squares
    initial: float
    key: np.uint64


class Runs(NamedTuple):
    """The scratch space of runs that are played side by side. The first axis is theirs."""

    truths: np.ndarray  # [arm]: its mean
    tables: np.ndarray  # [row, arm], as in `estimates`
    heads: np.ndarray
    streams: np.ndarray  # [CHOOSING and PAYING, 1]
    tallies: np.ndarray


@compiled
def start_run(problem: ArmProblem, number: int, head: np.ndarray, means: np.ndarray, runs: Runs, run: int) -> None:
    """Seed the run's streams and set its arms, which are drawn if `means` is empty."""
    stream, truth, best = runs.streams[run, PAYING], runs.truths[run], -math.inf
    stream[0] = problem.key ^ scramble(np.uint64(number))
    stream[0] = draw_bits(stream)
    for arm in range(len(truth)):
        truth[arm] = means[arm] if len(means) else uniform(stream) if problem.bernoulli else normal(stream)
        best = larger(truth[arm], best)
    runs.streams[run, CHOOSING, 0] = draw_bits(stream)
    for entry in range(HEAD):
        runs.heads[run, entry] = head[entry]
    forget(runs.tables[run], runs.heads[run], problem.initial)
    for entry in range(TALLY):
        runs.tallies[run, entry] = best if entry == BEST else 0.0


@compiled
def drift_arms(problem: ArmProblem, truth: np.ndarray, stream: np.ndarray) -> float:
    best = -math.inf
    for arm in range(len(truth)):
        mean = truth[arm] + problem.drift * normal(stream)
        truth[arm] = smaller(larger(mean, 0.0), 1.0) if problem.bernoulli else mean
        best = larger(truth[arm], best)
    return best


@compiled
def add_alone(sums: np.ndarray, row: int, column: int, amount: float) -> None:
    sums[np.uint64(row), column] += amount


def playing_rule(rules: BanditRules, plain: bool, add: Callable[..., None]) -> Callable[..., None]:
    """The rule that plays `count` runs from number `first` on, and passes their figures to `add`.

    The runs take each stage of a step in turn, so that a processor can work on several at once. A `plain` rule knows
    that there is no drift, no schedule and no step size but the sample average. `legal` is empty.
    """
    act, _, adapt, record = rules

    @compiled
    def play(
        problem: ArmProblem,
        settings: Settings,
        head: np.ndarray,
        means: np.ndarray,
        legal: np.ndarray,
        first: int,
        count: int,
        runs: Runs,
        sums: Any,
        totals: Any,
    ) -> None:
        truths, tables, heads, streams, tallies = runs
        if plain:
            settings = settings[0], settings[1], 0.0, 0.0
        for run in range(count):
            start_run(problem, first + run, head, means, runs, run)
        for step in range(problem.steps):
            for run in range(count):
                tallies[run, ARM] = act(tables[run], heads[run], legal, step, settings, streams[run, CHOOSING])
            gains = squared_gains = regrets = squared_regrets = hits = 0.0
            final = 1.0 * (step >= problem.final_from)
            for run in range(count):
                tally, paying = tallies[run], streams[run, PAYING]
                arm: Any = np.uint64(np.int64(tally[ARM]))  # an unsigned index needs no wrapping
                mean = truths[run, arm]
                reward = 1.0 * (uniform(paying) < mean) if problem.bernoulli else mean + problem.noise * normal(paying)
                if plain:  # set here, where the compiler can see that they are constants
                    heads[run, STEP_SCALE] = heads[run, STEP_POWER] = 1.0
                record(tables[run], heads[run], arm, reward)
                gain, hit = reward - problem.centre, 1.0 * (mean == tally[BEST])
                regret = tally[LOST] + (tally[BEST] - mean)
                tally[PAID], tally[LOST] = reward, regret
                tally[ALL_REWARD] += gain
                tally[FINAL_REWARD] += final * gain
                tally[FINAL_OPTIMAL] += final * hit
                gains, squared_gains, hits = gains + gain, squared_gains + gain * gain, hits + hit
                regrets, squared_regrets = regrets + regret, squared_regrets + regret * regret
            for run in range(count):
                adapt(tables[run], heads[run], np.int64(tallies[run, ARM]), tallies[run, PAID], settings)
                if not plain and problem.drift > 0:
                    tallies[run, BEST] = drift_arms(problem, truths[run], streams[run, CHOOSING])
            add(sums, step, REWARD, gains)
            add(sums, step, REWARD + 1, squared_gains)
            add(sums, step, REGRET, regrets)
            add(sums, step, REGRET + 1, squared_regrets)
            add(sums, step, OPTIMAL, hits)
        for run in range(count):
            for row in range(TOTALS):
                mean = tallies[run, row] / (problem.steps - problem.final_from * (row != ALL_REWARD))
                add(totals, row, 0, mean)
                add(totals, row, 1, mean * mean)

    return play


@functools.cache
def block_kernel(rules: BanditRules, plain: bool, together: int) -> Any:
    """It plays so many runs `together`. One run alone keeps its figures in registers."""
    play = playing_rule(rules, plain, add_alone)

    def play_block(
        problem: ArmProblem,
        settings: Settings,
        head: np.ndarray,
        means: np.ndarray,
        first: int,
        stop: int,
        truths: np.ndarray,
        tables: np.ndarray,
        sums: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        heads, streams = on_stack((together, HEAD), np.float64), on_stack((together, 2, 1), np.uint64)
        runs = Runs(truths, tables, heads, streams, on_stack((together, TALLY), np.float64))
        legal = on_stack((0,), np.bool_)
        for start in range(first, stop, together):
            count = min(together, stop - start) if together > 1 else 1
            play(problem, settings, head, means, legal, start, count, runs, sums, totals)

    return kernel(play_block)
