"""The compiled loops that run lives on one core."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ..compiling import compiled, edition, kernel, one_of
from ..inlining import ShortLoopCompiler, UnrolledCompiler
from ..lowlevel import on_stack
from ..worlds.compiled import CompiledWorld
from .engine import Rule
from .living import Bodies, body_of, life
from .mind import DONE, GOING, Array, Desk, Mind, Rules, one
from .population import Population
from .toolkit import alternatives

Life = tuple[Rule, Rule, Rule]
Loop = Callable[[Mind, Bodies, Array, int], None]  # takes up to that many steps in each run whose status is GOING


def loop_for(world: CompiledWorld, population: Population, tailored: bool) -> Loop:
    """The general loop serves every built-in method and shape. A tailored one is a few times faster, and serves one."""
    arbiters, explorers = alternatives(population.settings, only=tailored)
    parts = world.reset, world.step, world.mask
    live = _live(parts, arbiters, explorers, edition(*parts, *arbiters, *explorers))
    rules, design = population.rules(), population.design
    if tailored:
        radix = tuple(map(tuple, rules.radix.tolist()))
        return _tailored(live, (*rules[:-1], radix), design.actions, len(design.seats), design.masked)
    return functools.partial(_general(live), rules, population.new_desk(design.masked))


@functools.cache
def _live(world: tuple[Rule, ...], arbiters: tuple[Rule, ...], explorers: tuple[Rule, ...], edition: str) -> Life:
    reset, step, mask = map(compiled, world)
    return life(reset, step, mask, one_of(arbiters), one_of(explorers))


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
def _tailored(live: Life, fixed: tuple[Any, ...], actions: int, goals: int, masked: bool) -> Loop:
    decide, move, absorb = live
    rules = Rules._make((*fixed[:-1], np.array(fixed[-1], np.uint64)))
    slots, cells, legal = len(rules.radix), goals + 1, actions * masked
    voices = slots - 1

    @numba.njit(inline="always")  # so that the arrays belong to the loop
    def new_desk() -> Desk:
        return Desk(
            values=on_stack((actions, voices), np.float64),
            best=on_stack((voices,), np.float64),
            suggestions=on_stack((voices,), np.uint32),
            scores=on_stack((actions,), np.float64),
            legal=on_stack((legal,), np.bool_),
            rewards=on_stack((cells,), np.float64),
            targets=on_stack((voices,), np.float64),
            rows=on_stack((slots, 1), np.uint32),
            previous=on_stack((slots, 1), np.uint32),
            bids=on_stack((voices,), np.float64),
            stakes=on_stack((voices,), np.float64),
            agreed=on_stack((voices,), np.bool_),
        )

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
