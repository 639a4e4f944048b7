"""The House Robot's default learning, written plainly in NumPy against its Gymnasium interface."""

import numpy as np


def learn(env, steps, gamma=0.6, seed=0):
    """Each goal's Q-values under the least worst unhappiness, with ε from 1 to 0.1 and steps of 1/√visits."""
    world, random = env.unwrapped.world, np.random.default_rng(seed)
    senses = list(world.senses)
    radix, starts, rows = np.zeros((len(world.goals), len(senses)), int), [], 0
    for goal, view in enumerate(world.goals.values()):
        size = 1
        for sense in view:
            radix[goal, senses.index(sense)] = size
            size *= world.senses[sense]
        starts.append(rows)
        rows += size
    starts, q, visits = np.array(starts), np.zeros((rows, world.actions)), np.zeros((rows, world.actions))

    exploring = (random.random(steps) < np.maximum(1 - 1.8 * np.arange(steps) / steps, 0.1)).tolist()
    draws = random.random(steps).tolist()
    here = starts + radix @ env.reset(seed=seed)[0]
    for explores, draw in zip(exploring, draws, strict=True):
        if explores:
            action = int(draw * world.actions)
        else:
            values = q[here]
            worst = (values.max(axis=1, keepdims=True) - values).max(axis=0)
            tied = np.flatnonzero(worst == worst.min())
            action = tied[int(draw * len(tied))]
        observation, rewards, *_ = env.step(action)
        there = starts + radix @ observation
        count = visits[here, action] = visits[here, action] + 1
        q[here, action] += (rewards + gamma * q[there].max(axis=1) - q[here, action]) / np.sqrt(count)
        here = there
    return q
