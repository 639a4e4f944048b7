"""What a method gains and loses against the user's own controller."""

from typing import Any

import numpy as np

from ...core.intervals import Estimate
from ...core.settings import BASELINE
from ..method_results import MethodResult
from .cells import figure, interval

KEPT_BASELINE = "Nothing that was learned was measured to be better, so the result is your baseline itself"
_ROUNDING = 1e-6  # of a goal's range
_CLEAR_OF_ZERO = 0.1  # of a goal's range: a percentage of less would say little


def change_from_baseline(comparison: Any, result: MethodResult) -> Estimate:
    """By goal, in its own units: the return of `result` less the baseline's."""
    ours, rule = result.returns, comparison[BASELINE].returns
    return Estimate(ours.mean - rule.mean, np.hypot(ours.below, rule.above), np.hypot(ours.above, rule.below))


def below_baseline(comparison: Any, result: MethodResult) -> np.ndarray:
    """By goal: whether it was measured to get less than under the baseline."""
    low, high = change_from_baseline(comparison, result).bounds()
    return np.where(comparison.measure.divisor < 0, low, -high) > _ROUNDING * _ranges(comparison)


def missed_baseline_floors(comparison: Any) -> list[str]:
    floored = comparison.settings.get("baseline_floors", ())
    below = {
        name: comparison.named(below_baseline(comparison, result))
        for name, result in comparison.results.items()
        if floored and name != "random"
    }
    missed = {goal: [name for name, goals in below.items() if goal in goals] for goal in floored}
    return [
        f"The floor for {goal}, which is what your baseline gets, is missed by: {', '.join(names)}."
        for goal, names in missed.items()
        if names
    ]


def against_baseline(comparison: Any, result: MethodResult) -> list[str]:
    if BASELINE not in comparison.results:
        return []
    same = sum(run.is_baseline for run in result.runs)
    if same == len(result.runs):
        return [f"{KEPT_BASELINE}."]
    said = [f"{KEPT_BASELINE} in {same} of {len(result.runs)} runs."] * bool(same)
    if (own := comparison[BASELINE].worst).mean < result.worst.mean - _ROUNDING:
        said.append(f"Your baseline's worst unhappiness was measured to be lower: {interval(own)}.")
    change, ranges = change_from_baseline(comparison, result), _ranges(comparison)
    gap, (low, high) = change.mean, change.bounds()

    def in_words(goal: int) -> str:
        if low[goal] <= _ROUNDING * ranges[goal] and high[goal] >= -_ROUNDING * ranges[goal]:
            return "cannot be told apart" if high[goal] > low[goal] else "is the same"
        ends, base = sorted(np.abs([low[goal], gap[goal], high[goal]])), comparison[BASELINE].returns.mean[goal]
        if base > _CLEAR_OF_ZERO * ranges[goal]:
            whole = base if -base <= gap[goal] < 0 else np.inf  # claim no fall below zero unless one was seen
            least, middle, most = (f"{min(end, whole) / base:.0%}" for end in ends)
        else:
            least, middle, most = (figure(end, ends[2]) for end in ends)
        return f"is {middle} {'higher' if gap[goal] > 0 else 'lower'}" + f" ({least} to {most})" * (least != most)

    changes = "; ".join(f"{name} {in_words(goal)}" for goal, name in enumerate(comparison.goals))
    return [*said, f"Against your baseline: {changes}."]


def _ranges(comparison: Any) -> np.ndarray:
    measure, rule = comparison.measure, comparison[BASELINE].returns
    return np.maximum(np.abs(measure.best - measure.random), _ROUNDING * np.abs(rule.mean))
