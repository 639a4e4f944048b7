"""True models of the benchmark worlds, and their optimum by a linear program that shares no code with the solver."""

from collections import defaultdict

import mo_gymnasium
import numpy as np
from scipy.optimize import linprog
from scipy.sparse import eye_array, hstack, kron

from townhall.learners.model_based.model import Model


class _Fixed:
    """Stands in for an environment's generator, so that each side of a chance event can be forced."""

    def __init__(self, draw):
        self.random = lambda: draw


def _set_sea(env, state):
    env.current_state = np.array(state, np.int32)


def _set_resources(env, state):
    env.current_pos, env.has_gold, env.has_gem = np.array(state[:2], np.int32), state[2], state[3]


def _set_fishwood(env, state):
    env._state, env._timestep = np.array(state, np.int32), 0


def _set_rooms(env, state):
    env.state = (state[:2], state[2:])


SURE = [(0.5, 1.0)]
# How to put each environment in a state, and draws that stand for its chance events, with their chances.
WORLDS = {
    "deep-sea-treasure-v0": (_set_sea, SURE),
    "deep-sea-treasure-concave-v0": (_set_sea, SURE),
    "fruit-tree-v0": (_set_sea, SURE),
    "resource-gathering-v0": (_set_resources, [(0.05, 0.1), (0.5, 0.9)]),
    "fishwood-v0": (_set_fishwood, [(0.05, 0.1), (0.5, 0.8), (0.95, 0.1)]),
    "four-room-v0": (_set_rooms, SURE),
}


def true_model(name):
    """The model of an environment, time limit included, and each observation's state (0 is the end)."""
    wrapped = mo_gymnasium.make(name)
    env, (put, draws) = wrapped.unwrapped, WORLDS[name]
    observations = [None, tuple(wrapped.reset(seed=0)[0].tolist())]
    numbers = defaultdict(lambda: len(observations), {observations[1]: 1})
    actions, following, rewards = env.action_space.n, [], []
    for observation in observations:  # grows as states are met
        for action in range(actions):
            for draw, _ in draws:
                state, reward = 0, np.zeros(env.reward_dim)
                if observation is not None:
                    put(env, observation)
                    env.np_random = _Fixed(draw)
                    seen, reward, ended, _, _ = env.step(action)
                    state = 0 if ended else numbers[key := tuple(seen.tolist())]
                    if state == len(observations):
                        observations.append(key)
                following.append(state)
                rewards.append(tuple(reward.tolist()))
    shape = (len(observations), actions, len(draws))
    chances = np.broadcast_to([chance for _, chance in draws], shape)
    means = np.einsum("sak,sakg->sag", chances, np.reshape(rewards, (*shape, -1)))
    states = np.arange(len(observations))
    limit = wrapped.spec.max_episode_steps or getattr(env, "MAX_TS", None)
    return Model.from_table(np.reshape(following, shape), chances, means, states == 1, states == 0, None, limit), dict(
        numbers
    )


def random_table(seed, states=30, actions=4, goals=3, branches=3):
    """The next states, probabilities and rewards of a random stochastic world."""
    random = np.random.default_rng(seed)
    following = random.integers(states, size=(states, actions, branches))
    return following, random.dirichlet(np.ones(branches), (states, actions)), random.random((states, actions, goals))


def best_and_random(model, gamma):
    """By plain backward induction; a world without episodes or a limit is given 2,000 steps."""
    steps, discount = model.max_steps or 2000, gamma if model.episodic else 1
    best = random = np.zeros((model.states, model.goals))
    for _ in range(steps):
        before = best, random
        best = (model.rewards + discount * (model.moves @ best).reshape(model.rewards.shape)).max(axis=1)
        random = (model.rewards + discount * (model.moves @ random).reshape(model.rewards.shape)).mean(axis=1)
    return model.start @ (np.array([best, random]) - (0 if model.episodic else np.array(before)))


def least_worst(model, gamma, best, random):
    """The least worst unhappiness, over how often each action is taken in each state (and step, if limited)."""
    leaving = kron(eye_array(model.states), np.ones((1, model.actions)))
    steps = model.max_steps or 1
    if model.max_steps:
        flows = kron(eye_array(steps), leaving) - gamma * kron(eye_array(steps, k=-1), model.moves.T)
        supply = np.r_[model.start, np.zeros((steps - 1) * model.states)]
    elif model.episodic:
        flows, supply = leaving - gamma * model.moves.T, model.start
    else:
        flows = np.vstack([(leaving - model.moves.T).toarray(), np.ones(model.usable.size)])
        supply = np.r_[np.zeros(model.states), 1]
    gains = np.tile(model.rewards.reshape(-1, model.goals), (steps, 1)) / (best - random)
    bounds = [(0, None if usable else 0) for usable in np.tile(model.usable.ravel(), steps)] + [(None, None)]
    return linprog(
        np.r_[np.zeros(len(gains)), 1],
        np.column_stack([-gains.T, -np.ones(model.goals)]),
        -best / (best - random),
        hstack([kron([[1]], flows), np.zeros((len(supply), 1))]),
        supply,
        bounds,
    ).fun
