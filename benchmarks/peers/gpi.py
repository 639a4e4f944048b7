"""MORL-Baselines' GPI-LS (Alegre, Bazzan, Roijers, Nowé and da Silva, 2023), with its world scaled for it."""

import contextlib
import io
import random

import gymnasium as gym
import mo_gymnasium
import numpy as np
import torch
from morl_baselines.multi_policy.gpi_ls_jax import gpi_ls_continuous_action_jax, gpi_ls_jax
from morl_baselines.multi_policy.gpi_pd import gpi_pd, gpi_pd_continuous_action

DISCRETE = {"jax": gpi_ls_jax.GPILS, "torch": gpi_pd.GPILS}
CONTINUOUS = {
    "jax": gpi_ls_continuous_action_jax.GPILSContinuousAction,
    "torch": gpi_pd_continuous_action.GPILSContinuousAction,
}
ITERATION = 2000  # steps between its choices of weights
SCALING_STEPS = 2000  # of random play, which are not charged to it


class Scaled(gym.Wrapper):
    """Observations are standardised on random play. Each goal is a gain, with `span` between random and best.

    With `timed`, the observation shows the time limit, which is then the end: no value is expected after it.
    """

    def __init__(self, task, span, timed):
        super().__init__(mo_gymnasium.make(task.world) if isinstance(task.world, str) else task.world())
        self.gains, self.timed = span / np.subtract(task.best, task.random), timed
        self.unwrapped.reward_space = gym.spaces.Box(-np.inf, np.inf, self.gains.shape)
        self.unwrapped.reward_dim = len(self.gains)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, self.env.observation_space.shape)
        if isinstance(self.env.action_space, gym.spaces.MultiDiscrete):
            self.action_space = gym.spaces.Discrete(self.env.action_space.nvec.prod())
        seen = list(self._random_observations())
        self.mean, self.spread = np.mean(seen, axis=0), np.std(seen, axis=0)

    def _random_observations(self):
        self.env.reset(seed=0)
        self.env.action_space.seed(0)
        for _ in range(SCALING_STEPS):
            observation, _, terminated, truncated, _ = self.env.step(self.env.action_space.sample())
            yield self.env.reset()[0] if terminated or truncated else observation

    def observation(self, observation):
        return np.float32((observation - self.mean) / self.spread)

    def action(self, action):
        if isinstance(self.env.action_space, gym.spaces.MultiDiscrete):
            return np.array(np.unravel_index(action, self.env.action_space.nvec))
        return action

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return self.observation(observation), info

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(self.action(action))
        reward = self.gains * (list(reward.values()) if isinstance(reward, dict) else reward)
        return self.observation(observation), reward, terminated or (truncated and self.timed), truncated, info


class Peer:
    """Its default networks, with `updates` gradient steps for each step in the world."""

    def __init__(self, version, task, scaling, updates, seed):
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (it draws from it)
        self.steps, self.env, self.trial_env = task.steps, Scaled(task, **scaling), Scaled(task, **scaling)
        self.env.reset(seed=seed)
        self.env.action_space.seed(seed)
        self.trial_env.reset(seed=seed + 1)
        settings = {"gradient_updates": updates, "learning_starts": self.steps // 20, "log": False, "seed": seed}
        if isinstance(self.env.action_space, gym.spaces.Box):
            self.agent = CONTINUOUS[version](self.env, **settings)
        else:
            exploring = {"initial_epsilon": 1.0, "final_epsilon": 0.05, "epsilon_decay_steps": self.steps // 2}
            self.agent = DISCRETE[version](self.env, target_net_update_freq=200, **exploring, **settings)
        self.agent.close_wandb = lambda: None  # `train` calls it even when nothing is logged

    def learn(self):
        """The episodes that it plays in `trial_env`, to choose its next weights, are not charged as steps."""
        options = {"timesteps_per_iter": ITERATION, "checkpoints": False}
        if isinstance(self.env.action_space, gym.spaces.Box):  # the hopper's episodes are long, and hardly vary
            options["num_eval_episodes_for_front"] = 1
        with contextlib.redirect_stdout(io.StringIO()):
            self.agent.train(self.steps, self.trial_env, None, **options)

    def policy(self, weights):
        """A function from the world's own observations to its own actions."""
        weights = np.float32(weights)
        return lambda observation: self.env.action(self.agent.eval(self.env.observation(observation), weights))
