"""What each goal gets in a model when it alone is obeyed, and what it gets by chance."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc

from ...errors import InputError
from .planning import Planner
from .plans import Plan, returns_of

_ROUNDING = 1e-8  # of the rewards that a return is summed from: the error of an iterated solution
_ENDLESS = 2e5  # rewards in one undiscounted return: only a policy that never ends collects so many
_FALSE_ALARM = 1e-4  # the chance of taking a goal of pure noise for one that actions matter to
_SURE = 3  # standard errors
_FARTHEST = 0.999  # the discount for values that only serve the test, where a larger one would be slow


@dataclass(frozen=True, eq=False)
class Optima:
    """By goal. A difference of `best` and `random` within `rounding` is none, and one within `doubt` may be luck.

    `q[state, action, goal]` is each goal's own optimal value at an episode's start; without episodes, it is relative to
    the start. An action that is illegal or was never tried has its state's lowest value.
    """

    best: np.ndarray
    random: np.ndarray
    rounding: np.ndarray
    doubt: np.ndarray
    plans: list[Plan]
    q: np.ndarray


def find_optima(planner: Planner) -> Optima:
    model = planner.model
    sizes = np.abs(model.rewards).max(axis=(0, 1))
    plans, q = [], np.empty_like(model.rewards)
    for goal, weights in enumerate(np.diag(1 / np.where(sizes > 0, sizes, 1))):
        plans.append(planner.respond(weights))
        values = planner.values - (0 if model.episodic else model.start @ planner.values)
        q[:, :, goal] = model.rewards[:, :, goal] + planner.ahead(values) * sizes[goal]
    usable = model.usable[:, :, None]
    q = np.where(usable, q, np.where(usable, q, np.inf).min(axis=1, keepdims=True))
    best = returns_of(plans).max(axis=0)
    if model.episodic and planner.gamma == 1 and not planner.limit and (endless := best > _ENDLESS * sizes).any():
        raise InputError(
            f"Goal {endless.argmax()} can collect reward for ever without ending the episode, so with gamma=1 it has "
            "no best. Use a gamma below 1, or a time limit."
        )
    chain, gains = _chance(planner)
    presence = planner.presence(chain)
    rounding = _ROUNDING * (np.abs(presence) @ np.abs(gains) + np.abs(best))
    doubt = np.zeros(model.goals) if model.complete else _doubt(planner, chain, gains, q, plans)
    return Optima(best, presence @ gains, rounding, doubt, plans, q)


def step_variances(planner: Planner) -> np.ndarray:
    """`[state, action, goal]`: of a step's reward plus the value that follows it, if chance takes over."""
    chain, gains = _chance(planner)
    values = planner.solve_chain.for_each(chain, min(planner.foresight, _FARTHEST), gains).T
    return np.stack([_variances(planner, goal, each) for goal, each in enumerate(values)], axis=2)


def _chance(planner: Planner) -> tuple[csr_array, np.ndarray]:
    model = planner.model
    chain, gains = planner.drawing(model.uniform())
    if model.evidence:  # the gloom that keeps plans out of unknown states would bias this
        gains[~model.known] = gains[model.known].mean(axis=0)
    return chain, gains


def _variances(planner: Planner, goal: int, values: np.ndarray) -> np.ndarray:
    model = planner.model
    assert model.evidence
    spread = np.maximum(model.moves @ values**2 - (model.moves @ values) ** 2, 0)
    return model.evidence.variances[:, :, goal] + planner.foresight**2 * spread.reshape(model.usable.shape)


def _doubt(planner: Planner, chain: csr_array, gains: np.ndarray, q: np.ndarray, own: list[Plan]) -> np.ndarray:
    """How much of each goal's lead over random could be luck: none, if an F-test shows that actions matter to it."""
    model, evidence = planner.model, planner.model.evidence
    assert evidence
    doubt = np.zeros(model.goals)
    for goal, plan in enumerate(own):
        visits = evidence.visits[:, :, goal]
        spare, contrasts = np.maximum(visits - 1, 0).sum(), np.count_nonzero(visits) - visits.any(axis=1).sum()
        if not (spare and contrasts):
            continue
        values = planner.solve_chain(chain, min(planner.foresight, _FARTHEST), gains[:, goal])
        within = (visits * _variances(planner, goal, values)).sum() / spare
        by_chance = evidence.means[:, :, goal] + planner.ahead(values)
        leads = by_chance - ((visits * by_chance).sum(axis=1) / np.maximum(visits.sum(axis=1), 1))[:, None]
        # Actions may matter state by state, or alike in all states, which shows much sooner.
        by_action = (visits * leads).sum(axis=0) ** 2 / np.maximum(visits.sum(axis=0), 1)
        tests = ((visits * leads**2).sum(), contrasts), (by_action.sum(), max(np.count_nonzero(by_action) - 1, 1))
        if within > 0 and all(
            fdtrc(freedom, spare, total / freedom / within) > _FALSE_ALARM for total, freedom in tests
        ):
            shift = planner.use(plan.actions, plan.schedule) - planner.presence(chain)[:, None] * model.uniform()
            noise = np.maximum(_variances(planner, goal, q[:, :, goal].max(axis=1)), within) / np.maximum(visits, 1)
            doubt[goal] = _SURE * np.sqrt((shift**2 * noise).sum())
    return doubt
