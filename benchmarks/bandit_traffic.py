"""A default bandit on simulated traffic whose truth is known: `python benchmarks/bandit_traffic.py [PART ...]`.

The parts are rare, drift, goals, late and answer. It takes about two minutes.
"""

import sys
from collections import deque

import numpy as np
from measuring import print_rows

import townhall as th


def play(bandit, rewards, batch=1):
    """The arms chosen for `rewards[visitor, arm]`, which arrive after each `batch` of visitors."""
    arms = []
    for start in range(0, len(rewards), batch):
        block = rewards[start : start + batch]
        chosen = [bandit.choose().arm for _ in block]
        if batch == 1:
            bandit.update(chosen[0], block[0, chosen[0]])
        else:
            bandit.update_many(chosen, block[np.arange(len(block)), chosen])
        arms += chosen
    return np.array(arms)


def lognormal(rng, means, sigma, visitors):
    return means * np.exp(sigma * rng.standard_normal((visitors, len(means))) - sigma**2 / 2)


def sales(rng, rates, sizes, sigma, visitors):
    return (rng.random((visitors, len(rates))) < rates) * lognormal(rng, np.array(sizes), sigma, visitors)


def gaussian_thompson(rewards, rng, batch):
    """The peer: each arm's mean is believed to be N(its average, the variance of all rewards / its count)."""
    counts, sums, squares, arms = np.zeros(rewards.shape[1]), np.zeros(rewards.shape[1]), 0.0, []
    for block in rewards.reshape(-1, batch, rewards.shape[1]):
        total, sizes = max(counts.sum(), 1), np.maximum(counts, 1)
        errors = np.sqrt(max(squares / total - (sums.sum() / total) ** 2, 1e-12) / sizes)
        chosen = (sums / sizes + errors * rng.standard_normal(block.shape)).argmax(axis=1)
        got = block[np.arange(batch), chosen]
        np.add.at(counts, chosen, 1)
        np.add.at(sums, chosen, got)
        squares += got @ got
        arms.append(chosen)
    return np.concatenate(arms)


def rare(seeds=100, visitors=20_000, batch=50):
    for rates, sizes, sigma in (
        ([0.02, 0.025, 0.03], [30, 30, 30], 1.5),
        ([0.02, 0.02, 0.02], [30, 36, 45], 1.0),
        ([0.05, 0.03, 0.02], [20, 40, 80], 1.0),
    ):
        means, lost, held = np.multiply(rates, sizes), [], []
        for seed in range(seeds):
            rng, bandit = np.random.default_rng(seed), th.Bandit(len(rates), seed=seed)
            rewards = sales(rng, rates, sizes, sigma, visitors)
            both = play(bandit, rewards, batch), gaussian_thompson(rewards, rng, batch)
            lost.append([(means.max() - means[arms].mean()) / (means.max() - means.mean()) for arms in both])
            for arm, mean in zip(bandit.status().arms, means, strict=True):
                held.append(arm["goals"]["reward"]["low"] <= mean <= arm["goals"]["reward"]["high"])
        own, peer = np.mean(lost, axis=0)
        traffic = f"rates {rates}, mean sales {sizes}, σ = {sigma}"
        yield f"regret over an even split's, {traffic}", f"{own:.2f}", f"≤ Gaussian Thompson's {peer:.2f}"
        yield "95% intervals that hold the mean, in those runs", f"{np.mean(held):.1%}", "≥ 92%"
    leads = 0
    for seed in range(40):
        bandit = th.Bandit(2, seed=seed)
        play(bandit, sales(np.random.default_rng(seed), [0.05, 0.002], [10, 500], 0, 100_000), 100)
        leads += bandit.shares()[1] > 0.5
    yield "500 at 0.2% leads 10 at 5%, after 100,000 choices", f"{leads} of 40", "≥ 38"


def walking(size, explorer, step):
    return th.testbed(explorer, drift=size, step_size=step, runs=300, steps=10_000, seed=1).summary["regret"]


def switching(period, explorer, step, seeds=30):
    means, lost = np.where(np.arange(10_000)[:, None] // period % 3 == np.arange(3), 0.6, 0.3), 0.0
    for seed in range(seeds):
        clicks = 1.0 * (np.random.default_rng(seed).random(means.shape) < means)
        lost += (0.6 - means[np.arange(len(means)), play(th.Bandit(3, explorer, seed, step_size=step), clicks)]).sum()
    return lost / seeds


def drift():
    settings = (th.Thompson(), 0.02), (th.EpsilonGreedy(0.1), 0.1), (th.Thompson(), "sample-average")
    problems = [(f"10 Gaussian arms drifting by {size}", walking, size) for size in (0.003, 0.01, 0.05)]
    for name, regret, change in *problems, ("3 arms whose best (60% against 30%) changes every 2,500", switching, 2500):
        own, epsilon, plain = (regret(change, *each) for each in settings)
        work = f"regret in 10,000 steps with `step_size=0.02`, {name}"
        yield work, f"{own:,.0f}; without it {plain:,.0f}", f"≤ {epsilon:,.0f}, for ε = 0.1 and a step of 0.1"


def goals(seeds=30, visitors=40_000):
    for rate, wait, target in (0.026, 105, "≥ 25% in 29 of 30"), (0.002, 97, "≤ 10%"):
        shares = []
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            converted, waits = rng.random((visitors, 2)) < [rate, 0.02], lognormal(rng, [wait, 100], 0.5, visitors)
            bandit = th.Bandit(2, seed=seed, goals=["converted", "wait"], minimize=["wait"])
            arms = play(bandit, np.stack([converted, waits], axis=2), 100)
            shares.append([np.mean(arms == 0), bandit.shares()[0]])
        spans = (f"{low:.0%} to {high:.0%}" for low, high in zip(np.min(shares, 0), np.max(shares, 0), strict=True))
        work = f"share of an arm with {rate:.1%} and a wait of {wait}, against 2.0% and 100"
        yield work, "{} of all {visitors:,}; {} at the end".format(*spans, visitors=visitors), target


def late(seeds=100, visitors=30_000, delay=4000, rates=(0.02, 0.04, 0.06)):
    for window in None, delay + 1:
        wrong = 0
        for seed in range(seeds):
            now, zeros = [0], deque()
            bandit = th.Bandit(len(rates), seed=seed, window=window, clock=lambda now=now: now[0])
            for now[0], luck in enumerate(np.random.default_rng(seed).random(visitors).tolist()):
                choice = bandit.choose()
                if luck < rates[choice.arm]:
                    bandit.update(choice, 1)
                else:
                    zeros.append(choice)
                while zeros and zeros[0].id <= choice.id - delay:
                    bandit.update(zeros.popleft(), 0)
            wrong += bandit.shares()[len(rates) - 1] < 0.5
        work = f"a wrong arm leads, with zeros {delay:,} visitors late and {'a' if window else 'no'} window"
        yield work, f"{wrong} of {seeds}", "< 3"


def answer(seeds=200, visitors=10_000):
    for name, draw, best in (
        ("2 equal arms, 5% clicks", lambda rng: 1.0 * (rng.random((visitors, 2)) < 0.05), None),
        ("5 equal arms, Gaussian", lambda rng: rng.standard_normal((visitors, 5)), None),
        ("2 equal arms, 5% sales, σ = 1.5", lambda rng: sales(rng, [0.05] * 2, [30] * 2, 1.5, visitors), None),
        ("5% and 7.5% clicks", lambda rng: 1.0 * (rng.random((visitors, 2)) < [0.05, 0.075]), 1),
    ):
        for min_share in (0,) if best is None else (0, 0.2):
            winners, stops = [], 0
            for seed in range(seeds):
                rewards = draw(np.random.default_rng(seed))
                bandit, can_stop = th.Bandit(rewards.shape[1], seed=seed, min_share=min_share), False
                for block in rewards.reshape(-1, 100, rewards.shape[1]):
                    play(bandit, block, 10)
                    status = bandit.status()
                    can_stop |= status.can_stop
                    if status.winner is not None:
                        winners.append(status.winner)
                        break
                stops += can_stop
            looks = f"{name}, a look every 100 of {visitors:,} visitors"
            if best is None:
                yield f"false winners, {looks}", f"{len(winners) / seeds:.1%}", "≤ 5%"
            else:
                found = f"{winners.count(best) / seeds:.0%}; can stop in {stops / seeds:.0%}"
                yield f"winner found, `min_share={min_share}`, {looks}", found, ""


if __name__ == "__main__":
    parts = [part for part in (rare, drift, goals, late, answer) if part.__name__ in sys.argv[1:] or len(sys.argv) == 1]
    print_rows(*(part() for part in parts), header=("traffic", "ours", "target"))
