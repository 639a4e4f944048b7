"""The best and the random return that every method in a comparison is measured against."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..core.intervals import Estimate, extremes_of, margins_of
from ..core.scale import Scale
from ..core.scores import Score
from ..core.settings import Settings
from .jobs import RunResult
from .problem import Problem

Array = np.ndarray
_SURE = 3  # standard errors that a difference needs, to be more than luck
_FEW_SAMPLES = 10  # a best that rests on fewer is only a lower limit


@dataclass(frozen=True, eq=False, kw_only=True)
class Measure(Scale):
    """A comparison's scale, in each goal's own units.

    `kinds` says of each best whether it is "exact", "given" or "best found".
    A goal that is left out is either `undetermined`, or provably indifferent to every action.
    """

    kinds: tuple[str, ...]
    episodic: bool
    lower_limit: Array  # the goals whose best was still rising, or rests on little
    chance: Estimate  # `random`, with what doubt there is about it
    extremes: Array = field(repr=False)  # of any policy's samples
    certain: bool = False  # whether the world is proved deterministic, so that a sample that never varies is exact

    @property
    def scale(self) -> Array:
        return self.divisor

    @property
    def indifferent(self) -> Array:
        return ~self.counted & ~np.asarray(self.undetermined)

    def margins(self, score: Score) -> Array:
        """`[(below, above), goal and overall score]`."""
        margins = margins_of(score, self.episodic, self.extremes)
        return margins * (score.error(self.episodic) > 0) if self.certain else margins


def measure_of(
    problem: Problem,
    settings: Settings,
    by_method: Sequence[Sequence[RunResult]],
    by_chance: Sequence[Score],
    episodic: bool,
) -> Measure:
    signs, given = problem.signs, np.array(settings.given(problem.goals))
    results = [result for results in by_method for result in results]
    scores = [
        *by_chance,
        *(r.score for r in results if r.score),
        *(s for r in results for pair in r.optima for s in pair),
    ]
    extremes, findings = extremes_of(scores, episodic), [result.findings for result in results if result.findings]
    margins = np.array([margins_of(score, episodic, extremes)[:, :-1] for score in by_chance])
    chance = Estimate.of(np.array([score.mean(episodic)[:-1] for score in by_chance]), margins)
    proved = bool(findings) and all(found.proved for found in findings)
    lower_limit = np.zeros(len(signs), bool)
    if proved and np.isnan(given).all():  # a large table is slow to solve again
        found = findings[0]
        best, random, noise = (
            signs * found.best,
            signs * found.random,
            np.where(np.isinf(found.scale), [[np.inf]] * 2, 0),
        )
    elif problem.table is not None and np.isnan(given).any():
        best, random, rounding = _exact(problem, settings)
        noise = np.array([rounding, rounding]) / 2
    elif proved:
        best, random, noise = signs * findings[0].best, signs * findings[0].random, np.zeros((2, len(signs)))
    else:
        random, random_error = _pooled(by_chance, episodic, signs)
        best, best_error, samples = _best_found(by_method, episodic, signs, random, random_error)
        noise = _SURE * np.array([best_error, random_error])
        rising = [found.lower_limit for found in findings if found.lower_limit is not None]
        lower_limit = np.isnan(given[0]) & ((samples < _FEW_SAMPLES) | (np.all(rising, axis=0) if rising else False))
    exact = proved or problem.table is not None
    best, random = np.where(np.isnan(given), [best, random], given)
    scale = Scale.of(best, random, settings.preferences(problem.goals), np.hypot(*np.where(np.isnan(given), noise, 0)))
    doubt = np.isnan(given[1]) & (not exact)
    return Measure(
        **vars(scale.in_own_units(signs))
        | {"undetermined": ~scale.counted & np.isnan(given).any(axis=0) & (not exact)},
        kinds=tuple("given" if not np.isnan(figure) else "exact" if exact else "best found" for figure in given[0]),
        episodic=episodic,
        lower_limit=lower_limit & scale.counted,
        chance=Estimate(signs * random, chance.below * doubt, chance.above * doubt),
        extremes=extremes,
        certain=proved and problem.table is None,
    )


def _exact(problem: Problem, settings: Settings) -> Array:
    from ..learners.model_based.optima import find_optima
    from ..learners.model_based.planning import Planner

    gammas, model = problem.spec(settings).gammas, problem.true_model()
    figures = np.zeros((3, len(gammas)))
    for discount in set(gammas.tolist()):
        own = find_optima(Planner(model, discount))
        figures = np.where(gammas == discount, [own.best, own.random, own.rounding], figures)
    return figures


def _pooled(scores: Sequence[Score], episodic: bool, signs: Array) -> tuple[Array, Array]:
    means, errors = np.array([(score.mean(episodic), score.error(episodic)) for score in scores]).swapaxes(0, 1)
    return signs * means.mean(axis=0)[:-1], np.sqrt((errors**2).sum(axis=0))[:-1] / len(scores)


def _best_found(
    by_method: Sequence[Sequence[RunResult]], episodic: bool, signs: Array, random: Array, error: Array
) -> tuple[Array, Array, Array]:
    """The highest that any policy was fairly measured to get, its error, and the samples that it rests on.

    Picking the top of many noisy scores would flatter.
    """
    best, best_error, samples = random.copy(), error.copy(), np.zeros(len(signs))

    def offer(scores: Sequence[Score], goals: Array | bool = True, margin: float = 0) -> None:
        mean, error = _pooled(scores, episodic, signs)
        better = goals & (mean - margin * error > best)
        best[better], best_error[better] = mean[better], error[better]
        samples[better] = sum(score.samples(episodic) for score in scores)

    optima = [result.optima for results in by_method for result in results if result.optima]
    for goal, pairs in enumerate(zip(*optima, strict=True)):
        means, errors = np.array([_pooled([first], episodic, signs) for first, _ in pairs])[:, :, goal].T
        close = means + _SURE * np.hypot(errors, errors[means.argmax()]) >= means.max()
        offer([second for (_, second), kept in zip(pairs, close, strict=True) if kept], np.arange(len(signs)) == goal)
    scored = [[result.score for result in results if result.score] for results in by_method]
    for scores in filter(None, scored):
        offer(scores)
    singles = [part for scores in scored for score in scores for part in score.members or [score]]
    for score in [*singles, *(score for pairs in optima for pair in pairs for score in pair)]:
        if score.samples(episodic) > 1:
            offer([score], margin=_SURE)
    return best, best_error, samples
