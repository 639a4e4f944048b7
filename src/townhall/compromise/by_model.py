"""The compromise in a learned model: reviewing it as it grows, and testing it against real episodes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from ..core.learner import Focus
from ..core.mixture import Constant
from ..core.preferences import Preferences
from ..core.scores import Score
from ..learners.model_based.learner import ModelBasedLearner
from ..learners.model_based.model import Model
from ..learners.model_based.optima import find_optima, step_variances
from ..learners.model_based.planning import Planner
from ..learners.model_based.plans import UNKNOWN, action_type, returns_of
from ..learners.model_based.policy import PlanPolicy
from .archive import Archive
from .outcome import SOME_SAY, optimal_policies
from .solving import mix_in

_GAP = 0.01  # of unhappiness: a review only steers, and need be no finer
_TIMED_WORK = 500_000  # transitions × steps up to which a review plans by the time left
_FARTHEST = 1_000  # steps that a review looks ahead where nothing is discounted
_TURN_WORK = 20_000_000  # transitions × steps up to which turns are played out in the model
_ENOUGH = 5  # samples before a mean can contradict a model
_FALSE_ALARM = 1e-6  # for each policy and goal
_SLIGHT = 0.05  # of a goal's range: a model that errs by less is still the better guide
_UNSEEN = 3  # an outcome that n samples did not show can still have a chance of 3 / n
_STRAYS = 0.01  # of its time, spent where a policy has no plan, beyond which the model cannot say what it should get


def review(
    learner: ModelBasedLearner, model: Model, preferences: Preferences, best: Any, random: Any
) -> tuple[Focus, np.ndarray]:
    """Solve the model as it stands. The focus has the lottery's members, with these shares, and each goal's optimum."""
    gamma, limit = learner.spec.gammas[0], model.max_steps
    if not model.episodic or (limit and limit * model.moves.nnz <= _TIMED_WORK):
        planner = Planner(model, gamma)
    else:
        planner = Planner(replace(model, max_steps=None), min(gamma, 1 - 1 / (limit or _FARTHEST)))
    optima = find_optima(planner)
    scale, plans, mix, _ = mix_in(planner, optima, preferences, _GAP, best, random)
    units, policies = scale.units(returns_of(plans)), learner.policies(model, optima.q, exploring=True)
    weights, places = (mix.weights + SOME_SAY) / units, np.flatnonzero(mix.shares)
    members = [policies.of(plans[place].actions, plans[place].schedule, weights) for place in places]
    return Focus(units, weights[None], [*members, *optimal_policies(optima.plans, policies)]), mix.shares[places]


def contradicted(learner: ModelBasedLearner, model: Model, archive: Archive) -> bool:
    """Whether some policy got what the model says it should not. The observations are then not the whole state."""
    planner = Planner(model, learner.spec.gammas[0])
    tried = {
        number: archive.score(number) for number in range(len(archive.candidates)) if number not in archive.retired
    }
    scores = {number: score for number, score in tried.items() if score.samples(model.episodic) >= _ENOUGH}
    if not scores:
        return False
    means = np.array([score.mean(model.episodic)[:-1] for score in scores.values()])
    ranges = np.maximum(np.ptp(means, axis=0), learner.units)
    assert model.evidence
    visits, variances = model.evidence.visits, step_variances(planner)
    variances = np.maximum(variances, (visits * variances).sum(axis=0) / np.maximum(visits.sum(axis=0), 1))
    alike = defaultdict(list)  # the same plan may have had several short trials
    for number, score in scores.items():
        if (use := _use(learner, planner, archive, number)) is not None:
            alike[use.tobytes()].append((score, planner.returns(use), np.tensordot(use, variances).clip(0)))
    return any(disagrees(trials, model.episodic, ranges)[learner.spec.learning].any() for trials in alike.values())


def disagrees(trials: Sequence[tuple[Score, np.ndarray, np.ndarray]], episodic: bool, ranges: np.ndarray) -> np.ndarray:
    """By goal: whether the scores are, on average, further from what was expected than luck can explain.

    Each comes with the model's mean and variance for it. A few episodes that met no crash show no variance.
    """
    counts, misses, lucks = np.array([score.samples(episodic) for score, _, _ in trials]), [], []
    for count, (score, expected, variance) in zip(counts, trials, strict=True):
        measured = stdtrit(max(count - 1, 1), 1 - _FALSE_ALARM) * score.error(episodic)[:-1]
        modelled = -ndtri(_FALSE_ALARM) * np.sqrt(variance / (score.episodes if episodic else score.steps))
        misses.append(score.mean(episodic)[:-1] - expected)
        lucks.append(np.maximum(measured, modelled))
    shares = counts / counts.sum()
    doubt = np.sqrt(shares**2 @ np.square(lucks)) + ranges * (_SLIGHT + _UNSEEN / counts.sum())
    return np.abs(shares @ misses) > doubt


def _use(learner: ModelBasedLearner, planner: Planner, archive: Archive, number: int) -> np.ndarray | None:
    """How often a candidate should have taken each action in each state, if the model can say."""
    model, policy = planner.model, archive.policy(number)
    if isinstance(policy, Constant) and policy.action < 0:
        if not model.episodic or model.unexplored:
            return None
        return planner.presence(planner.drawing(model.uniform())[0])[:, None] * model.uniform()
    if isinstance(policy, Constant):
        actions, schedule = np.full((1, model.states), policy.action), np.zeros(1, np.int32)
    elif isinstance(policy, PlanPolicy) and not policy.stepwise:
        actions, schedule = policy.parameters["actions"], policy.parameters["schedule"]
        actions = np.pad(actions, ((0, 0), (0, model.states - actions.shape[1])), constant_values=UNKNOWN)
    else:
        return None
    planned = (actions != UNKNOWN) & model.known & model.usable[np.arange(model.states), actions]
    actions = np.where(planned, actions, model.usable.argmax(axis=1)).astype(action_type(model.actions))
    if model.episodic:
        use = planner.use(actions, schedule)
    else:  # a turn may be too short for a life to settle, so the model plays turns as long, from the same states
        starts = [learner.state_of(observation) for observation in archive.starts[number]]
        steps = archive.score(number).steps // max(len(starts), 1)
        if not starts or steps * model.moves.nnz / model.actions > _TURN_WORK:
            return None
        use = planner.use_from(np.bincount(starts, minlength=model.states) / len(starts), actions, steps) / steps
    return None if use[~planned.all(axis=0)].sum() > _STRAYS * use.sum() else use
