"""Scoring a compiled world's hand-written controller."""

import functools
from typing import Any

from ..jit.compiling import compiled, edition, kernel
from .engine import Rule
from .lives import Lives
from .living import Body, body_of
from .mind import Desk, Mind, one
from .tally import count_step
from .toolkit import explained_compiling


def live_by_hand(lives: Lives, steps: int) -> None:
    world, population = lives.world, lives.population
    parts = world.reset, world.step, world.controller
    loop = _loop(*parts, edition(*parts))
    for run in range(len(population.runs)):
        with explained_compiling():
            loop(one(population.minds, run), population.new_desk(False), body_of(lives.bodies, run), steps)


@functools.cache
def _loop(reset: Rule, step: Rule, controller: Rule, edition: str) -> Any:
    reset, step, controller = compiled(reset), compiled(step), compiled(controller)

    def by_hand(mind: Mind, desk: Desk, body: Body, steps: int) -> None:
        age = 0
        for _ in range(steps):
            if age == 0:
                body.state[:] = 0
                reset(body.constants, body.state, body.stream)
            desk.rewards[:] = 0
            action = min(max(controller(body.constants, body.state, mind.stream), 0), len(desk.scores) - 1)
            ended = step(body.constants, body.state, action, desk.rewards, body.stream) or age + 1 >= body.max_steps
            count_step(mind, desk, ended)
            age = 0 if ended else age + 1

    return kernel(by_hand)
