"""The verdict's experiments. Each returns plain data."""

import math

import numpy as np

import townhall as th
from townhall.envs.opening import open_world
from townhall.learners.tabular.methods import METHODS
from townhall.learners.tabular.weighted import WEIGHTINGS

SEEDS, STEPS, EVAL_STEPS, TRIALS = 30, 100_000, 30_000, 128
MATRICES, SHAPES = 100_000, [(4, 3), (9, 8), (30, 20)]
LEARNED_MATRICES, VISITS = 2_000, 1_500
LIVES, LIFE_STEPS = 10, 1_000  # in which each decision is looked at
OVERWHELMING = 1e6
ROUNDING = 1e-12  # losses this close are equal
TRIFLE = 1e-5  # in a world, whose rewards are 1: a goal that loses no more than this had no preference

PURE, SUGGESTED, WALK = "worst-unhappiness", "worst-unhappiness-suggested", "negotiated"
STRICT, COOLING = "w-learning", "w-learning-stochastic"
TAKEOVERS = PURE, WALK, STRICT


def scores_in(world):
    """By bootstrap and row: each seed's score and worst unhappiness, and the strengths that were found."""
    common = {"seeds": SEEDS, "steps": STEPS, "eval_steps": EVAL_STEPS, "seed": 0, "tune": True, "trials": TRIALS}
    own = th.compare(world, learner="tabular", **common)  # the thesis's baseline is a Q-learner
    changed = [name for name in METHODS if name not in ("compromise", "monolithic", "random")]
    shared = th.compare(world, changed, bootstrap="shared", best=own.measure.best, random=own.measure.random, **common)
    return {
        bootstrap: {
            "score": {
                name: [100 * run.score.per_step[-1] for run in result.runs]
                for name, result in comparison.results.items()
            },
            "worst": {name: own.measure.worst(result.by_seed).tolist() for name, result in comparison.results.items()},
            "strengths": {name: found.strengths for name, found in comparison.tuned.items()},
        }
        for bootstrap, comparison in {"own": own, "shared": shared}.items()
    }


def table_entries(name):
    """The Q and W values that each method has to hold, if every combination of senses were met."""
    world = open_world(name)
    views = sum(math.prod(world.senses[sense] for sense in view) for view in world.goals.values())
    states, q = math.prod(world.senses.values()), views * world.actions

    def needed(method):
        if method.name == "compromise":
            return (1 + WEIGHTINGS) * q
        if method.sole:
            return states * world.actions
        if method.needs_shared_actions:
            return q
        return q + (states * len(world.goals) if method.whole_w else views)

    return {name: needed(method) for name, method in METHODS.items() if name != "random"}


def worst_losses(values, actions):
    losses = values.max(axis=1, keepdims=True) - values
    return losses.max(axis=2)[np.arange(len(values)), actions]


def against_the_walk(values):
    """For both global decisions: on how many of the matrices their worst loss is above the walk's, and below it."""
    walk = worst_losses(values, th.decide(values, WALK, seed=0).action)
    gaps = {rule: worst_losses(values, th.decide(values, rule, seed=0).action) - walk for rule in (PURE, SUGGESTED)}
    return {
        rule: {"of": len(gap), "worse": int((gap > ROUNDING).sum()), "better": int((gap < -ROUNDING).sum())}
        for rule, gap in gaps.items()
    }


def optimal(values, actions):
    """Whether each action is as good as the best one that some goal could have suggested."""
    losses = values.max(axis=1, keepdims=True) - values
    least = np.where((losses <= ROUNDING).any(axis=2), losses.max(axis=2), np.inf).min(axis=1)
    return worst_losses(values, actions) <= least + ROUNDING


def learned_picks(values, method, strengths=None):
    """What `method` settles on in a world whose states are the matrices, visited in turn with no discounting."""
    count, actions, _ = values.shape
    following = np.broadcast_to(np.roll(np.arange(count), -1)[:, None, None], (count, actions, 1))
    world = th.TableWorld(following, np.ones(following.shape), values)
    options = {"steps": count * VISITS, "gamma": 0, "step_size": 1.0, "seed": 0, "eval_steps": 0}
    policy = th.train(world, method, strengths=strengths, **options).policy
    return np.array([policy.act(state) for state in range(count)])


def on_matrices():
    random, found = np.random.default_rng(0), {"walk": {}, "cooling": {}, "takeover": {}}
    for actions, goals in SHAPES:
        values = random.random((MATRICES * 12 // max(actions, 12), actions, goals))
        found["walk"][f"random, {actions} × {goals}"] = against_the_walk(values)
    for actions, goals in SHAPES[:2]:
        values = random.random((LEARNED_MATRICES, actions, goals))
        hits = {method: optimal(values, learned_picks(values, method)).tolist() for method in (STRICT, COOLING)}
        found["cooling"][f"random, {actions} × {goals}"] = hits
    for strength in 1, 10, 100, OVERWHELMING:
        strengths = [strength, *[1] * (goals - 1)]
        picks = {rule: th.decide(values * strengths, rule, seed=0).action for rule in (PURE, WALK)}
        picks[STRICT] = learned_picks(values, STRICT, strengths)
        shares = {rule: float(np.mean(picked == values[..., 0].argmax(axis=1))) for rule, picked in picks.items()}
        found["takeover"][f"random, {actions} × {goals}: one goal × {strength:,.0f}"] = shares | {"strength": strength}
    return found


def decisions_met(world, method, strengths, seed):
    """The matrices, strengths included, that a learned policy meets in a fresh life, and the actions that it takes."""
    policy = th.train(world, method, steps=STEPS, strengths=strengths, seed=seed, eval_steps=0).policy
    minutes = [minute.explanation for minute in th.explain(policy, world, steps=LIFE_STEPS, seed=seed).minutes]
    values = np.array([minute.values for minute in minutes]) * [goal.strength for goal in policy.goals]
    return values, np.array([minute.action for minute in minutes])


def in_a_world(world, tuned):
    """The same claims, on the matrices that arise in `world`. `tuned` has the strengths by method."""
    met = np.concatenate([decisions_met(world, WALK, tuned[WALK], seed)[0] for seed in range(LIVES)])
    hits = {
        method: [optimal(*decisions_met(world, method, tuned[STRICT], seed)).mean() for seed in range(SEEDS)]
        for method in (STRICT, COOLING)
    }

    def gets_its_wish(method, place, goal):
        values, actions = decisions_met(world, method, {goal: OVERWHELMING}, place)
        return float(np.mean(worst_losses(values[..., [place]] / OVERWHELMING, actions) <= TRIFLE))

    goals = list(enumerate(tuned[WALK]))
    least = {method: min(gets_its_wish(method, place, goal) for place, goal in goals) for method in TAKEOVERS}
    return {
        "walk": {world: against_the_walk(met)},
        "cooling": {world: hits},
        "takeover": {f"{world}: each goal × {OVERWHELMING:,.0f}, the lowest": least | {"strength": OVERWHELMING}},
    }


def measure(worlds):
    data = {"worlds": {}, "claims": on_matrices()}
    for world in worlds:
        scores = scores_in(world)
        data["worlds"][world] = {"entries": table_entries(world), **scores}
        for claim, rows in in_a_world(world, scores["own"]["strengths"]).items():
            data["claims"][claim] |= rows
    return data
