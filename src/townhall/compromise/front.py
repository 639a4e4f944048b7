"""The Pareto front of a model, with a policy for each point."""

from dataclasses import dataclass

import moocore
import numpy as np
from scipy.spatial import HalfspaceIntersection

from .members import Member, pack, returns_of
from .model import Model
from .paths import Paths, undominated
from .planning import Planner
from .solving import Solution, precision
from .yardstick import measure

RESPONSE_LIMIT = 1000
_PLAN_CELLS = 50_000_000  # points × states that a front may hold
_HULL_GOALS = 6


@dataclass(frozen=True, eq=False)
class ModelFront:
    """`returns[point, goal]`; point p does `plans[schedule[p, step], state]`.

    It is `complete` if it holds every undominated plain policy's returns. It is `exact` if it is complete, or if it is
    the whole convex part of a stochastic world's front. Otherwise it is the best found.
    """

    returns: np.ndarray
    plans: np.ndarray
    schedule: np.ndarray
    complete: bool
    exact: bool


def find_front(model: Model, gamma: float, solved: Solution | None = None) -> ModelFront:
    """It starts from the policies of `solved`, so that the compromise lies among its mixtures."""
    planner = Planner(model, gamma)
    own = solved.own if solved else measure(planner)
    spans = own.best - own.random
    units = np.where(spans > own.noise, spans, np.maximum(np.abs(own.best), own.noise) + (own.noise == 0))
    members, complete, exact = [*own.members, *(solved.members if solved else ())], False, False
    walkable = model.deterministic and model.episodic
    if model.evidence and model.evidence.measured:
        members = list(model.evidence.measured)
    else:
        if not walkable or model.states > 2000:
            exact = _convex_part(planner, members, units) and planner.exact and not walkable
        if walkable:
            paths = Paths(planner, members)
            stride = len(paths.returns) * model.states // _PLAN_CELLS + 1
            members = [paths.member(path) for path in range(0, len(paths.returns), stride)]
            exact = complete = paths.complete and stride == 1
            if not complete and model.states <= 2000:
                _convex_part(planner, members, units)
    returns = returns_of(members)
    kept = np.flatnonzero(undominated(returns / units))
    kept = kept[np.lexsort(returns[kept].T[::-1])]
    plans, schedule = pack([members[index] for index in kept], model.known)
    trusted = model.trusted and model.unexplored == 0
    return ModelFront(returns[kept], plans, schedule, complete and trusted, exact and trusted)


def hypervolume(returns: np.ndarray, reference: np.ndarray) -> float:
    """The volume between `reference` and the points that beat it on every goal.

    Exact volumes take time that grows as points ** (goals / 2), so beyond a limit it is estimated from fixed samples.
    """
    returns = returns[(returns > reference).all(axis=1)]
    if not len(returns):
        return 0.0
    if len(reference) == 1:
        return float(returns.max() - reference[0])
    if len(reference) > 4 and len(reference) / 2 * np.log10(len(returns)) > 9:
        sizes = returns.max(axis=0) - reference
        share = moocore.hv_approx((returns - reference) / sizes, ref=0 * sizes, maximise=True, nsamples=2**16)
        return float(share * sizes.prod())
    return float(moocore.hypervolume(returns, ref=reference, maximise=True))


def _convex_part(planner: Planner, members: list[Member], units: np.ndarray) -> bool:
    """Add responses to the weights at which the best member changes. If none of them gains, nothing is missing."""
    goals, gap = len(units), 10 * precision(planner.model)
    allowed = int(np.clip(2e7 / (planner.model.moves.nnz + 1), 30, RESPONSE_LIMIT))
    asked: set[bytes] = set()
    while goals > 1:
        if goals <= _HULL_GOALS:
            corners = _corners(returns_of(members) / units)
        else:  # too many corners to list
            corners = np.random.default_rng(0).dirichlet(np.full(goals, 0.5), allowed + 1)
        fresh = {
            key: weights for weights in corners if (key := np.rint(weights * 1e7).astype(int).tobytes()) not in asked
        }
        if not fresh:
            break
        for key, corner in fresh.items():
            if len(asked) == allowed:
                return False
            asked.add(key)
            weights = (corner + 1e-6) / units  # no goal loses for nothing
            found = planner.respond(weights, gap / 2)
            lead = found.returns / units - returns_of(members) / units
            beats_one = ((lead > -1e-9).all(axis=1) & (lead > gap).any(axis=1)).any()
            if (lead @ (weights * units)).min() > (0 if beats_one else gap):
                members.append(found)
    return True


def _corners(points: np.ndarray) -> np.ndarray:
    """The weights at the vertices of max(points @ weights), over all weights that sum to 1."""
    points = np.maximum(points - points.max(axis=0), -1e4)  # a shift moves no corner
    free = points.shape[1] - 1
    # The variables are all the weights but the last, and the height.
    above = np.column_stack([points[:, :-1] - points[:, -1:], -np.ones(len(points)), points[:, -1]])
    walls = np.vstack([-np.eye(free, free + 2), np.r_[np.ones(free), 0, -1], np.r_[np.zeros(free), 1, -2]])
    inside = np.r_[np.full(free, 1 / (free + 1)), 1]
    vertices = HalfspaceIntersection(np.vstack([above, walls]), inside, qhull_options="QJ").intersections
    weights = vertices[vertices[:, -1] < 1, :-1]
    return np.column_stack([weights, 1 - weights.sum(axis=1)]).clip(0)
