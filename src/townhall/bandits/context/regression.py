"""Bayesian ridge regression of one goal's reward on the context, with weights of its own for each arm.

Each reward updates its arm's posterior exactly. Now and then all arms are fitted anew, with the features' scales and
the noise that the data then show, so that nothing has to be scaled or tuned.
"""

import functools
from typing import Any

import numpy as np

from ...jit.compiling import compiled
from ...rules.explorers import allowed
from ...rules.ties import larger
from ..direct import MASK, MASKS, NUMBER, WHOLE, direct, floats
from ..exploring.estimates import smaller

# Columns of `gram` and `columns`: the reward, a constant 1, and then the features. Weights start at the constant.
REWARD, CONSTANT, FEATURES = range(3)
# Rows of `columns`. Values are measured from the first one seen, so that a large offset costs no digits.
ORIGIN, LOW, HIGH, FITTED_RANGE, CENTRED = range(5)
# Entries of `notes`.
NOISE, NARROWING, SEEN, FITTED_AT, NEXT_FIT = range(5)

GROWTH = 0.2  # a new fit follows once the rewards have grown by this part, so fits take a vanishing share of the time
LONGEST_GAP = 2000  # rewards between fits at most, so that a mix of goals follows the traffic
RANGE_IN_SCALES = 4.0  # a feature's scale is at least its range over this; else a rare category would count as huge
PRIOR_SIGNAL = 20.0  # the variance that the features may explain, over the noise's; a tighter prior locks arms out
# Varied contexts explore by themselves (Bastani, Bayati and Khosravi 2021), so at first beliefs that are far narrower
# than the posterior lose least. They widen with the log of the rewards per weight, so that no wrong arm stays for good.
NARROWEST, WIDENING = 0.3, 0.1


class RidgeModels:
    """The arrays of all goals. The posterior of an arm's weights is N(`weights`, noise × `covariance`)."""

    def __init__(self, goals: int, arms: int, features: int) -> None:
        size = FEATURES + features
        self.gram = np.zeros((goals, arms, size, size))
        self.covariance = np.zeros((goals, arms, size - 1, size - 1))
        self.weights = np.zeros((goals, arms, size - 1))
        self.columns, self.notes = np.zeros((goals, CENTRED + 1, size)), np.zeros((goals, NEXT_FIT + 1))

    def copy_from(self, old: "RidgeModels", arms: Any, old_arms: Any) -> None:
        """Take over what `old` knows, where this has other arms or further features, which have been 0 so far."""
        size = old.gram.shape[-1]
        self.gram[:, arms, :size, :size] = old.gram[:, old_arms]
        self.covariance[:, arms, : size - 1, : size - 1] = old.covariance[:, old_arms]
        self.weights[:, arms, : size - 1] = old.weights[:, old_arms]
        self.columns[..., :size], self.notes[:] = old.columns, old.notes

    def fit(self, goal: int, step_size: float = 0.0) -> None:
        """Σ = (XᵀX + λI)⁻¹ and w = ΣXᵀr on standardised features, with λ = their number / PRIOR_SIGNAL.

        With a constant `step_size`, old rewards fade, so that about 1 / step_size are remembered for each column.
        """
        gram, columns, notes = self.gram[goal], self.columns[goal], self.notes[goal]
        size = gram.shape[-1] - 1
        gram *= np.exp(-step_size / size * (notes[SEEN] - notes[FITTED_AT]))
        gap = min(GROWTH * min(notes[SEEN], size / step_size if step_size else np.inf), LONGEST_GAP)
        notes[FITTED_AT], notes[NEXT_FIT] = notes[SEEN], notes[SEEN] + gap
        columns[FITTED_RANGE] = columns[HIGH] - columns[LOW]
        pooled = gram.sum(axis=0)
        if (count := pooled[CONSTANT, CONSTANT]) == 0:
            self.covariance[goal] = self.weights[goal] = 0
            return

        means = pooled[CONSTANT] / count
        scales = np.sqrt(np.maximum(pooled.diagonal() / count - means**2, 0))
        scales = np.maximum(scales, columns[FITTED_RANGE] / RANGE_IN_SCALES)
        varying = scales > 1 / np.sqrt(np.finfo(float).max)
        features = int(varying[FEATURES:].sum())
        factors = np.divide(1, scales, out=np.zeros_like(scales), where=varying)
        standardise = np.diag(factors)
        standardise[:, CONSTANT] = -means * factors
        standardise[CONSTANT, CONSTANT] = 1
        weights, covariance, noise = _posterior(standardise @ gram @ standardise.T, features)

        inputs = standardise[CONSTANT:, CONSTANT:]
        self.covariance[goal] = inputs.T @ covariance @ inputs
        self.weights[goal] = scales[REWARD] * weights @ inputs
        self.weights[goal, :, 0] += means[REWARD]
        notes[NOISE] = noise * scales[REWARD] ** 2
        per_weight = count / len(gram) / (1 + features)
        notes[NARROWING] = np.clip(WIDENING * np.log1p(per_weight), NARROWEST, 1)


def _posterior(gram: np.ndarray, features: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The weights, covariances and noise for standardised `gram[arm]`. An arm's prior level is that of all arms."""
    inputs, targets = gram[:, CONSTANT:, CONSTANT:], gram[:, CONSTANT:, REWARD]
    prior = np.full(inputs.shape[-1], max(features, 1) / PRIOR_SIGNAL)
    prior[0] = 1  # the level's prior weighs as much as one reward
    covariance = np.linalg.inv(inputs + np.diag(prior))
    weights = (covariance @ targets[..., None])[..., 0]
    unexplained = max(gram[:, REWARD, REWARD].sum() - (weights * targets).sum(), 0)
    return weights, covariance, (unexplained + 1) / (inputs[:, 0, 0].sum() + 1)  # as if one more were unexplained


@compiled
def centre(columns: np.ndarray, row: np.ndarray) -> None:
    columns[CENTRED, CONSTANT] = 1.0
    for at in range(len(row)):
        columns[CENTRED, FEATURES + at] = row[at] - columns[ORIGIN, FEATURES + at]


@compiled
def predict(covariance: np.ndarray, weights: np.ndarray, columns: np.ndarray) -> tuple[float, float]:
    """wᵀx and xᵀΣx for one arm and the CENTRED context x. Σ is symmetric, so half of it will do."""
    mean, variance, context = 0.0, 0.0, columns[CENTRED, CONSTANT:]
    for at in range(len(weights)):
        if context[at] != 0:  # most categories' columns are 0
            half = context[at] * covariance[at, at] / 2
            for other in range(at):
                half += context[other] * covariance[at, other]
            mean, variance = mean + context[at] * weights[at], variance + 2 * context[at] * half
    return mean, larger(variance, 0.0)


@compiled
def regress(
    gram: np.ndarray,
    covariance: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    notes: np.ndarray,
    gain: np.ndarray,
    row: np.ndarray,
    reward: float,
) -> bool:
    """Recursive least squares: w += Σx (r − wᵀx) / (1 + xᵀΣx). Returns whether a new fit is due."""
    if notes[SEEN] == 0:
        columns[ORIGIN, REWARD] = reward
        for at in range(len(row)):
            columns[ORIGIN, FEATURES + at] = row[at]
    centre(columns, row)
    columns[CENTRED, REWARD] = reward - columns[ORIGIN, REWARD]
    notes[SEEN] += 1
    due = notes[SEEN] >= notes[NEXT_FIT]
    for at in range(len(gram)):
        value = columns[CENTRED, at]
        if value != 0:
            for other in range(len(gram)):
                gram[at, other] += value * columns[CENTRED, other]
            columns[LOW, at], columns[HIGH, at] = smaller(value, columns[LOW, at]), larger(value, columns[HIGH, at])
            due |= columns[HIGH, at] - columns[LOW, at] > 2 * columns[FITTED_RANGE, at]  # its scale is out of date

    mean, variance = predict(covariance, weights, columns)
    for at in range(len(weights)):
        gain[at] = 0.0
    for at in range(len(weights)):
        value = columns[CENTRED, CONSTANT + at]
        for other in range(len(weights) if value != 0 else 0):
            gain[other] += value * covariance[at, other]
    for at in range(len(weights)):
        pull = gain[at] / (1 + variance)
        weights[at] += pull * (columns[CENTRED, REWARD] - mean)
        for other in range(len(weights)):
            covariance[at, other] -= pull * gain[other]
    return due


@functools.cache
def learning() -> Any:
    def learn(
        gram: np.ndarray,
        covariance: np.ndarray,
        weights: np.ndarray,
        columns: np.ndarray,
        notes: np.ndarray,
        gain: np.ndarray,
        recent: np.ndarray,
        recent_legal: np.ndarray,
        goal: int,
        arm: int,
        row: np.ndarray,
        legal: np.ndarray,
        reward: float,
    ) -> bool:
        """`regress` for one goal. The goal with the most rewards also keeps the recent contexts and their masks."""
        busiest = True
        for other in range(len(notes)):
            busiest &= notes[other, SEEN] <= notes[goal, SEEN]
        if busiest:
            oldest = int(notes[goal, SEEN]) % len(recent)
            for at in range(len(row)):
                recent[oldest, at] = row[at]
            for at in range(recent_legal.shape[1]):
                recent_legal[oldest, at] = allowed(legal, at)
        own = gram[goal, arm], covariance[goal, arm], weights[goal, arm]
        return regress(own[0], own[1], own[2], columns[goal], notes[goal], gain, row, reward)

    models = floats(4), floats(4), floats(3), floats(3), floats(2), floats(1)
    return direct(learn, *models, floats(2), MASKS, WHOLE, WHOLE, floats(1), MASK, NUMBER)
