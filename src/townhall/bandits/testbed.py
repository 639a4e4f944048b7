"""The testbed: many independent runs of an explorer on simulated arms."""

import dataclasses
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.showing import recorded
from ..errors import InputError, WrongType, number, unknown, whole
from ..jit.gpu import check_device
from ..rules.explorers import EpsilonGreedy, Explorer, epsilon_greedy
from ..rules.step_sizes import StepSize
from ..rules.streams import new_stream, settle_seed
from . import testbed_loop as loop
from .arms import MOST_ARMS, bounded
from .curves import Curves, CurveSet
from .exploring.estimates import HEAD, ROWS
from .exploring.registry import configure, label, rules_of
from .exploring.thompson import BetaThompson

REWARDS = ("gaussian", "bernoulli")
CLASSIC = (EpsilonGreedy(0.0), EpsilonGreedy(0.01), EpsilonGreedy(0.1))
MOST_STEPS = 10_000_000
_SWEPT_PROBLEM = ("arms", "noise", "drift", "step_size")
# Where a step works on every arm, it is one long chain of waits, which other runs can fill. Many arms need no help.
_TOGETHER, _FEW_ARMS = 8, 32
Block = tuple[np.ndarray, np.ndarray]


@recorded
def testbed(
    explorer: Explorer | list[Explorer] | tuple[Explorer, ...] = CLASSIC,
    arms: int | None = None,
    runs: int = 2000,
    steps: int = 1000,
    seed: int | None = None,
    *,
    means: ArrayLike | None = None,
    rewards: str = "gaussian",
    noise: float = 1.0,
    drift: float = 0.0,
    step_size: StepSize = "sample-average",
    workers: int | None = None,
    device: str = "cpu",
    progress: Callable[[float], None] | None = None,
) -> Any:
    """The `Curves` of an explorer, or the `CurveSet` of a list of them, which all meet the same arms.

    Each run draws its `arms` (10 by default) true means from N(0, 1), or from 0..1 for "bernoulli" rewards, unless
    `means` gives them. Gaussian rewards have the standard deviation `noise`. With `drift`, each mean takes a random
    step of that standard deviation after every choice. The result does not depend on the number of `workers`.
    `device="cuda"` plays the runs on a GPU.
    """
    seed = settle_seed(seed)
    check_device(device)
    if isinstance(explorer, list | tuple):
        if not explorer:
            raise InputError("Give at least one explorer.")
        options: dict[str, Any] = {"means": means, "rewards": rewards, "noise": noise, "drift": drift, "device": device}
        options |= {"step_size": step_size, "workers": workers, "arms": arms, "runs": runs, "steps": steps}
        return CurveSet(_each([options | {"explorer": each} for each in explorer], seed, progress))
    rules = rules_of(explorer)
    runs, steps = whole("runs", runs, 1), whole("steps", steps, 1, MOST_STEPS)
    workers = whole("workers", workers, 1, 1024) if workers is not None else os.cpu_count() or 1
    if rewards not in REWARDS:
        raise unknown("kind of rewards", rewards, REWARDS)
    if isinstance(explorer, BetaThompson) and rewards != "bernoulli":
        raise InputError('BetaThompson needs rewards from 0 to 1: give rewards="bernoulli", or use Thompson.')
    given, arms = _means(means, arms, rewards)
    problem = loop.ArmProblem(
        steps=steps,
        final_from=steps - max(steps // 10, 1),
        bernoulli=rewards == "bernoulli",
        noise=number("noise", noise, 0, 1e100),
        drift=number("drift", drift, 0, 1e100),
        centre=float(given.mean()) if len(given) else 0.0,
        initial=float(explorer.initial),
        key=new_stream(seed)[0],
    )
    head, settings = np.zeros(HEAD), tuple(map(float, explorer.settings(steps)))
    configure(head, explorer, step_size, steps)
    plain = drift == 0 and step_size == "sample-average" and not any(settings[2:])
    if device == "cuda":
        from .testbed_gpu import play_on_gpu

        played = play_on_gpu(rules, plain, problem, settings, head, given, arms, runs, progress)
        return Curves(label(explorer), seed, runs, problem.centre, *played)
    scans_arms = drift > 0 or explorer.explore is not epsilon_greedy
    together = _TOGETHER if scans_arms and arms <= _FEW_ARMS else 1
    play = loop.block_kernel(rules, plain, together)
    size = _block_size(runs, arms + steps * (1 + scans_arms * arms // 4))

    def play_block(first: int) -> Block:
        block = np.zeros((steps, loop.COLUMNS)), np.zeros((loop.TOTALS, 2))
        space = _apart(together, arms), _apart(together, ROWS, arms)
        play(problem, settings, head, given, first, min(first + size, runs), *space, *block)
        return block

    blocks = _in_order(play_block, range(0, runs, size), workers)
    sums, totals = next(blocks)
    for done, block in enumerate(blocks, 2):
        sums += block[0]
        totals += block[1]
        if progress:
            progress(min(done * size / runs, 1.0))
    return Curves(label(explorer), seed, runs, problem.centre, sums, totals)


@recorded
def sweep(
    explorer: Explorer,
    parameter: str,
    values: Iterable[Any],
    *,
    seed: int | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> CurveSet:
    """The testbed at each of `values` for one of the explorer's settings, or for arms, noise, drift or step_size."""
    rules_of(explorer)
    own = [field.name for field in dataclasses.fields(explorer)]
    if parameter not in (*own, *_SWEPT_PROBLEM):
        raise unknown("parameter to sweep", parameter, (*own, *_SWEPT_PROBLEM))
    if not (values := list(bounded("values", values))):
        raise InputError(f"Give at least one value for {parameter}.")
    if parameter in _SWEPT_PROBLEM:
        jobs = [options | {"explorer": explorer, parameter: value} for value in values]
    else:
        jobs = [options | {"explorer": dataclasses.replace(explorer, **{parameter: value})} for value in values]
    return CurveSet(_each(jobs, settle_seed(seed), progress), parameter, values)


def _each(jobs: list[dict[str, Any]], seed: int, progress: Callable[[float], None] | None) -> list[Curves]:
    def part(done: int) -> Callable[[float], None] | None:
        return progress and (lambda share: progress((done + share) / len(jobs)))

    return [testbed(**job, seed=seed, progress=part(done)) for done, job in enumerate(jobs)]


def _means(means: ArrayLike | None, arms: int | None, rewards: str) -> tuple[np.ndarray, int]:
    if means is None:
        return np.empty(0), whole("arms", 10 if arms is None else arms, 1, MOST_ARMS)
    if isinstance(means, str) or not isinstance(means, Iterable):
        raise WrongType(f"means must be a list with a number per arm, not {means!r}.")
    low, high = (0, 1) if rewards == "bernoulli" else (-1e100, 1e100)
    listed = enumerate(bounded("means", means))
    given = np.array([number(f"The mean of {rewards} arm {at}", mean, low, high) for at, mean in listed])
    if arms is not None and arms != len(given):
        raise InputError(f"There are {len(given)} means, but arms is {arms}. Leave arms out.")
    return given, whole("The number of means", len(given), 1, MOST_ARMS)


def _block_size(runs: int, work_per_run: int) -> int:
    """Runs for a few milliseconds. Blocks are sized by the job alone and added in order, so workers change no digit."""
    eighth = -(-runs // 8)
    return max(min(250_000 // work_per_run, eighth), 40_000 // work_per_run, min(eighth, 4))


def _apart(*shape: int) -> np.ndarray:
    """Zeros that share no cache line with another thread's."""
    return np.zeros(math.prod(shape) + 32)[16:-16].reshape(shape)


def _in_order(work: Callable[[int], Block], starts: range, workers: int) -> Iterator[Block]:
    """Like `Executor.map`, but only a few results are held at a time."""
    if workers == 1 or len(starts) == 1:
        yield from map(work, starts)
        return
    with ThreadPoolExecutor(workers) as pool:
        waiting: deque[Future[Block]] = deque()
        for start in starts:
            waiting.append(pool.submit(work, start))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
