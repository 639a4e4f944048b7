"""Thompson sampling: each arm is chosen with the chance that it is the best."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import number
from ..jit.compiling import compiled
from ..rules.explorers import Explorer, Settings, allowed
from ..rules.ties import larger
from .distributions import gamma, normal
from .estimates import (
    BELOW,
    BLUR,
    CENTRE,
    COUNT,
    FAILURE,
    FRESH,
    HIGHEST,
    LOWEST,
    MASS,
    MEAN,
    PLAN,
    SCALE,
    SCORE,
    SHARE,
    SPREAD,
    VALUE,
    VARIANCE,
    WIDTH,
    mark_planned,
    movement,
)
from .rules import Rules, normalise, top_two

REPLAN = 0.1  # the movement after which a live bandit works its shares out again


@compiled
def gaussian_belief(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings) -> tuple[float, float]:
    """The centre and width of the belief about an arm, measured from the mean of all rewards."""
    noise, reach = settings[0], head[HIGHEST] - head[LOWEST]
    count, centre = table[COUNT, arm], table[VALUE, arm] - head[MEAN]
    if count == 0 or noise + reach == 0:
        return 0.0, 2 * (noise + reach) if noise + reach > 0 else 1.0
    if noise > 0:
        return centre, noise * math.sqrt(table[BLUR, arm])
    # The doubt keeps an arm in play whose few rewards happen to agree, as they do where clicks are rare.
    doubt = reach / (2 * count)
    variance = larger(table[VARIANCE, arm], head[SPREAD]) * table[BLUR, arm]
    return centre, larger(math.sqrt(variance + doubt * doubt), 1e-9 * reach)


@compiled
def gaussian_outline(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings) -> None:
    table[CENTRE, arm], table[WIDTH, arm] = gaussian_belief(table, head, arm, settings)


@compiled
def gaussian_act(
    table: np.ndarray, head: np.ndarray, legal: np.ndarray, step: int, settings: Settings, stream: np.ndarray
) -> int:
    for arm in range(table.shape[1]):
        centre, width = gaussian_belief(table, head, arm, settings)
        table[SCORE, arm] = centre + width * normal(stream)
    return top_two(table, SCORE, stream)[0]


@compiled
def gaussian_density(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings, point: float) -> float:
    distance = (point - table[CENTRE, arm]) / table[WIDTH, arm]
    return math.exp(-distance * distance / 2) / (table[WIDTH, arm] * math.sqrt(2 * math.pi))


@compiled
def beta_belief(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings) -> tuple[float, float]:
    """Successes and failures, the prior's included."""
    rate = -larger(-larger(table[VALUE, arm] - head[FAILURE], 0.0), -1.0)
    trials = (table[COUNT, arm] > 0) / table[BLUR, arm]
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
def beta_outline(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings) -> None:
    """Over the log of the odds, where a Beta belief is a smooth bell with no edges."""
    successes, failures = beta_belief(table, head, arm, settings)
    table[CENTRE, arm], table[WIDTH, arm] = math.log(successes / failures), math.sqrt(1 / successes + 1 / failures)
    table[SCALE, arm] = math.lgamma(successes + failures) - math.lgamma(successes) - math.lgamma(failures)


@compiled
def beta_density(table: np.ndarray, head: np.ndarray, arm: int, settings: Settings, point: float) -> float:
    successes, failures = beta_belief(table, head, arm, settings)
    return math.exp(table[SCALE, arm] + successes * point - (successes + failures) * math.log1p(math.exp(point)))


def shares_by_integral(outline: Callable[..., None], density: Callable[..., float], tail: float) -> Callable[..., None]:
    """The `shares` rule for beliefs with this density, which is negligible `tail` widths above its centre."""

    @compiled
    def integrate(table: np.ndarray, head: np.ndarray, legal: np.ndarray, settings: Settings) -> None:
        """Sweep down from the top, adding up each arm's chance to lie here while all the others lie below."""
        arms, point = table.shape[1], -math.inf
        for arm in range(arms):
            outline(table, head, arm, settings)
            table[SCORE, arm] = table[CENTRE, arm] + tail * table[WIDTH, arm] if allowed(legal, arm) else -math.inf
            table[SHARE, arm], table[BELOW, arm] = 0.0, 1.0
            point = larger(table[SCORE, arm], point)
        for _ in range(2000):
            stride, all_below, lowest = math.inf, 1.0, -math.inf
            for arm in range(arms):  # fine enough for each belief within reach, and never over the top of another
                if allowed(legal, arm):
                    stride = -larger(-stride, -larger(table[WIDTH, arm] / 3, point - table[SCORE, arm]))
                    lowest = larger(table[CENTRE, arm] - tail * table[WIDTH, arm], lowest)
            middle = point - stride / 2
            for arm in range(arms):
                mass = stride * density(table, head, arm, settings, middle) if middle < table[SCORE, arm] else 0.0
                below = larger(table[BELOW, arm] - mass / 2, 1e-9)
                table[MASS, arm], table[BELOW, arm] = mass / below, table[BELOW, arm] - mass
                all_below *= below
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
        if len(legal) == 0 and head[FRESH] and movement(table, head) < REPLAN:
            for arm in range(table.shape[1]):
                table[SHARE, arm] = table[PLAN, arm]
            return
        integrate(table, head, legal, settings)
        if len(legal) == 0:
            mark_planned(table, head)
            for arm in range(table.shape[1]):
                table[PLAN, arm] = table[SHARE, arm]

    return shares


@dataclass(frozen=True)
class Thompson(Explorer):
    """Thompson sampling with Gaussian beliefs, for rewards of any scale and offset. For bandits only.

    The rewards' standard deviation is learned, unless it is given as `noise`.
    """

    noise: float | None = None
    explore = None  # type: ignore[assignment]
    bandit_rules = Rules(gaussian_act, shares_by_integral(gaussian_outline, gaussian_density, 5.0), values_only=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.noise is not None:
            number("noise", self.noise, 0, 1e150, above=True)

    def settings(self, steps: int | None) -> Settings:
        return float(self.noise or 0), 0.0, 0.0, 0.0


@dataclass(frozen=True)
class BetaThompson(Explorer):
    """Thompson sampling for rewards from 0 to 1, from a Beta(successes, failures) prior. For bandits only."""

    successes: float = 1.0
    failures: float = 1.0
    explore = None  # type: ignore[assignment]
    bandit_rules = Rules(beta_act, shares_by_integral(beta_outline, beta_density, 8.0), values_only=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        number("successes", self.successes, 1, 1e12)
        number("failures", self.failures, 1, 1e12)

    def settings(self, steps: int | None) -> Settings:
        return float(self.successes), float(self.failures), 0.0, 0.0
