"""The best and the random return that every method in a comparison is measured against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..control.designing import signs_of
from ..core.preferences import Preferences
from ..core.scale import Scale
from ..errors import number, per_goal
from ..learning.scores import Score
from .in_compiled import true_model
from .jobs import RunResult
from .problem import Problem

_SURE = 3  # standard errors that a difference needs, to be more than luck


@dataclass(frozen=True, eq=False)
class Measure:
    """By goal, in its own units. `kinds` says of each best whether it is "exact", "given" or "best found".

    `scale` is the divisor of unhappiness: negative for a cost, and infinite for a goal that is indifferent.
    """

    best: np.ndarray
    random: np.ndarray
    scale: np.ndarray
    kinds: tuple[str, ...]
    episodic: bool
    preferences: Preferences

    def unhappiness(self, returns: np.ndarray) -> np.ndarray:
        return (self.best - returns) / self.scale + 0.0

    def worst(self, returns: np.ndarray) -> np.ndarray:
        """The highest unhappiness times priority, among the goals that are not indifferent."""
        cares = np.isfinite(self.scale)
        weighed = self.unhappiness(returns) * self.preferences.priorities
        return weighed[..., cares].max(axis=-1) if cares.any() else np.zeros(np.shape(returns)[:-1])


def given_figures(name: str, given: Any, problem: Problem) -> np.ndarray:
    """The user's best or random by goal, with NaN where none was given."""
    entries = zip(problem.names, per_goal(name, given, problem.names, None), strict=True)
    return np.array([np.nan if entry is None else number(f"{name} of {goal!r}", entry) for goal, entry in entries])


def measure_of(
    problem: Problem,
    gamma: float,
    given: tuple[np.ndarray, np.ndarray],
    by_method: Sequence[Sequence[RunResult]],
    by_chance: Sequence[Score],
    episodic: bool,
) -> Measure:
    signs = signs_of(problem.goals)
    if problem.table is not None and np.isnan(given).any():
        solved = (r.findings for rs in by_method for r in rs if r.findings and r.findings.unexplored is not None)
        if np.isnan(given).all() and (found := next(solved, None)):  # a large table is slow to solve again
            best, random, noise = signs * found.best, signs * found.random, np.where(np.isinf(found.scale), np.inf, 0)
        else:
            best, random, noise = _exact(problem, gamma)
        kind = "exact"
        errors = np.array([noise, noise]) / 2
    else:
        (random, random_error), kind = _pooled(by_chance, episodic, signs), "best found"
        best, best_error = _best_found(by_method, episodic, signs, random, random_error)
        errors = _SURE * np.array([best_error, random_error])
    best, random = np.where(np.isnan(given), [best, random], signs * given)
    noise = np.hypot(*np.where(np.isnan(given), errors, 0))
    kinds = tuple(kind if np.isnan(figure) else "given" for figure in given[0])
    scale = Scale.of(best, random, problem.preferences, noise).divisor
    return Measure(signs * best + 0.0, signs * random + 0.0, signs * scale, kinds, episodic, problem.preferences)


def _exact(problem: Problem, gamma: float) -> np.ndarray:
    from ..compromise.yardstick import yardstick

    gammas = np.array([gamma if goal.gamma is None else goal.gamma for goal in problem.goals])
    figures, model = np.zeros((3, len(gammas))), true_model(problem)
    for discount in set(gammas.tolist()):
        own = yardstick(model, discount)
        figures = np.where(gammas == discount, [own.best, own.random, own.noise], figures)
    return figures


def _pooled(scores: Sequence[Score], episodic: bool, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means, errors = np.array([(score.mean(episodic), score.error(episodic)) for score in scores]).swapaxes(0, 1)
    return signs * means.mean(axis=0)[:-1], np.sqrt((errors**2).sum(axis=0))[:-1] / len(scores)


def _best_found(
    by_method: Sequence[Sequence[RunResult]], episodic: bool, signs: np.ndarray, random: np.ndarray, error: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The highest that any policy was fairly measured to get: picking the top of many noisy scores would flatter."""
    best, best_error = random.copy(), error.copy()

    def offer(scores: Sequence[Score], goals: Any = True, margin: float = 0) -> None:
        mean, error = _pooled(scores, episodic, signs)
        better = goals & (mean - margin * error > best)
        best[better], best_error[better] = mean[better], error[better]

    specialists = [result.specialists for results in by_method for result in results if result.specialists]
    for goal, pairs in enumerate(zip(*specialists, strict=True)):
        means, errors = np.array([_pooled([first], episodic, signs) for first, _ in pairs])[:, :, goal].T
        close = means + _SURE * np.hypot(errors, errors[means.argmax()]) >= means.max()
        offer([second for (_, second), kept in zip(pairs, close, strict=True) if kept], np.arange(len(signs)) == goal)
    scored = [[result.score for result in results if result.score] for results in by_method]
    for scores in filter(None, scored):
        offer(scores)
    for score in (score for scores in scored for score in scores if score.episodes > 1 or not episodic):
        offer([score], margin=_SURE)
    return best, best_error
