"""What a method gains and loses against the user's own controller, in a sentence."""

from typing import Any

import numpy as np

from .cells import figure
from .method_results import MethodResult

_ROUNDING = 1e-6  # of a goal's range
_CLEAR_OF_ZERO = 0.1  # of a goal's range: a percentage of less would say little


def against_baseline(comparison: Any, result: MethodResult) -> list[str]:
    if "baseline" not in comparison.results:
        return []
    ours, rule, measure = result.returns, comparison["baseline"].returns, comparison.measure
    gap = ours.mean - rule.mean
    low, high = gap - np.hypot(ours.below, rule.above), gap + np.hypot(ours.above, rule.below)
    ranges = np.maximum(np.abs(measure.best - measure.random), _ROUNDING * np.abs(rule.mean))

    def change(goal: int) -> str:
        if low[goal] <= _ROUNDING * ranges[goal] and high[goal] >= -_ROUNDING * ranges[goal]:
            return "cannot be told apart" if high[goal] > low[goal] else "is the same"
        ends, base = sorted(np.abs([low[goal], gap[goal], high[goal]])), rule.mean[goal]
        if base > _CLEAR_OF_ZERO * ranges[goal]:
            least, middle, most = (f"{end / base:.0%}" for end in ends)
        else:
            least, middle, most = (figure(end, ends[2]) for end in ends)
        return f"is {middle} {'higher' if gap[goal] > 0 else 'lower'}" + f" ({least} to {most})" * (least != most)

    changes = "; ".join(f"{name} {change(goal)}" for goal, name in enumerate(comparison.goals))
    return [f"Against your baseline: {changes}."]
