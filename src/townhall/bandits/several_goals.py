"""The mix of arms whose worst unhappiness is least, from estimates that are still uncertain."""

import numpy as np

from ..compromise.master import best_mix
from ..core.preferences import Preferences
from ..core.scale import Scale
from ..rules.explorers import Explorer
from .estimates import BLUR, COUNT, MINIMUM, PLANNED, VALUE, VARIANCE
from .intervals import quantile
from .thompson import Thompson
from .ucb import UCB1

FALSE_ALARM = 0.002  # the chance, at one look, of taking a flat goal for one that cares
SUSPICION = 0.6  # of the evidence that shows a goal to care
HEARING = 0.08  # the share that then goes to the goal's best arm, to settle the matter
SAMPLES = 4  # the mixes that Thompson sampling averages


def planned_mix(
    tables: np.ndarray, legal: np.ndarray, explorer: Explorer, preferences: Preferences, seed: int
) -> np.ndarray:
    """Shares of all arms, from the planned rows of `tables[goal, row, arm]`. An untried arm gets an even share."""
    legal = legal if len(legal) else np.ones(tables.shape[2], bool)
    tried = legal & (tables[0, PLANNED + COUNT] > 0)
    mix = legal / legal.sum()
    if tried.sum() < 2:
        return mix
    means, counts, variances, blurs = (tables[:, PLANNED + row, tried].T for row in (VALUE, COUNT, VARIANCE, BLUR))
    errors, freedom = _standard_errors(counts, variances, blurs)
    noise = quantile(freedom, 1 - FALSE_ALARM / len(means)) * _error_of_span(means, errors)
    scale, suspected = _scale(means, noise, preferences)
    minimum, total = tables[0, MINIMUM, tried], counts[:, 0].sum()

    doubts = np.hypot(errors, np.ptp(means, axis=0) / counts)  # a few rewards can agree by chance
    if isinstance(explorer, UCB1):
        outlooks = means + explorer.c * np.sqrt(np.log(total)) * doubts[None]
    elif isinstance(explorer, Thompson):
        outlooks = means + doubts * np.random.default_rng([seed, int(total)]).standard_normal((SAMPLES, *means.shape))
    else:
        outlooks = means[None]
    shares = np.mean([_least_worst(each, scale, preferences, minimum) for each in outlooks], axis=0)
    if explorer.explore is None:
        # A goal is left out until its best can be told from random, and so cannot ask for the rewards that would tell.
        even = min(np.sqrt(4 * len(means) / total), 1)
        shares += even * (1 / len(means) - shares)
    for arm in means.argmax(axis=0)[suspected]:
        if shares[arm] < HEARING:
            shares *= (1 - HEARING) / (1 - shares[arm])
            shares[arm] = HEARING
    mix[tried] = shares * mix[tried].sum()
    return mix


def _scale(means: np.ndarray, noise: np.ndarray, preferences: Preferences) -> tuple[np.ndarray, np.ndarray]:
    """Each goal's divisor, and which of the goals that are left out are suspected to care."""
    best, random = means.max(axis=0), means.mean(axis=0)

    def divisor(best: np.ndarray, noise: np.ndarray | float = 0.0) -> np.ndarray:
        return Scale.of(best, random, preferences, noise, 0.01 * np.abs(random)).divisor

    span, scale = best - random, divisor(best, noise)
    may_matter = np.isinf(scale) & (divisor(best + noise) <= best + noise - random)
    if may_matter.any() and (scale > span).all():
        # Only trifles have spoken. Obeying them would starve the arms whose rewards could settle a goal that matters.
        scale = np.full_like(scale, np.inf)
    return scale, may_matter & (divisor(best, SUSPICION * noise) <= span)


def _standard_errors(counts: np.ndarray, variances: np.ndarray, blurs: np.ndarray) -> tuple[np.ndarray, float]:
    """Of each mean, and their degrees of freedom. No arm is taken to be less noisy than the arms are together."""
    freedom = max((counts[:, 0] - 1).sum(), 1)
    pooled = (counts * variances).sum(axis=0) / freedom
    return np.sqrt(np.maximum(variances * counts / np.maximum(counts - 1, 1), pooled) * blurs), freedom


def _error_of_span(means: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The standard error of best − random, for each goal."""
    weights = (np.arange(len(means))[:, None] == means.argmax(axis=0)) - 1 / len(means)
    return np.linalg.norm(weights * errors, axis=0)


def _least_worst(means: np.ndarray, scale: np.ndarray, preferences: Preferences, minimum: np.ndarray) -> np.ndarray:
    """Arms that no goal can tell apart split their share evenly, where a linear program would favour one."""
    floored, best = np.isfinite(preferences.floors), means.max(axis=0)
    means = np.where(np.isfinite(scale) | floored, means, best)
    unbeaten = (means == best).all(axis=1)
    if unbeaten.any():
        return minimum + (1 - minimum.sum()) * unbeaten / unbeaten.sum()
    kinds, kind, alike = np.unique(means, axis=0, return_inverse=True, return_counts=True)
    kind = kind.ravel()
    least = np.bincount(kind, minimum)
    spare = best_mix(kinds, Scale(best, best - scale, scale, preferences), least).shares - least
    return minimum + np.maximum(spare / alike, 0)[kind]
