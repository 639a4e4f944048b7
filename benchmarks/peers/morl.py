"""MORL-Baselines' tabular learners."""

import time

import mo_gymnasium
import numpy as np
from morl_baselines.common.scalarization import tchebicheff, weighted_sum
from morl_baselines.multi_policy.pareto_q_learning.pql import PQL
from morl_baselines.single_policy.ser.mo_q_learning import MOQLearning


class EqualWeights:
    """MOQLearning's greedy policy. It explores as townhall's Q-learners do: ε falls from 1 to 0.1 over half the run."""

    def __init__(self, name, steps, gamma, seed, chebyshev):
        env = mo_gymnasium.make(name)
        env.reset(seed=seed)
        env.action_space.seed(seed)
        goals = env.unwrapped.reward_dim
        self.learner = MOQLearning(
            env,
            weights=np.full(goals, 1 / goals),
            scalarization=tchebicheff(4.0, goals) if chebyshev else weighted_sum,
            gamma=gamma,
            initial_epsilon=1.0,
            epsilon_decay_steps=steps // 2,
            log=False,
            seed=seed,
        )
        self.learner.train(time.time(), total_timesteps=steps)

    def reset(self):
        pass

    def act(self, observation):
        return self.learner.eval(observation)


def pareto_q_learning(name, gamma, seed, wanted, most=100_000):
    """The steps and seconds until its front holds every point of `wanted`, or until `most` steps."""
    env = mo_gymnasium.make(name)
    env.action_space.seed(seed)
    reference = np.array([0, -25])
    learner = PQL(env, reference, gamma, epsilon_decay_steps=50_000, final_epsilon=0.2, seed=seed, log=False)
    seconds = 0.0
    while learner.global_step < most:
        began = time.process_time()
        learner.train(learner.global_step + 500, env, reference)
        seconds += time.process_time() - began
        found = np.array(list(learner.get_local_pcs(0)))
        if (np.abs(found[:, None] - wanted).max(axis=2).min(axis=0) < 1e-3).all():
            break
    return learner.global_step, seconds
