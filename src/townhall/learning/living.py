"""A life in a compiled world, a step at a time, as rules for the loops on the CPU and the GPU."""

from typing import Any, NamedTuple

import numpy as np

from ..jit.compiling import compiled
from .addressing import has_room, locate, some_legal
from .engine import Rule, begin_step, choose, end_step, learn, rewards_are_sound
from .mind import (
    BAD_ACTION,
    BAD_OBSERVATION,
    BAD_REWARD,
    DONE,
    FULL,
    GOING,
    NO_LEGAL_ACTION,
    Array,
    Desk,
    Mind,
    Rules,
)
from .values import look


class Body(NamedTuple):
    """A run's side of the world."""

    constants: Any
    sizes: Array  # of the senses
    max_steps: int  # of an episode
    state: Array
    stream: Array


class Bodies(NamedTuple):
    """Those of many runs."""

    constants: Any
    sizes: Array
    max_steps: int
    states: Array
    streams: Array


@compiled
def body_of(bodies: Bodies, run: int) -> Body:
    return Body(bodies.constants, bodies.sizes, bodies.max_steps, bodies.states[run], bodies.streams[run])


@compiled
def sense(mask: Rule, rules: Rules, mind: Mind, desk: Desk, body: Body) -> bool:
    """Find the rows for the world's state, unless a sense is out of its range."""
    for index in range(rules.radix.shape[1] - 1):
        if np.uint32(body.state[index]) >= body.sizes[index]:
            return False
    if len(desk.legal):
        mask(body.constants, body.state, desk.legal)
    locate(rules, mind, desk, body.state, 0)
    return True


def life(reset: Rule, step: Rule, mask: Rule, arbitrate: Rule, explore: Rule) -> tuple[Rule, Rule, Rule]:
    """The three parts of a step in this world. Each returns GOING if the next may follow."""

    @compiled
    def decide(rules: Rules, mind: Mind, desk: Desk, body: Body) -> int:
        run = mind.run[0]
        if run.left <= 0 and not (run.under_way and run.left > -run.overtime):
            return DONE
        if not (rules.plain or has_room(rules, mind, desk)):
            return FULL
        if not run.located:
            if not run.under_way:
                for cell in range(len(body.state)):
                    body.state[cell] = 0
                reset(body.constants, body.state, body.stream)
            if not sense(mask, rules, mind, desk, body):
                return BAD_OBSERVATION
            if not some_legal(desk):
                return NO_LEGAL_ACTION
            run.under_way = run.located = 1
        look(rules, mind, desk, begin_step(rules, mind))
        return GOING if choose(arbitrate, explore, rules, mind, desk) >= 0 else BAD_ACTION

    @compiled
    def move(mind: Mind, desk: Desk, body: Body) -> None:
        run = mind.run[0]
        for goal in range(len(desk.rewards)):
            desk.rewards[goal] = 0.0
        run.terminated = 1 if step(body.constants, body.state, run.action, desk.rewards, body.stream) else 0
        run.left -= 1

    @compiled
    def absorb(rules: Rules, mind: Mind, desk: Desk, body: Body) -> int:
        run = mind.run[0]
        terminated = run.terminated != 0
        if not rewards_are_sound(desk):
            return BAD_REWARD
        if not sense(mask, rules, mind, desk, body):
            return BAD_OBSERVATION
        if not some_legal(desk):
            if not terminated:
                return NO_LEGAL_ACTION
            desk.legal[0] = True  # any finite value will do, as none is bootstrapped from
        if rules.learning:
            learn(arbitrate, rules, mind, desk, run.action, terminated)
        ended = terminated or run.age >= body.max_steps
        end_step(rules, mind, desk, ended)
        if ended:
            run.under_way = run.located = 0
        return GOING

    return decide, move, absorb
