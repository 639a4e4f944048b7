"""From the user's goals to the plan of an agent's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.goals import Goal
from ..core.preferences import Preferences
from ..errors import number, per_goal
from ..learning.design import Design, Seat, Sense
from ..learning.tiles import KIND, TILED, tilings_for
from .actions import Actions
from .observations import ObservationReader


def design_for(
    seeing: ObservationReader,
    grid: np.ndarray,
    actions: Actions,
    gamma: float,
    scored: bool,
    sizes: Sequence[int] | None = None,
    masked: bool = False,
) -> Design:
    tiled = (grid[:, KIND] == TILED).tolist()
    known: Sequence[int | None] = sizes or [None] * len(tiled)
    senses = tuple(map(Sense, (feature.name for feature in seeing.features), known, tiled))
    seats = tuple(seat_for(goal, view, actions, gamma) for goal, view in zip(seeing.goals, seeing.views, strict=True))
    return Design(actions.count, senses, seats, seeing.whole, scored, masked, tilings_for(sum(tiled)))


def seat_for(goal: Goal, view: tuple[int, ...], actions: Actions, gamma: float) -> Seat:
    own = tuple(sorted({actions.number(action) for action in goal.actions or ()}))
    return Seat(
        goal.name,
        view,
        gamma if goal.gamma is None else goal.gamma,
        goal.strength,
        goal.minimize,
        own if 0 < len(own) < actions.count else None,
        learns=goal.values is None and not goal.frozen,
        supplied=goal.values is not None,
    )


def signs_of(goals: Sequence[Goal]) -> np.ndarray:
    """What turns each goal's figures into ones where higher is better, and back."""
    return np.array([-1.0 if goal.minimize else 1.0 for goal in goals])


def preferences_for(
    goals: Sequence[Goal], priorities: Any = None, tolerances: Any = None, floors: Any = None
) -> Preferences:
    """The floor of a cost is the most that it may be."""
    names = [goal.name for goal in goals]
    limits = zip(names, signs_of(goals), per_goal("floors", floors, names, None), strict=True)
    flipped = [
        None if floor is None else sign * number(f"The floor of {name!r}", floor) for name, sign, floor in limits
    ]
    return Preferences.of(names, priorities, tolerances, flipped)
