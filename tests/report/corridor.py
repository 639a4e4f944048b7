"""A world small enough to work out by hand."""

import gymnasium
import numpy as np

AWKWARD = ["</script><script>alert(1)</script>", "[red]", r"$x$ $\nope$", "=1+1", "_it's 漢"]


class Corridor(gymnasium.Env):
    """Three steps. Action a pays `2 + a` to goal a, and nothing to the others."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, names=("tea", "cake"), picture="plain", length=3):
        self.goal_names, self.action_names = names, [f"{name}!" for name in names]
        self.picture, self.length = picture, length
        self.observation_space = gymnasium.spaces.Discrete(length + 1)
        self.action_space = gymnasium.spaces.Discrete(len(names))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {}

    def step(self, action):
        self.at += 1
        return self.at, np.eye(len(self.goal_names))[action] * (2 + action), self.at == self.length, False, {}

    def render(self):
        if self.picture == "broken":
            raise RuntimeError("no <canvas>")
        if self.picture == "noise":
            return self.np_random.integers(0, 256, (700, 700, 3), np.uint8)
        return np.full((40, 40, 3), 60 * self.at % 256, np.uint8)
