"""The steps of tabular learning in a compiled world, as one rule for the CPU and the GPU."""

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


Run = tuple[LearnerState, Scratch, WorldState]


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


def stepping_rule(reset: Rule, step: Rule, mask: Rule, arbitrate: Rule, explore: Rule) -> Rule:
    """The rule that takes steps in this world. A step has three stages, and goes on while they return GOING."""

    @compiled
    def decide(flags: Flags, learner: LearnerState, scratch: Scratch, world: WorldState) -> int:
        run = learner.run[0]
        if run.left <= 0 and not (run.under_way and run.left > -run.overtime):
            return DONE
        if not (flags.plain or has_room(flags, learner, scratch)):
            return FULL
        # `learn` has just read this state's values, and has changed only those of the state before.
        current = flags.learning and flags.together and run.located and scratch.rows[0, 0] != scratch.previous[0, 0]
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
        if not current:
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

    @compiled
    def take_steps(flags: Flags, steps: int, run: Run, status: int, other: Run | None, other_status: int) -> Any:
        """Up to `steps` in `run`, and in `other` unless that is None. Returns their statuses.

        Two runs take turns stage by stage, so that one's arithmetic hides the other's waits.
        """
        turn = 0
        while (status == GOING or other_status == GOING) and turn < steps:
            if status == GOING:
                status = decide(flags, *run)
            if other is not None and other_status == GOING:
                other_status = decide(flags, *other)
            if status == GOING:
                move(*run)
            if other is not None and other_status == GOING:
                move(*other)
            if status == GOING:
                status = absorb(flags, *run)
            if other is not None and other_status == GOING:
                other_status = absorb(flags, *other)
            turn += 1
        return status, other_status

    return take_steps
