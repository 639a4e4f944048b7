"""Putting goals with different units on one scale."""

import math
from collections.abc import Callable

import numpy as np

from ..rules.ties import larger
from .dominance import pareto_optimal
from .engine import Loop, Tables
from .rounding import LARGEST, counted, decimal_scale

Array = np.ndarray


def in_mean_losses(values: Array, legal: Array | None, tolerances: Array | None, run: Callable[[Loop], Loop]) -> Array:
    """Minus each loss over its goal's mean loss, or over its tolerance if that is larger.

    The mean is over the Pareto-optimal actions, so that one which nobody should pick cannot change the pick. A goal
    that loses under none of those takes it over all the legal ones.
    """
    gains = Tables(values if legal is None else np.where(legal, values, -math.inf), run).gains
    optimal = pareto_optimal(gains)[:, :, None]
    loses = ((gains < 0) & optimal).any(axis=1, keepdims=True)
    averaged = optimal | (~loses if legal is None else ~loses & legal)
    if legal is not None:
        gains = np.where(legal, gains, 0.0)
    ratios = np.empty(gains.shape)
    run(divide_by_means)(gains, np.ascontiguousarray(averaged), np.empty((3, values.shape[-1])), ratios)
    if tolerances is not None:
        means = -gains.mean(axis=1, keepdims=True, where=averaged)
        ratios *= np.divide(means, tolerances, out=np.ones(means.shape), where=means < tolerances)
    return ratios


def divide_by_means(gains: Array, averaged: Array, scratch: Array, ratios: Array) -> None:
    """Each gain over the size of its goal's mean. Dividing whole numbers makes equal ratios come out equal."""
    tables, actions, goals = gains.shape
    scales, totals, counts = scratch[0], scratch[1], scratch[2]
    for table in range(tables):
        scratch[:] = 0.0
        for action in range(actions):
            for goal in range(goals):
                scales[goal] = larger(-gains[table, action, goal] * averaged[table, action, goal], scales[goal])
        for goal in range(goals):
            scales[goal] = decimal_scale(scales[goal])
        for action in range(actions):
            for goal in range(goals):
                ratios[table, action, goal] = counted(gains[table, action, goal], scales[goal])
                if averaged[table, action, goal]:
                    totals[goal] -= ratios[table, action, goal]
                    counts[goal] += 1
        for action in range(actions):
            for goal in range(goals):
                ratio = ratios[table, action, goal] * counts[goal] / (totals[goal] if totals[goal] > 0 else 1.0)
                ratios[table, action, goal] = larger(ratio, -LARGEST)
