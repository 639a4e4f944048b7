"""A step of tabular learning in a compiled world, as rules for the loops on the CPU and the GPU."""

from typing import Any, NamedTuple

import numpy as np

from ...core.statistics import Statistics, count_step, statistics_of
from ...envs.faults import BAD_ACTION, BAD_OBSERVATION, BAD_REWARD, DONE, FULL, GOING, NO_LEGAL_ACTION, are_sound
from ...jit.compiling import compiled
from .addressing import has_room, locate, some_legal
from .q_learning import read_values
from .state import Array, Flags, LearnerState, Scratch
from .step import Rule, choose, learn


class WorldState(NamedTuple):
    """A run's side of the world."""

    constants: Any
    sizes: Array  # of the senses
    max_steps: int  # of an episode
    state: Array
    stream: Array
    statistics: Statistics


class WorldStates(NamedTuple):
    """Those of many runs."""

    constants: Any
    sizes: Array
    max_steps: int
    states: Array
    streams: Array
    statistics: Statistics


@compiled
def world_of(worlds: WorldStates, run: int) -> WorldState:
    statistics = statistics_of(worlds.statistics, run)
    return WorldState(
        worlds.constants, worlds.sizes, worlds.max_steps, worlds.states[run], worlds.streams[run], statistics
    )


@compiled
def observe(mask: Rule, flags: Flags, learner: LearnerState, scratch: Scratch, world: WorldState) -> bool:
    """Find the rows for the world's state, unless a sense is out of its range."""
    for index in range(flags.radix.shape[1] - 1):
        if np.uint32(world.state[index]) >= world.sizes[index]:
            return False
    if len(scratch.legal):
        mask(world.constants, world.state, scratch.legal)
    locate(flags, learner, scratch, world.state, 0)
    return True


def stages_in(reset: Rule, step: Rule, mask: Rule, arbitrate: Rule, explore: Rule) -> tuple[Rule, Rule, Rule]:
    """The three stages of a step in this world. Each returns GOING if the next may follow."""

    @compiled
    def decide(flags: Flags, learner: LearnerState, scratch: Scratch, world: WorldState) -> int:
        run = learner.run[0]
        if run.left <= 0 and not (run.under_way and run.left > -run.overtime):
            return DONE
        if not (flags.plain or has_room(flags, learner, scratch)):
            return FULL
        if not run.located:
            if not run.under_way:
                for cell in range(len(world.state)):
                    world.state[cell] = 0
                reset(world.constants, world.state, world.stream)
            if not observe(mask, flags, learner, scratch, world):
                return BAD_OBSERVATION
            if not some_legal(scratch):
                return NO_LEGAL_ACTION
            run.under_way = run.located = 1
        read_values(flags, learner, scratch)
        return GOING if choose(arbitrate, explore, flags, learner, scratch) >= 0 else BAD_ACTION

    @compiled
    def move(learner: LearnerState, scratch: Scratch, world: WorldState) -> None:
        run = learner.run[0]
        for goal in range(len(scratch.rewards)):
            scratch.rewards[goal] = 0.0
        run.terminated = 1 if step(world.constants, world.state, run.action, scratch.rewards, world.stream) else 0
        run.left -= 1
        run.age += 1

    @compiled
    def absorb(flags: Flags, learner: LearnerState, scratch: Scratch, world: WorldState) -> int:
        run = learner.run[0]
        terminated = run.terminated != 0
        if not are_sound(scratch.rewards):
            return BAD_REWARD
        if not observe(mask, flags, learner, scratch, world):
            return BAD_OBSERVATION
        if not some_legal(scratch):
            if not terminated:
                return NO_LEGAL_ACTION
            scratch.legal[0] = True  # any finite value will do, as none is bootstrapped from
        if flags.learning:
            learn(arbitrate, flags, learner, scratch, terminated)
        ended = terminated or run.age >= world.max_steps
        if flags.counting:
            count_step(world.statistics, scratch.rewards, ended)
        if ended:
            run.age = run.under_way = run.located = 0
        return GOING

    return decide, move, absorb
