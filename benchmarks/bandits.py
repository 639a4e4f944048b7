"""Bandits against their peers: `python benchmarks/bandits.py [testbed] [live] [durable]`.

Needs jax, river and mabwiser. Ours and its peers take turns, and each one's best turn counts.
"""

import functools
import multiprocessing
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from measuring import in_turns
from peers.testbed import jax_testbed, numpy_testbed

import townhall as th

EXPLORERS = {
    "epsilon-greedy": th.EpsilonGreedy(0.1),
    "ucb1": th.UCB1(2),
    "softmax": th.Softmax(0.2),
    "gradient": th.GradientBandit(0.1),
    "thompson": th.Thompson(1.0),
    "thompson-beta": th.BetaThompson(),
}


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def time_testbed(name, runs, steps, arms):
    rewards = "bernoulli" if name == "thompson-beta" else "gaussian"
    works = {"ours": lambda: th.testbed(EXPLORERS[name], arms, runs, steps, seed=0, rewards=rewards).reward}
    if runs >= 100:  # NumPy pays for every step, however few the runs
        works["NumPy"] = numpy_testbed(name, runs, steps, arms)
    if rewards == "gaussian":
        works["JAX"] = jax_testbed(name, runs, steps, arms)
    peers = dict(zip(works, in_turns(list(works.values())), strict=True))
    ours = peers.pop("ours")
    peer, millions = min(peers, key=peers.get), runs * steps / 1e6
    row(
        f"testbed, {name}, {runs:,} runs × {steps:,} steps × {arms:,} arms",
        f"{millions / ours:.3g} M steps/s",
        f"{peer} {millions / peers[peer]:.3g} M",
        f"{peers[peer] / ours:.1f}×",
        "≥ 5×" if name == "epsilon-greedy" else "",
    )


def testbed():
    for shape in (2000, 1000, 10), (2000, 1000, 2), (50_000, 20, 10), (10, 100_000, 10), (200, 1000, 1000):
        time_testbed("epsilon-greedy", *shape)
    for name in list(EXPLORERS)[1:]:
        time_testbed(name, 1000, 1000, 10)
        time_testbed(name, 100, 300, 1000)
    peaks = []
    for runs in 2000, 200_000:
        tracemalloc.start()
        th.testbed(EXPLORERS["epsilon-greedy"], runs=runs, seed=0)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    row("testbed's peak memory, 2,000 and 200,000 runs", "{:.2f} and {:.2f} MB".format(*peaks), "", "", "no growth")


def microseconds(steps, arms, rounds):
    """For a choice and its update by each of `steps`, on Bernoulli arms that have each had a few rewards."""
    rng = np.random.default_rng(0)
    rates, luck = rng.random(arms).tolist(), rng.random(rounds).tolist()

    def work(step):
        for draw in luck:
            step(rates, draw)

    return in_turns([functools.partial(work, step) for step in steps], time.process_time) / rounds * 1e6


def history(arms):
    return list(range(arms)) * 4, [0] * arms + [1] * arms + [0] * arms + [1] * arms


def our_step(explorer, arms):
    bandit = th.Bandit(range(arms), explorer, seed=0)
    bandit.update_many(*history(arms))

    def step(rates, draw):
        arm = bandit.choose().arm
        bandit.update(arm, draw < rates[arm])

    return step


def river_step(policy, arms):
    names = list(range(arms))
    policy.pull(names)
    for arm, reward in zip(*history(arms), strict=True):
        policy.update(arm, reward)

    def step(rates, draw):
        arm = policy.pull(names)
        policy.update(arm, draw < rates[arm])

    return step


def mabwiser_step(policy, arms):
    from mabwiser.mab import MAB

    model = MAB(list(range(arms)), policy, seed=0)
    model.fit(*history(arms))

    def step(rates, draw):
        arm = model.predict()
        model.partial_fit([arm], [int(draw < rates[arm])])

    return step


def live():
    from mabwiser.mab import LearningPolicy as Policy
    from river import bandit, proba

    for arms in 10, 1000:
        # Where a peer lacks the explorer, its nearest one stands in.
        pairs = {
            "epsilon-greedy": (bandit.EpsilonGreedy(0.1, seed=0), Policy.EpsilonGreedy(0.1)),
            "ucb1": (bandit.UCB(2**0.5, seed=0), Policy.UCB1(2**0.5)),
            "softmax": (bandit.Exp3(0.01, seed=0), Policy.Softmax(0.2)),
            "gradient": (bandit.Exp3(0.01, seed=0), Policy.Softmax(0.2)),
            "thompson": (bandit.ThompsonSampling(proba.Gaussian(), seed=0), Policy.ThompsonSampling()),
            "thompson-beta": (bandit.ThompsonSampling(seed=0), Policy.ThompsonSampling()),
        }
        for name, (river, mabwiser) in pairs.items():
            explorer = th.Thompson() if name == "thompson" else EXPLORERS[name]
            steps = our_step(explorer, arms), river_step(river, arms), mabwiser_step(mabwiser, arms)
            ours, *theirs = microseconds(steps, arms, 3000 if arms == 10 else 200)
            row(
                f"choose and update, {name}, {arms:,} arms",
                f"{ours:.2f} µs",
                "river {:,.1f} µs, MABWiser {:,.0f} µs".format(*theirs),
                ", ".join(f"{each / ours:,.1f}×" for each in theirs),
                "≥ 2×, ≥ 30×",
            )


def durable_worker(path, rounds, start):
    with th.Bandit(store=path) as bandit:
        start.wait()
        for turn in range(rounds):
            bandit.update(bandit.choose(), turn % 2)
        start.wait()


def durable(processes=4, rounds=2000):
    context = multiprocessing.get_context("spawn")
    for arms in 10, 1000:
        with tempfile.TemporaryDirectory() as folder, th.Bandit(arms, store=Path(folder, "b.db")) as bandit:
            line = context.Barrier(processes + 1, timeout=120)
            arguments = Path(folder, "b.db"), rounds, line
            workers = [context.Process(target=durable_worker, args=arguments) for _ in range(processes)]
            for worker in workers:
                worker.start()
            line.wait()
            start = time.perf_counter()
            line.wait()
            rate = processes * rounds / (time.perf_counter() - start)
            for worker in workers:
                worker.join()
            lost = processes * rounds - sum(bandit.counts.values())
        work = f"durable choose and update, {processes} processes, {arms:,} arms"
        row(work, f"{rate:,.0f} pairs/s, {lost} lost", "", "", "≥ 2,000, none lost")


if __name__ == "__main__":
    row("work", "ours", "peer", "ratio", "target")
    row(*["---"] * 5)
    for part in testbed, live, durable:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
