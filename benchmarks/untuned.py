"""The compromise in worlds that played no part in choosing its defaults, once each, beside a sensible rule."""

import sys
import time

import gymnasium
import mo_gymnasium
import numpy as np
from measuring import print_rows

import townhall as th

EPISODES, GAMMA = 100, 0.99


def lander():
    from gymnasium.envs.box2d.lunar_lander import heuristic

    env = mo_gymnasium.make("mo-lunar-lander-v3")
    return env, lambda seen: heuristic(env, seen)


def reservoir():
    """The rule releases the demand of 50, or more if the usual inflow of 40 would then lift the level above 50."""
    env = mo_gymnasium.make("water-reservoir-v0")
    env.action_space = gymnasium.spaces.Box(0.0, 200.0, (1,))
    return env, lambda level: np.maximum(level - 10, 50).clip(0, 200)


def mean_returns(env, act, reset=lambda: None):
    total = 0
    for episode in range(EPISODES):
        (seen, _), discount, over = env.reset(seed=10**6 + episode), 1.0, False
        reset()
        while not over:
            seen, reward, terminated, truncated, _ = env.step(act(seen))
            total, discount, over = total + discount * reward, discount * GAMMA, terminated or truncated
    return total / EPISODES


def rows(make):
    (env, rule), began = make(), time.process_time()
    policy = th.train(env, seed=0, eval_steps=0).policy
    name = f"{env.spec.id} ({', '.join(policy.spec.names)}), {time.process_time() - began:.0f} s"
    env.action_space.seed(0)
    got = [
        mean_returns(env, *each)
        for each in ((policy.act, policy.reset), (rule,), (lambda _: env.action_space.sample(),))
    ]
    best = np.max([policy.findings.best, *got], axis=0)
    shown = [", ".join(f"{figure:.3g}" for figure in each) for each in (*got, best)]
    worst = [((best - each) / (best - got[2])).max() for each in got[:2]]
    yield name, *(f"{each} ({loss:.2f})" for each, loss in zip(shown, worst, strict=False)), *shown[2:]


if __name__ == "__main__":
    worlds = [make for make in (reservoir, lander) if make.__name__ in sys.argv or len(sys.argv) == 1]
    print_rows(*map(rows, worlds), header=("world", "compromise", "rule", "random", "best found"))
