"""With several goals: what the rewards so far have settled, and which arms must keep traffic to settle the rest."""

from dataclasses import dataclass

import numpy as np

from ..core.preferences import Preferences
from ..core.scale import Scale
from .exploring.beliefs import sale_rate, unpaid_claim
from .exploring.estimates import COUNT, INVERSE_SIZE, NONZERO, VALUE, VARIANCE
from .intervals import quantile

TOLERANCE = 0.1  # of a goal's level, by default
FALSE_ALARM = 0.002  # the chance, at one look, of taking luck for a difference; it is low because looks are many
UNSETTLED_SHARE = 2 / 3  # of an even split: little slower to settle a matter than all of it, at a third less cost
NEGLIGIBLE_EFFECT = 0.05  # standard deviations; a goal that swings around 0 has no level to take a tolerance from
MOSTLY = 0.5  # a goal with a lower share of nonzero rewards is rare


@dataclass(frozen=True)
class GoalEvidence:
    """`means[arm, goal]`, their standard `errors`, and the number of errors, `z`, that chance can explain."""

    means: np.ndarray
    errors: np.ndarray
    z: float
    default_tolerances: np.ndarray
    negligible: np.ndarray  # a difference that is not worth any traffic to settle, whatever the default tolerance
    unpaid: np.ndarray  # by arm: see `unpaid_claim`

    @classmethod
    def of(cls, summaries: np.ndarray, ranges: np.ndarray) -> "GoalEvidence":
        """From `summaries[goal, row, arm]`, the rows before SNAPSHOT, and the range of each goal's rewards."""
        values, counts, variances, inverse_sizes, nonzero = (
            summaries[:, row].T for row in (VALUE, COUNT, VARIANCE, INVERSE_SIZE, NONZERO)
        )
        measured = counts > 0
        level = (values * measured).sum(axis=0) / np.maximum(measured.sum(axis=0), 1)
        means = np.where(measured, values, level)
        binary = np.isclose(np.abs(values) * measured, nonzero).all(axis=0) & (ranges <= 1)
        rare = (counts * nonzero).sum(axis=0) < MOSTLY * counts.sum(axis=0)

        # No arm is taken to be less noisy than all together, nor to be safe from one more success or failure.
        freedom = np.maximum((counts - measured).sum(axis=0), 1)
        pooled = (counts * variances).sum(axis=0) / freedom
        variances = np.maximum(variances * counts / np.maximum(counts - 1, 1), pooled)
        surprise = np.where(binary, 1.0, ranges * rare) * inverse_sizes
        errors = np.where(measured, np.hypot(np.sqrt(variances * inverse_sizes), surprise), np.inf)

        size = np.where(binary, np.minimum(np.abs(level), 1 - np.abs(level)), np.abs(level))
        negligible = NEGLIGIBLE_EFFECT * np.sqrt(pooled) * ~(rare | binary)
        unpaid = np.zeros(len(means))
        for summary in summaries[~binary & (level > 0)]:
            rate = sale_rate(summary)
            unpaid = np.maximum(unpaid, [unpaid_claim(summary, arm, rate) for arm in range(len(means))])
        z = float(quantile(freedom.max(), 1 - FALSE_ALARM / len(means)))
        return cls(means, errors, z, TOLERANCE * size, negligible, unpaid)

    def tolerances(self, preferences: Preferences) -> np.ndarray:
        return np.where(np.isnan(preferences.tolerances), self.default_tolerances, preferences.tolerances)

    def scale(self, best: np.ndarray, random: np.ndarray, preferences: Preferences) -> Scale:
        return Scale.of(best, random, preferences, default_tolerances=self.default_tolerances)

    @property
    def span(self) -> np.ndarray:
        """best − random, by goal."""
        return self.means.max(axis=0) - self.means.mean(axis=0)

    @property
    def span_noise(self) -> np.ndarray:
        """How much of the span chance can explain."""
        arms = len(self.means)
        weights = (np.arange(arms)[:, None] == self.means.argmax(axis=0)) - 1 / arms
        return self.z * np.linalg.norm(np.where(weights != 0, self.errors, 0) * weights, axis=0)

    @property
    def contenders(self) -> np.ndarray:
        """[arm, goal]: whether the arm may be the goal's best."""
        leaders = self.errors[self.means.argmax(axis=0), np.arange(self.means.shape[1])]
        return self.means.max(axis=0) - self.means <= self.z * np.hypot(self.errors, leaders)

    def unsettled(self, preferences: Preferences, span: np.ndarray) -> np.ndarray:
        """[arm, goal]: the arm is one of several contenders, and its mean could be off by enough to matter.

        That is more than the goal's tolerance, and more than half a unit of its unhappiness.
        """
        matters = np.maximum(self.tolerances(preferences), span / 2)
        matters = np.maximum(matters, self.negligible * np.isnan(preferences.tolerances))
        contenders = self.contenders
        return contenders & (contenders.sum(axis=0) > 1) & (self.z * self.errors > matters)

    def reserved_shares(self, preferences: Preferences, span: np.ndarray) -> np.ndarray:
        """The least share of each arm, so that a goal that is measured quickly cannot starve one that is not."""
        unsettled = self.unsettled(preferences, span).any(axis=1)
        return UNSETTLED_SHARE * np.maximum(unsettled, self.unpaid) / len(self.means)

    def proven_means(self, preferences: Preferences) -> np.ndarray:
        """The means; but a goal that is known to be within its tolerance is heard only for what it has proved.

        Noise in a trifle would otherwise buy traffic for an arm that is bad for a goal that matters.
        """
        span, noise, level = self.span, self.span_noise, self.means.mean(axis=0)
        trifle = (span + noise < self.tolerances(preferences)) & np.isinf(preferences.floors) & (span > 0)
        proved = 1 - np.minimum(noise, span) / np.where(trifle, span, 1)
        return np.where(trifle, level + proved * (self.means - level), self.means)


@dataclass(frozen=True)
class TradeOff:
    """By the estimates: what each goal `got` from the traffic as it is split now, and the most that it could get.

    `shortfall` is how far the nearest mix stays from each floor. Higher is better.
    """

    best: np.ndarray
    random: np.ndarray
    got: np.ndarray
    tolerances: np.ndarray
    undetermined: np.ndarray
    shortfall: np.ndarray
    floors_out_of_reach: bool  # even if every estimate is too low by as much as chance can explain
    conflict: bool
