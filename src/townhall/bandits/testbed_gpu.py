"""The testbed on a GPU. Each warp adds to sums of its own, so the same seed gives the same digits."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from ..errors import InputError
from ..jit import gpu
from ..jit.compiling import compiled
from ..jit.gpu import WARP, local_array
from ..rules.explorers import Settings
from .exploring.estimates import HEAD, ROWS
from .exploring.rules import BanditRules
from .testbed_loop import COLUMNS, TALLY, TOTALS, ArmProblem, Runs, playing_rule

# Fixed, and not taken from the card, since the number of threads sets the order in which sums are rounded.
_MOST_THREADS, _MOST_BYTES = 131_072, 2e9
_LEVELS, _ALL_LANES = WARP.bit_length() - 1, 2**WARP - 1


def play_on_gpu(
    rules: BanditRules,
    plain: bool,
    problem: ArmProblem,
    settings: tuple[float, ...],
    head: np.ndarray,
    means: np.ndarray,
    arms: int,
    runs: int,
    progress: Callable[[float], None] | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The sums and totals over all runs, which are played in batches."""
    warp_bytes = 8 * (problem.steps * COLUMNS + TOTALS * 2 + WARP * (ROWS + 1) * arms)
    warps = min(math.ceil(min(runs, _MOST_THREADS) / WARP), math.ceil(_MOST_BYTES / warp_bytes))
    kernel, threads = batch_kernel(rules, plain), warps * WARP
    with gpu.CARD:
        if warps * warp_bytes > gpu.free_bytes():
            raise InputError(f"This testbed needs {warps * warp_bytes / 1e9:.2g} GB, more than the GPU has free.")
        space = cuda.device_array((warps, ROWS + 1, arms, WARP))  # neighbouring threads read neighbouring cells
        sums, totals = cuda.device_array((warps, problem.steps, COLUMNS)), cuda.device_array((warps, TOTALS, 2))
        given = gpu.upload((head, means))
        for first in range(0, runs, threads):
            stop = min(first + threads, runs)
            gpu.launch(kernel, threads, problem, settings, *given, first, stop, space, sums, totals)
            if progress:
                progress(stop / runs)
        return _over_warps(sums), _over_warps(totals)


def _over_warps(parts: Any) -> np.ndarray:
    whole = cuda.device_array(parts.shape[1:])
    gpu.launch(summing_kernel(), whole.size, parts, whole)
    return whole.copy_to_host()


@functools.cache
def summing_kernel() -> Any:
    def add_up(parts: np.ndarray, whole: np.ndarray) -> None:
        row, column = divmod(cuda.grid(1), whole.shape[1])
        if row < len(whole):
            total = 0.0
            for warp in range(len(parts)):
                total += parts[warp, row, column]
            whole[row, column] = total

    return gpu.gpu_kernel(add_up)


@compiled
def _clear(array: np.ndarray) -> None:
    for row in range(array.shape[0]):
        for column in range(array.shape[1]):
            array[row, column] = 0.0


@compiled
def add_over_warp(share: tuple[np.ndarray, int, bool], row: int, column: int, amount: float) -> None:
    """`share` is the warp's sums, this thread's lane in the warp, and whether its run counts."""
    sums, lane, counts = share
    total = amount if counts else 0.0
    for level in range(_LEVELS):
        total += cuda.shfl_xor_sync(_ALL_LANES, total, 1 << level)
    if lane == 0:
        cuda.atomic.add(
            sums, (np.int64(row), column), total
        )  # nobody else adds here, but this need not wait for memory


@functools.cache
def batch_kernel(rules: BanditRules, plain: bool) -> Any:
    play = playing_rule(rules, plain, add_over_warp)

    def play_batch(
        problem: ArmProblem,
        settings: Settings,
        head: np.ndarray,
        means: np.ndarray,
        first: int,
        stop: int,
        space: np.ndarray,
        sums: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        run, (warp, lane) = first + cuda.grid(1), divmod(cuda.grid(1), WARP)
        if run - lane >= stop:  # the last warp plays in full, though some of its runs do not count
            return
        own = space[warp : warp + 1, :, :, lane]
        if first == 0:
            _clear(own[0])
            if lane == 0:
                _clear(sums[warp])
                _clear(totals[warp])
        heads, streams = local_array((1, HEAD), np.float64), local_array((1, 2, 1), np.uint64)
        runs = Runs(own[:, ROWS], own[:, :ROWS], heads, streams, local_array((1, TALLY), np.float64))
        own_sums, own_totals = (sums[warp], lane, run < stop), (totals[warp], lane, run < stop)
        play(problem, settings, head, means, local_array((0,), np.bool_), run, 1, runs, own_sums, own_totals)

    return gpu.gpu_kernel(play_batch)
