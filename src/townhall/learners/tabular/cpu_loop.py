"""The compiled loops that run a batch on one core."""

import functools
from collections.abc import Callable

import numba

from ...envs.compiled import CompiledWorld
from ...envs.faults import DONE, GOING
from ...jit.arrays import on_stack
from ...jit.compiling import kernel
from ...jit.inlining import ShortLoopCompiler, UnrolledCompiler
from .batch import Batch
from .specialisation import Specialisation, Stages, specialise, stages_for
from .state import Array, Flags, LearnerState, Scratch, learner_of
from .world_step import WorldStates, world_of

Loop = Callable[
    [LearnerState, WorldStates, Array, int], None
]  # takes up to that many steps in each run whose status is GOING


def loop_for(world: CompiledWorld, batch: Batch, specialised: bool) -> Loop:
    """The general loop serves every built-in method and shape. A specialised one serves one, and faster."""
    if specialised:
        return _specialised(specialise(world, batch))
    loop = _general(stages_for(world, batch, False))
    return functools.partial(loop, batch.flags(), batch.new_scratch(batch.spec.masked))


@functools.cache
def _general(stages: Stages) -> Callable[..., None]:
    decide, move, absorb = stages

    def general_loop(
        flags: Flags, scratch: Scratch, learners: LearnerState, worlds: WorldStates, statuses: Array, steps: int
    ) -> None:
        for run in range(len(statuses)):
            learner, world, status, turn = learner_of(learners, run), world_of(worlds, run), statuses[run], 0
            while status == GOING and turn < steps:
                status = decide(flags, learner, scratch, world)
                if status == GOING:
                    move(learner, scratch, world)
                    status = absorb(flags, learner, scratch, world)
                turn += 1
            statuses[run] = status

    return kernel(general_loop, compiler=ShortLoopCompiler)


@functools.cache
def _specialised(shape: Specialisation) -> Loop:
    (decide, move, absorb), flags = shape.stages, shape.flags
    new_scratch = numba.njit(inline="always")(shape.scratch_maker(on_stack))

    def specialised_loop(learners: LearnerState, worlds: WorldStates, statuses: Array, steps: int) -> None:
        # Two runs take turns, so that one's arithmetic hides the other's waits. More would crowd the cache.
        scratch, other_scratch = new_scratch(), new_scratch()
        for run in range(0, len(statuses), 2):
            other = min(run + 1, len(statuses) - 1)
            learner, world, status = learner_of(learners, run), world_of(worlds, run), statuses[run]
            other_learner, other_world = learner_of(learners, other), world_of(worlds, other)
            other_status, turn = statuses[other] if other != run else DONE, 0
            while (status == GOING or other_status == GOING) and turn < steps:
                if status == GOING:
                    status = decide(flags, learner, scratch, world)
                if other_status == GOING:
                    other_status = decide(flags, other_learner, other_scratch, other_world)
                if status == GOING:
                    move(learner, scratch, world)
                if other_status == GOING:
                    move(other_learner, other_scratch, other_world)
                if status == GOING:
                    status = absorb(flags, learner, scratch, world)
                if other_status == GOING:
                    other_status = absorb(flags, other_learner, other_scratch, other_world)
                turn += 1
            statuses[other] = other_status
            statuses[run] = status

    return kernel(specialised_loop, compiler=UnrolledCompiler)
