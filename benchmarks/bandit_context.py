"""A bandit with context against its peers: `python benchmarks/bandit_context.py [speed] [regret]`.

Needs vowpalwabbit, mabwiser and scikit-learn. Every learner has its default settings.
"""

import functools
import sys
import time

import numpy as np
from measuring import in_turns, print_rows

import townhall as th

SEEDS, ROUNDS = 5, 2000


def ours(arms, features, seed):
    bandit = th.Bandit(arms, context=features, seed=seed)

    def step(context, rewards):
        choice = bandit.choose(context=context)
        bandit.update(choice, rewards[choice.arm])
        return choice.arm

    return step


def vowpal_wabbit(arms, features, seed):
    from vowpalwabbit import Workspace

    model, rng = Workspace(f"--cb_explore {arms} --quiet"), np.random.default_rng(seed)

    def step(line, rewards):
        chances, point, arm = model.predict(line), rng.random(), 0
        while arm < arms - 1 and (point := point - chances[arm]) > 0:
            arm += 1
        model.learn(f"{arm + 1}:{-rewards[arm]}:{chances[arm]} {line}")
        return arm

    return step


def mabwiser(arms, features, seed):
    from mabwiser.mab import MAB, LearningPolicy

    model = MAB(list(range(arms)), LearningPolicy.LinTS(), seed=seed)
    model.fit(list(range(arms)), [0] * arms, np.zeros((arms, features + 1)))  # it must be fitted; this teaches nothing

    def step(context, rewards):
        arm = model.predict(context)
        model.partial_fit([arm], [rewards[arm]], context)
        return arm

    return step


# Each gets contexts in its own form, made before the clock starts. MABWiser has no intercept, so it is given one.
LEARNERS = {
    "ours": (ours, np.ndarray.tolist),
    "Vowpal Wabbit": (vowpal_wabbit, lambda row: "| " + " ".join(f"x{at}:{x:.6g}" for at, x in enumerate(row))),
    "MABWiser's LinTS": (mabwiser, lambda row: np.r_[1, row][None]),
}


def simulated(rng, logistic, arms=10, features=10):
    """Contexts, each arm's expected reward in them, and the rewards as they fall."""
    contexts = rng.standard_normal((ROUNDS, features))
    scores = contexts @ rng.standard_normal((features, arms)) / np.sqrt(features)
    if logistic:
        means = 1 / (1 + np.exp(1 - 2 * scores))
        return contexts, means, 1.0 * (rng.random(means.shape) < means)
    return contexts, scores, scores + rng.standard_normal(scores.shape)


def classification(rng, name):
    """An arm for each class, which pays 1 if it is the right one. The rows come in shuffled passes."""
    from sklearn import datasets

    contexts, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.concatenate([rng.permutation(len(labels)) for _ in range(ROUNDS // len(labels) + 1)])[:ROUNDS]
    rewards = np.eye(labels.max() + 1)[labels[order]]
    return contexts[order], rewards, rewards


PROBLEMS = {
    "linear": lambda rng: simulated(rng, False),
    "logistic": lambda rng: simulated(rng, True),
    **{name: lambda rng, name=name: classification(rng, name) for name in ("iris", "wine", "breast_cancer", "digits")},
}


def regret_of(learner, problem, standardised):
    """Per choice, over the seeds."""
    (make, form), lost = LEARNERS[learner], []
    for seed in range(SEEDS):
        contexts, means, rewards = PROBLEMS[problem](np.random.default_rng(seed))
        if standardised:
            contexts = (contexts - contexts.mean(axis=0)) / np.maximum(contexts.std(axis=0), 1e-9)
        step = make(means.shape[1], contexts.shape[1], seed)
        arms = [step(form(context), each) for context, each in zip(contexts, rewards.tolist(), strict=True)]
        lost.append(np.mean(means.max(axis=1) - means[np.arange(ROUNDS), arms]))
    return np.mean(lost)


def regret():
    """Ours gets the features as they are. Each peer gets the better of that and standardised ones."""
    for problem in PROBLEMS:
        scalings = [False] if problem in ("linear", "logistic") else [False, True]
        own = regret_of("ours", problem, False)
        peers = {name: min(regret_of(name, problem, each) for each in scalings) for name in list(LEARNERS)[1:]}
        yield (
            f"regret per choice, {problem.replace('_', ' ')}",
            f"{own:.3f}",
            ", ".join(f"{name} {lost:.3f}" for name, lost in peers.items()),
            f"{own / min(peers.values()):.2f} of the lower",
            "≤ 1",
        )


def speed():
    """CPU time. The learners take turns, each going on from where it was."""
    contexts, _, rewards = simulated(np.random.default_rng(0), True)

    def work(step, traffic):
        for context, each in traffic:
            step(context, each)

    works = [
        functools.partial(work, make(10, 10, 0), list(zip(map(form, contexts), rewards.tolist(), strict=True)))
        for make, form in LEARNERS.values()
    ]
    best = dict(zip(LEARNERS, in_turns(works, time.process_time) / ROUNDS * 1e6, strict=True))
    own = best.pop("ours")
    yield (
        "choose and update, 10 features, 10 arms",
        f"{own:.1f} µs",
        ", ".join(f"{name} {each:,.0f} µs" for name, each in best.items()),
        ", ".join(f"{each / own:.1f}×" for each in best.values()),
        "≥ 4×, ≥ 100×",
    )


if __name__ == "__main__":
    print_rows(*(part() for part in (speed, regret) if part.__name__ in sys.argv[1:] or len(sys.argv) == 1))
