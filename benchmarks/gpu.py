"""The GPU against JAX on the same card, and against one CPU core: `python benchmarks/gpu.py`.

Needs the extra `cuda`, jax[cuda13], and a card with about 40 GB. Our times are whole calls, with laying out the runs
and copying them to the card and back; compiling is left out on both sides.
"""

import os
import sys
import time

import numpy as np
from peers.table_on_gpu import EPSILON, GAMMA, STEP_SIZE, jax_lives
from peers.testbed import jax_testbed

import townhall as th

os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"] = "platform"  # or JAX keeps most of the card for itself


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(rates):
    runs = max(rates, key=rates.get)
    return rates[runs], f"{rates[runs] / 1e9:.3g} G steps/s at {runs:,} runs"


def against_jax(work, ours, peer):
    (our_rate, our_text), (peer_rate, peer_text) = best(ours), best(peer)
    row(work, our_text, f"JAX {peer_text}", f"{our_rate / peer_rate:.1f}×", "≥ 2×")


def table(populations=(4096, 16_384, 131_072), total=2**34):
    rng = np.random.default_rng(0)
    next_states, rewards = rng.integers(500, size=(500, 6, 2)), rng.random((500, 6, 4))
    world = th.TableWorld(next_states, np.broadcast_to([0.8, 0.2], next_states.shape), rewards)
    options = {
        "explorer": th.EpsilonGreedy(EPSILON),
        "gamma": GAMMA,
        "step_size": STEP_SIZE,
        "eval_steps": 0,
        "seed": 0,
    }

    def live(runs, steps):
        return lambda: th.compare(world, ["worst-unhappiness"], seeds=runs, steps=steps, device="cuda", **options)

    live(2, 10)()
    ours, peer = {}, {}
    for runs in populations:
        steps = min(total // runs // 1000, 1000) * 1000
        ours[runs] = runs * steps / seconds(live(runs, steps))
        peer[runs] = runs * steps / seconds(jax_lives(next_states, 0.8, rewards, runs, steps))
    against_jax("table world, 500 × 6 × 4", ours, peer)


def testbed(populations=(65_536, 1_048_576), steps=1000):
    ours, peer = {}, {}
    for runs in populations:
        for rates, work in (
            (ours, lambda runs=runs: th.testbed(th.EpsilonGreedy(0.1), 10, runs, steps, seed=0, device="cuda")),
            (peer, jax_testbed("epsilon-greedy", runs, steps, 10)),
        ):
            rates[runs] = runs * steps / min(seconds(work) for _ in range(3))
    against_jax(f"testbed, 10 arms × {steps:,} steps", ours, peer)


def tuning(on_gpu=65_536, on_cpu=192):
    def rate(trials, **where):
        def search(trials):
            return lambda: th.tune("house-robot", trials=trials, seeds=1, seed=0, **where)

        search(16)()
        return trials / seconds(search(trials))

    ours, core = rate(on_gpu, device="cuda"), rate(on_cpu, workers=1)
    row("House Robot, tuning", f"{ours:.3g} trials/s", f"one core {core:.3g}", f"{ours / core:.1f}×", "≥ 100×")


if __name__ == "__main__":
    import jax

    if jax.default_backend() != "gpu":
        sys.exit("JAX has found no GPU.")
    print(f"{jax.devices()[0].device_kind}\n")
    row("work", "ours", "peer", "ratio", "target")
    row(*["---"] * 5)
    table()
    testbed()
    tuning()
