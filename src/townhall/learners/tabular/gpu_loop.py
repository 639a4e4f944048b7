"""The loop that runs a batch on a GPU, a thread for each run, from the same rules as on the CPU."""

import functools
import time
from typing import Any

import numpy as np
from numba import cuda

from ...core.progress import Watch
from ...core.statistics import COUNTS, SUMS, Statistics, statistics_of
from ...envs.compiled import CompiledWorld
from ...envs.faults import DONE, GOING
from ...errors import InputError
from ...jit import gpu
from ...jit.compiling import compiled
from ...jit.gpu import in_pairs, local_array
from .batch import Batch
from .specialisation import Specialisation, specialise
from .state import HEAD, RUN, Array, LearnerState, learner_of
from .world_step import WorldState, WorldStates

MOST_VALUES = 4096  # actions × goals: each thread has scratch space of its own
_MOST_LOCAL_STATE = 2048  # cells; a larger state stays in the card's main memory
_LARGE = "q", "visits", "w"  # the tables that stay on the card
_SECONDS_PER_LAUNCH = 0.2  # so that Ctrl-C and progress get their turn
_FIRST_LAUNCH, _MOST_GROWTH = 256, 8  # steps, and the factor by which a launch may outgrow the last


def run_on_gpu(world: CompiledWorld, batch: Batch, worlds: WorldStates, statuses: Array, watch: Watch) -> None:
    """Go on until no run's status is GOING, in parts that fit on the card.

    If all fits at once, the batch's largest tables stay there. Its other arrays are current on the host.
    """
    kernel = kernel_for(world, batch)
    with gpu.CARD:
        shared = gpu.upload(worlds._replace(states=None, streams=None, statistics=None))  # type: ignore[arg-type]
        arrays = *batch.learners, *worlds.statistics, worlds.states, worlds.streams, statuses
        run_bytes = sum(array.nbytes for array in arrays if isinstance(array, np.ndarray)) / len(statuses)
        size = int(min(gpu.free_bytes() / run_bytes, len(statuses)))
        if not size:
            raise InputError(f"One run takes {run_bytes / 1e9:.2g} GB, more than the GPU has free. Use the device cpu.")
        if size == len(statuses):
            batch.learners = _with_tables_on_card(batch.learners)
        own = batch.learners, worlds.states, worlds.streams, worlds.statistics, statuses
        for start in range(0, len(statuses), size):
            part = gpu.each_array(functools.partial(_rows, slice(start, start + size)), own)
            _run_part(kernel, shared, part, batch.learning, watch)


def _rows(runs: slice, array: Array) -> Array:
    return array if len(array) == 1 else array[runs]  # a table that all share is in every part


def _with_tables_on_card(learners: LearnerState) -> LearnerState:
    alike = not learners.run["step"].any()  # before the first step, every run has the same tables
    moved: dict[str, Any] = {
        name: gpu.OnCard.repeating(table[0], len(table)) if alike else gpu.OnCard(gpu.upload(table))
        for name in _LARGE
        if isinstance(table := getattr(learners, name), np.ndarray) and table.size
    }
    return learners._replace(**moved)


def _run_part(kernel: Any, shared: WorldStates, part: tuple[Any, ...], learning: bool, watch: Watch) -> None:
    learners, states, streams, statistics, statuses = part
    card_learners, card_states, card_streams, card_statistics, card_statuses = gpu.upload(part)
    worlds = shared._replace(states=card_states, streams=card_streams, statistics=card_statistics)
    steps = _FIRST_LAUNCH
    while (statuses == GOING).any():
        began, before = time.perf_counter(), learners.run["left"].clip(0).sum()
        gpu.launch(kernel, len(statuses), card_learners, worlds, card_statuses, steps)
        steps = int(steps * min(_SECONDS_PER_LAUNCH / (time.perf_counter() - began), _MOST_GROWTH)) + 1
        gpu.download(card_statuses, statuses)
        gpu.download(card_learners.run, learners.run)
        watch(int(before - learners.run["left"].clip(0).sum()))
    for name in LearnerState._fields if learning else ("stream", "heads"):
        gpu.download(getattr(card_learners, name), getattr(learners, name))
    for on_card, array in zip(
        (card_states, card_streams, *card_statistics), (states, streams, *statistics), strict=True
    ):
        gpu.download(on_card, array)


def kernel_for(world: CompiledWorld, batch: Batch) -> Any:
    if (values := batch.spec.actions.count * len(batch.heads)) > MOST_VALUES:
        raise InputError(
            f"{world.name} has {values:,} actions × goals, and a GPU takes up to {MOST_VALUES:,}. Use the device cpu."
        )
    return _kernel(specialise(world, batch), world.state_size)


@compiled
def _copy(source: Array, target: Array) -> None:
    for cell in range(len(target)):
        target[cell] = source[cell]


@functools.cache
def _kernel(shape: Specialisation, state_size: int) -> Any:
    take_steps, flags, even = shape.take_steps, shape.flags, shape.actions % 2 == 0
    new_scratch = gpu.cuda().jit(device=True, inline="always")(shape.scratch_maker(local_array))
    run_words, head_words = RUN.itemsize // 8, len(flags.radix) * HEAD.itemsize // 8
    count_words, sum_words = (
        size // 8 * flags.counting for size in (COUNTS.itemsize, (shape.goals + 1) * SUMS.itemsize)
    )
    small = state_size <= _MOST_LOCAL_STATE
    state_cells, counting = state_size * small, bool(flags.counting)

    def gpu_loop(learners: LearnerState, worlds: WorldStates, statuses: Array, steps: int) -> None:
        run = cuda.grid(1)
        if run >= len(statuses) or statuses[run] != GOING:
            return
        # What every step touches is copied to local arrays, which can stay in registers. Records go as whole words.
        home, kept = learner_of(learners, run), statistics_of(worlds.statistics, run)
        record, heads = local_array((run_words,), np.uint64), local_array((head_words,), np.uint64)
        counts, sums = local_array((count_words,), np.uint64), local_array((sum_words,), np.uint64)
        state = local_array((state_cells,), np.int32)
        stream, world_stream = local_array((1,), np.uint64), local_array((1,), np.uint64)
        _copy(home.run.view(np.uint64), record)
        _copy(home.heads.view(np.uint64), heads)
        _copy(kept.counts.view(np.uint64), counts)
        _copy(kept.sums.view(np.uint64), sums)
        _copy(worlds.states[run], state)
        stream[0], world_stream[0] = home.stream[0], worlds.streams[run, 0]
        learner = LearnerState(
            record.view(RUN),
            stream,
            heads.view(HEAD),
            in_pairs(home.q) if even else home.q,
            home.visits,
            home.w,
            home.lookup,
            home.masks,
            home.weights,
        )
        statistics = Statistics(counts.view(COUNTS), sums.view(SUMS), kept.returns) if counting else kept
        world = WorldState(
            worlds.constants,
            worlds.sizes,
            worlds.max_steps,
            state if small else worlds.states[run],
            world_stream,
            statistics,
        )
        learner.run[0].located = 0  # the scratch is fresh
        status, _ = take_steps(flags, steps, (learner, new_scratch(), world), GOING, None, DONE)
        statuses[run], home.stream[0], worlds.streams[run, 0] = status, stream[0], world_stream[0]
        _copy(record, home.run.view(np.uint64)[:run_words])
        _copy(heads, home.heads.view(np.uint64)[:head_words])
        _copy(counts, kept.counts.view(np.uint64)[:count_words])
        _copy(sums, kept.sums.view(np.uint64)[:sum_words])
        _copy(state, worlds.states[run, :state_cells])

    return gpu.gpu_kernel(gpu_loop)
