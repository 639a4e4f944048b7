"""Every method and explorer, at a small, a usual and ten times the usual size in each direction.

Each case runs in a process of its own, twice: the first call includes importing and loading compiled code.
Compiling comes before that, and is not counted. `--only TEXT` picks cases by name.
"""

import argparse
import functools
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from measuring import print_rows

METHODS = (
    *("compromise", "worst-unhappiness", "worst-unhappiness-suggested", "negotiated", "look-ahead", "pessimist"),
    *("best-happiness", "collective", "maximin", "w-learning", "w-learning-stochastic", "w-learning-full"),
    *("collective-w-learning", "hierarchical", "monolithic"),
)
EXPLORERS = "greedy", "epsilon-greedy", "softmax", "ucb1", "gradient", "thompson", "thompson-beta"


def random_world(states, actions, goals, max_steps=None):
    import numpy as np

    import townhall as th

    random, shape = np.random.default_rng(7), (states, actions)
    tables = (
        random.integers(states, size=(*shape, 3)),
        random.dirichlet([1, 1, 1], shape),
        random.normal(size=(*shape, goals)),
    )
    return th.TableWorld(*tables, max_steps=max_steps)


def learn(methods=METHODS[1:], explorer="epsilon-greedy", states=700, actions=7, goals=5, seeds=2, steps=20_000):
    import townhall as th
    from townhall.cli.explorer_option import parse_explorer

    world = random_world(states, actions, goals)
    th.compare(world, methods, explorer=parse_explorer(explorer), seeds=seeds, steps=steps, seed=0, eval_steps=0)


def solve(states=700, actions=7, goals=5):
    import townhall as th

    th.train(random_world(states, actions, goals), seed=0, eval_steps=0)


def step_by_step(method="compromise", states=70, actions=7, goals=5, steps=30_000):
    import townhall as th

    th.train(
        th.CompiledEnv(random_world(states, actions, goals, 50).compiled), method, steps=steps, seed=0, eval_steps=0
    )


def testbed(explorers=EXPLORERS, arms=13, runs=700, steps=700):
    import townhall as th
    from townhall.cli.explorer_option import parse_explorer

    th.testbed([*map(parse_explorer, explorers)], arms=arms, runs=runs, steps=steps, rewards="bernoulli", seed=0)


def bandit(arms=13, goals=1, steps=20_000):
    import townhall as th

    names = [f"goal {goal}" for goal in range(goals)]
    live = th.Bandit(range(arms), seed=0, goals=names)
    for step in range(steps):
        arm = live.choose().arm
        live.update(arm, {name: (arm * (goal + 2)) % 7 + step % 5 for goal, name in enumerate(names)})


def command(*arguments):
    import contextlib
    import io

    from townhall.cli.app import main

    with contextlib.redirect_stdout(io.StringIO()):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as end:
            assert not end.code


def decide_file(rows=3_000, goals=7):
    import numpy as np

    with tempfile.TemporaryDirectory() as folder:
        values = np.column_stack([np.arange(rows), np.random.default_rng(0).uniform(1, 99, (rows, goals))])
        header = ",".join(["option", *(f"goal {goal}" for goal in range(goals))])
        np.savetxt(Path(folder, "t.csv"), values, ["%d"] + ["%.2f"] * goals, ",", header=header, comments="")
        command("decide", Path(folder, "t.csv"))


def contextual_bandit(arms=7, features=13, steps=10_000):
    import numpy as np

    import townhall as th

    random, live = np.random.default_rng(0), th.Bandit(range(arms), context=features, seed=0)
    slopes = random.normal(size=(arms, features))
    for context in random.normal(size=(steps, features)):
        choice = live.choose(context=context)
        live.update(choice, slopes[choice.arm] @ context)


def drifting(numbers, actions, goals):
    """Real numbers that each action pushes its own way. Every goal wants them somewhere else."""
    import gymnasium
    import numpy as np

    pushes, wishes = np.split(np.random.default_rng(7).normal(size=(actions + goals, numbers)), [actions])

    class Drifting(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (numbers,), float)
        action_space = gymnasium.spaces.Discrete(actions)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.place, self.age = self.np_random.normal(size=numbers), 0
            return self.place, {}

        def step(self, action):
            self.place, self.age = 0.8 * self.place + 0.3 * pushes[action], self.age + 1
            return self.place, -np.abs(self.place - wishes).mean(axis=1), False, self.age == 20, {}

    return Drifting()


def network(numbers=9, actions=5, goals=3, steps=4_000):
    """With a baseline, and on to the exported file."""
    import townhall as th

    options = {"baseline": lambda place: int(place[0] > 0), "steps": steps, "seed": 0, "eval_steps": 0}
    policy = th.train(drifting(numbers, actions, goals), **options).policy
    with tempfile.TemporaryDirectory() as folder:
        policy.save(Path(folder, "policy"))
        if policy.kind != "baseline":
            policy.export(Path(folder, "policy.onnx"), ask_baseline=True)


def log_file(numbers=6, goals=3, episodes=200):
    import numpy as np

    env, random, rows = drifting(numbers, 4, goals), np.random.default_rng(0), []
    for episode in range(episodes):
        place = env.reset(seed=episode)[0]
        for action in random.integers(4, size=20):
            following, rewards, *_ = env.step(action)
            rows.append([episode, action, *place, *rewards])
            place = following
    seen, paid = (",".join(f"{kind}{at}" for at in range(count)) for kind, count in (("x", numbers), ("r", goals)))
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(file := Path(folder, "log.csv"), rows, "%g", ",", header=f"day,action,{seen},{paid}", comments="")
        command("train", file, "--observation", seen, "--goals", paid, "--episode", "day")


def cases():
    for work, sizes in [
        (learn, {"states": 700, "actions": 7, "goals": 5, "seeds": 2, "steps": 20_000}),
        (solve, {"states": 700, "actions": 7, "goals": 5}),
        (step_by_step, {"states": 70, "actions": 7, "goals": 5, "steps": 30_000}),
        (testbed, {"arms": 13, "runs": 700, "steps": 700}),
        (bandit, {"arms": 13, "goals": 2, "steps": 20_000}),
        (decide_file, {"rows": 3_000, "goals": 7}),
        (contextual_bandit, {"arms": 7, "features": 13, "steps": 10_000}),
        (network, {"numbers": 9, "actions": 5, "goals": 3, "steps": 4_000}),
        (log_file, {"numbers": 6, "goals": 3, "episodes": 200}),
    ]:
        yield f"{work.__name__}, small", functools.partial(work, **{n: max(s // 10, 2) for n, s in sizes.items()})
        yield f"{work.__name__}, usual", functools.partial(work, **sizes)
        for name, size in sizes.items():
            yield f"{work.__name__}, {10 * size:,} {name}", functools.partial(work, **sizes | {name: 10 * size})
    for method in METHODS:
        arguments = "train", "fishwood-v0", "--method", method, "--eval-steps", 0
        yield f"`townhall train fishwood-v0`, {method}", functools.partial(command, *arguments)
    for explorer in EXPLORERS:
        arguments = "testbed", "--explorer", explorer, "--rewards", "bernoulli", "--json"
        yield f"`townhall testbed`, {explorer}", functools.partial(command, *arguments)
    for explorer in EXPLORERS[:3]:
        yield f"learn, {explorer}", functools.partial(learn, explorer=explorer)


def twice(work):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return *times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def rows(only):
    for name, work in cases():
        if only in name:
            for _ in range(2):  # again if it had to compile
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    first, warm, megabytes = pool.submit(twice, work).result()
                if first < warm + 4:
                    break
            yield name, f"{first:.2f} s", f"{warm:.3f} s", f"{megabytes:.0f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    print_rows(rows(parser.parse_args().only), header=("work", "first call", "warm", "peak memory"))
