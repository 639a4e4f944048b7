"""Means over a log whose rows are weighted to stand for another policy, and when they cannot be trusted."""

import numpy as np

from ..intervals import UNKNOWN, Interval, RewardSummary

LEAST_SAMPLE = 30  # effective rows: with fewer, one row that happens to be missing can move the mean past its interval
MISMATCH, MISMATCH_ERRORS = 0.02, 4.0  # how far the mean weight may be from 1: this much, or this many standard errors


def effective_size(weights: np.ndarray) -> float:
    """(Σw)² / Σw²: the number of unweighted rows that would say as much (Kish 1965)."""
    if not weights.any():
        return 0.0
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / (weights**2).sum())


def why_not(weights: np.ndarray) -> str | None:
    """Why the log cannot tell, if so. `weights` has one for every row, and their expected value is 1."""
    if (size := effective_size(weights)) < LEAST_SAMPLE:
        return (
            f"The log cannot tell: its {len(weights):,} rows amount to an effective sample of {size:.0f} for this "
            f"policy, and {LEAST_SAMPLE} are needed."
        )
    # Choices that the log all but never made leave no heavy row to lower the effective size. They show as lost weight.
    if abs((mean := weights.mean()) - 1) > max(MISMATCH, MISMATCH_ERRORS * weights.std() / np.sqrt(len(weights))):
        return (
            f"The log cannot tell: its rows account for {mean:.0%} of this policy's choices. Either it hardly ever "
            "made some of them, or its probabilities are wrong."
        )
    return None


def weighted_mean(rewards: np.ndarray, weights: np.ndarray, seen: np.ndarray) -> Interval:
    """Σwr / Σw, with an interval that allows for any of the rewards `seen`."""
    if not weights.any():
        return UNKNOWN
    weights = weights / weights.max()
    mean, size = np.average(rewards, weights=weights), effective_size(weights)
    variance = np.average((rewards - mean) ** 2, weights=weights**2)
    binary = bool(np.isin(seen, (0, 1)).all())
    least, most = (0, 1) if binary else (seen.min(), seen.max())
    if variance > (possible := (mean - least) * (most - mean)) > 0:  # the heavy rows vary more than the others
        size, variance = size * possible / variance, possible
    low, high = RewardSummary(*np.array([mean, variance, size, least, most]), binary).interval()  # type: ignore[call-arg]
    return Interval(float(mean), float(low), float(high))
