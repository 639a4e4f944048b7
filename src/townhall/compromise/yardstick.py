"""What each goal gets when it alone is obeyed, and what it gets by chance."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc

from ..errors import InputError
from .members import Member, pack, returns_of
from .model import Model
from .planning import Planner


@dataclass(frozen=True, eq=False)
class Yardstick:
    """`best`, `random` and the `noise` in their difference, by goal. Row g of `schedule` is goal g's own best policy.

    `q[state, action, goal]` is each goal's own optimal value at an episode's start; without episodes, it is relative to
    the start. An action that is illegal or was never tried has its state's lowest value.
    """

    best: np.ndarray
    random: np.ndarray
    noise: np.ndarray
    plans: np.ndarray
    schedule: np.ndarray
    q: np.ndarray
    exact: bool
    members: list[Member]


def yardstick(model: Model, gamma: float) -> Yardstick:
    return measure(Planner(model, gamma))


def measure(planner: Planner) -> Yardstick:
    model = planner.model
    sizes = np.abs(model.rewards).max(axis=(0, 1))
    members, q = [], np.empty_like(model.rewards)
    for goal, weights in enumerate(np.diag(1 / np.where(sizes > 0, sizes, 1))):
        members.append(planner.respond(weights))
        values = planner.values - (0 if model.episodic else model.start @ planner.values)
        q[:, :, goal] = model.rewards[:, :, goal] + planner.ahead(values) * sizes[goal]
    usable = model.usable[:, :, None]
    q = np.where(usable, q, np.where(usable, q, np.inf).min(axis=1, keepdims=True))
    best = returns_of(members).diagonal().copy()
    if model.episodic and planner.gamma == 1 and not planner.limit and (endless := best > 2e5 * sizes).any():
        raise InputError(
            f"Goal {endless.argmax()} can collect reward for ever without ending the episode, so with gamma=1 it has "
            "no best. Use a gamma below 1, or a time limit."
        )

    chances = model.usable / model.usable.sum(axis=1, keepdims=True)
    offsets = np.arange(0, chances.size + 1, model.actions)
    chain = csr_array((chances.ravel(), np.arange(chances.size), offsets)) @ model.moves
    gains = np.einsum("sa,sag->sg", chances, model.rewards)
    if model.evidence:  # the gloom that keeps plans out of unknown states would bias this
        gains[~model.known] = gains[model.known].mean(axis=0)
    random = planner.presence(chain) @ gains
    noise = 1e-8 * (sizes + np.abs(random))
    if model.evidence and not (model.certain and not model.evidence.variances.any()):
        sampling = _sampling_noise(planner, chain, gains, q, members)
        if (best - random > noise + sampling).any():  # else a doubtful lead is still better than none
            noise += sampling
    return Yardstick(best, random, noise, *pack(members, model.known), q, planner.exact and model.trusted, members)


def _sampling_noise(
    planner: Planner, chain: csr_array, gains: np.ndarray, q: np.ndarray, own: list[Member]
) -> np.ndarray:
    """How much of each goal's lead over random could be luck: none, if an F-test shows that actions matter to it."""
    model, evidence = planner.model, planner.model.evidence
    assert evidence
    noise = np.zeros(model.goals)

    def variances(goal: int, values: np.ndarray) -> np.ndarray:
        """Of each action's reward plus the value that follows."""
        means = model.moves @ values
        return evidence.variances[:, :, goal] + np.maximum(model.moves @ values**2 - means**2, 0).reshape(
            model.usable.shape
        )

    for goal, member in enumerate(own):
        visits = evidence.visits[:, :, goal]
        spare, contrasts = np.maximum(visits - 1, 0).sum(), np.count_nonzero(visits) - visits.any(axis=1).sum()
        if not (spare and contrasts):
            continue
        values = planner.solve_chain(chain, min(planner.discount, 0.999), gains[:, goal])
        by_chance = model.rewards[:, :, goal] + planner.ahead(values)
        means = (visits * by_chance).sum(axis=1) / np.maximum(visits.sum(axis=1), 1)
        between = (visits * (by_chance - means[:, None]) ** 2).sum() / contrasts
        within = (visits * variances(goal, values)).sum() / spare
        if within > 0 and fdtrc(contrasts, spare, between / within) > 1e-4:
            # Picking the luckiest action errs the same way in every state, so the errors add up in full.
            errors = np.sqrt(visits * variances(goal, q[:, :, goal].max(axis=1)) + within) / np.maximum(visits, 1)
            noise[goal] = 3 * (planner.use(member.plans, member.schedule) * errors).sum()
    return noise
