"""The compromise beside MORL-Baselines' GPI-LS, with the same steps, against the bests and randoms of continuous.py.

Townhall gets the world as it is, and its defaults. GPI-LS gets it scaled, and the best lottery of its policies.
"""

import argparse
import itertools
import time

import numpy as np
from continuous import TASKS, battery_tasks
from measuring import print_rows
from peers.gpi import Peer

import townhall as th
from townhall.compromise.master import best_mix
from townhall.core.preferences import Preferences
from townhall.core.scale import Scale

NAMES = {"townhall": "townhall", "jax": "GPI-LS, JAX", "torch": "GPI-LS, PyTorch"}
# Both spans make a step's rewards of the order of 1.
SCALING = {"home battery": {"span": 10, "timed": True}, "mo-hopper-v5": {"span": 100, "timed": False}}
GRID = [np.divide(tenths, 10) for tenths in itertools.product(range(11), repeat=3) if sum(tenths) == 10]
SCREENING_STEPS, FINALIST_STEPS, FINALISTS = 720, 4800, 6


def returns_of(policy, task, seed, steps):
    measure = {"best": list(task.best), "random": list(task.random), "eval_steps": steps}
    return th.evaluate(policy, task.world, seed=seed, **measure, **task.options or {}).result.returns.mean


def best_lottery(policies, task, seed):
    """Pairs of a share and a policy. Those that do best on a short trial get a longer one, which sets the shares."""
    signs = np.sign(np.subtract(task.best, task.random))
    scale = Scale.of(signs * task.best, signs * task.random, Preferences.of(len(signs)))
    returns = signs * [returns_of(policy, task, 200 + seed, SCREENING_STEPS) for policy in policies]
    mix = best_mix(returns, scale)
    ranking = np.lexsort([scale.unhappiness(returns) @ mix.weights, mix.shares == 0])
    finalists = [policies[at] for at in ranking[:FINALISTS]]
    mix = best_mix(signs * [returns_of(policy, task, 300 + seed, FINALIST_STEPS) for policy in finalists], scale)
    return [(share, policy) for share, policy in zip(mix.shares, finalists, strict=True) if share]


def row(world, task, learner, updates, seed):
    """Times include compiling. They leave out the scoring, and the peer's scaling and search for a lottery."""
    if learner == "townhall":
        began = time.process_time()
        lottery = [(1, th.train(task.world, steps=task.steps, seed=seed, eval_steps=0, **task.options or {}).policy)]
        seconds = time.process_time() - began
    else:
        peer = Peer(learner, task, SCALING[world], updates, seed)
        began = time.process_time()
        peer.learn()
        seconds = time.process_time() - began
        lottery = best_lottery([peer.policy(weights) for weights in GRID], task, seed)
    got = sum(share * returns_of(policy, task, 100 + seed, task.eval_steps) for share, policy in lottery)
    worst = ((task.best - got) / np.subtract(task.best, task.random)).max()
    returns = ", ".join(f"{each:.3g}" for each in got)
    return world, f"{task.steps:,}", NAMES[learner], str(seed), f"{worst:.3f}", returns, f"{seconds:.0f} s"


def rows(given):
    tasks = {"mo-hopper-v5": TASKS["hopper"]._replace(steps=given.hopper_steps)}
    if given.battery:
        tasks = {"home battery": next(battery_tasks(given.battery))._replace(steps=given.battery_steps)} | tasks
    for (world, task), learner, seed in itertools.product(tasks.items(), given.learners, given.seeds):
        if task.steps:
            yield row(world, task, learner, given.updates, seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("battery", nargs="?", help="the file of a home battery's simulator, as for continuous.py")
    parser.add_argument("--battery-steps", type=int, default=20_000)
    parser.add_argument("--hopper-steps", type=int, default=10_000, help="0 leaves the hopper out")
    parser.add_argument("--learners", nargs="+", choices=NAMES, default=list(NAMES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--updates", type=int, default=1, help="GPI-LS's gradient steps for each step in the world")
    header = "world", "steps", "learner", "seed", "worst unhappiness", "returns", "processor time"
    print_rows(rows(parser.parse_args()), header=header)
