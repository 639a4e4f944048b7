"""Worlds and jobs that every venue must give the same results for."""

import json

import numpy as np

import townhall as th


def random_table(states=6, actions=3, goals=2, **options):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1], (states, actions))
    return th.TableWorld(
        rng.integers(states, size=chances.shape), chances, rng.random((states, actions, goals)), **options
    )


@th.compiled
def paced(place, action):
    return min(max(place + action - 1, 0), 4)


@th.compiled
def enter(constants, state, stream):
    state[0] = th.below(stream, 5)


@th.compiled
def pace(constants, state, action, rewards, stream):
    state[0] = paced(state[0], action)
    state[1] = th.below(stream, constants[0])
    rewards[0], rewards[1] = state[0] == 0, state[0] == 4
    return False


def corridor(noise=1, hidden=0):
    """A user's own world. With much `noise`, its views are too large for dense tables."""
    senses = {"place": 5, "noise": noise}
    return th.CompiledWorld(
        name="corridor",
        actions=3,
        senses=senses,
        goals={"left": list(senses), "right": ["place"]},
        reset=enter,
        step=pace,
        constants=(noise,),
        hidden=hidden,
        max_steps=20,
    )


def figures(world, methods=("worst-unhappiness", "w-learning"), **options):
    options = {"seeds": 3, "steps": 1000, "eval_steps": 300, "seed": 1} | options
    results = th.compare(world, methods, **options).to_dict()["results"]
    return json.dumps(results, default=np.ndarray.tolist)
