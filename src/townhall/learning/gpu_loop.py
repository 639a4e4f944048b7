"""The loop that runs lives on a GPU, a thread for each, from the same rules as on the CPU."""

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from ..envs.compiled import CompiledWorld
from ..errors import InputError
from ..jit import gpu
from ..jit.compiling import compiled
from ..jit.gpu import local_array
from .living import Bodies, Body
from .mind import GOING, RUN, TALLY, VOICE, Array, Mind, one
from .population import Population
from .tailoring import Pattern, pattern_for

MOST_VALUES = 4096  # actions × goals: each thread has a desk of its own
_MOST_LOCAL_STATE = 2048  # cells; a larger state stays in the card's main memory
_SECONDS_PER_LAUNCH = 0.2


def live_on_gpu(
    world: CompiledWorld, population: Population, bodies: Bodies, statuses: Array, watch: Callable[[int], None]
) -> None:
    """Go on until no run's status is GOING, in batches that fit on the card. The host's arrays are then current."""
    kernel, minds = kernel_for(world, population), population.minds
    with gpu.CARD:
        shared = gpu.upload(bodies._replace(states=None, streams=None))  # type: ignore[arg-type]
        own = minds, bodies.states, bodies.streams, statuses
        run_bytes = sum(array[0].nbytes for array in (*minds[:-1], *minds.lottery, *own[1:]))
        size = int(min(gpu.free_bytes() / run_bytes, len(statuses)))
        if not size:
            raise InputError(f"One run takes {run_bytes / 1e9:.2g} GB, more than the GPU has free. Use the device cpu.")
        for start in range(0, len(statuses), size):
            batch = gpu.each_array(lambda array: array[start : start + size], own)  # noqa: B023
            _live_batch(kernel, shared, batch, population.learning, watch)


def _live_batch(
    kernel: Any, shared: Bodies, batch: tuple[Mind, Array, Array, Array], learning: bool, watch: Callable[[int], None]
) -> None:
    minds, states, streams, statuses = batch
    card_minds, card_states, card_streams, card_statuses = gpu.upload(batch)
    bodies, steps = shared._replace(states=card_states, streams=card_streams), 256
    while (statuses == GOING).any():
        began, before = time.perf_counter(), minds.run["left"].clip(0).sum()
        gpu.launch(kernel, len(statuses), card_minds, bodies, card_statuses, steps)
        steps = int(steps * min(_SECONDS_PER_LAUNCH / (time.perf_counter() - began), 8)) + 1
        gpu.download(card_statuses, statuses)
        gpu.download(card_minds.run, minds.run)
        watch(int(before - minds.run["left"].clip(0).sum()))
    for name in Mind._fields[:-1] if learning else ("stream", "voices", "tally"):
        gpu.download(getattr(card_minds, name), getattr(minds, name))
    gpu.download(card_states, states)
    gpu.download(card_streams, streams)


def kernel_for(world: CompiledWorld, population: Population) -> Any:
    if (values := population.design.actions * len(population.voices)) > MOST_VALUES:
        raise InputError(
            f"{world.name} has {values:,} actions × goals, and a GPU takes up to {MOST_VALUES:,}. Use the device cpu."
        )
    return _kernel(pattern_for(world, population), world.state_size)


@compiled
def _copy(source: Array, target: Array) -> None:
    for cell in range(len(target)):
        target[cell] = source[cell]


@functools.cache
def _kernel(pattern: Pattern, state_size: int) -> Any:
    (decide, move, absorb), rules = pattern.life, pattern.rules
    new_desk = gpu.cuda().jit(device=True, inline="always")(pattern.desk_maker(local_array))
    run_words, voice_words = RUN.itemsize // 8, len(rules.radix) * VOICE.itemsize // 8
    tally_words = (pattern.goals + 1) * TALLY.itemsize // 8 * rules.tallying
    small = state_size <= _MOST_LOCAL_STATE
    state_cells, tallying = state_size * small, bool(rules.tallying)

    def gpu_loop(minds: Mind, bodies: Bodies, statuses: Array, steps: int) -> None:
        run = cuda.grid(1)
        if run >= len(statuses) or statuses[run] != GOING:
            return
        # What every step touches is copied to local arrays, which can stay in registers. Records go as whole words.
        home = one(minds, run)
        record, voices = local_array((run_words,), np.uint64), local_array((voice_words,), np.uint64)
        tally, state = local_array((tally_words,), np.uint64), local_array((state_cells,), np.int32)
        stream, world_stream = local_array((1,), np.uint64), local_array((1,), np.uint64)
        _copy(home.run.view(np.uint64), record)
        _copy(home.voices.view(np.uint64), voices)
        _copy(home.tally.view(np.uint64), tally)
        _copy(bodies.states[run], state)
        stream[0], world_stream[0] = home.stream[0], bodies.streams[run, 0]
        mind = Mind(
            record.view(RUN),
            stream,
            voices.view(VOICE),
            home.q,
            home.visits,
            home.w,
            home.lookup,
            home.masks,
            tally.view(TALLY) if tallying else home.tally,
            home.lottery,
        )
        body = Body(
            bodies.constants, bodies.sizes, bodies.max_steps, state if small else bodies.states[run], world_stream
        )
        desk, status, turn = new_desk(), GOING, 0
        mind.run[0].located = 0  # the desk is fresh
        while status == GOING and turn < steps:
            status = decide(rules, mind, desk, body)
            if status == GOING:
                move(mind, desk, body)
                status = absorb(rules, mind, desk, body)
            turn += 1
        statuses[run], home.stream[0], bodies.streams[run, 0] = status, stream[0], world_stream[0]
        _copy(record, home.run.view(np.uint64)[:run_words])
        _copy(voices, home.voices.view(np.uint64)[:voice_words])
        _copy(tally, home.tally.view(np.uint64)[:tally_words])
        _copy(state, bodies.states[run, :state_cells])

    return gpu.gpu_kernel(gpu_loop)
