"""The compiled loops that run a batch on one core."""

import functools
from collections.abc import Callable

import numba

from ...envs.compiled import CompiledWorld
from ...envs.faults import DONE
from ...jit.arrays import on_stack
from ...jit.compiling import kernel
from ...jit.inlining import ShortLoopCompiler, UnrolledCompiler
from .batch import Batch
from .specialisation import Specialisation, specialise, stepping_for
from .state import Array, Flags, LearnerState, Scratch, learner_of
from .step import Rule
from .world_step import WorldStates, world_of

# Takes up to so many steps in each run whose status is GOING.
Loop = Callable[[LearnerState, WorldStates, Array, int], None]


def loop_for(world: CompiledWorld, batch: Batch, specialised: bool) -> Loop:
    """The general loop serves every built-in method and shape. A specialised one serves one, and faster."""
    if specialised:
        return _specialised(specialise(world, batch))
    loop = _general(stepping_for(world, batch, False))
    return functools.partial(loop, batch.flags(), batch.new_scratch(batch.spec.masked))


@functools.cache
def _general(take_steps: Rule) -> Callable[..., None]:
    def general_loop(
        flags: Flags, scratch: Scratch, learners: LearnerState, worlds: WorldStates, statuses: Array, steps: int
    ) -> None:
        for at in range(len(statuses)):
            run = learner_of(learners, at), scratch, world_of(worlds, at)
            statuses[at], _ = take_steps(flags, steps, run, statuses[at], None, DONE)

    return kernel(general_loop, compiler=ShortLoopCompiler)


@functools.cache
def _specialised(shape: Specialisation) -> Loop:
    take_steps, flags = shape.take_steps, shape.flags
    new_scratch = numba.njit(inline="always")(shape.scratch_maker(on_stack))

    def specialised_loop(learners: LearnerState, worlds: WorldStates, statuses: Array, steps: int) -> None:
        scratch, other_scratch = new_scratch(), new_scratch()
        for at in range(0, len(statuses), 2):  # more than two at a time would crowd the cache
            beside = min(at + 1, len(statuses) - 1)
            run = learner_of(learners, at), scratch, world_of(worlds, at)
            other = learner_of(learners, beside), other_scratch, world_of(worlds, beside)
            other_status = statuses[beside] if beside != at else DONE
            status, statuses[beside] = take_steps(flags, steps, run, statuses[at], other, other_status)
            statuses[at] = status

    return kernel(specialised_loop, compiler=UnrolledCompiler)
