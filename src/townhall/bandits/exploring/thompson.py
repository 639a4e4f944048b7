"""Thompson sampling: each arm is chosen with the chance that it is the best."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import number
from ...jit.compiling import compiled
from ...rules.explorers import Explorer, Settings, allowed
from ...rules.streams import below, uniform
from ...rules.ties import larger
from .beliefs import (
    gaussian_beliefs,
    may_hide_sales,
    plain_belief,
    sale_rate,
    sample_size,
    share_with_unpaid,
    unpaid,
    unpaid_claim,
    zero_inflated,
)
from .distributions import gamma, normal
from .estimates import (
    BELOW,
    CACHED,
    CENTRE,
    FAILURE,
    FRESH,
    MASS,
    SCALE,
    SCORE,
    SHARE,
    VALUE,
    WIDTH,
    movement,
    record,
    smaller,
    take_snapshot,
)
from .rules import BanditRules, normalise, top_two

RECOMPUTE = 0.1  # the movement after which a live bandit works its shares out again: less would barely change them
GAUSSIAN_TAIL, BETA_TAIL = 5.0, 8.0  # widths from the centre, beyond which a belief has no mass worth adding


@compiled
def gaussian_act(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    if may_hide_sales(head, settings):
        arm = below(stream, table.shape[1])
        if unpaid(table, arm) and uniform(stream) < unpaid_claim(table, arm, sale_rate(table)):
            return arm
    if zero_inflated(head, settings):
        gaussian_beliefs(table, head, settings)
        for arm in range(table.shape[1]):
            table[SCORE, arm] = table[CENTRE, arm] + table[WIDTH, arm] * normal(stream)
    else:  # in one pass, which is quicker
        for arm in range(table.shape[1]):
            centre, width = plain_belief(table, head, arm, settings)
            table[SCORE, arm] = centre + width * normal(stream)
    return top_two(table, SCORE, stream)[0]


@compiled
def gaussian_density(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings, point: float) -> float:
    distance = (point - table[CENTRE, arm]) / table[WIDTH, arm]
    return math.exp(-distance * distance / 2) / (table[WIDTH, arm] * math.sqrt(2 * math.pi))


@compiled
def beta_belief(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings) -> tuple[float, float]:
    """Successes and failures, the prior's included."""
    rate, trials = smaller(larger(table[VALUE, arm] - head[FAILURE], 0.0), 1.0), sample_size(table, arm)
    return settings[0] + trials * rate, settings[1] + trials * (1 - rate)


@compiled
def beta_act(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    for arm in range(table.shape[1]):
        successes, failures = beta_belief(table, head, arm, settings)
        table[SCORE, arm] = gamma(stream, successes) / gamma(stream, failures)  # the odds rank arms as their rates do
    return top_two(table, SCORE, stream)[0]


@compiled
def beta_beliefs(table: np.ndarray, head: np.ndarray, settings: Settings) -> None:
    """Over the log of the odds, where a Beta belief is a smooth bell with no edges."""
    for arm in range(table.shape[1]):
        successes, failures = beta_belief(table, head, arm, settings)
        table[CENTRE, arm], table[WIDTH, arm] = math.log(successes / failures), math.sqrt(1 / successes + 1 / failures)
        table[SCALE, arm] = math.lgamma(successes + failures) - math.lgamma(successes) - math.lgamma(failures)


@compiled
def beta_density(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings, point: float) -> float:
    successes, failures = beta_belief(table, head, arm, settings)
    return math.exp(table[SCALE, arm] + successes * point - (successes + failures) * math.log1p(math.exp(point)))


def shares_by_integral(beliefs: Callable[..., None], density: Callable[..., float], tail: float) -> Callable[..., None]:
    """The `shares` rule for beliefs with this density, which is negligible `tail` widths above its centre."""

    @compiled
    def integrate(table: np.ndarray, head: np.ndarray, legal: np.ndarray, settings: Settings) -> None:
        """Sweep down from the top, adding up each arm's chance to lie here while all the others lie below."""
        arms, point = table.shape[1], -math.inf
        beliefs(table, head, settings)
        for arm in range(arms):
            table[SCORE, arm] = table[CENTRE, arm] + tail * table[WIDTH, arm] if allowed(legal, arm) else -math.inf
            table[SHARE, arm], table[BELOW, arm] = 0.0, 1.0
            point = larger(table[SCORE, arm], point)
        for _ in range(2000):
            stride, all_below, lowest = math.inf, 1.0, -math.inf
            for arm in range(arms):  # fine enough for each belief within reach, and never over the top of another
                if allowed(legal, arm):
                    stride = smaller(stride, larger(table[WIDTH, arm] / 3, point - table[SCORE, arm]))
                    lowest = larger(table[CENTRE, arm] - tail * table[WIDTH, arm], lowest)
            middle = point - stride / 2
            for arm in range(arms):
                mass = stride * density(table, head, arm, settings, middle) if middle < table[SCORE, arm] else 0.0
                under = larger(table[BELOW, arm] - mass / 2, 1e-9)
                table[MASS, arm], table[BELOW, arm] = mass / under, table[BELOW, arm] - mass
                all_below *= under
            for arm in range(arms):
                table[SHARE, arm] += table[MASS, arm] * all_below
            point -= stride
            if all_below < 1e-5 or point < lowest:
                break
        normalise(table, SHARE)

    @compiled
    def shares(
        table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
    ) -> None:
        if len(legal) == 0 and head[FRESH] and movement(table, head) < RECOMPUTE:
            for arm in range(table.shape[1]):
                table[SHARE, arm] = table[CACHED, arm]
            return
        integrate(table, head, legal, settings)
        share_with_unpaid(table, head, legal, settings)
        if len(legal) == 0:
            take_snapshot(table, head)
            for arm in range(table.shape[1]):
                table[CACHED, arm] = table[SHARE, arm]

    return shares


@dataclass(frozen=True)
class Thompson(Explorer):
    """Each arm with the chance that its mean is the highest (Thompson 1933), under Gaussian beliefs. For bandits only.

    It needs no settings: the beliefs adapt to clicks, to rare sales of any size, and to rewards of any scale and
    offset. Given `noise`, the rewards' standard deviation, the belief after n rewards is N(their mean, noise² / n).
    """

    noise: float | None = None
    explore = None  # type: ignore[assignment]
    bandit_rules = BanditRules(
        gaussian_act, shares_by_integral(gaussian_beliefs, gaussian_density, GAUSSIAN_TAIL), record=record
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.noise is not None:
            number("noise", self.noise, 0, 1e150, above=True)

    def settings(self, steps: int | None) -> Settings:
        return float(self.noise or 0), 0.0, 0.0, 0.0


@dataclass(frozen=True)
class BetaThompson(Explorer):
    """Thompson sampling (1933) for rewards from 0 to 1. For bandits only.

    After n rewards that add up to k, the belief about an arm is Beta(successes + k, failures + n − k).
    """

    successes: float = 1.0
    failures: float = 1.0
    explore = None  # type: ignore[assignment]
    bandit_rules = BanditRules(beta_act, shares_by_integral(beta_beliefs, beta_density, BETA_TAIL), record=record)

    def __post_init__(self) -> None:
        super().__post_init__()
        number("successes", self.successes, 1, 1e12)
        number("failures", self.failures, 1, 1e12)

    def settings(self, steps: int | None) -> Settings:
        return float(self.successes), float(self.failures), 0.0, 0.0
