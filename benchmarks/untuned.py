"""The compromise in worlds that played no part in choosing its defaults, once each, beside a sensible rule.

Usage: untuned.py [WORLD ...], from the names in STEPS. The junction needs `eclipse-sumo`, `libsumo` and `sumo-rl`.
"""

import os
import sys
import time
from importlib.resources import files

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


def highway():
    """The rule keeps right and speeds up where the road is clear. Behind a car it changes lane, or else slows down."""
    left, keep, right, faster, slower = range(5)

    def rule(seen):
        lane, others = round(3 * seen[0, 2]), seen[1:][seen[1:, 0] > 0]

        def gap(side):  # in metres, to the nearest car in this lane or the next
            cars = others[np.abs(3 * others[:, 2] - side) < 0.6]
            return np.abs(200 * cars[:, 1]).min(initial=200) * (0 <= lane + side <= 2)

        if gap(0) < 35:
            return right if gap(1) > 40 else left if gap(-1) > 40 else slower
        return right if gap(1) > 50 else faster if gap(0) > 50 else keep

    return mo_gymnasium.make("mo-highway-fast-v0"), rule


def junction():
    """An hour at sumo-rl's single intersection. The rule gives green to the longer queue."""
    import sumo

    os.environ |= {"SUMO_HOME": sumo.SUMO_HOME, "LIBSUMO_AS_TRACI": "1"}
    net = f"{files('sumo_rl')}/nets/single-intersection/single-intersection"

    def standing_cars(signal):
        return -np.reshape([*map(signal.sumo.lane.getLastStepHaltingNumber, signal.lanes)], (2, 2)).sum(axis=1)

    def rule(seen):
        north, west = seen[-4:].reshape(2, 2).sum(axis=1)
        return int(seen[1] if north == west else west > north)

    quiet = {"sumo_warnings": False, "add_system_info": False, "add_per_agent_info": False}
    files_of_net = {"net_file": f"{net}.net.xml", "route_file": f"{net}.rou.xml"}
    env = mo_gymnasium.make("sumo-rl-v0", num_seconds=3600, reward_fn=standing_cars, **files_of_net, **quiet)
    env.goal_names = "north", "west"
    return env, rule


STEPS = {reservoir: 200_000, lander: 200_000, highway: 12_000, junction: 200_000}  # a highway's step takes 17 ms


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
    policy = th.train(env, steps=STEPS[make], seed=0, eval_steps=0).policy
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
    worlds = [make for make in STEPS if make.__name__ in sys.argv or len(sys.argv) == 1]
    print_rows(*map(rows, worlds), header=("world", "compromise", "rule", "random", "best found"))
