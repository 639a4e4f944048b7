"""The model-based `Learner`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.learner import Focus, Learner
from ...core.policy import Policy
from ...core.settings import Settings
from ...core.spec import Spec
from ...core.transitions import NO_MASK, Transitions
from ...errors import InputError
from ...io.archives import fill
from ...jit.binding import bind
from ..hashing import hash_table, slots_for
from ..keys import hashed_radix
from ..neighbours import Sample
from . import step
from .counts import BARRED, Counts, for_goals, no_counts, with_room
from .estimation import estimate_model
from .exploration import HOME
from .model import MOSTLY_TRIED, Model
from .optima import find_optima
from .planning import Planner
from .plans import UNKNOWN
from .policy import PlanPolicies, PlanPolicy
from .routes import find_routes
from .states import States, state_of
from .step import END_OF_ROUTE, FINISHED, STATUS, ModelState

_SLACK = 1e-6  # of a weighted return, in units of unhappiness


class ModelBasedLearner(Learner):
    """Counts what each action did in each state, and plans in the model that the counts make (certainty equivalence).

    It heads for the least tried action within reach. Where the world is too large to cover, it first walks to the edge
    of the known, along the ways that have paid best or by the policies that have served best.
    """

    hot = "_explore", "_update"
    _explore: Any
    _update: Any

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        if problem := cannot_count(spec):
            raise InputError(f"The model-based learner cannot serve here: {problem}. Leave learner= out.")
        goals, status = len(spec.goals), np.zeros(1, STATUS)
        status["gamma"], status["max_steps"], status["episodic"] = spec.gammas[0], spec.max_steps or 0, spec.episodic
        self.weights, self.units = np.full(goals, 1 / goals), np.ones(goals)
        self.imitated = Counter[tuple[int, int]]()  # how often the user's controller took each action in each state
        self.arrays = ModelState(
            status,
            self.stream,
            np.zeros(HOME + 1, np.int64),
            spec.learning,
            np.array([END_OF_ROUTE]),
            np.zeros((0, 0), np.int32),
            States.none_yet(spec),
            no_counts(spec.actions.count, goals),
            Sample.of(spec),
        )
        self.unbind()

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> int:
        action = (self._explore or self._bind_explore())(observation, NO_MASK if legal is None else legal)
        if action >= 0:
            return action
        if step.has_room(self.arrays):
            self._change(routes=find_routes(self.arrays, self.weights, self.units))
        else:
            self._make_room()
        return self.explore(observation, legal)

    def update(self, transitions: Transitions) -> None:
        row = (self._update or self._bind_update())(transitions, 0)
        while row != FINISHED:
            self._make_room()
            row = self._bind_update()(transitions, row)

    def imitate(self, transitions: Transitions) -> None:
        self.update(transitions)
        self.imitated.update(zip(map(self.state_of, transitions.observation), transitions.action.tolist(), strict=True))

    def imitated_returns(self, model: Model) -> np.ndarray:
        """What the user's controller gets in the model, if it acts in each state as it was seen to."""
        counts = np.zeros(model.usable.shape)
        for pair, count in self.imitated.items():
            counts[pair] = count
        counts = np.where((counts * model.usable).any(axis=1, keepdims=True), counts, 1) * model.usable
        return Planner(model, self._now.gamma).drawing_returns(counts / counts.sum(axis=1, keepdims=True))

    def best_response(self, weights: np.ndarray) -> Policy:
        steps = int(self._now.steps)
        if vars(self).get("_planning", [steps])[0] != steps:
            del self._planning
        _, planner, policies = self._planning
        plan = planner.respond(weights, _SLACK)
        return policies.of(plan.actions, plan.schedule, weights)

    def model(self) -> Model:
        now = self._now
        if not now.steps:
            raise InputError("Nothing has been learned yet: take at least one step first.")
        limit = int(now.max_steps) or None
        return estimate_model(self.arrays.seen, int(now.states), limit, bool(now.episodic), not now.uneven_limit)

    def state_of(self, observation: np.ndarray) -> int:
        with np.errstate(over="ignore"):  # keys wrap around
            return int(state_of(self.arrays.states, observation))

    def policies(self, model: Model, q: np.ndarray, exploring: bool = False) -> PlanPolicies:
        """Those for `exploring` act at random in a new state: a neighbour's action would teach the model only that."""
        spec, legal = (
            replace(self.spec, episodic=model.episodic),
            self.arrays.seen.pairs[: model.states, :, BARRED] == 0,
        )
        return PlanPolicies(
            spec, self.arrays.states, model.known, q, legal, None if exploring else self.arrays.sample.observations()
        )

    def focus(self, focus: Focus) -> None:
        now = self._now
        weights = focus.weights[-1] * focus.units
        self.weights, self.units = weights / (weights.sum() or 1), focus.units
        followed = [each.parameters["actions"][0] for each in focus.policies if isinstance(each, PlanPolicy)]
        plans = np.full((len(followed), now.states), UNKNOWN, np.int32)
        for plan, actions in zip(plans, followed, strict=True):
            plan[: len(actions)] = actions
        now.vast, now.follow_until = bool(now.steps) and self.model().unexplored > MOSTLY_TRIED, 0
        self._change(plans=plans)

    def end_episode(self) -> None:
        """If it was given up, that says nothing of a time limit, or of what its last action does."""
        if self._age[0]:
            self._now.episodic, self._now.age, self._now.leg_end = 1, 0, 0

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        def states_by(spec: Spec) -> list[Any]:
            return [spec.layout.features[feature] for feature in spec.layout.whole]

        if cannot_count(spec) or states_by(spec) != states_by(self.spec):
            raise InputError(
                "The compromise has learned a model of this world, which could not be kept with these goals: they "
                "change what counts as a state, or bring a discount or values of their own. Make a new Agent, or "
                "use a method such as w-learning."
            )
        self._change(sample=self.arrays.sample.rearranged(self.spec, spec))
        self.spec, now, goals = spec, self._now, len(kept)
        self.weights, self.units = np.full(goals, 1 / goals), np.ones(goals)
        now.gamma, now.refreshed_at, now.next_route = spec.gammas[0], -(2**40), len(self.arrays.routes)
        now.leg_end = now.follow_until = now.vast = 0
        states = States(spec.grid, hashed_radix(spec, spec.layout.whole), self.arrays.states.lookup)
        self._change(learning=spec.learning, states=states, seen=for_goals(self.arrays.seen, kept, spec.learning))

    def state(self) -> dict[str, Any]:
        arrays = {name: getattr(self.arrays, name) for name in ("status", "stream", "trail", "routes", "plans")}
        imitated = np.array([[*pair, count] for pair, count in self.imitated.items()], np.int64)
        seen = {"lookup": self.arrays.states.lookup, "seen": self.arrays.seen._asdict(), "imitated": imitated}
        return arrays | seen | {"weights": self.weights, "units": self.units, "sample": self.arrays.sample.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        fill(self.arrays.status, state["status"])
        self.weights, self.units = state["weights"], state["units"]
        self.imitated = Counter({(at, action): count for at, action, count in state["imitated"].tolist()})
        self._change(
            **{name: state[name].copy() for name in ("stream", "trail", "routes", "plans")},
            states=self.arrays.states._replace(lookup=state["lookup"].copy()),
            seen=Counts(**{name: array.copy() for name, array in state["seen"].items()}),
            sample=Sample.of(self.spec, state.get("sample")),
        )

    @property
    def _now(self) -> Any:
        return self.arrays.status[0]

    def _change(self, **arrays: Any) -> None:
        self.arrays = self.arrays._replace(**arrays)
        self.unbind()

    def _make_room(self) -> None:
        states, needed = self.arrays.states, int(self._now.states) + 2
        if 2 * needed > len(states.lookup):
            states = states._replace(lookup=hash_table(states.lookup, slots_for(needed)))
        self._change(states=states, seen=with_room(self.arrays.seen, needed))

    @cached_property
    def _planning(self) -> tuple[int, Planner, PlanPolicies]:
        planner = Planner(model := self.model(), self._now.gamma)
        return int(self._now.steps), planner, self.policies(model, find_optima(planner).q)

    @cached_property
    def _age(self) -> np.ndarray:
        return self.arrays.status["age"]

    def _bind_explore(self) -> Callable[..., int]:
        self._explore = bind(step.explore, self.arrays, np.zeros(0), NO_MASK)
        return self._explore

    def _bind_update(self) -> Callable[..., int]:
        self._update = bind(step.update, self.arrays, Transitions.zeros(self.spec, 1), 0)
        return self._update


def cannot_count(spec: Spec) -> str | None:
    """Why a model cannot be learned, if it cannot."""
    if spec.tilings > 1:
        return "its states are real numbers, and cannot be counted without bins="
    if spec.supplied:
        return "a goal brings values of its own"
    return "the goals differ in their discounts" if len(set(spec.gammas.tolist())) > 1 else None
