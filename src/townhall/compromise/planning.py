"""Best responses to weights, and what a policy gets, under a model."""

import numpy as np
from scipy.sparse import csr_array

from ..errors import number
from .chains import ChainSolver
from .haunts import Haunts
from .members import Member, action_type
from .model import Model
from .sweeps import arrays_of, improve, plan_backward, run_forward

TIMED_LIMIT = 5_000_000  # states × steps up to which plans may depend on the time left
TIMED_WORK = 500_000_000  # and transitions × steps
_NEARLY_ONE = 1 - 1e-6
_STATIONARY = np.zeros(1, np.int32)


class Planner:
    """Plans in one model, by backward induction under a time limit and by policy iteration otherwise.

    Reward per step and undiscounted returns are limits of discounted ones, so a discount just below 1 plans for them.
    That copes with periodic chains, separate closed classes and policies that never end.
    """

    def __init__(self, model: Model, gamma: float) -> None:
        self.model = model
        self.gamma = number("gamma", gamma, 0, 1) if model.episodic else 1.0
        limit = model.max_steps
        self.limit = limit if limit and self.gamma**limit > 1e-9 else None
        self.timed = 0 < (self.limit or 0) <= min(TIMED_LIMIT / model.states, TIMED_WORK / (model.moves.nnz + 1))
        self.exact = self.timed or self.limit is None
        self.discount = min(self.gamma, 1 - 1 / self.limit if self.limit else _NEARLY_ONE)
        self.solve_chain, self._haunts = ChainSolver(), Haunts.of(model)
        self._moves = arrays_of(model.moves)
        self._barred = np.where(model.usable, 0.0, -np.inf)
        self._states = np.arange(model.states)
        self._plan = model.usable.argmax(axis=1).astype(action_type(model.actions))
        self.values = np.zeros(model.states)  # of the latest response

    def respond(self, weights: np.ndarray, slack: float = 1e-10) -> Member:
        """The plain policy with the highest `weights @ returns`, to within `slack`; stationary if that will do."""
        if self._haunts and (found := self._haunts.respond(weights, slack)):
            self.values, self._plan = self._haunts.values, found.plans[0]
            return found
        gains = self.model.rewards @ weights
        if not self.timed:
            return self.member(self.best_plan(gains, slack))
        assert self.limit
        plans, values = np.tile(self._plan, (self.limit, 1)), np.zeros((2, self.model.states))
        plan_backward(self._moves, gains + self._barred, values, self.gamma, plans, 1e-11 * np.abs(gains).max())
        self.values = values[0]
        steady, top = self.member(plans[0].copy()), self.model.start @ values[0]
        if steady.returns @ weights >= top - slack - 1e-10 * abs(top):
            return steady
        fresh = np.r_[True, (plans[1:] != plans[:-1]).any(axis=1)]
        plans, schedule = plans[fresh], (fresh.cumsum() - 1).astype(np.int32)
        return Member(plans, schedule, self.returns(self.use(plans, schedule)))

    def best_plan(self, gains: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """The best stationary plan for `gains[state, action]`, starting from the last one found."""
        plan, size, offered = self._plan.copy(), np.abs(gains).max(), gains + self._barred
        noise = size * (1e-10 if self.model.states <= 150 or self.model.certain else 1e-6)
        per_step = slack / 2 * (1 - self.discount if self.model.episodic else 1)
        if not self.solve_chain.mixes_fast:  # solving is dear, so do not spend it on a plan for other weights
            improve(self._moves, offered, self.values, self.discount, plan, max(noise, per_step), 300)
        for _ in range(200):
            self.values = self.solve_chain(self.chain(plan), self.discount, gains[self._states, plan], self.values)
            tie = max(noise, per_step, 1e-13 * np.abs(self.values).max())
            # Sweep for about as long as solving takes.
            sweeps = 10 if self.model.certain else 1 if self.solve_chain.mixes_fast else 300
            if not improve(self._moves, offered, self.values, self.discount, plan, tie, sweeps):
                break
        self._plan = plan
        return plan

    def member(self, plan: np.ndarray) -> Member:
        return Member.stationary(plan, self.returns(self.use(plan[None])))

    def chain(self, plan: np.ndarray) -> csr_array:
        return self.model.moves[self._states * self.model.actions + plan]

    def use(self, plans: np.ndarray, schedule: np.ndarray = _STATIONARY) -> np.ndarray:
        """How often each action is taken in each state: discounted, or as a share of an endless life."""
        use = np.zeros(self.model.usable.shape)
        if self.limit:
            mass = np.stack([self.model.start, np.zeros(self.model.states)])
            run_forward(self._moves, plans, schedule, self.gamma, self.limit, mass, use)
        else:
            use[self._states, plans[0]] = self.presence(self.chain(plans[0]))
        return use

    def presence(self, chain: csr_array) -> np.ndarray:
        """`use`, by state alone, for any chain."""
        flow, start = chain.T, self.model.start
        if self.limit:
            total = mass = start
            for _ in range(self.limit - 1):
                mass = self.gamma * (flow @ mass)
                total = total + mass
                if mass.sum() < 1e-14:
                    break
            return total
        near = self.solve_chain(flow, self.discount, start)
        if self.discount == self.gamma:
            return near
        # The error is in proportion to the gap from 1, so a second solution at twice the gap cancels it.
        far = self.solve_chain(flow, 2 * self.discount - 1, start, near if self.model.episodic else near / 2)
        return 2 * near - far if self.model.episodic else 2 * near / near.sum() - far / far.sum()

    def returns(self, use: np.ndarray) -> np.ndarray:
        return use.ravel() @ self.model.rewards.reshape(use.size, -1)

    def ahead(self, values: np.ndarray) -> np.ndarray:
        """The discounted value after each action, from `values[state]` or `values[state, goal]`."""
        following = (self.model.moves @ values).reshape(self.model.usable.shape + values.shape[1:])
        return (self.gamma if self.timed else self.discount) * following

    def action_values(self, chain: csr_array, gains: np.ndarray) -> np.ndarray:
        """Each goal's `q[state, action, goal]` if `chain`, with its `gains[state, goal]`, takes over after one step."""
        values = np.column_stack([self.solve_chain(chain, self.discount, column) for column in gains.T])
        return self.model.rewards + self.ahead(values)
