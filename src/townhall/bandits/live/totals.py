"""Filling a bandit's table where only each arm's count, mean and variance are known."""

import numpy as np

from ..exploring import estimates as row


def set_totals(
    table: np.ndarray, head: np.ndarray, counts: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> None:
    """For signed `means`. The caller has set the head's FRACTIONAL."""
    tried = counts > 0
    if not tried.any():
        return
    table[row.COUNT], table[row.VARIANCE], table[row.INVERSE_SIZE] = counts, variances, 1 / np.maximum(counts, 1)
    table[row.VALUE, tried] = means[tried]
    head[row.TOTAL], head[row.MEAN] = counts.sum(), np.average(means, weights=counts)
    head[row.POOLED_VARIANCE] = np.average(variances + (means - head[row.MEAN]) ** 2, weights=counts)
    if head[row.FRACTIONAL]:
        head[row.LOWEST], head[row.HIGHEST] = -np.inf, np.inf
    else:
        head[row.LOWEST] = head[row.FAILURE] + (means[tried] == head[row.FAILURE] + 1).all()
        head[row.HIGHEST] = head[row.FAILURE] + (means[tried] > head[row.FAILURE]).any()
    guess_unrecorded(table, head)
    if head[row.FRACTIONAL]:
        head[row.LOWEST], head[row.HIGHEST] = table[row.LEAST, tried].min(), table[row.MOST, tried].max()


def guess_unrecorded(table: np.ndarray, head: np.ndarray) -> None:
    """Fill NONZERO, LEAST and MOST from the means and variances, and the range of all rewards.

    Where 0 is one end of that range, all other rewards are taken to be of one size: that is exact for clicks, and has
    the right mean and variance for sales. The extremes are those that as many Gaussian rewards would have.
    """
    means, variances, counts = table[[row.VALUE, row.VARIANCE, row.COUNT]]
    squares = (variances + means**2) * (counts > 0)
    if head[row.LOWEST] == 0 or head[row.HIGHEST] == 0:
        table[row.NONZERO] = np.divide(means**2, squares, out=np.zeros_like(means), where=squares > 0)
    else:
        table[row.NONZERO] = squares > 0
    reach = np.sqrt(2 * variances * np.log(np.maximum(counts, 1)))
    table[[row.LEAST, row.MOST]] = np.clip([means - reach, means + reach], head[row.LOWEST], head[row.HIGHEST])
