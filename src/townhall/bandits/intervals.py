"""95% intervals for a mean."""

import math
from typing import Any

import numpy as np


def quantile(freedom: Any, level: float = 0.975) -> Any:
    """Student's t; NaN without any degrees of freedom."""
    from scipy.special import stdtrit

    return stdtrit(freedom, level)


def mean_interval(mean: Any, variance: Any, size: Any, binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """For `size` rewards, whose squared deviations average `variance`. NaN where they are too few to tell.

    Rewards of 0 and 1 get Wilson's interval, which stays honest when there are hardly any successes.
    """
    mean, variance, size = (np.asarray(each, float) for each in (mean, variance, size))
    with np.errstate(divide="ignore", invalid="ignore"):
        if not binary:
            margin = quantile(size - 1) * np.sqrt(variance / (size - 1))
            return mean - margin, mean + margin
        pull = quantile(math.inf) ** 2 / size
        centre = (mean + pull / 2) / (1 + pull)
        margin = np.sqrt(pull * mean * (1 - mean) + pull * pull / 4) / (1 + pull)
        return np.clip(centre - margin, 0, mean), np.clip(centre + margin, mean, 1)
