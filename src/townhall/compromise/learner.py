"""Learning a model step by step, exploring on purpose."""

import json
from dataclasses import replace

import numpy as np

from ..choice.lottery import floor_units
from ..choice.preferences import Preferences
from ..choice.streams import new_stream
from ..errors import InputError, number, whole
from .columns import Judge, generate
from .experience import BARRED, COUNT, CUT_OFF, ENDED, Experience, record
from .exploring import HOME, explore, refresh_all, scout
from .members import UNKNOWN, returns_of
from .model import Model
from .planning import Planner
from .trials import Trials
from .yardstick import measure

_REVIEWS = (0.1, 0.3, 0.5, 0.7, 0.85)  # shares of the budget; after those, each time that the steps grow by half
_BUDGET = 20_000  # if none is given
_LEG = 500  # steps between decisions in a world that has not shown an end
_NUMBERS = (
    *("max_steps", "_episodic", "_states", "_steps", "_step", "_leg_end", "_reviews", "_sprawling"),
    *("_refreshed", "_scouted", "_member", "_follow", "_on_trial", "_route", "_routes", "_home"),
)


class ModelLearner:
    """Call `act`, then `observe`, for each step of the world; `model()` is what has been learned so far.

    It heads for the least tried actions. Now and then it solves its model, and from then on spends some episodes on
    the policies that came out. Where the world is too large to cover, it first walks to the edge of the known along
    the ways that have paid best, under the weights that the compromise needs.
    """

    def __init__(
        self,
        actions: int,
        goals: int,
        gamma: float,
        seed: int,
        steps: int | None = None,
        max_steps: int | None = None,
        preferences: Preferences | None = None,
    ) -> None:
        self.gamma, self.max_steps = number("gamma", gamma, 0, 1), max_steps
        self._budget, self._preferences = steps or _BUDGET, preferences or Preferences.of(goals)
        self._seen = Experience.empty(whole("actions", actions, 1), whole("goals", goals, 1))
        self._trials = Trials(goals)
        self._stream, self._random = new_stream(seed, 0), np.random.default_rng(new_stream(seed, 1))
        self._trail = np.zeros(HOME + 1, np.int64)
        self._weights, self._returns = np.full(goals, 1 / goals), np.zeros(goals)
        self._episodic, self._sprawling, self._on_trial = max_steps is not None, False, False
        self._states = self._steps = self._step = self._leg_end = self._reviews = self._refreshed = self._scouted = 0
        self._member = self._follow = self._home = 0
        self._route: list[list[int]] = []  # the states and actions still ahead, last first
        self._routes: list[list[list[int]]] = []

    def act(self, state: int, legal: np.ndarray | None = None) -> int:
        seen = self._seen
        if state >= self._states:
            self._meet(state)
        if legal is not None:
            np.logical_not(legal, out=seen.pairs[state, :, BARRED], casting="unsafe")
        if self._step >= self._leg_end:
            self._begin_leg(state)
        if self._route:
            expected, action = self._route.pop()
            if expected == state and (legal is None or legal[action]):
                return action
            self._route.clear()
        elif self._step < self._follow:
            action = self._trials.action(self._member, self._step, state, legal)
            if action != UNKNOWN:
                return action
        return explore(seen.pairs, seen.edges, seen.staleness, self._trail, self._stream, state)

    def observe(
        self, state: int, action: int, rewards: np.ndarray, next_state: int, terminated: bool, truncated: bool
    ) -> None:
        seen = self._seen
        if next_state >= self._states or state >= self._states:
            self._meet(max(state, next_state))
        if not (0 <= action < seen.pairs.shape[1] and state >= 0 <= next_state and len(rewards) == len(self._returns)):
            raise InputError(f"A step from state {state} by action {action} with rewards {rewards} does not fit.")
        target = (CUT_OFF if truncated else ENDED) if terminated else next_state
        if record(seen.pairs, seen.moments, seen.edges, state, action, rewards, target) == len(seen.edges):
            seen.make_room_for_edges()
        if self._step == 0:
            seen.starts[state] += 1
        if self._on_trial:
            self._returns += self.gamma**self._step * rewards
        self._steps += 1
        self._step += 1
        if terminated or truncated:
            if truncated:
                self.max_steps = max(self._step, self.max_steps or 0)
            if self._on_trial:
                self._trials.score(self._member, self._returns)
            self._episodic, self._on_trial, self._step, self._leg_end = True, False, 0, 0

    def model(self) -> Model:
        model = self._plain_model()
        if not self._trials.tallies[:, 0].any():
            return model
        planner, expected = Planner(model, self.gamma), []
        for member in self._trials.members:
            plans = np.tile(model.usable.argmax(axis=1).astype(member.plans.dtype), (len(member.plans), 1))
            np.copyto(plans[:, : member.plans.shape[1]], member.plans, where=member.plans != UNKNOWN)
            expected.append(planner.returns(planner.use(plans, member.schedule)))
        assert model.evidence
        return replace(model, evidence=replace(model.evidence, measured=self._trials.measured(np.array(expected))))

    def snapshot(self) -> dict[str, np.ndarray]:
        """Everything that `restore` needs to run on exactly as this learner would."""
        numbers = {name: getattr(self, name) for name in _NUMBERS} | {"random": self._random.bit_generator.state}
        arrays = {name: getattr(self, f"_{name}") for name in ("stream", "trail", "weights", "returns")}
        arrays |= self._seen.arrays() | self._trials.arrays()
        arrays["numbers"] = np.frombuffer(json.dumps(numbers, default=int).encode(), np.uint8)
        return {name: array.copy() for name, array in arrays.items()}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        arrays = {name: np.array(array) for name, array in snapshot.items()}
        numbers = json.loads(arrays["numbers"].tobytes())
        self._random.bit_generator.state = numbers["random"]
        for name in _NUMBERS:
            setattr(self, name, numbers[name])
        for name in ("stream", "trail", "weights", "returns"):
            setattr(self, f"_{name}", arrays[name])
        self._seen = Experience(**{name: arrays[name] for name in self._seen.arrays()})
        self._trials.restore(arrays)

    def _meet(self, state: int) -> None:
        self._states = state + 1
        if self._states > len(self._seen.pairs):
            self._seen.make_room(self._states)

    def _plain_model(self) -> Model:
        if not self._steps:
            raise InputError("Nothing has been learned yet: take at least one step first.")
        return self._seen.model(self._states, self.max_steps, self._episodic)

    def _begin_leg(self, state: int) -> None:
        """Decide how to spend an episode, or the next stretch of a long one."""
        seen, starting = self._seen, self._step == 0
        self._leg_end = self._step + max(_LEG, self.max_steps or 0)
        self._route, self._follow, self._on_trial = [], 0, False
        if starting:
            self._trail[HOME] = state
        if 20 * (self._steps - self._refreshed) >= seen.edges[0, COUNT] * (60 if self._sprawling else 1):
            self._refreshed = self._steps
            refresh_all(seen.pairs, seen.edges, seen.staleness, self._states, int(self._trail[HOME]), 4)
        late = max(self._reviews + 1 - len(_REVIEWS), 0)
        if self._steps >= max(self._budget * _REVIEWS[self._reviews - late] * 1.5**late, 1):
            self._reviews += 1
            self._review()

        draw, candidates = self._random.random(), len(self._trials.current)
        if starting and candidates and draw < (0.15 if self._sprawling else 0.5):
            self._member, self._follow, self._on_trial = self._trials.least_played(), self._leg_end, True
            self._returns[:] = 0
        elif self._sprawling and candidates and draw < 0.5:
            self._member = self._trials.least_played()
            self._follow = self._step + int(self._random.integers(self._horizon()))
        elif self._sprawling and draw < 0.95:
            self._route = self._next_route(state)

    def _horizon(self) -> int:
        return int(min(self.max_steps or _LEG, 3 / (1.001 - self.gamma)))

    def _review(self) -> None:
        """Solve the model as it stands, to learn which weights and policies deserve the next steps."""
        model = self._plain_model()
        assert model.evidence
        self._sprawling = model.unexplored > 0.05
        sure = model.certain and not model.evidence.variances.any()
        if not self._sprawling and (sure or self._reviews < 3 or not model.episodic):
            return
        planner = Planner(model, self.gamma if model.max_steps else min(self.gamma, 0.999))
        own = measure(planner)
        judge = Judge(own.best, self._preferences.scale(own.best, own.random, own.noise), self._preferences)
        members = list(own.members)
        lottery, _ = generate(planner, judge, members, 0.01)
        self._weights = lottery.weights
        wanted = [member for index, member in enumerate(members) if index < model.goals or lottery.shares[index]]
        self._trials.enter([] if sure else wanted, model, floor_units(returns_of(members), judge.scale))

    def _next_route(self, state: int) -> list[list[int]]:
        """A way to the edge of the known. Drawing its length first makes this a beam search over whole episodes."""
        if not self._routes or self._home != state:
            if 15 * (self._steps - self._scouted) < self._states:
                return []
            self._scouted, self._home = self._steps, state
            self._routes = self._find_routes(state)
        return self._routes.pop() if self._routes else []

    def _find_routes(self, home: int) -> list[list[list[int]]]:
        seen, goals = self._seen, len(self._weights)
        weights = 0.7 / goals + 0.3 * self._weights
        if self._random.random() < 0.4:  # each goal's own best is needed too
            weights = 0.1 * weights + np.eye(goals)[self._random.integers(goals)]
        tree, gains = np.full((self._states, 3), -1, np.int32), np.zeros(self._states)
        leads = np.full(self._horizon(), -1)
        tree[0, 2] = home
        scout(seen.pairs, seen.moments, seen.edges, weights / self._trials.units, self.gamma, tree, gains, leads)
        depths = np.flatnonzero(leads >= 0)
        if not len(depths):
            return []
        episode = self._steps / seen.starts.sum() if self._episodic else _LEG
        count = min(int(self._states / 12 / episode) + 1, len(depths))
        chances = max(self.gamma, 0.9) ** (2 * depths)
        routes = []
        for state in leads[self._random.choice(depths, count, replace=False, p=chances / chances.sum())].tolist():
            route = []
            while state != home:
                state, action = divmod(tree.item(state, 0), seen.pairs.shape[1])
                route.append([state, action])
            routes.append(route)
        return routes
