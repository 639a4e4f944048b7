"""Each arm's chance in one context, from the models' predictions."""

import functools
import math
from typing import Any

import numpy as np

from ...jit.compiling import compiled, kernel
from ...rules.explorers import allowed, scheduled
from ...rules.ties import larger
from ..direct import FLAG, MASK, STREAM, direct, floats
from ..exploring.beliefs import share_with_unpaid
from ..exploring.estimates import CACHED, MASS, SCORE, SHARE, TOTAL, WAITING, WIDTH, settings_in
from ..exploring.rules import draw_share, lift_to_minimum, normalise, share_top, spread_epsilon
from .regression import NARROWING, NOISE, ORIGIN, REWARD, centre, predict

MEANS, VARIANCES = range(2)  # the first axis of `predicted[kind, goal, arm]`; the variances are narrowed
HOPELESS = 4.5  # erfc beyond this is below one in a billion, and slow


@compiled
def predict_all(
    covariance: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    notes: np.ndarray,
    row: np.ndarray,
    predicted: np.ndarray,
) -> None:
    for goal in range(len(weights)):
        centre(columns[goal], row)
        for arm in range(weights.shape[1]):
            mean, variance = predict(covariance[goal, arm], weights[goal, arm], columns[goal])
            predicted[MEANS, goal, arm] = mean + columns[goal, ORIGIN, REWARD]
            predicted[VARIANCES, goal, arm] = variance * notes[goal, NOISE] * notes[goal, NARROWING] ** 2


@compiled
def share_by_odds(table: np.ndarray) -> None:
    """Each arm in proportion to its odds of beating the leader, under beliefs with the mean SCORE and variance WIDTH.

    For two arms this is linear Thompson sampling (Agrawal and Goyal 2013). For more it is close to it, and unlike it
    has a closed form, so that the probability that is logged is exact.
    """
    leader = 0
    for arm in range(table.shape[1]):
        leader = arm if table[SCORE, arm] > table[SCORE, leader] else leader
    for arm in range(table.shape[1]):
        gap = table[SCORE, leader] - table[SCORE, arm]
        doubt = math.sqrt(2 * (table[WIDTH, arm] + table[WIDTH, leader]))
        chance = 0.5 if gap == 0 else math.erfc(gap / doubt) / 2 if gap < HOPELESS * doubt else 0.0
        table[SHARE, arm] = chance / (1 - chance)
    normalise(table, SHARE)


@compiled
def share_in_context(
    predicted: np.ndarray, mix: np.ndarray, table: np.ndarray, heads: np.ndarray, legal: np.ndarray, greedy: bool
) -> None:
    """Fill SHARE. Each row of `mix` is a share and then a weight per goal: a policy that seeks that weighted sum.

    Before that, each legal arm gets its reserved share, from CACHED.
    """
    arms, reserved, rewards = table.shape[1], 0.0, 0.0
    for arm in range(arms):
        table[MASS, arm] = table[CACHED, arm] * allowed(legal, arm)
        reserved += table[MASS, arm]
    for policy in range(len(mix)):
        if mix[policy, 0] > 0:
            for arm in range(arms):
                mean, variance = 0.0, 0.0
                for goal in range(len(heads)):
                    mean += mix[policy, 1 + goal] * predicted[MEANS, goal, arm]
                    variance += mix[policy, 1 + goal] ** 2 * predicted[VARIANCES, goal, arm]
                table[SCORE, arm], table[WIDTH, arm] = mean if allowed(legal, arm) else -math.inf, variance
            if greedy:
                share_top(table)
            else:
                share_by_odds(table)
            for arm in range(arms):
                table[MASS, arm] += (1 - reserved) * mix[policy, 0] * table[SHARE, arm]
    for arm in range(arms):
        table[SHARE, arm] = table[MASS, arm]
    if greedy:
        for goal in range(len(heads)):
            rewards = larger(heads[goal, TOTAL], rewards)
        spread_epsilon(table, legal, scheduled(settings_in(heads[0]), int(rewards)))
    elif len(heads) == 1:
        share_with_unpaid(table, heads[0], legal, settings_in(heads[0]))


@functools.cache
def drawing() -> Any:
    def draw(
        covariance: np.ndarray,
        weights: np.ndarray,
        columns: np.ndarray,
        notes: np.ndarray,
        predicted: np.ndarray,
        mix: np.ndarray,
        tables: np.ndarray,
        heads: np.ndarray,
        greedy: bool,
        row: np.ndarray,
        legal: np.ndarray,
        stream: np.ndarray,
    ) -> tuple[int, float]:
        predict_all(covariance, weights, columns, notes, row, predicted)
        share_in_context(predicted, mix, tables[0], heads, legal, greedy)
        arm, probability = draw_share(tables[0], legal, stream)
        for goal in range(len(tables)):
            tables[goal, WAITING, arm] += 1
        return arm, probability

    model = floats(4), floats(3), floats(3), floats(2), floats(3), floats(2)
    return direct(draw, *model, floats(3), floats(2), FLAG, floats(1), MASK, STREAM)


@functools.cache
def predicting_many() -> Any:
    def predict_many(
        covariance: np.ndarray,
        weights: np.ndarray,
        columns: np.ndarray,
        notes: np.ndarray,
        rows: np.ndarray,
        predicted: np.ndarray,
    ) -> None:
        for at in range(len(rows)):
            predict_all(covariance, weights, columns, notes, rows[at], predicted[at])

    return kernel(predict_many)


@functools.cache
def sharing_many() -> Any:
    def share_many(
        predicted: np.ndarray,
        mix: np.ndarray,
        table: np.ndarray,
        heads: np.ndarray,
        legal: np.ndarray,
        greedy: bool,
        shares: np.ndarray,
    ) -> None:
        for at in range(len(predicted)):
            share_in_context(predicted[at], mix, table, heads, legal[at], greedy)
            lift_to_minimum(table, legal[at])
            for arm in range(table.shape[1]):
                shares[at, arm] = table[SHARE, arm]

    return kernel(share_many)
