"""Holding the compromise to what the user's own controller gets."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.baseline import advised
from ..core.findings import Findings
from ..core.intervals import Z, extremes_of, margins_of
from ..core.policy import Policy
from ..core.preferences import Preferences
from ..core.scale import Scale
from ..core.scores import Score
from .drawing import is_better
from .outcome import Outcome

# Of a goal's range, where policies are only measured. Without it, a goal that the baseline serves perfectly would rule
# out every learned policy.
SLACK = 0.01
_JUDGING_SLACK = 1.5 * SLACK  # or luck would turn down half of the results that were chosen at the floor
_ROUNDING = 1e-6  # of unhappiness


def with_floors(preferences: Preferences, floored: np.ndarray, least: np.ndarray) -> Preferences:
    """With `least` as the floor of each goal whose floor is the baseline."""
    return replace(preferences, floors=np.where(floored, least, preferences.floors))


def bounds_of(score: Score, episodic: bool) -> np.ndarray:
    """`[(low, mean, high), goal]`. A return that never varied is taken to be exact."""
    below, above = margins_of(score, episodic, extremes_of([score], episodic))[:, :-1]
    return score.mean(episodic)[:-1] + np.array([-below, 0 * below, above]) * (score.error(episodic)[:-1] > 0)


def floors_in_a_model(bounds: np.ndarray, modelled: Any = np.nan) -> np.ndarray:
    """What the model says that the baseline gets, since its errors then fall on both sides alike.

    Where that is unknown, or is not borne out, a plan must clear the measured mean by about a standard error.
    """
    borne_out = np.abs(modelled - bounds[1]) <= np.ptp(bounds, axis=0)
    return np.where(borne_out, modelled, bounds[1:].mean(axis=0))


def beside(found: Findings, bounds: np.ndarray, floored: np.ndarray) -> Findings:
    """The baseline meets its own floors, so only noise can make them seem out of reach. Estimates prove nothing."""
    found = replace(found, baseline=bounds[1], shortfall=found.shortfall * ~floored)
    return found.unproved() if np.ptp(bounds, axis=0)[floored].any() else found


def no_worse(
    outcome: Outcome,
    baseline: Policy,
    bounds: np.ndarray,
    preferences: Preferences,
    floored: np.ndarray,
    gain: np.ndarray | None = None,
) -> Outcome:
    """`outcome`, unless it was measured to be worse than the baseline, with its `bounds[(low, mean, high), goal]`.

    Give the `gain` over the baseline if paired episodes show it better than the two means do. A measured shortfall is
    forgiven only by the slack or, where a model also vouches for the result, by a standard error.
    """
    found, mean = outcome.findings, bounds[1]
    assert found
    luck = np.zeros(len(mean)) if found.interval is None else found.interval[1] - found.achieved
    if found.unexplored is None:
        forgiven = _JUDGING_SLACK * (found.best - found.random).clip(0)
    else:
        forgiven = np.hypot(luck, mean - bounds[0]) / Z
    lenient = replace(preferences, floors=np.where(floored, mean - forgiven, preferences.floors - luck))
    scale = Scale(found.best, found.random, found.scale, preferences)
    outcome, got = (
        replace(outcome, findings=beside(found, bounds, floored)),
        found.achieved if gain is None else mean + gain,
    )
    if not is_better(replace(scale, preferences=lenient), mean, got, _ROUNDING):
        return outcome
    followed = replace(outcome, members=[advised(baseline, outcome.members[0])], shares=np.ones(1))
    return followed.unproved().with_findings(
        achieved=mean,
        shares=np.ones(1),
        member_returns=mean[None],
        plain_returns=mean,
        interval=bounds[[0, 2]],
        shortfall=scale.shortfall(mean) * ~floored,
        whims=None,
        stepwise=False,
        lottery_gain=None,
    )
