"""The master program: the mix of a few candidates whose worst unhappiness is least, by three linear programs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core.scale import Scale
from ..errors import InputError

_SLACK = 1e-9  # lets a program keep what the one before achieved, despite rounding
_NEGLIGIBLE = 1e-7  # the solver's own tolerance
_CHARGE = 1e-3  # on each shortfall, against 1 on the worst


@dataclass(frozen=True, eq=False)
class Mix:
    """Shares of the candidates, and what they bring.

    `worst` is the highest priority × unhappiness. `weights` are the dual prices per unit of each goal's unhappiness,
    and sum to 1 (to 0 if no goal cares). `shortfall` is how far below each floor the returns stay, in the goal's units.
    `prices[program, goal]` are the duals per unit of return, for the floors (if any), the worst and the sum in turn:
    only a new candidate that beats all the others under one of them can improve the mix.
    """

    shares: np.ndarray
    returns: np.ndarray
    worst: float
    weights: np.ndarray
    shortfall: np.ndarray
    prices: np.ndarray


def best_mix(returns: ArrayLike, scale: Scale, minimum: ArrayLike = 0.0) -> Mix:
    """Mix `returns[candidate, goal]`: as near the floors as can be, then least worst, then least summed unhappiness.

    Each candidate gets at least its `minimum` share.
    """
    returns, preferences = np.asarray(returns, float), scale.preferences
    least = np.broadcast_to(np.asarray(minimum, float), len(returns))
    if least.sum() > 1 + _SLACK:
        raise InputError(f"The minimum shares add up to {least.sum():g}, which is more than 1.")
    units = scale.units(returns)
    cares, floored = scale.counted, np.isfinite(preferences.floors)
    urgency = preferences.priorities / preferences.priorities.max() / scale.divisor
    losses = scale.weighted(returns).T[cares] / preferences.priorities.max()
    deficits = scale.deficits(returns).T

    def per_return(of_losses: ArrayLike, of_deficits: np.ndarray) -> np.ndarray:
        prices = np.zeros(len(units))
        prices[cares] += of_losses * urgency[cares]
        prices[floored] += of_deficits / units[floored]
        return prices

    prices = []
    if floored.any():
        shares, duals = _nearest_floors(deficits, least)
        prices.append(per_return(0.0, duals))
        deficits = deficits - np.maximum(deficits @ shares + _SLACK, 0)[:, None]
    rows, count = np.vstack([losses, deficits]), len(losses)
    worst_column = np.r_[-np.ones(count), np.zeros(len(deficits))][:, None]
    shares, duals = _program(np.r_[np.zeros(len(least)), count > 0], np.hstack([rows, worst_column]), least, None)
    prices.append(per_return(duals[:count], duals[count:]))
    weights = prices[-1] * units
    if count > 1:
        rows[:count] -= (losses @ shares).max() + _SLACK
        shares, duals = _program(losses.sum(axis=0), rows, least, None)
        prices.append(per_return(1 + duals[:count], duals[count:]))

    shares = np.where(shares > _NEGLIGIBLE, shares, least)
    shares /= shares.sum()
    got = shares @ returns
    missed = preferences.floors - got
    return Mix(
        shares=shares,
        returns=got,
        worst=float(scale.worst(got)),
        weights=weights / (weights.sum() or 1.0),
        shortfall=np.where(missed > 10 * _NEGLIGIBLE * units, missed, 0.0),
        prices=np.array(prices),
    )


def _nearest_floors(deficits: np.ndarray, least: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least worst shortfall, with a small charge on each so that no floor is missed for nothing."""
    count, candidates = deficits.shape
    each, zeros = np.eye(count), np.zeros((count, 1))
    rows = np.block([[deficits, -each, zeros], [np.zeros_like(deficits), each, zeros - 1]])
    shares, duals = _program(np.r_[np.zeros(candidates), np.full(count, _CHARGE), 1], rows, least, 0.0)
    return shares, duals[:count]


def _program(costs: np.ndarray, rows: np.ndarray, least: np.ndarray, low: float | None) -> tuple[np.ndarray, ...]:
    """The shares and duals that minimise `costs` with `rows` at most 0. Variables after the shares start at `low`."""
    from scipy.optimize import linprog

    extra = len(costs) - len(least)
    total = np.r_[np.ones(len(least)), np.zeros(extra)][None]
    bounds = [(share, None) for share in least] + [(low, None)] * extra
    # A limit set from the program before can be out of reach by the solver's own tolerance.
    for room in (0.0, 1e-7, 1e-4):
        limits = room * np.abs(rows).max(axis=1)
        result = linprog(costs, rows, limits, total, [1.0], bounds, "highs-ds", options={"presolve": False})
        if result.success:
            return result.x[: len(least)], np.maximum(-result.ineqlin.marginals, 0)
    raise InputError(f"No lottery could be worked out from these returns: {result.message}")
