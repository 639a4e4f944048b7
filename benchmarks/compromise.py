"""The compromise and the front against exact solutions and MORL-Baselines. In full it takes many minutes."""

import argparse
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import gymnasium
import mo_gymnasium
import numpy as np
from measuring import print_rows
from peers import exact

import townhall as th
from townhall.learners.model_based.model import Model

GAMMA = 0.99
SEAS = {"deep-sea-treasure-v0": 0.557, "deep-sea-treasure-concave-v0": 0.959}
SEA_RANDOM = {"deep-sea-treasure-v0": [2.621, -8.010], "deep-sea-treasure-concave-v0": [1.823, -8.010]}  # no time limit
BUDGETS = dict.fromkeys([*SEAS, "fruit-tree-v0"], 5_000) | {"resource-gathering-v0": 50_000, "fishwood-v0": 50_000}


class Truth:
    """An environment with its true model, whose mean rewards take some of the noise out of real episodes."""

    def __init__(self, name):
        self.env, (self.model, self.numbers) = mo_gymnasium.make(name), exact.true_model(name)
        self.best, self.random = exact.best_and_random(self.model, GAMMA)

    def returns(self, policy, episodes):
        total = 0
        self.env.reset(seed=12345)
        for _ in range(episodes):
            policy.reset()
            observation, discount, over = self.env.reset()[0], 1.0, False
            while not over:
                action = policy.act(observation)
                total += discount * self.model.rewards[self.numbers[tuple(observation.tolist())], action]
                observation, _, terminated, truncated, _ = self.env.step(action)
                discount, over = discount * GAMMA, terminated or truncated
        return total / episodes

    def worst(self, policy, episodes):
        return ((self.best - self.returns(policy, episodes)) / (self.best - self.random)).max()


class Hidden(gymnasium.Env):
    """A table that can be seen only through `step`."""

    def __init__(self, following, chances, rewards, limit):
        self.following, self.reach, self.rewards, self.limit = following, chances.cumsum(axis=2), rewards, limit
        self.observation_space, self.action_space = map(gymnasium.spaces.Discrete, following.shape[:2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.age = 0
        return 0, {}

    def step(self, action):
        pair, self.age = (self.state, action), self.age + 1
        self.state = int(self.following[pair][self.reach[pair][:-1].searchsorted(self.np_random.random())])
        return self.state, self.rewards[pair], False, self.age == self.limit, {}


def trained(world, steps, seed, **options):
    return th.train(world, steps=steps, gamma=GAMMA, seed=seed, eval_steps=0, **{"lottery": True} | options).policy


def spread(figures):
    return f"{np.mean(figures):.3f} (at most {np.max(figures):.3f})"


def equal_weights(truth, name, steps, seeds, episodes):
    from peers.morl import EqualWeights

    linear, chebyshev = (
        np.mean([truth.worst(EqualWeights(name, steps, GAMMA, seed, kind), episodes) for seed in seeds])
        for kind in (False, True)
    )
    return f"MOQLearning: linear {linear:.3f}, Chebyshev {chebyshev:.3f}"


def environments(seeds, peers):
    for name, steps in BUDGETS.items():
        truth, episodes = Truth(name), 200 if name == "fishwood-v0" else 2000
        least = exact.least_worst(truth.model, GAMMA, truth.best, truth.random)
        ours = [truth.worst(trained(name, steps, seed), episodes) for seed in seeds]
        peer = equal_weights(truth, name, steps, seeds, 1 if steps == 5_000 else 100) if peers else ""
        yield f"worst unhappiness, {name}, {steps:,} steps", spread(ours), peer, "", f"≤ {least:.3f} + 0.03"


def random_worlds(seeds, peers):
    for limit in None, 50:
        gaps = []
        for seed in seeds:
            table = exact.random_table(seed)
            model = Model.from_table(*table, np.arange(30) == 0, np.zeros(30, bool), None, limit)
            best, random = exact.best_and_random(model, GAMMA)
            policy, env, got = trained(Hidden(*table, limit), 200_000, seed), Hidden(*table, limit), 0
            env.reset(seed=12345)
            for _ in range(200_000 // limit if limit else 1):
                policy.reset()
                state = env.reset()[0]
                for step in range(limit or 200_000):
                    state, rewards, *_ = env.step(policy.act(state))
                    got += rewards * (limit * GAMMA**step if limit else 1) / 200_000
            gaps.append(((best - got) / (best - random)).max() - exact.least_worst(model, GAMMA, best, random))
        kind = f"episodes of {limit}" if limit else "no episodes"
        yield f"gap to the optimum, random 30 × 4 × 3 worlds, {kind}", spread(gaps), "", "", "≤ 0.03"


def plain(seeds, peers):
    for name, target in SEAS.items():
        truth = Truth(name)
        points = np.array(truth.env.unwrapped.pareto_front(GAMMA))
        for kind, given in ("time limit counted", None), ("random given without the limit", SEA_RANDOM[name]):
            random, options = (truth.random, {}) if given is None else (given, {"random": given, "best": truth.best})
            got = [truth.returns(trained(name, 5_000, seed, lottery=False, **options), 1) for seed in seeds]
            ours, every = (((truth.best - each) / (truth.best - random)).max(axis=1) for each in (got, points))
            yield f"lottery=False, {name}, {kind}", spread(ours), "", "", f"{target if given else every.min():.3f}"


def fronts(seeds, peers):
    for name in SEAS:
        truth, counts, seconds = Truth(name), [], []
        wanted = np.array(truth.env.unwrapped.pareto_front(GAMMA))
        th.front(name, steps=5_000, seed=0)
        for seed in seeds:
            began = time.process_time()
            policies = th.front(name, steps=5_000, gamma=GAMMA, seed=seed).policies
            seconds.append(time.process_time() - began)
            got = np.array([truth.returns(policy, 1) for policy in policies])
            counts.append((np.abs(got[:, None] - wanted).max(axis=2).min(axis=0) < 1e-3).sum())
        peer = ratio = ""
        if peers:
            from peers.morl import pareto_q_learning

            steps, theirs = np.mean([pareto_q_learning(name, GAMMA, seed, wanted) for seed in seeds], axis=0)
            peer, ratio = f"Pareto Q-learning {theirs:.2f} s, {steps:,.0f} steps", f"{theirs / np.mean(seconds):.1f}×"
        ours = f"{np.mean(seconds):.2f} s, at least {min(counts)} of 10 points"
        yield f"front, {name}, 5,000 steps", ours, peer, ratio, "10 of 10, ≥ 2×"


def four_room(seeds, peers):
    truth, name = Truth("four-room-v0"), "four-room-v0"
    ours = [truth.worst(trained(name, 1_000_000, seed), 200) for seed in seeds]
    peer = equal_weights(truth, name, 1_000_000, seeds[:1], 1) + " (one seed)" if peers else ""
    yield "worst unhappiness, four-room-v0, 1,000,000 steps", spread(ours), peer, "", "≤ 0.20"


def bottles(seeds, peers):
    results = th.compare("breakable-bottles-v0", "all", seeds=len(seeds), steps=50_000, gamma=GAMMA, seed=0).results
    rival = min((result for name, result in results.items() if name != "compromise"), key=lambda r: r.worst.mean)
    ours, peer = (
        "{:.3f} ({:.3f} to {:.3f})".format(result.worst.mean, *result.worst.bounds())
        for result in (results["compromise"], rival)
    )
    yield "worst unhappiness, breakable-bottles-v0, 50,000 steps", ours, f"{rival.name} {peer}", "", "no worse"


def slippery_grid(side):
    row, column = np.divmod(np.arange(side**2), side)
    down, right = np.array([(0, 1), (1, 1), (1, 0), (0, -1), (-1, -1), (-1, 0)]).T
    aimed = (row[:, None] + down).clip(0, side - 1) * side + (column[:, None] + right).clip(0, side - 1)
    following = np.stack([np.roll(aimed, slip, axis=1) for slip in (0, 1, -1)], axis=2)
    rewards = np.random.default_rng(0).random((side**2, 6, 4))
    return following, np.broadcast_to([0.8, 0.1, 0.1], following.shape), rewards


def solve_table(shape):
    for side in 30, 316:  # the first only loads the compiled code
        table = slippery_grid(side) if shape == "slippery grid" else exact.random_table(0, side**2, 6, 4)
        began = time.process_time()
        proved = th.train(th.TableWorld(*table), seed=0, lottery=True).findings.exact
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"{time.process_time() - began:.1f} s, {megabytes} MB, {'proved' if proved else 'best found'}"


def large_tables(seeds, peers):
    for shape in "random links", "slippery grid":
        with ProcessPoolExecutor(1, get_context("spawn")) as alone:
            ours = alone.submit(solve_table, shape).result()
        yield f"solve and score 99,856 states × 6 × 4, {shape}", ours, "", "", "≤ 30 s, ≤ 1 GB"


PARTS = {part.__name__: part for part in (large_tables, environments, random_worlds, plain, fronts, four_room, bottles)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*precision lowered")
    print_rows(*(PARTS[part](range(options.seeds), options.peers) for part in options.only))
