"""Starting from the user's own rule, and floors on single episodes, with default settings, on fresh episodes.

Usage: baselines.py [floors=FILE] [limit=FILE] [lander]. FILE is a home battery's simulator, as in continuous.py, which
also defines its `rule`. By default it runs the lander.
"""

import runpy
import sys
import time

import numpy as np
from measuring import print_rows
from untuned import lander

import townhall as th

SEEDS, STEPS, GAMMA = range(5), 100_000, 0.99


def episodes(env, act, count, reset=lambda: None):
    """`[episode, discounted and plain, goal]`, in the same episodes for every controller."""
    played = []
    for episode in range(count):
        (seen, _), rewards, over = env.reset(seed=10**6 + episode), [], False
        reset()
        while not over:
            seen, reward, terminated, truncated, _ = env.step(act(seen))
            rewards.append([*reward.values()] if isinstance(reward, dict) else reward)
            over = terminated or truncated
        played.append([GAMMA ** np.arange(len(rewards)) @ rewards, np.sum(rewards, axis=0)])
    return np.array(played)


def trained(env, count, **options):
    """The episodes of each seed's policy, and the mean processor time for learning one."""
    played, seconds = [], 0
    for seed in SEEDS:
        began = time.process_time()
        policy = th.train(env, seed=seed, eval_steps=0, **options).policy
        seconds += time.process_time() - began
        played.append(episodes(env, policy.act, count, policy.reset))
    return np.array(played), f"{seconds / len(SEEDS):.0f} s"


def by_seed(figures, form):
    return f"{np.mean(figures):{form}} ({', '.join(format(each, form) for each in figures)})"


def floors_rows(path):
    home = runpy.run_path(path)
    env, best, ranges = home["Home"](), home["BEST"], home["RANDOM"] - home["BEST"]
    options = {"minimize": home["GOALS"], "baseline": home["rule"], "floors": "baseline", "steps": STEPS}
    played, took = trained(env, 1_000, **options)
    ours, rule = (
        (each[..., 0, :].mean(axis=-2) - best) / ranges for each in (played, episodes(env, home["rule"], 1_000))
    )
    yield "battery: worst unhappiness", by_seed(ours.max(axis=1), ".3f"), f"{rule.max():.3f}", took
    yield "battery: most that a goal loses to the rule", by_seed((ours - rule).max(axis=1), ".3f"), "", ""


def limit_rows(path):
    home = runpy.run_path(path)
    for name, floor in ("in 95% of days", th.Floor(2, episodes=0.95)), ("on average", 2):
        played, took = trained(home["Home"](), 1_000, minimize=home["GOALS"], floors={"discomfort": floor}, steps=STEPS)
        held = (played[:, :, 0, home["GOALS"].index("discomfort")] <= 2).mean(axis=1)
        worst = ((played[:, :, 0].mean(axis=1) - home["BEST"]) / (home["RANDOM"] - home["BEST"])).max(axis=1)
        yield f"battery, discomfort ≤ 2 {name}: days on which it holds", by_seed(held, ".1%"), "", took
        yield "the same: worst unhappiness", by_seed(worst, ".2f"), "", ""


def lander_rows():
    env, rule = lander()
    (played, took), own = trained(env, 100, baseline=rule, floors="baseline"), episodes(env, rule, 100)
    landed, fuel = ((each[..., 1, 0] > 0).mean(axis=-1) for each in (played, own)), (played, own)
    fuel = [-each[..., 1, 2:].sum(axis=-1).mean(axis=-1) for each in fuel]
    yield "lander: episodes that land", by_seed(next(landed), ".0%"), f"{next(landed):.0%}", took
    yield "lander: steps with an engine firing", by_seed(fuel[0], ".0f"), f"{fuel[1]:.0f}", ""


if __name__ == "__main__":
    works = {"floors": floors_rows, "limit": limit_rows, "lander": lander_rows}
    asked = [argument.split("=", 1) for argument in sys.argv[1:] or ["lander"]]
    header = "work", "the compromise (by seed)", "the rule", "processor time"
    print_rows(*(works[name](*path) for name, *path in asked), header=header)
