"""The compromise for a model: least worst unhappiness, then least summed unhappiness."""

from dataclasses import dataclass

import numpy as np

from ..core.preferences import Preferences
from ..core.scale import Scale
from .columns import Judge, generate
from .members import Member, pack, returns_of
from .model import Model
from .plain import best_plain
from .planning import Planner
from .turns import compatible, homing
from .yardstick import Yardstick, measure


@dataclass(frozen=True, eq=False)
class Solution:
    """A lottery over plain policies, and what the model expects of it. Arrays end in an axis over goals.

    Member m, drawn with chance `shares[m]`, does `plans[schedule[m, step], state]`; the last column holds for
    later steps, and −1 marks an unknown state. `worst` and `bound` count priorities: no policy, lotteries included, has
    a worst unhappiness below `bound` in the model. `weights` are per unit of unhappiness; divide by `scale` to apply
    them to rewards. `exact` says that the result is proved best of its kind, not just the best found.
    """

    plans: np.ndarray
    schedule: np.ndarray
    shares: np.ndarray
    best: np.ndarray
    random: np.ndarray
    scale: np.ndarray
    achieved: np.ndarray
    member_returns: np.ndarray
    plain_returns: np.ndarray
    plain_exact: bool
    weights: np.ndarray
    worst: float
    bound: float | None
    exact: bool
    unexplored: float
    shortfall: np.ndarray
    own: Yardstick
    members: list[Member]

    def unhappiness(self, returns: np.ndarray | None = None) -> np.ndarray:
        """Of `member_returns`, `plain_returns` or any others; by default, of the lottery."""
        return (self.best - (self.achieved if returns is None else returns)) / self.scale + 0.0


def solve(
    model: Model,
    gamma: float,
    preferences: Preferences,
    lottery: bool = True,
    best: np.ndarray | None = None,
    random: np.ndarray | None = None,
) -> Solution:
    """The best lottery, or with `lottery=False` the best plain policy. `best` and `random` replace the model's own."""
    planner = Planner(model, gamma)
    own = measure(planner)
    measured = list(model.evidence.measured) if model.evidence else []
    noise = own.noise if best is None or random is None else 0.0
    if best is None:
        best = returns_of(measured).max(axis=0) if measured else own.best
    best, random = np.asarray(best, float), np.asarray(own.random if random is None else random, float)
    judge = Judge(best, Scale.of(best, random, preferences, noise).divisor, preferences)

    if measured:
        members, bound = measured, None
        plain, plain_exact = members[judge.order(returns_of(members))[0]], False
        mix = judge.mix(members)
    else:
        members = list(own.members)
        mix, bound = generate(planner, judge, members, precision(model))
        plain, plain_exact = best_plain(planner, judge, members, thorough=not lottery)
    weights = mix.weights
    exact = bound is not None and planner.exact and model.trusted
    as_good = judge.order(np.array([plain.returns + 1e-7 * np.abs(best - random), mix.returns]))[0] == 0
    plain_exact = model.trusted and (plain_exact or (exact and bool(as_good)))
    if bound is not None:  # nothing does better than each goal's own best
        bound = max(bound, judge.worst(own.best)) if exact else None

    if not lottery or as_good:
        members, exact = [plain], exact if lottery else plain_exact
    elif not model.episodic:
        members = _taking_turns(planner, judge, [*members, plain])
    if not lottery or as_good or not model.episodic:
        promised, mix = mix.worst, judge.mix(members)
        exact = exact and (not lottery or mix.worst <= promised + precision(model))
    chosen = [members[index] for index in np.flatnonzero(mix.shares)]
    plans, schedule = pack(chosen, model.known)
    return Solution(
        plans=plans,
        schedule=schedule,
        shares=mix.shares[mix.shares > 0],
        best=best,
        random=random,
        scale=judge.scale,
        achieved=mix.returns,
        member_returns=returns_of(chosen),
        plain_returns=plain.returns,
        plain_exact=plain_exact,
        weights=weights,
        worst=mix.worst,
        bound=bound,
        exact=exact,
        unexplored=model.unexplored,
        shortfall=mix.shortfall,
        own=own,
        members=chosen,
    )


def precision(model: Model) -> float:
    """The gain in unhappiness that is not worth another best response."""
    return 1e-6 if model.moves.nnz <= 20_000 else 1e-3 if model.moves.nnz <= 1_000_000 else 3e-3


def _taking_turns(planner: Planner, judge: Judge, members: list[Member]) -> list[Member]:
    members = compatible(planner, judge, members)
    return [homing(planner, members[index]) for index in np.flatnonzero(judge.mix(members).shares)]
