"""The defaults of the thesis's methods: what they score in its worlds, and how well they learn in others."""

import time

import numpy as np
from measuring import print_rows

import townhall as th

SEARCHES, SEEDS, STEPS = range(3), 5, 20_000
# What a method that steers would learn with, as in an `Agent`.
STEERING = {"explorer": th.EpsilonGreedy(1.0, final=0.1, over=STEPS // 2), "step_size": th.Polynomial()}
# Each goal's exact best return, and its return by chance, at γ = 0.99.
SCALES = {
    "deep-sea-treasure-v0": ([19.778, -1], [2.621, -8.010]),
    "resource-gathering-v0": ([0, 0.895, 0.914], [-0.079, 0.043, 0.049]),
    "fruit-tree-v0": ([9.122, 7.826, 8.725, 8.623, 8.045, 8.520], [3.162, 2.993, 3.425, 3.632, 2.910, 3.220]),
    "fishwood-v0": ([8.560, 77.942], [4.280, 39.421]),
}


def tuned_rows():
    for world, goals in ("ant-world", 3), ("house-robot", 8):
        start = time.process_time()
        found = [th.tune(world, seed=seed, best=[1] * goals) for seed in SEARCHES]  # only the score is read
        equal, tuned = np.array([(each.before.mean, each.after.mean) for each in found]).T
        chance = np.mean([each.comparison["random"].score.mean for each in found])
        spread = f"{tuned.mean():.1f} ({tuned.min():.1f} to {tuned.max():.1f})"
        yield (
            world,
            f"{chance:.1f}",
            f"{equal.mean():.1f}",
            spread,
            f"{(time.process_time() - start) / len(found):.0f} s",
        )


def learning_rows():
    """A goal that is far stronger than the rest gets its best, if its values were learned well."""
    for world, (best, random) in SCALES.items():
        common = {"steps": STEPS, "eval_steps": 1000, "seeds": SEEDS, "seed": 0, "best": best, "random": random}
        cells = []
        for options in {}, STEERING:
            alone = []
            for goal in range(len(best)):
                strengths = np.where(np.arange(len(best)) == goal, 1, 1e-9)
                compared = th.compare(world, ["worst-unhappiness"], strengths=strengths, **common, **options)
                alone.append(compared["worst-unhappiness"].unhappiness.mean[goal])
            equal = th.compare(world, ["worst-unhappiness", "w-learning"], **common, **options)
            cells.append([np.mean(alone), equal["worst-unhappiness"].worst.mean, equal["w-learning"].worst.mean])
        yield world, *(f"{default:z.2f}; {steering:z.2f}" for default, steering in zip(*cells, strict=True))


if __name__ == "__main__":
    print_rows(tuned_rows(), header=("world", "chance", "equal strengths", "tuned", "CPU time of a search"))
    print_rows(learning_rows(), header=("world", "one goal rules", "`worst-unhappiness`", "`w-learning`"))
