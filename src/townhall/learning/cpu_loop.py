"""The compiled loops that run lives on one core."""

import functools
from collections.abc import Callable

import numba

from ..envs.compiled import CompiledWorld
from ..jit.compiling import kernel
from ..jit.inlining import ShortLoopCompiler, UnrolledCompiler
from ..jit.lowlevel import on_stack
from .living import Bodies, body_of
from .mind import DONE, GOING, Array, Desk, Mind, Rules, one
from .population import Population
from .tailoring import Life, Pattern, life_for, pattern_for

Loop = Callable[[Mind, Bodies, Array, int], None]  # takes up to that many steps in each run whose status is GOING


def loop_for(world: CompiledWorld, population: Population, tailored: bool) -> Loop:
    """The general loop serves every built-in method and shape. A tailored one is a few times faster, and serves one."""
    if tailored:
        return _tailored(pattern_for(world, population))
    loop = _general(life_for(world, population, False))
    return functools.partial(loop, population.rules(), population.new_desk(population.design.masked))


@functools.cache
def _general(live: Life) -> Callable[..., None]:
    decide, move, absorb = live

    def general_loop(rules: Rules, desk: Desk, minds: Mind, bodies: Bodies, statuses: Array, steps: int) -> None:
        for run in range(len(statuses)):
            mind, body, status, turn = one(minds, run), body_of(bodies, run), statuses[run], 0
            while status == GOING and turn < steps:
                status = decide(rules, mind, desk, body)
                if status == GOING:
                    move(mind, desk, body)
                    status = absorb(rules, mind, desk, body)
                turn += 1
            statuses[run] = status

    return kernel(general_loop, compiler=ShortLoopCompiler)


@functools.cache
def _tailored(pattern: Pattern) -> Loop:
    (decide, move, absorb), rules = pattern.life, pattern.rules
    new_desk = numba.njit(inline="always")(pattern.desk_maker(on_stack))

    def tailored_loop(minds: Mind, bodies: Bodies, statuses: Array, steps: int) -> None:
        # Two runs take turns, so that one's arithmetic hides the other's waits. More would crowd the cache.
        desk, other_desk = new_desk(), new_desk()
        for run in range(0, len(statuses), 2):
            other = min(run + 1, len(statuses) - 1)
            mind, body, status = one(minds, run), body_of(bodies, run), statuses[run]
            other_mind, other_body = one(minds, other), body_of(bodies, other)
            other_status, turn = statuses[other] if other != run else DONE, 0
            while (status == GOING or other_status == GOING) and turn < steps:
                if status == GOING:
                    status = decide(rules, mind, desk, body)
                if other_status == GOING:
                    other_status = decide(rules, other_mind, other_desk, other_body)
                if status == GOING:
                    move(mind, desk, body)
                if other_status == GOING:
                    move(other_mind, other_desk, other_body)
                if status == GOING:
                    status = absorb(rules, mind, desk, body)
                if other_status == GOING:
                    other_status = absorb(rules, other_mind, other_desk, other_body)
                turn += 1
            statuses[other] = other_status
            statuses[run] = status

    return kernel(tailored_loop, compiler=UnrolledCompiler)
