"""The testbed on a GPU. Each thread adds to sums of its own, so the same seed gives the same digits."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from ..errors import InputError
from ..jit import gpu
from ..jit.gpu import local_array
from ..rules.explorers import Settings
from .exploring.estimates import HEAD, ROWS
from .exploring.rules import BanditRules
from .testbed_loop import COLUMNS, TOTALS, ArmProblem, run_rule

# Fixed, and not taken from the card, since the number of threads sets the order in which sums are rounded.
_MOST_THREADS, _MOST_BYTES = 65_536, 2e9


def play_on_gpu(
    rules: BanditRules,
    problem: ArmProblem,
    settings: tuple[float, ...],
    head: np.ndarray,
    means: np.ndarray,
    arms: int,
    runs: int,
    progress: Callable[[float], None] | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The sums and totals over all runs, which are played in batches."""
    thread_bytes = 8 * (problem.steps * COLUMNS + TOTALS * 2 + (ROWS + 1) * arms)
    threads = min(runs, _MOST_THREADS, int(_MOST_BYTES / thread_bytes))
    with gpu.CARD:
        if threads * thread_bytes > gpu.free_bytes():
            raise InputError(f"This testbed needs {threads * thread_bytes / 1e9:.2g} GB, more than the GPU has free.")
        # The last axis is the thread's, so that neighbours read neighbouring cells.
        shapes = (ROWS + 1, arms), (problem.steps, COLUMNS), (TOTALS, 2)
        space, sums, totals = (cuda.device_array((*shape, threads)) for shape in shapes)
        given = gpu.upload((head, means))
        for first in range(0, runs, threads):
            stop = min(first + threads, runs)
            gpu.launch(batch_kernel(rules), threads, problem, settings, first, stop, *given, space, sums, totals)
            if progress:
                progress(stop / runs)
        return _over_threads(sums), _over_threads(totals)


def _over_threads(parts: Any) -> np.ndarray:
    whole = cuda.device_array(parts.shape[:2])
    gpu.launch(summing_kernel(), whole.size, parts, whole)
    return whole.copy_to_host()


@functools.cache
def summing_kernel() -> Any:
    def add_up(parts: np.ndarray, whole: np.ndarray) -> None:
        row, column = divmod(cuda.grid(1), whole.shape[1])
        if row < len(whole):
            total = 0.0
            for thread in range(parts.shape[2]):
                total += parts[row, column, thread]
            whole[row, column] = total

    return gpu.gpu_kernel(add_up)


@functools.cache
def batch_kernel(rules: BanditRules) -> Any:
    play_run = run_rule(rules)

    def play_batch(
        problem: ArmProblem,
        settings: Settings,
        first: int,
        stop: int,
        head: np.ndarray,
        means: np.ndarray,
        space: np.ndarray,
        sums: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        thread = cuda.grid(1)
        if first + thread >= stop:
            return
        truth, table = space[ROWS, :, thread], space[:ROWS, :, thread]
        own_sums, own_totals = sums[:, :, thread], totals[:, :, thread]
        if first == 0:
            for array in table, own_sums, own_totals:
                for row in range(array.shape[0]):
                    for column in range(array.shape[1]):
                        array[row, column] = 0.0
        own_head, streams = local_array((HEAD,), np.float64), local_array((2,), np.uint64)
        legal, luck = local_array((0,), np.bool_), local_array((1,), np.float64)
        for entry in range(HEAD):
            own_head[entry] = head[entry]
        run = first + thread
        play_run(problem, settings, run, means, legal, truth, table, own_head, streams, luck, own_sums, own_totals)

    return gpu.gpu_kernel(play_batch)
