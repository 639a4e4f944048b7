"""The compromise on real-valued observations, with default settings, against chance and the bare environment."""

import time

import mo_gymnasium
import numpy as np
from measuring import print_rows

import townhall as th

CAR, CAR_STEPS = "mo-mountaincar-v0", 1_000_000
CAR_MEASURE = {"best": [-63, 0, 0], "random": [-86.6, -28.8, -28.8]}


def bare_speed(steps=200_000):
    env = mo_gymnasium.make(CAR)
    env.reset(seed=0)
    actions, start = np.random.default_rng(0).integers(3, size=steps).tolist(), time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return steps / (time.process_time() - start)


def car_rows():
    th.train(CAR, steps=5000, seed=0, eval_steps=0)  # compiles
    start = time.process_time()
    policy = th.train(CAR, steps=CAR_STEPS, seed=0, eval_steps=0, **CAR_MEASURE).policy
    ours, bare = CAR_STEPS / (time.process_time() - start), bare_speed()
    # Fewer steps would leave noise as large as the margin to the target.
    worst = th.evaluate(policy, CAR, eval_steps=300_000, seed=0, **CAR_MEASURE).worst
    yield f"{CAR}, {CAR_STEPS:,} steps: worst unhappiness", f"{worst:.2f}", "random 1.00", "", "≤ 0.65"
    yield "the same run: steps a second", f"{ours:,.0f}", f"bare {bare:,.0f}", f"{ours / bare:.2f}×", "≥ 0.33×"


def return_rows():
    for world in "minecart-v0", "CartPole-v1":
        comparison = th.train(world, seed=0).comparison
        ours, chance = (
            ", ".join(f"{each:.3g}" for each in comparison.results[name].runs[0].score.discounted[:-1])
            for name in ("compromise", "random")
        )
        yield f"{world}: returns ({', '.join(comparison.goals)})", ours, f"random {chance}", "", "learns"


if __name__ == "__main__":
    print_rows(car_rows(), return_rows())
