"""A plan, as a `Policy`."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.policy import CompiledPolicy, Policy, knowing
from ...core.spec import Spec
from ...jit.binding import bind
from ...jit.compiling import compiled
from ...rules.streams import uniform
from ...rules.ties import pick_top
from ..hashing import entries_of, hash_table
from ..neighbours import Neighbours, nearest, stored_neighbours
from .plans import UNKNOWN
from .states import States, state_of

Array = np.ndarray


class PlanArrays(NamedTuple):
    states: States
    actions: Array  # [row, state], or UNKNOWN
    schedule: Array  # [age]: the row to follow; the last holds on
    chances: Array  # [state, action] for a plan that draws at each step, and otherwise empty
    q: Array  # [state, action, goal]: each goal's own values, to explain with and to fall back on
    weights: Array  # [goal], for falling back
    masks: Array  # [state, action]: what was legal; empty if all was
    neighbours: Neighbours
    scores: Array  # scratch space
    obeyed: Array


@compiled
def is_legal(plan: PlanArrays, legal: Array, state: int, action: int) -> bool:
    return legal[action] if len(legal) else not 0 <= state < len(plan.masks) or plan.masks[state, action]


@compiled
def is_planned(plan: PlanArrays, state: int) -> bool:
    return 0 <= state < plan.actions.shape[1] and plan.actions[0, state] != UNKNOWN


@compiled
def flag_planned(plan: PlanArrays, observations: Array, flags: Array) -> None:
    for row in range(len(flags)):
        flags[row] = is_planned(plan, state_of(plan.states, observations[row]))


@compiled
def state_to_follow(plan: PlanArrays, observation: Array) -> int:
    """Its own or, if the plan does not cover that, the nearest that it does."""
    state = state_of(plan.states, observation)
    if len(plan.neighbours.rows) and not is_planned(plan, state):
        return state_of(plan.states, plan.neighbours.rows[nearest(plan.neighbours, observation)])
    return state


@compiled
def planned_action(plan: PlanArrays, state: int, age: int, stream: Array) -> int:
    if 0 <= state < len(plan.chances):
        left = uniform(stream)
        for action in range(len(plan.scores)):
            left -= plan.chances[state, action]
            if left < 0:
                return action
    row = plan.schedule[min(age, len(plan.schedule) - 1)]
    return plan.actions[row, state] if 0 <= state < plan.actions.shape[1] else UNKNOWN


@compiled
def follow(plan: PlanArrays, observation: Array, legal: Array, age: int, stream: Array) -> int:
    state = state_to_follow(plan, observation)
    valued, action = 0 <= state < len(plan.q), planned_action(plan, state, age, stream)
    if action == UNKNOWN or not is_legal(plan, legal, state, action):
        for option in range(len(plan.scores)):
            total = 0.0
            for goal in range(len(plan.weights) * valued):
                total += plan.weights[goal] * plan.q[state, option, goal]
            plan.scores[option] = total if is_legal(plan, legal, state, option) else -math.inf
        action = pick_top(plan.scores, stream)
    for goal in range(len(plan.weights)):
        served = True
        for option in range(len(plan.scores) * valued):
            served &= plan.q[state, option, goal] <= plan.q[state, action, goal] or not is_legal(
                plan, legal, state, option
            )
        plan.obeyed[goal] += served
    return action


class PlanPolicy(Policy, kind="model-based"):
    """Follows its plan, or the goals' weighted values where that is not legal. `PlanArrays` has its parameters.

    In a state that it has no plan for, it acts as in the nearest of its `neighbours`.
    """

    def __init__(self, spec: Spec, parameters: Mapping[str, Any]) -> None:
        super().__init__(spec, parameters)
        self.stepwise = bool(len(parameters["chances"]))

    def compiled(self, age: int = 0) -> CompiledPolicy:
        return CompiledPolicy(follow, self._arrays, self.stream)

    def values(self, observation: Array, legal: Array | None) -> Array:
        plan, state = self._arrays, self._state_to_follow(observation)
        values = plan.q[state] if 0 <= state < len(plan.q) else super().values(observation, legal)
        return (
            np.where(plan.masks[state, :, None], values, -np.inf)
            if legal is None and 0 <= state < len(plan.masks)
            else values
        )

    def knows(self, observations: Array) -> Array:
        return self._knows(observations)

    def obeyed(self) -> Array:
        return self._arrays.obeyed

    def contents(self) -> dict[str, Any]:
        lookup = self.parameters["lookup"]
        return {
            "kind": self.kind,
            "parameters": {**self.parameters, "lookup": entries_of(lookup), "hashed": len(lookup) > 0},
        }

    @classmethod
    def from_parameters(cls, spec: Spec, parameters: Mapping[str, Any], functions: Mapping[str, Any]) -> Policy:
        stored, actions, goals = dict(parameters), spec.actions.count, len(spec.goals)
        stored["lookup"] = hash_table(stored["lookup"]) if stored.pop("hashed") else np.zeros((0, 2), np.uint64)
        stored["neighbours"] = stored_neighbours(spec, stored)
        schedule, masks = stored["schedule"], stored["masks"]
        sound = (
            stored["radix"].shape == (len(spec.grid) + 1,)
            and stored["actions"].ndim == 2
            and ((stored["actions"] >= UNKNOWN) & (stored["actions"] < actions)).all()
            and (schedule.ndim, schedule.min() >= 0, schedule.max() < len(stored["actions"])) == (1, True, True)
            and (stored["q"].shape[1:], stored["weights"].shape) == ((actions, goals), (goals,))
            and stored["chances"].shape[1:] == masks.shape[1:] == (actions,)
            and masks.any(axis=1).all()
        )
        if not sound:
            raise ValueError("its tables do not fit its description")
        return cls(spec, stored)

    @cached_property
    def _knows(self) -> Callable[[Array], Array]:
        return knowing(flag_planned, self._arrays)

    @cached_property
    def _state_to_follow(self) -> Callable[[Array], int]:
        return bind(state_to_follow, self._arrays, np.zeros(0))

    @cached_property
    def _arrays(self) -> PlanArrays:
        def part(name: str, kind: type) -> Array:
            return np.ascontiguousarray(self.parameters[name], kind)

        return PlanArrays(
            States(self.spec.grid, part("radix", np.uint64), part("lookup", np.uint64)),
            part("actions", np.int32),
            part("schedule", np.int32),
            part("chances", float),
            part("q", float),
            part("weights", float),
            part("masks", bool),
            Neighbours.of(self.spec, self.parameters["neighbours"]),
            np.zeros(self.spec.actions.count),
            np.zeros(len(self.goals), np.int64),
        )


class PlanPolicies:
    """Makes policies of the plans for one model. `legal[state, action]` may be None. A table has no `neighbours`."""

    def __init__(
        self, spec: Spec, states: States, known: Array, q: Array, legal: Array | None, neighbours: Array | None = None
    ) -> None:
        self.spec, self.known, self._no_rows = spec, known, np.zeros((0, spec.actions.count))
        masks = (
            self._no_rows.astype(bool) if legal is None or legal.all() else legal | ~legal.any(axis=1, keepdims=True)
        )
        self._shared = {"radix": states.radix, "lookup": states.lookup.copy(), "q": q, "masks": masks}
        self._shared["neighbours"] = np.zeros((0, len(spec.grid))) if neighbours is None else neighbours

    def of(self, actions: Array, schedule: Array, weights: Array, chances: Array | None = None) -> PlanPolicy:
        own = {
            "actions": np.where(self.known, actions, UNKNOWN).astype(np.int32),
            "schedule": schedule,
            "weights": weights,
            "chances": self._no_rows if chances is None else chances * self.known[:, None],
        }
        return PlanPolicy(self.spec, self._shared | own)
