"""How learning changes over a run."""

import math
from typing import NamedTuple

_SETTLED = 0.8  # of the budget: the compromise asks for its last responses here, and then only measures
_USUAL_RUN = 20_000  # steps: a run of no set length is paced as if it were this long, or else half way through
_FULL_RATE = 25_000  # a budget up to this gets an update for each step, and a larger one √(this × steps) in all
_IDLING = 0.1  # of that rate, while the compromise only measures
_STEP_SIZES = 1.5e-3, 1e-4  # Adam's: large at first to find features, and small once settled to average out noise
_EPSILONS, _EXPLORED = (1.0, 0.2), 0.4  # at first, and from that share of the way on
_CURIOUS, _SATED = 0.5, 0.7  # the share of weightings that heed curiosity, which is 0 by that share of the way
_REHEARSALS, _FEWEST_REHEARSALS, _MOST_REHEARSALS = 80, 3_000, 40_000  # × √rows; as a run's updates grow with its steps
_ASKED = 0.4, 0.9  # the share of weightings near a request, at first and once settled: precision is needed only there
_MOST_LOOKAHEAD, _STEPS_FOR_EACH = 3, 25  # a step of lookahead for each so many of the horizon


class Pace(NamedTuple):
    """`lookahead` is the n of n-step returns.

    They carry news far and expose a policy that stands still, which a long horizon needs. But they also mix in what
    other weightings did next, which costs more than it brings in a short one.
    """

    updates: float  # for each step
    step_size: float
    epsilon: float
    curious: float
    lookahead: int
    asked: float


def pace_at(steps: int, budget: int | None, horizon: float) -> Pace:
    """Where steps are few, more is learned from each. `horizon` is how many steps ahead matter."""
    length = budget if budget and steps <= budget else max(2 * steps, _USUAL_RUN)
    progress = steps / (_SETTLED * length)
    return Pace(
        min(math.sqrt(_FULL_RATE / length), 1) * (1 if progress < 1 else _IDLING),
        _between(*_STEP_SIZES, progress),
        _between(*_EPSILONS, progress / _EXPLORED),
        _between(_CURIOUS, 0, progress / _SATED),
        min(max(round(horizon / _STEPS_FOR_EACH), 1), _MOST_LOOKAHEAD),
        _between(*_ASKED, progress),
    )


def rehearsals_for(rows: int) -> int:
    """The updates to make on a log."""
    return min(max(int(_REHEARSALS * math.sqrt(rows)), _FEWEST_REHEARSALS), _MOST_REHEARSALS)


def rehearsal_pace(progress: float, horizon: float) -> Pace:
    """On a log, where there is nothing to be curious about."""
    return pace_at(int(progress * _SETTLED * _USUAL_RUN), _USUAL_RUN, horizon)._replace(curious=0.0)


def _between(first: float, last: float, progress: float) -> float:
    return first + (last - first) * min(progress, 1)
