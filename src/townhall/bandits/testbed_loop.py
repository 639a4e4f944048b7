"""One run of the testbed, from rules that allocate nothing, and the CPU loop over a block of runs."""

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
from .exploring.estimates import HEAD, STEP_POWER, STEP_SCALE, VALUE, count_pull, forget, record, smaller
from .exploring.rules import BanditRules

# Columns of `sums[step, column]`. Each is followed by the sum of its squares, but for OPTIMAL, which is 0 or 1.
REWARD, REGRET, OPTIMAL, COLUMNS = 0, 2, 4, 5
# Rows of `totals[row, (sum, sum of squares)]`, which are taken over runs.
ALL_REWARD, FINAL_REWARD, FINAL_OPTIMAL, TOTALS = range(4)
_DRAWN_AHEAD = 256


class ArmProblem(NamedTuple):
    steps: int
    final_from: int  # the first step of the last tenth
    bernoulli: bool
    noise: float
    drift: float
    centre: float  # taken off rewards before they are summed, so that an offset does not swamp their squares
    initial: float
    key: np.uint64


@compiled
def start_run(problem: ArmProblem, run: int, means: np.ndarray, truth: np.ndarray, stream: np.ndarray) -> float:
    """Seed the run's stream and set its arms, which are drawn if `means` is empty. Returns the best arm's mean."""
    stream[0] = problem.key ^ scramble(np.uint64(run))
    stream[0] = draw_bits(stream)
    best = -math.inf
    for arm in range(len(truth)):
        truth[arm] = means[arm] if len(means) else uniform(stream) if problem.bernoulli else normal(stream)
        best = larger(truth[arm], best)
    return best


@compiled
def drift_arms(problem: ArmProblem, truth: np.ndarray, stream: np.ndarray) -> float:
    best = -math.inf
    for arm in range(len(truth)):
        mean = truth[arm] + problem.drift * normal(stream)
        truth[arm] = smaller(larger(mean, 0.0), 1.0) if problem.bernoulli else mean
        best = larger(truth[arm], best)
    return best


@compiled
def add(sums: np.ndarray, row: int | np.uint64, column: int, amount: float) -> None:
    sums[row, column] += amount


def run_rule(rules: BanditRules) -> Callable[..., None]:
    """The rule that plays one run and adds it to `sums` and `totals`.

    The arrays from `truth` to `luck` are the run's own scratch space, and `legal` is empty. The rewards' luck is drawn
    ahead, which keeps calls out of the inner loop; the length of `luck` changes no result.
    """
    act, _, adapt, values_only = rules

    @compiled
    def play_run(
        problem: ArmProblem,
        settings: Settings,
        run: int,
        means: np.ndarray,
        legal: np.ndarray,
        truth: np.ndarray,
        table: np.ndarray,
        head: np.ndarray,
        streams: np.ndarray,
        luck: np.ndarray,
        sums: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        choosing, paying = streams[:1], streams[1:]
        best = start_run(problem, run, means, truth, paying)
        choosing[0] = draw_bits(paying)
        forget(table, head, problem.initial)
        start, regret, earned_early, earned, hits = 0, 0.0, 0.0, 0.0, 0.0
        while start < problem.steps:
            if start == problem.final_from:
                earned_early, earned, hits = earned, 0.0, 0.0
            size = min(len(luck), (problem.final_from if start < problem.final_from else problem.steps) - start)
            for at in range(size):
                luck[at] = uniform(paying) if problem.bernoulli else problem.noise * normal(paying)
            for at in range(size):
                # Unsigned indices need no wrapping.
                arm: Any = np.uint64(act(table, head, legal, start + at, settings, choosing))
                step, mean = np.uint64(start + at), truth[arm]
                reward = 1.0 * (luck[at] < mean) if problem.bernoulli else mean + luck[at]
                if values_only:
                    table[VALUE, arm] += count_pull(table, head, arm) * (reward - table[VALUE, arm])
                else:
                    record(table, head, arm, reward)
                adapt(table, head, np.int64(arm), reward, settings)

                gain, hit = reward - problem.centre, 1.0 * (mean == best)
                regret, earned, hits = regret + (best - mean), earned + gain, hits + hit
                add(sums, step, REWARD, gain)
                add(sums, step, REWARD + 1, gain * gain)
                add(sums, step, REGRET, regret)
                add(sums, step, REGRET + 1, regret * regret)
                add(sums, step, OPTIMAL, hit)
                if problem.drift > 0:
                    best = drift_arms(problem, truth, choosing)
            start += size
        last = problem.steps - problem.final_from
        for row, total in enumerate(((earned_early + earned) / problem.steps, earned / last, hits / last)):
            add(totals, row, 0, total)
            add(totals, row, 1, total * total)

    return play_run


@functools.cache
def block_kernel(rules: BanditRules, plain: bool) -> Any:
    """A `plain` loop knows that there is no drift, no schedule and no step size but the sample average."""
    play_run = run_rule(rules)

    def play_block(
        problem: ArmProblem,
        settings: Settings,
        first: int,
        stop: int,
        means: np.ndarray,
        legal: np.ndarray,
        truth: np.ndarray,
        table: np.ndarray,
        head: np.ndarray,
        sums: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        own_head, luck = on_stack((HEAD,), np.float64), on_stack((_DRAWN_AHEAD,), np.float64)
        streams = on_stack((2,), np.uint64)
        for entry in range(HEAD):
            own_head[entry] = head[entry]
        if plain:
            own_head[STEP_SCALE] = own_head[STEP_POWER] = 1.0
            settings = settings[0], settings[1], 0.0, 0.0
            steps, final_from, bernoulli, noise, _, centre, initial, key = problem
            problem = ArmProblem(steps, final_from, bernoulli, noise, 0.0, centre, initial, key)
        for run in range(first, stop):
            play_run(problem, settings, run, means, legal[:0], truth, table, own_head, streams, luck, sums, totals)

    return kernel(play_block)
