"""The compromise on networks, with default settings, on fresh episodes, against fixed bests and randoms.

Usage: continuous.py [WORLD ...]. A WORLD is a name in TASKS, or the file of a home battery's simulator, which
defines `Home`, the costs `GOALS`, and their `BEST` and `RANDOM`. By default it runs all but a battery.
"""

import os
import resource
import runpy
import sys
import time
from typing import Any, NamedTuple

import numpy as np
from measuring import print_rows

import townhall as th

SEEDS = 0, 1, 2


class Task(NamedTuple):
    world: Any
    steps: int
    best: Any
    random: Any
    target: float  # worst unhappiness
    options: Any = None
    eval_steps: int = 10_000


TASKS = {
    "minecart": Task("minecart-v0", 200_000, [1.076, 1.076, -0.255], [0.056, 0.058, -4.8], 0.48),
    "mountaincar": Task("mo-mountaincar-v0", 200_000, [-63, 0, 0], [-86.6, -28.8, -28.8], 0.62, {"lottery": True}),
    "hopper": Task("mo-hopper-v5", 200_000, [182.5, 206, 96], [16.5, 14.2, -0.6], 0.20),
}


def battery_tasks(path):
    home = runpy.run_path(path)
    for steps, target in (100_000, 0.48), (20_000, 0.45):
        yield Task(home["Home"], steps, home["BEST"], home["RANDOM"], target, {"minimize": home["GOALS"]}, 24_000)


def task_row(task):
    """Learning is not told the fixed figures. Times leave the scoring out, and include compiling for the first seed."""
    got, bests, seconds = [], [task.best], []
    for seed in SEEDS:
        np.random.seed(seed)  # noqa: NPY002 (minecart draws from it)
        began = np.array([time.process_time(), time.perf_counter()])
        policy = th.train(task.world, steps=task.steps, seed=seed, eval_steps=0, **task.options or {}).policy
        seconds.append([time.process_time(), time.perf_counter()] - began)
        measure = {"best": list(task.best), "random": list(task.random), "eval_steps": task.eval_steps}
        run = th.evaluate(policy, task.world, seed=100 + seed, **measure)
        got.append(run.result.returns.mean)
        bests.append(policy.findings.best)
    raised = np.where(np.greater(task.best, task.random), np.max(bests, axis=0), np.min(bests, axis=0))
    worst, stricter = (((best - np.array(got)) / np.subtract(best, task.random)).max(1) for best in (task.best, raised))
    cpu, wall = np.mean(seconds, axis=0)
    name = task.world if isinstance(task.world, str) else "home battery"
    found = f"{np.mean(worst):.3f} ({', '.join(f'{each:.2f}' for each in worst)})"
    took = f"{cpu:.0f} s; {wall:.0f} s at a load of {os.getloadavg()[0]:.1f}"
    return (
        f"{name}, {task.steps:,} steps",
        found,
        f"≤ {task.target:.2f}",
        f"{stricter.mean():.2f} ({', '.join(f'{each:.3g}' for each in raised)})",
        took,
    )


def rows(names):
    for name in names:
        yield from map(task_row, [TASKS[name]] if name in TASKS else battery_tasks(name))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    yield "peak memory", f"{peak:,.0f} MB", "≤ 1,500 MB", "", ""


if __name__ == "__main__":
    header = "work", "worst unhappiness (by seed)", "target", "against raised bests", "processor time; wall time"
    print_rows(rows(sys.argv[1:] or TASKS), header=header)
