"""Best responses to weights, and what a policy gets, under a model."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...core.settings import GAMMA
from ...core.statistics import horizon_of
from ...errors import number
from ...rules.streams import new_stream
from .chains import DENSE, ChainSolver
from .model import Model
from .plans import Plan, action_type
from .recurrent_classes import RecurrentClasses
from .sweeps import NOTHING_LEFT, arrays_of, improve, plan_backward, run_forward, simulate

TIMED_LIMIT = 5_000_000  # states × steps up to which plans may depend on the time left
TIMED_WORK = 500_000_000  # and transitions × steps
_NEARLY_ONE = 1 - 1e-6
_FORGOTTEN = 1e-9  # a time limit at which the discount has fallen below this changes nothing
_EPISODES, _LONGEST, _UNNOTICED = 4_000, 10_000, 1e-3  # to simulate: how many, and where to cut them
_MOST_ITERATIONS = 200  # policy iteration settles in far fewer, unless rounding makes it cycle
# Differences that are only the error of a solution, as shares of the largest gain: by factors, and by iteration.
_ROUNDING, _ITERATION_ERROR = 1e-10, 1e-6
_SWEEPS_PER_SOLVE = {"one successor": 10, "iterated": 1, "factored": 300}  # about as long as solving then takes
_STATIONARY = np.zeros(1, np.int32)


class Planner:
    """Plans in one model, by backward induction under a time limit and by policy iteration otherwise.

    Reward per step and undiscounted returns are limits of discounted ones, so a discount just below 1 plans for them.
    That copes with periodic chains, separate closed classes and policies that never end.
    A learned model without episodes is planned with `gamma` itself if that is below the default: the user then knows
    that actions matter no further ahead. Where a learned reward is in doubt, responses count it one error lower.
    """

    def __init__(self, model: Model, gamma: float) -> None:
        self.model = model
        self.gamma = number("gamma", gamma, 0, 1) if model.episodic else 1.0
        limit = model.max_steps
        self.limit = limit if limit and self.gamma**limit > _FORGOTTEN else None
        self.timed = 0 < (self.limit or 0) <= min(TIMED_LIMIT / model.states, TIMED_WORK / (model.moves.nnz + 1))
        myopic = bool(model.evidence) and not model.episodic and gamma < GAMMA
        self.exact = (self.timed or self.limit is None) and not myopic
        self.discount = min(self.gamma, 1 - 1 / self.limit if self.limit else _NEARLY_ONE)
        self.foresight = gamma if myopic else self.discount  # the discount that plans are made with
        self.solve_chain, self._short_cut = ChainSolver(), RecurrentClasses.of(model) if self.exact else None
        self._moves = arrays_of(model.moves)
        self._barred = np.where(model.usable, 0.0, -np.inf)
        self._states = np.arange(model.states)
        self._plan = model.usable.argmax(axis=1).astype(action_type(model.actions))
        self.values = np.zeros(model.states)  # of the latest response

    def respond(self, weights: np.ndarray, slack: float = 0.0) -> Plan:
        """The plan with the highest `weights @ returns`, to within `slack`; stationary if that will do."""
        if self._short_cut and (found := self._short_cut.respond(weights, slack)):
            self.values, self._plan = self._short_cut.values, found.actions[0]
            return found
        gains = self.model.rewards @ weights
        if self.model.evidence and self.model.evidence.doubts.size:
            gains -= np.sqrt(self.model.evidence.doubts @ weights**2)
        if not self.timed:
            return self.stationary(self.best_plan(gains, slack))
        assert self.limit
        plans, values = np.tile(self._plan, (self.limit, 1)), np.zeros((2, self.model.states))
        plan_backward(self._moves, gains + self._barred, values, self.gamma, plans, 0.0)
        self.values = values[0]
        steady, top = self.stationary(plans[0].copy()), self.model.start @ values[0]
        if (self.use(steady.actions) * gains).sum() >= top - slack - _ROUNDING * abs(top):
            return steady
        fresh = np.r_[True, (plans[1:] != plans[:-1]).any(axis=1)]
        plans, schedule = plans[fresh], (fresh.cumsum() - 1).astype(np.int32)
        return Plan(plans, schedule, self.returns(self.use(plans, schedule)))

    def best_plan(self, gains: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """The best stationary plan for `gains[state, action]`, starting from the last one found."""
        plan, size, offered = self._plan.copy(), np.abs(gains).max(), gains + self._barred
        certain, discount = self.model.certain, self.foresight
        # A chain with one successor to a state is solved exactly, so even a distant reward can be told from none.
        noise = 0.0 if certain else size * (_ROUNDING if self.model.states <= DENSE else _ITERATION_ERROR)
        tie = max(noise, slack / 2 * (1 - discount if self.model.episodic else 1))
        if not self.solve_chain.mixes_fast:  # solving is dear, so do not spend it on a plan for other weights
            improve(self._moves, offered, self.values, discount, plan, tie, _SWEEPS_PER_SOLVE["factored"])
        for _ in range(_MOST_ITERATIONS):
            self.values = self.solve_chain(self.chain(plan), discount, gains[self._states, plan], self.values)
            way = "one successor" if certain else "iterated" if self.solve_chain.mixes_fast else "factored"
            if not improve(self._moves, offered, self.values, discount, plan, tie, _SWEEPS_PER_SOLVE[way]):
                break
        self._plan = plan
        return plan

    def stationary(self, plan: np.ndarray) -> Plan:
        return Plan.stationary(plan, self.returns(self.use(plan[None])))

    def chain(self, plan: np.ndarray) -> csr_array:
        return self.model.moves[self._states * self.model.actions + plan]

    def drawing(self, chances: np.ndarray) -> tuple[csr_array, np.ndarray]:
        """The chain, and `gains[state, goal]`, of drawing each action with `chances[state, action]`."""
        model = self.model
        offsets = np.arange(0, chances.size + 1, model.actions)
        chain = csr_array((chances.ravel(), np.arange(chances.size), offsets)) @ model.moves
        return chain, np.einsum("sa,sag->sg", chances, model.rewards)

    def drawing_returns(self, chances: np.ndarray) -> np.ndarray:
        chain, gains = self.drawing(chances)
        return self.presence(chain) @ gains

    def simulate(self, chances: Any) -> np.ndarray:
        """The `returns[episode, goal]` of drawing by `chances`, with each reward at its mean."""
        model, returns = self.model, np.zeros((_EPISODES, self.model.goals))
        starts = np.random.default_rng(0).choice(model.states, _EPISODES, p=model.start)
        steps = min(self.limit or _LONGEST, _LONGEST, horizon_of(self.gamma, _UNNOTICED))
        simulate(
            self._moves, model.rewards, np.ascontiguousarray(chances), starts, self.gamma, steps, new_stream(0), returns
        )
        return returns

    def use(self, plans: np.ndarray, schedule: np.ndarray = _STATIONARY) -> np.ndarray:
        """How often each action is taken in each state: discounted, or as a share of an endless life."""
        use = np.zeros(self.model.usable.shape)
        if self.limit:
            mass = np.stack([self.model.start, np.zeros(self.model.states)])
            run_forward(self._moves, plans, schedule, self.gamma, self.limit, mass, use)
        else:
            use[self._states, plans[0]] = self.presence(self.chain(plans[0]))
        return use

    def use_from(self, start: np.ndarray, plans: np.ndarray, steps: int) -> np.ndarray:
        """How often each action is taken in so many steps, without a discount."""
        use = np.zeros(self.model.usable.shape)
        run_forward(self._moves, plans, _STATIONARY, 1.0, steps, np.stack([start, np.zeros(len(start))]), use)
        return use

    def presence(self, chain: csr_array) -> np.ndarray:
        """`use`, by state alone, for any chain."""
        flow, start = chain.T, self.model.start
        if self.limit:
            total = mass = start
            for _ in range(self.limit - 1):
                mass = self.gamma * (flow @ mass)
                total = total + mass
                if mass.sum() < NOTHING_LEFT:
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
        return (self.gamma if self.timed else self.foresight) * following

    def action_values(self, chain: csr_array, gains: np.ndarray) -> np.ndarray:
        """Each goal's `q[state, action, goal]` if `chain`, with its `gains[state, goal]`, takes over after one step."""
        values = self.solve_chain.for_each(chain, self.discount, gains)
        return self.model.rewards + self.ahead(values)
