"""Tiny worlds whose answers can be worked out by hand."""

import gymnasium
import numpy as np
from gymnasium import spaces

import townhall as th


def random_table(states=6, actions=3, goals=2, seed=0, outcomes=2, **options):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.ones(outcomes), (states, actions))
    return th.TableWorld(
        rng.integers(states, size=(states, actions, outcomes)), chances, rng.random((states, actions, goals)), **options
    )


def one_state(rewards, **options):
    """`rewards[action][goal]`, paid for ever."""
    actions = len(rewards)
    return th.TableWorld(np.zeros((1, actions, 1), int), np.ones((1, actions, 1)), [rewards], **options)


def values_of(policy, states):
    return np.array([policy.explain(state).values for state in range(states)])


class Scripted(gymnasium.Env):
    """`script(env, action)` gives each step's five results. It counts its steps, and can be made to fail."""

    def __init__(self, script, observation_space=None, action_space=None, start=0, fail_at=None):
        self.script, self.start, self.fail_at, self.steps = script, start, fail_at, 0
        self.observation_space = spaces.Discrete(5) if observation_space is None else observation_space
        self.action_space = action_space or spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.age = self.start, 0
        return self.state, {}

    def step(self, action):
        self.steps += 1
        self.age += 1
        if self.steps == self.fail_at:
            raise RuntimeError("the simulator fell over")
        return self.script(self, action)


def slippery_line(env, action):
    """Left pays one goal a little and right the other more; the far end ends the episode."""
    env.state = int(np.clip(env.state + (1 if (action == 1) != (env.np_random.random() < 0.2) else -1), 0, 4))
    return env.state, np.array([env.state == 0, 5.0 * (env.state == 4)]), env.state == 4, env.age == 12, {}


def drifting_point(env, action):
    """The same pull in two directions, with a real-valued position."""
    env.state = np.clip(env.state + (action - 0.5) * 0.2 + env.np_random.normal(0, 0.03), -1, 1)
    return env.state, np.array([env.state[0] < -0.5, env.state[0] > 0.5], float), False, env.age == 25, {}


def line(**options):
    return Scripted(slippery_line, **options)


def point(**options):
    return Scripted(drifting_point, spaces.Box(-1, 1, (1,), float), start=np.zeros(1), **options)
