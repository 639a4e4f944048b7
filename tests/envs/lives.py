"""Living in a thesis world, compiled or as plain Python, and noting all that happens."""

import functools
from typing import NamedTuple

import numpy as np

from townhall.jit.compiling import kernel
from townhall.rules.streams import below, new_stream


class Life(NamedTuple):
    states: np.ndarray  # the first cells, after each step
    rewards: np.ndarray
    last: np.ndarray  # the whole state at the end


@functools.cache
def loops(world):
    reset, step, controller = world.reset, world.step, world.controller

    def loop(constants, state, stream, by_hand, states, rewards):
        reset(constants, state, stream)
        for time in range(len(states)):
            action = controller(constants, state, stream) if by_hand else below(stream, 9)
            step(constants, state, action, rewards[time], stream)
            for cell in range(states.shape[1]):
                states[time, cell] = state[cell]

    return loop, kernel(loop)


def live(world, seed, steps, *, by_hand, plain=False):
    state = np.zeros(world.state_size, np.int32)
    states = np.zeros((steps, min(len(state), 40)), np.int32)
    rewards = np.zeros((steps, len(world.goals) + 1))
    with np.errstate(over="ignore"):  # the stream wraps round on purpose
        loops(world)[0 if plain else 1](world.constants, state, new_stream(seed), by_hand, states, rewards)
    return Life(states, rewards, state)


def scores(world, *, by_hand, lives=200, steps=10_000):
    """Each life's score per 100 steps."""
    return np.array([100 * live(world, seed, steps, by_hand=by_hand).rewards[:, -1].mean() for seed in range(lives)])


def take(world, state, action):
    """One step as plain Python: the goals that were paid, and the score."""
    rewards = np.zeros(len(world.goals) + 1)
    with np.errstate(over="ignore"):
        assert not world.step(world.constants, state, world.action_names.index(action), rewards, new_stream(0))
    return {goal for goal, reward in zip(world.goals, rewards, strict=False) if reward}, round(rewards[-1], 9)
