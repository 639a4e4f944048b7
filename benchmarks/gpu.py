"""The GPU against JAX on the same card, and against the CPU: `python benchmarks/gpu.py [PART ...]`.

Needs the extra `cuda`, and a card with about 40 GB. Our times are whole calls, with laying out the runs and copying.
Both sides take turns, and each one's best turn counts, which leaves compiling out.
"""

import functools
import os
import sys

import gymnasium as gym
import numpy as np
from measuring import in_turns, print_rows
from peers.table_on_gpu import CHUNK, EPSILON, GAMMA, STEP_SIZE, jax_lives
from peers.testbed import jax_testbed

import townhall as th

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX keeps most of the card for itself


def against_jax(work, steps, ours, peer, turns):
    our_rate, peer_rate = steps / in_turns([ours, peer], turns=turns) / 1e9
    return work, f"{our_rate:.3g} G steps/s", f"JAX {peer_rate:.3g} G", f"{our_rate / peer_rate:.1f}×", "≥ 2×"


def table(populations=(16_384, 131_072), total=2**33):
    rng = np.random.default_rng(0)
    next_states, rewards = rng.integers(500, size=(500, 6, 2)), rng.random((500, 6, 4))
    world = th.TableWorld(next_states, np.broadcast_to([0.8, 0.2], next_states.shape), rewards)
    options = {"explorer": th.EpsilonGreedy(EPSILON), "gamma": GAMMA, "step_size": STEP_SIZE, "eval_steps": 0}
    learn = functools.partial(th.compare, world, ["worst-unhappiness"], seed=0, device="cuda", **options)
    for runs in populations:
        steps = total // runs // CHUNK * CHUNK
        ours, peer = (
            functools.partial(learn, seeds=runs, steps=steps),
            jax_lives(next_states, 0.8, rewards, runs, steps),
        )
        yield against_jax(f"table world, 500 × 6 × 4, {runs:,} seeds × {steps:,} steps", runs * steps, ours, peer, 3)


def testbed(populations=(65_536, 1_048_576), steps=1000):
    for runs in populations:
        ours = functools.partial(th.testbed, th.EpsilonGreedy(0.1), 10, runs, steps, seed=0, device="cuda")
        peer = jax_testbed("epsilon-greedy", runs, steps, 10)
        yield against_jax(f"testbed, {runs:,} runs × {steps:,} steps × 10 arms", runs * steps, ours, peer, 7)


def tuning(on_gpu=(65_536, 262_144), on_cpu=512):
    def search(trials, **where):
        return functools.partial(th.tune, "house-robot", trials=trials, seeds=1, seed=0, **where)

    works = [search(on_cpu, workers=1), *(search(trials, device="cuda") for trials in on_gpu)]
    core, *rates = (on_cpu, *on_gpu) / in_turns(works, turns=2)
    for trials, rate in zip(on_gpu, rates, strict=True):
        work = f"tuning the House Robot, {trials:,} trials"
        yield work, f"{rate:,.0f} trials/s", f"one core {core:.0f}", f"{rate / core:.0f}×", "≥ 100×"


class Noise(gym.Env):
    """Its steps cost next to nothing, so the time is that of learning."""

    def __init__(self, width, action_space):
        self.observation_space, self.action_space = gym.spaces.Box(0, 1, (width,)), action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(self.observation_space.shape, np.float32), {}

    def step(self, action):
        seen = self.np_random.random(self.observation_space.shape, np.float32)
        return seen, seen[:3], False, seen[0] < 0.01, {}


def networks(steps=5000):
    for width, actions, kind in [
        (10, gym.spaces.Discrete(5), "5 actions"),
        (10, gym.spaces.Box(-1, 1, (3,)), "3 continuous actions"),
        (1000, gym.spaces.Discrete(5), "5 actions"),
        (10, gym.spaces.Discrete(200), "200 actions"),
    ]:
        learn = functools.partial(th.train, Noise(width, actions), steps=steps, seed=0, eval_steps=0)
        gpu, cpu = in_turns([functools.partial(learn, device=device) for device in ("cuda", "cpu")], turns=2)
        work = f"a network, {width:,} inputs, {kind}, {steps:,} steps"
        yield work, f"{gpu:.1f} s", f"the CPU {cpu:.1f} s", f"{cpu / gpu:.1f}×", ""


if __name__ == "__main__":
    import jax

    parts = {part.__name__: part for part in (table, testbed, tuning, networks)}
    print(f"{jax.devices('cuda')[0].device_kind}, {os.cpu_count()} cores\n")
    print_rows(*(parts[name]() for name in sys.argv[1:] or parts))
