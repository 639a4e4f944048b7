"""The verdict's experiments. Each returns plain data."""

import math

import numpy as np

import townhall as th
from townhall.envs.opening import open_world
from townhall.learners.tabular.methods import METHODS

SEEDS, STEPS, EVAL_STEPS = 12, 1_000_000, 100_000
SEARCHES = 5  # for the pure method, which show how much one search's luck matters
MATRICES, SHAPES = 20_000, [(4, 3), (9, 8), (30, 20)]
LEARNED_MATRICES, VISITS = 2_000, 1_500
LIFE_STEPS = 500  # in which each decision is looked at
OVERWHELMING = 1e6
ROUNDING = 1e-12  # losses this close are equal
TRIFLE = 1e-5  # in a world, whose rewards are 1: a goal that loses no more than this had no preference

PURE, SUGGESTED, WALK = "worst-unhappiness", "worst-unhappiness-suggested", "negotiated"
STRICT, COOLING = "w-learning", "w-learning-stochastic"
TAKEOVERS = PURE, WALK, STRICT
RIVALS = [name for name, method in METHODS.items() if not (method.needs_overall or name in ("compromise", "random"))]
# The thesis's settings are those of its teaching code.
SETTINGS = {
    "thesis": {
        "explorer": th.Softmax(1 / 2, final=1 / 50),
        "step_size": "sample-average",
        "fresh_layouts": False,
        "noise_ties": False,
        "random_rate": 0,
        "indifference": 0,
    },
    "default": {},
}


def scores_of(result):
    return [100 * run.score.per_step[-1] for run in result.runs]


def scores_in(world):
    """Each seed's score by setting and row, what the searches found, and the pure method's score after each search."""
    # Only the overall score is read, so no runs are spent on finding each goal's best.
    common = {"seeds": SEEDS, "eval_steps": EVAL_STEPS, "best": [1] * len(open_world(world).goals)}
    found = {}
    for name, options in SETTINGS.items():
        comparison = th.compare(world, RIVALS, tune=True, steps=STEPS, seed=0, **common, **options)
        again = [th.tune(world, PURE, steps=STEPS, seed=seed, **common, **options) for seed in range(1, SEARCHES)]
        found[name] = {
            "score": {row: scores_of(result) for row, result in comparison.results.items()},
            "found": {method: search.options for method, search in comparison.tuned.items()},
            "searches": [float(each.after.mean) for each in (comparison.tuned[PURE], *again)],
        }
    tables = th.compare(world, ["hierarchical", "monolithic"], learner="tabular", steps=STEPS, seed=0, **common)
    return found | {"references": {row: scores_of(result) for row, result in tables.results.items()}}


def table_entries(name):
    """The Q and W values that each method has to hold, if every combination of senses were met."""
    world = open_world(name)
    views = sum(math.prod(world.senses[sense] for sense in view) for view in world.goals.values())
    states, q = math.prod(world.senses.values()), views * world.actions

    def needed(method):
        if method.sole:
            return states * world.actions
        if method.needs_shared_actions:
            return q
        return q + (states * len(world.goals) if method.whole_w else views)

    return {name: needed(METHODS[name]) for name in (*RIVALS, "hierarchical", "monolithic")}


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
        found["walk"][f"random, {actions} × {goals}"] = against_the_walk(random.random((MATRICES, actions, goals)))
    for actions, goals in SHAPES[:2]:
        values = random.random((LEARNED_MATRICES, actions, goals))
        hits = {method: optimal(values, learned_picks(values, method)).tolist() for method in (STRICT, COOLING)}
        found["cooling"][f"random, {actions} × {goals}"] = hits
    strengths = [OVERWHELMING, *[1] * (goals - 1)]
    picks = {rule: th.decide(values * strengths, rule, seed=0).action for rule in (PURE, WALK)}
    picks[STRICT] = learned_picks(values, STRICT, strengths)
    shares = [float(np.mean(picked == values[..., 0].argmax(axis=1))) for picked in picks.values()]
    found["takeover"][f"random, {actions} × {goals}"] = min(shares)
    return found


def decisions_met(world, method, strengths, seed):
    """The matrices, strengths included, that a learned policy meets in a fresh life, and the actions that it takes."""
    policy = th.train(world, method, steps=STEPS, strengths=strengths, seed=seed, eval_steps=0).policy
    minutes = [minute.explanation for minute in th.explain(policy, world, steps=LIFE_STEPS, seed=seed).minutes]
    values = np.array([minute.values for minute in minutes]) * [goal.strength for goal in policy.goals]
    return values, np.array([minute.action for minute in minutes])


def in_a_world(world, found):
    """The same claims, on the matrices that arise in `world` at the strengths that were `found` for each method."""
    walk, strict = found[WALK]["strengths"], found[STRICT]["strengths"]
    met = np.concatenate([decisions_met(world, WALK, walk, seed)[0] for seed in range(SEEDS)])
    hits = {
        method: [optimal(*decisions_met(world, method, strict, seed)).mean() for seed in range(SEEDS)]
        for method in (STRICT, COOLING)
    }

    def gets_its_wish(method, place, goal):
        values, actions = decisions_met(world, method, {goal: OVERWHELMING}, place)
        return float(np.mean(worst_losses(values[..., [place]] / OVERWHELMING, actions) <= TRIFLE))

    least = min(gets_its_wish(method, place, goal) for method in TAKEOVERS for place, goal in enumerate(walk))
    return {"walk": {world: against_the_walk(met)}, "cooling": {world: hits}, "takeover": {world: least}}


def measure(worlds):
    data = {"worlds": {}, "claims": on_matrices()}
    for world in worlds:
        scores = scores_in(world)
        data["worlds"][world] = {"entries": table_entries(world), **scores}
        for claim, rows in in_a_world(world, scores["default"]["found"]).items():
            data["claims"][claim] |= rows
    return data
