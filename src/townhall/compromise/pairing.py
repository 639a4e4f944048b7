"""Common random numbers (Law and Kelton, 2000, section 11.2): candidates meet the episodes that the baseline met."""

import numpy as np

_FEWEST = 4  # pairs: a slope from fewer adds more noise than it removes


def paired(episodes: np.ndarray, reference: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """By goal: the luck in the mean of `count` episodes, and the share of their variance that is left without it.

    `episodes[episode, goal]` are the first of them. The baseline's returns in the same episodes, its `reference`, are a
    control variate. Where the episodes were not the same after all, as in a user's own loop, the slope is about 0.

    >>> days = np.arange(12.0)[:, None]
    >>> paired(days[:6] + 5, days, 6)
    (array([-3.]), array([0.]))
    """
    pairs = min(len(episodes), len(reference))
    if pairs < _FEWEST:
        return np.zeros(episodes.shape[1]), np.ones(episodes.shape[1])
    own, known = (each[:pairs] - each[:pairs].mean(axis=0) for each in (episodes, reference))
    slope = _ratio((own * known).sum(axis=0), (known**2).sum(axis=0)).clip(0, 1)
    left = _ratio(((own - slope * known) ** 2).sum(axis=0) * (pairs - 1) / (pairs - 2), (own**2).sum(axis=0))
    luck = slope * (reference[:pairs].mean(axis=0) - reference.mean(axis=0))
    return luck * pairs / count, 1 - (1 - left.clip(0, 1)) * pairs / count


def gain_over(episodes: np.ndarray, reference: np.ndarray, first: int) -> np.ndarray:
    """By goal: the mean of `episodes` less that of `reference`, which they met from its `first` on.

    It goes by the pairs alone where they say it more precisely than all the episodes do.

    >>> days = np.arange(12.0)[:, None]
    >>> gain_over(days[5:] + 1, days, 5)
    array([1.])
    """
    pairs, apart = min(len(episodes), len(reference) - first), episodes.mean(axis=0) - reference.mean(axis=0)
    if pairs < _FEWEST:
        return apart
    gains = episodes[:pairs] - reference[first : first + pairs]
    noise = episodes.var(axis=0, ddof=1) / len(episodes) + reference.var(axis=0, ddof=1) / len(reference)
    return np.where(gains.var(axis=0, ddof=1) / pairs < noise, gains.mean(axis=0), apart)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)
