"""A short cut for endless lives in wide worlds, such as large grids.

Reward per step depends only on the recurrent class in which a life settles. Policy iteration spends nearly all its
time perfecting the ways there, which count for nothing.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu

from .model import Model
from .plans import Plan, action_type
from .sweeps import arrays_of, plan_backward

_LEAST_STATES, _LEAST_WIDTH = 5_000, 50  # of a wide world; its width is in steps from the start
_NEAR, _NEAR_STEPS = 1_000, 1_000  # states around the likely centre that are solved in full, and how far ahead
_STRETCH, _STRETCHES = 24, 20  # sweeps between bounds, and bounds before giving up
_FARTHEST = 4**5  # stretches over which the values' growth is extrapolated, to guess the centre
_SLACK = 1e-4  # of the rewards' range: the least that a bound from so few sweeps can prove
_LEAK = 1e-7  # the chance of stopping at each step, which makes the totals of a closed class finite


class RecurrentClasses:
    def __init__(self, model: Model, links: csr_array) -> None:
        self.model, self._backward = model, links.T.tocsr()
        self.values = np.zeros(model.states)

    @classmethod
    def of(cls, model: Model) -> "RecurrentClasses | None":
        if model.episodic or model.states < _LEAST_STATES:
            return None
        links = model.links()
        away = dijkstra(links, indices=model.start.argmax(), unweighted=True)
        return cls(model, links) if _LEAST_WIDTH <= away.max() < np.inf else None

    def respond(self, weights: np.ndarray, slack: float) -> Plan | None:
        """A policy that is proved within `slack` of the best, or None.

        No life gains faster than the fastest-growing value does under value iteration.
        """
        model = self.model
        gains = np.where(model.usable, model.rewards @ weights, -np.inf)
        slack = max(slack, _SLACK * np.ptp(gains[model.usable]))
        plans: np.ndarray = np.zeros((_STRETCH, model.states), action_type(model.actions))
        best, values, tried = None, np.zeros((2, model.states)), np.zeros(model.states, bool)
        for stretch in range(_STRETCHES):
            before = values[0].copy()
            plan_backward(arrays_of(model.moves), gains, values, 1.0, plans, 0.0)
            growth = values[0] - before
            centre = int((values[0] + min(4 ** (stretch + 1), _FARTHEST) * growth).argmax())
            if stretch and not tried[centre]:
                tried[centre] = True
                found = self._settled_at(centre, gains)
                if found and (best is None or found.returns @ weights > best.returns @ weights):
                    best = found
            if best and best.returns @ weights >= growth.max() / _STRETCH - slack:
                self.values = values[0]
                return best
        return None

    def _settled_at(self, centre: int, gains: np.ndarray) -> Plan | None:
        """Head for `centre`, and do the best that can be done near it. None if it cannot be sure to stay there."""
        model = self.model
        away = dijkstra(self._backward, indices=centre, unweighted=True)
        if np.isinf(away).any():
            return None
        after = np.where(model.usable, (model.moves @ away).reshape(gains.shape), np.inf)
        plan = after.argmin(axis=1).astype(action_type(model.actions))
        near = np.argsort(away, kind="stable")[:_NEAR]
        if (np.delete(after.min(axis=1) - away, near) >= 0).any():
            return None

        moves = model.moves[(near[:, None] * model.actions + np.arange(model.actions)).ravel()][:, near]
        plans = np.zeros((_NEAR_STEPS, len(near)), plan.dtype)
        # With no gain below 0, slipping out, which ends this small model, is never a way to gain.
        offered = gains[near] - gains[model.usable].min()
        plan_backward(arrays_of(moves), offered, np.zeros((2, len(near))), 1.0, plans, 0.0)
        plan[near] = plans[0]

        chain, rewards = moves[np.arange(len(near)) * model.actions + plans[0]], model.rewards[near, plans[0]]
        factors = splu((eye_array(len(near)) - (1 - _LEAK) * chain).tocsc())
        totals = factors.solve(np.column_stack([np.ones(len(near)), rewards]))  # the steps before leaving come first
        stays = totals[:, 0] > 0.5 / _LEAK
        rates = totals[stays, 1:] / totals[stays, :1]
        if not stays[0] or (np.ptp(rates, axis=0) > _SLACK * np.abs(rewards).max(axis=0)).any():
            return None
        return Plan.stationary(plan, rates[0])
