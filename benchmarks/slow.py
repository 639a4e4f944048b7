"""A simulator that sleeps for 10 ms a step, and so needs no core of its own: as a factory, and as a vector.

Usage: slow.py [WORKERS ...]
"""

import sys
import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from measuring import print_rows
from mo_gymnasium.wrappers.vector import MOAsyncVectorEnv

import townhall as th

PAUSE, STEPS, COPIES = 0.01, 10_000, 8


class Room(gymnasium.Env):
    """A day of heating, hour by hour."""

    observation_space, action_space, reward_space = Box(0, 40, (2,), float), Discrete(3), Box(-40, 0, (2,))
    goal_names = "comfort", "bill"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hour, self.degrees = 0, self.np_random.uniform(15, 21)
        return np.array([self.hour, self.degrees]), {}

    def step(self, heat):
        time.sleep(PAUSE)
        self.hour, self.degrees = self.hour + 1, 0.95 * self.degrees + heat + self.np_random.normal(0, 0.2)
        reward = np.float32([-abs(self.degrees - 21), -heat])
        return np.array([self.hour, self.degrees]), reward, False, self.hour == 24, {}


def rows(workers):
    ways = {f"a factory, `workers={count}`": (Room, count) for count in workers}
    ways[f"`MOAsyncVectorEnv` of {COPIES}"] = MOAsyncVectorEnv([Room] * COPIES), 1  # forked before JAX starts
    for name, (world, count) in ways.items():
        began = time.perf_counter()
        run = th.train(world, steps=STEPS, seed=0, workers=count)
        yield name, f"{time.perf_counter() - began:.0f} s", f"{run.worst:.6f}"


if __name__ == "__main__":
    print_rows(rows([*map(int, sys.argv[1:])] or [1, 2, 8]), header=("given as", "time", "worst unhappiness"))
