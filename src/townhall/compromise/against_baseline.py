"""Holding the compromise to what the user's own controller gets."""

from dataclasses import replace

import numpy as np

from ..core.baseline import advised
from ..core.intervals import Z
from ..core.policy import Policy
from ..core.preferences import Preferences
from ..core.scale import Scale
from .drawing import is_better
from .outcome import Outcome

# Of a goal's range, where policies are only measured. Without it, a goal that the baseline serves perfectly would rule
# out every learned policy.
SLACK = 0.01
_ROUNDING = 1e-6  # of unhappiness


def with_floors(preferences: Preferences, floored: np.ndarray, least: np.ndarray) -> Preferences:
    """With `least` as the floor of each goal whose floor is the baseline."""
    return replace(preferences, floors=np.where(floored, least, preferences.floors))


def no_worse(
    outcome: Outcome, baseline: Policy, bounds: np.ndarray, preferences: Preferences, floored: np.ndarray
) -> Outcome:
    """`outcome`, unless it was measured to be worse than the baseline, with its `bounds[(low, mean, high), goal]`."""
    found, mean = outcome.findings, bounds[1]
    assert found
    luck = np.zeros(len(mean)) if found.interval is None else found.interval[1] - found.achieved
    least = np.minimum(preferences.floors, mean) - np.hypot(luck, mean - bounds[0]) / Z  # by one standard error
    lenient = replace(preferences, floors=np.where(floored, least, preferences.floors - luck))
    scale = Scale(found.best, found.random, found.scale, preferences)
    # The baseline meets its own floors, so only noise can make them seem out of reach.
    outcome = outcome.with_findings(baseline=mean, shortfall=found.shortfall * ~floored)
    if not is_better(replace(scale, preferences=lenient), mean, found.achieved, _ROUNDING):
        return outcome.unproved() if np.ptp(bounds, axis=0)[floored].any() else outcome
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
