"""A user's own environment, in a module that no worker can import."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np

STEPS = []  # taken in this process


class Corridor(gymnasium.Env):
    """Leaves a file in `folder` named after each process that steps it."""

    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)

    def __init__(self, folder=None, pause=0.0):
        self.folder, self.pause = folder, pause

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.folder:
            Path(self.folder, str(os.getpid())).touch()
        time.sleep(self.pause)
        self.place, self.age = int(self.np_random.integers(5)), 0
        return self.place, {}

    def step(self, action):
        STEPS.append(action)
        self.place, self.age = min(max(self.place + 2 * action - 1, 0), 4), self.age + 1
        return self.place, np.array([self.place == 0, self.place == 4], float), False, self.age == 20, {}


def processes_in(folder):
    return {int(path.name) for path in folder.iterdir()}
