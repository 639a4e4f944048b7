"""Column generation (Dantzig and Wolfe, 1960): the master program's prices are the weights for the next response."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from ..core.scale import Scale
from ..learners.model_based.plans import returns_of
from .master import Mix, best_mix

_STEADYING = 0.8  # prices swing widely, so they are first tried this near the best so far (Wentges, 1997)
_PATIENCE, _NEAR = 20, 3  # rounds without a gain that end the search, once it is within so many gaps of its bound
_MOST_ROUNDS = 300  # about ten for each goal are usual


class Column(Protocol):
    @property
    def returns(self) -> np.ndarray | None:
        """None for a policy that episodes have yet to measure."""


AnyColumn = TypeVar("AnyColumn", bound=Column)


def balanced_weights(scale: Scale) -> np.ndarray:
    """Those under which each goal's unhappiness counts by its priority."""
    return scale.preferences.priorities / scale.divisor


def generate_columns(
    respond: Callable[[np.ndarray], AnyColumn],
    columns: list[AnyColumn],
    scale: Scale,
    gap: float,
    hints: Sequence[np.ndarray] = (),
) -> tuple[Mix, float | None]:
    """Add best responses to `columns`, until none gains `gap` of unhappiness, or one has to be measured first.

    `hints` are weights to try before the prices. Returns the best mix of the columns and, if the responses were all
    within `gap` / 2 of the best and none gained, a worst unhappiness that no policy can get below.
    """
    units, balanced = scale.units(returns_of(columns)), balanced_weights(scale)
    bound, waiting = -np.inf if balanced.any() else 0.0, False
    floored = np.isfinite(scale.preferences.floors).any()
    centre = None  # the weights that gave the bound

    def gains(weights: np.ndarray) -> bool:
        nonlocal bound, waiting, centre
        if not weights.any():
            return False
        weights = weights / (weights @ units)
        found = respond(weights)
        if found.returns is None:
            waiting = True
            return True
        if not weights[~scale.counted].any():
            # Every policy's worst unhappiness is at least its weighted mean, and none has a lower mean than this one.
            mean = weights @ (scale.best - found.returns) - gap / 2
            if (least := mean / (weights[scale.counted] / balanced[scale.counted]).sum()) > bound:
                bound, centre = least, weights
        better = bool(found.returns @ weights > (returns_of(columns) @ weights).max() + gap)
        columns.extend([found] * better)
        return better

    for weights in balanced, *hints:
        gains(weights)
    history = []
    for _ in range(_MOST_ROUNDS):
        mix = best_mix(returns_of(columns), scale)
        history.append([mix.worst, scale.weighted(mix.returns).mean()])
        stalled = len(history) > _PATIENCE and np.ptp(history[-_PATIENCE:], axis=0).max() < gap
        if stalled and mix.worst <= bound + _NEAR * gap and not floored:
            break
        first, steadied = mix.prices[0], []
        if centre is not None and first.any() and mix.worst > bound + gap and not floored:
            steadied = [_STEADYING * centre + (1 - _STEADYING) * first / (first @ units)]
        improved = any(gains(prices) for prices in [*steadied, *mix.prices])
        if waiting:
            return mix, None
        if not improved:
            break
    else:
        return best_mix(returns_of(columns), scale), None
    # With floors the weighted mean is too low a bound, but duality still holds: no response gains more than the gap.
    if floored:
        prices = mix.prices[1] * scale.preferences.priorities.max()
        bound = max(bound, mix.worst - 1.5 * gap * (prices @ units))
    return mix, float(min(bound, mix.worst))
