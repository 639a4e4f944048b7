"""Learning and tuning in the House Robot: how well the actor-critic does, and the limits of time and memory."""

import argparse
import dataclasses
import tempfile
import time
import types

import mo_gymnasium
import numpy as np
from measuring import in_turns, print_rows, run_command
from peers import house as peer

import townhall as th
from townhall.envs.house import HOUSE_ROBOT

STEPS, SEEDS, PEER_STEPS = 1_000_000, 2, 50_000

JUDGED_SEEDS, JUDGED_STEPS = range(3), 1_000_000
# Rewards per step, by goal. They are fixed, so that no learner gains by finding a lower best. Raise one that is beaten.
SCALES = {
    "house-robot": {
        "best": [0.138, 0.5, 0.5, 1.0, 0.0271, 0.177, 0.998, 0.017],
        "random": [0.014, 0.0075, 0.132, 0.350, 0.0189, 0.080, 0.9767, 0.0046],
    },
    "ant-world": {"best": [0.095, 0.5, 0.22], "random": [0.0022, 0.0039, 0.0732]},
}


def judged(world, method, **options):
    """By seed: the worst unhappiness, the score per 100 steps, and the processor's seconds for all of `train`."""
    figures = []
    for seed in JUDGED_SEEDS:
        start = time.process_time()
        policy = th.train(world, method, seed=seed, **options).policy
        took = time.process_time() - start
        fresh = th.evaluate(policy, world, eval_steps=JUDGED_STEPS, seed=100 + seed, **SCALES[world])
        figures.append([fresh.worst, 100 * fresh.result.runs[0].score.per_step[-1], took])
    return np.transpose(figures), policy.about["steps"]


def quality_rows():
    def spread(figures, digits):
        return f"{figures.mean():.{digits}f} ({figures.min():.{digits}f} to {figures.max():.{digits}f})"

    for world, method, aim, target in [
        ("house-robot", "compromise", 0, "≤ 0.90, ≤ 60 s"),
        ("house-robot", "monolithic", 1, "≥ 10, ≤ 15 s"),
        ("ant-world", "compromise", 0, ""),
        ("ant-world", "monolithic", 1, ""),
    ]:
        tables, _ = judged(world, method, learner="tabular")
        ours, steps = judged(world, method)
        work = f"{world}, `{method}`, {steps / 1e6:g} M steps: {('worst unhappiness', 'score')[aim]}"
        figures = f"{spread(ours[aim], 2 - aim)}, {ours[2].mean():.0f} s", f"tables {spread(tables[aim], 2 - aim)}"
        yield work, *figures, "", target


def learning(world, method):
    options = {"seeds": SEEDS, "steps": STEPS, "eval_steps": 0, "seed": 0, "workers": 1}
    # The method steers, so that every step arbitrates. By default it would learn from a random walk.
    options |= {"explorer": th.EpsilonGreedy(1.0, final=0.1, over=STEPS // 2), "step_size": th.Polynomial()}
    options |= {"noise_ties": False, "fresh_layouts": False}
    return lambda: th.compare(world, [method], **options)


def as_a_users(rule):
    return types.FunctionType(rule.__code__, rule.__globals__ | {"__name__": __name__})


def learning_rows():
    env = mo_gymnasium.make("townhall.envs:townhall/HouseRobot-v0")
    own_world = dataclasses.replace(HOUSE_ROBOT, step=as_a_users(HOUSE_ROBOT.step))
    works = [learning("house-robot", method) for method in ("worst-unhappiness", "negotiated", "w-learning")]
    works.append(learning(own_world, th.Arbiter("own", own_worst_unhappiness, suggestions=False)))
    times = in_turns([lambda: peer.learn(env, PEER_STEPS), *works], turns=3)
    plain, (ours, *others, own) = PEER_STEPS / times[0], SEEDS * STEPS / times[1:]
    peers = f"NumPy {plain / 1e3:.0f} k steps/s", f"{ours / plain:.0f}×"
    yield "House Robot, `worst-unhappiness`, one core", f"{ours / 1e6:.1f} M steps/s", *peers, "≥ 5 M, ≥ 50×"
    for method, rate in zip(("negotiated", "w-learning"), others, strict=True):
        yield f"the same, `{method}`", f"{rate / 1e6:.1f} M steps/s", "", "", "≥ 5 M"
    built_in = f"built-in {ours / 1e6:.1f} M steps/s", f"{own / ours:.2f}×"
    yield "`worst-unhappiness` and the house as a user's own rules", f"{own / 1e6:.1f} M steps/s", *built_in, "about 1×"


def own_worst_unhappiness(values, best, suggestions, scores, stream):
    for action in range(len(scores)):
        worst = 0.0
        for goal in range(len(best)):
            loss = best[goal] - values[action, goal]
            worst = loss if loss > worst else worst
        scores[action] = -worst


def command_row(command, limit, note="", **environment):
    took, megabytes = run_command(*command.split(), **environment)
    return f"`townhall {command}`{note}", f"{took:.0f} s, {megabytes:.0f} MB", "", "", f"≤ {limit} s, ≤ 500 MB"


def command_rows(slowest):
    with tempfile.TemporaryDirectory() as cache:
        yield command_row("compare house-robot", 120, ", with compiling", NUMBA_CACHE_DIR=cache)
        more = ["w-learning-full", "negotiated --bootstrap shared"] * slowest
        for method in "worst-unhappiness", "w-learning", *more:
            yield command_row(f"tune house-robot --method {method}", 30, NUMBA_CACHE_DIR=cache)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slowest", action="store_true", help="also time the slowest kinds of tuning")
    slowest = parser.parse_args().slowest
    print_rows(command_rows(slowest), learning_rows(), quality_rows())  # commands first, while this process is small
