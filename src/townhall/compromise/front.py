"""The Pareto front of a model, with a plan for each point."""

from dataclasses import dataclass

import moocore
import numpy as np
from scipy.spatial import HalfspaceIntersection

from ..learners.model_based.model import Model
from ..learners.model_based.optima import find_optima
from ..learners.model_based.planning import Planner
from ..learners.model_based.plans import Plan, returns_of
from ..learners.model_based.policy import PlanPolicies
from .outcome import SOME_SAY, Points
from .paths import SMALL_MODEL, Paths, undominated
from .solving import Solution, precision

_FEWEST_RESPONSES, RESPONSE_LIMIT = 30, 1000
_RESPONSE_WORK = 2e7  # responses × transitions that a front may take
_PLAN_CELLS = 50_000_000  # points × states that a front may hold
_HULL_GOALS = 6
_ROUNDING = 1e-9
_EXACT_VOLUME = 9  # powers of ten of the work that an exact hypervolume may take
_MOST_DIMENSIONS = 31  # that moocore takes
_SAMPLES = 2**16


@dataclass(frozen=True, eq=False)
class ModelFront:
    """`plans[point]` gets `returns[point, goal]`. `complete` and `exact` are as in `Points`."""

    returns: np.ndarray
    plans: list[Plan]
    complete: bool
    exact: bool


def find_front(model: Model, gamma: float, solved: Solution | None = None) -> ModelFront:
    """It starts from the plans of `solved`, so that the compromise lies among its mixtures."""
    planner = Planner(model, gamma)
    own = solved.optima if solved else find_optima(planner)
    spans = own.best - own.random
    units = np.where(spans > own.rounding, spans, np.maximum(np.abs(own.best), own.rounding) + (own.rounding == 0))
    plans, complete, exact = [*own.plans, *(solved.chosen.plans if solved else ())], False, False
    walkable = model.deterministic and model.episodic
    if not walkable or model.states > SMALL_MODEL:
        exact = _convex_part(planner, plans, units) and planner.exact and not walkable
    if walkable:
        paths = Paths(planner, plans, units)
        stride = len(paths.returns) * model.states // _PLAN_CELLS + 1
        plans = [paths.plan(path) for path in range(0, len(paths.returns), stride)]
        exact = complete = paths.complete and stride == 1
        if not complete and model.states <= SMALL_MODEL:
            _convex_part(planner, plans, units)
    kept = front_among(returns_of(plans), units)
    return ModelFront(
        returns_of(plans)[kept], [plans[at] for at in kept], complete and model.complete, exact and model.complete
    )


def front_among(returns: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The undominated rows, in the order of the first goal."""
    kept = np.flatnonzero(undominated(returns / units))
    return kept[np.lexsort(returns[kept].T[::-1])]


def points_in(model: Model, gamma: float, solved: Solution, policies: PlanPolicies) -> Points:
    found, scale = find_front(model, gamma, solved), solved.scale
    # Off its plan, a point leans toward the goals that it serves well.
    leanings = (np.clip(1 - scale.unhappiness(found.returns), 0, 1) + SOME_SAY) / scale.divisor
    made = [
        policies.of(plan.actions, plan.schedule, weights) for plan, weights in zip(found.plans, leanings, strict=True)
    ]
    return Points([*made], found.returns, solved.findings, model.episodic, found.complete, found.exact)


def hypervolume(returns: np.ndarray, reference: np.ndarray) -> float:
    """The volume between `reference` and the points that beat it on every goal.

    Exact volumes take time that grows as points ** (goals / 2), so beyond a limit it is estimated from fixed samples.
    """
    returns = returns[(returns > reference).all(axis=1)]
    if not len(returns):
        return 0.0
    if len(reference) == 1:
        return float(returns.max() - reference[0])
    sizes = returns.max(axis=0) - reference
    if len(reference) > _MOST_DIMENSIONS:
        return _sampled_volume(returns - reference)
    if len(reference) > 4 and len(reference) / 2 * np.log10(len(returns)) > _EXACT_VOLUME:
        share = moocore.hv_approx((returns - reference) / sizes, ref=0 * sizes, maximise=True, nsamples=_SAMPLES)
        return float(share * sizes.prod())
    return float(moocore.hypervolume(returns, ref=reference, maximise=True))


def _sampled_volume(corners: np.ndarray) -> float:
    """Of the boxes from 0 to `corners`: draw in one, and count 1 over those that hold the point (Karp and Luby)."""
    random, logs = np.random.default_rng(0), np.log(corners).sum(axis=1)
    volumes = np.exp(logs - logs.max())
    boxes = random.choice(len(corners), _SAMPLES // 16, p=volumes / volumes.sum())
    points = corners[boxes] * random.random((len(boxes), corners.shape[1]))
    holders = np.sum([(points <= corner).all(axis=1) for corner in corners], axis=0)
    with np.errstate(over="ignore"):
        return float(np.exp(logs.max()) * volumes.sum() * (1 / holders).mean())


def _convex_part(planner: Planner, members: list[Plan], units: np.ndarray) -> bool:
    """Add responses to the weights at which the best member changes. If none of them gains, nothing is missing."""
    goals, gap = len(units), 10 * precision(planner.model)
    allowed = int(np.clip(_RESPONSE_WORK / (planner.model.moves.nnz + 1), _FEWEST_RESPONSES, RESPONSE_LIMIT))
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
            beats_one = ((lead > -_ROUNDING).all(axis=1) & (lead > gap).any(axis=1)).any()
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
