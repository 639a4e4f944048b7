"""Learning and tuning in the House Robot, against a NumPy learner and the limits of time and memory."""

import argparse
import dataclasses
import tempfile
import types

import mo_gymnasium
from measuring import print_rows, run_command, seconds
from peers import house as peer

import townhall as th
from townhall.envs.house import HOUSE_ROBOT

STEPS, SEEDS, PEER_STEPS = 1_000_000, 2, 50_000


def rate(world, method):
    options = {"seeds": SEEDS, "steps": STEPS, "eval_steps": 0, "seed": 0, "workers": 1}
    return SEEDS * STEPS / seconds(th.compare, world, [method], **options)


def as_a_users(rule):
    return types.FunctionType(rule.__code__, rule.__globals__ | {"__name__": __name__})


def learning_rows():
    env = mo_gymnasium.make("townhall.envs:townhall/HouseRobot-v0")
    plain = PEER_STEPS / seconds(peer.learn, env, PEER_STEPS)
    ours = rate("house-robot", "worst-unhappiness")
    peers = f"NumPy {plain / 1e3:.0f} k steps/s", f"{ours / plain:.0f}×"
    yield "House Robot, `worst-unhappiness`, one core", f"{ours / 1e6:.1f} M steps/s", *peers, "≥ 5 M, ≥ 50×"
    for method in "negotiated", "w-learning":
        yield f"the same, `{method}`", f"{rate('house-robot', method) / 1e6:.1f} M steps/s", "", "", "≥ 5 M"
    own_world = dataclasses.replace(HOUSE_ROBOT, step=as_a_users(HOUSE_ROBOT.step))
    own = rate(own_world, th.Arbiter("own", own_worst_unhappiness, suggestions=False))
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
    print_rows(command_rows(slowest), learning_rows())  # commands first, while this process is small
