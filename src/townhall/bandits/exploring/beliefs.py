"""The default explorer's Gaussian belief about each arm's mean, on a scale that suits the rewards seen so far.

Only the order of the arms matters to Thompson sampling, so any increasing function of the mean will do.
"""

import math

import numpy as np

from ...jit.compiling import compiled
from ...rules.explorers import Settings, allowed
from ...rules.ties import larger
from .estimates import (
    CENTRE,
    COUNT,
    FAILURE,
    FRACTIONAL,
    HIGHEST,
    INVERSE_SIZE,
    LOWEST,
    MEAN,
    NONZERO,
    POOLED_VARIANCE,
    SHARE,
    TOTAL,
    VALUE,
    VARIANCE,
    WIDTH,
    smaller,
)

# Exact posteriors explore more than pays over any practical run; narrower ones lose less (Chapelle and Li 2011).
RATE_NARROWING, AMOUNT_NARROWING = 0.9, 0.8
SIZE_SPREAD = 0.5  # the prior standard deviation of the log of an arm's mean sale: arms mostly change who buys
PRIOR_SALES = 2.0  # the weight of the guess that a sale's standard deviation equals its mean
UNPAID_GRACE = 10.0  # the sales that an arm can miss before its share starts to fall; chance misses 10 once in 22,000


@compiled
def zero_inflated(head: np.ndarray, settings: Settings) -> bool:
    """Whether some rewards were 0 and all the others had one sign, as with clicks and sales."""
    return settings[0] == 0 and (head[LOWEST] == 0) != (head[HIGHEST] == 0)


@compiled
def sample_size(table: np.ndarray, arm: int) -> float:
    return (table[COUNT, arm] > 0) / table[INVERSE_SIZE, arm]


@compiled
def plain_belief(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings) -> tuple[float, float]:
    """The centre, measured from the mean of all rewards, and the width √(v / n + (range / 2n)²)."""
    noise, reach = settings[0], head[HIGHEST] - head[LOWEST]
    count, centre = table[COUNT, arm], table[VALUE, arm] - head[MEAN]
    if count == 0 or noise + reach == 0:
        return 0.0, 2 * (noise + reach) if noise + reach > 0 else 1.0
    if noise > 0:
        return centre, noise * math.sqrt(table[INVERSE_SIZE, arm])
    doubt = reach / (2 * count)  # keeps an arm in play whose few rewards happen to agree
    variance = larger(table[VARIANCE, arm], head[POOLED_VARIANCE]) * table[INVERSE_SIZE, arm]
    return centre, larger(math.sqrt(variance + doubt * doubt), 1e-9 * reach)


@compiled
def rate_beliefs(table: np.ndarray, head: np.ndarray) -> None:
    """For k successes in n: arcsin √((k + 3/8) / (n + 3/4)), whose variance is 1 / (4n + 2) (Anscombe 1948).

    Where successes are rare, the 3/4 grows, so that an arm starts from the rate of all arms rather than from a half.
    """
    pooled = (head[TOTAL] * (head[MEAN] - head[FAILURE]) + 1) / (head[TOTAL] + 2)
    prior_size = 3 / 8 / smaller(pooled, 1 / 2)
    for arm in range(table.shape[1]):
        size, rate = sample_size(table, arm), pooled
        if size > 0:
            rate = (size * (table[VALUE, arm] - head[FAILURE]) + 3 / 8) / (size + prior_size)
        table[CENTRE, arm] = math.asin(math.sqrt(smaller(larger(rate, 0.0), 1.0)))
        table[WIDTH, arm] = RATE_NARROWING / math.sqrt(4 * (size + prior_size) - 1)


@compiled
def sale_dispersion(table: np.ndarray, arm: int) -> float:
    """The variance of an arm's nonzero rewards over their squared mean."""
    value = table[VALUE, arm]
    return larger(table[NONZERO, arm] * (table[VARIANCE, arm] / value / value + 1) - 1, 0.0) if value != 0 else 0.0


@compiled
def amount_beliefs(table: np.ndarray, head: np.ndarray) -> None:
    """A hurdle model (Cragg 1971): log mean = log p + log m, for the rate p of sales and their mean size m.

    With k sales whose squared coefficient of variation is c, the variance is (1 − p) / (k + 1) + c / (k + w). The size
    is shrunk toward that of all arms with the weight of w = c / τ² sales, so that one lucky order does not take the
    traffic. τ grows with the distance between the two, which leaves an arm of far larger sales its own size.
    """
    visits, sales, takings, dispersion, freedom = 0.0, 0.0, 0.0, PRIOR_SALES, PRIOR_SALES
    for arm in range(table.shape[1]):
        size = sample_size(table, arm)
        own_sales = size * table[NONZERO, arm]
        visits, sales, takings = visits + size, sales + own_sales, takings + size * abs(table[VALUE, arm])
        dispersion += own_sales * sale_dispersion(table, arm)
        freedom += larger(own_sales - 1, 0.0)
    sign, dispersion = 1.0 if head[HIGHEST] > 0 else -1.0, dispersion / freedom
    visits_per_sale = (visits + 1) / (sales + 1)
    for arm in range(table.shape[1]):
        size, relative = sample_size(table, arm), 1.0
        own_sales = size * table[NONZERO, arm]
        if own_sales > 0 and takings > 0:
            relative = larger(abs(table[VALUE, arm]) / table[NONZERO, arm] * sales / takings, 1e-300)
        own_dispersion = larger(sale_dispersion(table, arm), dispersion)
        weight = own_dispersion / (SIZE_SPREAD**2 + math.log(relative) ** 2)
        rate = (own_sales + 1) / (size + visits_per_sale)
        table[CENTRE, arm] = sign * math.log(rate * (own_sales * relative + weight) / (own_sales + weight))
        variance = larger(1 - rate, 1 / (size + 2)) / (own_sales + 1) + own_dispersion / (own_sales + weight)
        table[WIDTH, arm] = AMOUNT_NARROWING * math.sqrt(variance)


@compiled
def gaussian_beliefs(table: np.ndarray, head: np.ndarray, settings: Settings) -> None:
    """Fill CENTRE and WIDTH for every arm."""
    if not zero_inflated(head, settings):
        for arm in range(table.shape[1]):
            table[CENTRE, arm], table[WIDTH, arm] = plain_belief(table, head, arm, settings)
    elif head[FRACTIONAL]:
        amount_beliefs(table, head)
    else:
        rate_beliefs(table, head)


@compiled
def may_hide_sales(head: np.ndarray, settings: Settings) -> bool:
    """Whether rewards are amounts, so that an arm that has never paid could pay any amount when it does."""
    return settings[0] == 0 and head[FRACTIONAL] > 0 and head[HIGHEST] > 0


@compiled
def sale_rate(table: np.ndarray) -> float:
    visits, sales = 0.0, 0.0
    for arm in range(table.shape[1]):
        visits, sales = visits + table[COUNT, arm], sales + table[COUNT, arm] * table[NONZERO, arm]
    return sales / larger(visits, 1.0)


@compiled
def unpaid(table: np.ndarray, arm: int) -> bool:
    return table[NONZERO, arm] == 0 and table[COUNT, arm] > 0


@compiled
def unpaid_claim(table: np.ndarray, arm: int, rate: float) -> float:
    """The part of an even share that an arm keeps while all its rewards are 0, where others sell at `rate`.

    It falls as 1 / n, as the chance does that a rarer, larger sale makes up for the run if sizes have a Pareto tail.
    An arm that never pays thus gets about √(2 × UNPAID_GRACE × choices / (rate × arms)) of the choices.
    """
    return UNPAID_GRACE / larger(table[COUNT, arm] * rate, UNPAID_GRACE) if unpaid(table, arm) else 0.0


@compiled
def share_with_unpaid(table: np.ndarray, head: np.ndarray, legal: np.ndarray, settings: Settings) -> None:
    """Take the unpaid arms' claims out of SHARE, and give it to them."""
    if may_hide_sales(head, settings):
        rate, claims, choices = sale_rate(table), 0.0, 0
        for arm in range(table.shape[1]):
            claims += allowed(legal, arm) * unpaid_claim(table, arm, rate)
            choices += allowed(legal, arm)
        for arm in range(table.shape[1]):
            claim = allowed(legal, arm) * unpaid_claim(table, arm, rate)
            table[SHARE, arm] = (1 - claims / choices) * table[SHARE, arm] + claim / choices
