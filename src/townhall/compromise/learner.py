"""Learning a model step by step, exploring on purpose: the parts that are too rare to need compiling."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.preferences import Preferences
from ..core.scale import Scale
from ..errors import InputError
from .columns import Judge, floor_units, generate
from .experience import Experience, for_goals, model_of, no_experience, with_room
from .exploring import HOME, scout
from .members import UNKNOWN, returns_of
from .model import Model
from .planning import Planner
from .stepping import END_OF_ROUTE, LEG, NOW, Notebook, horizon, scouting_is_due
from .trials import Trials
from .yardstick import measure

_REVIEWS = (0.1, 0.3, 0.5, 0.7, 0.85)  # shares of the budget; beyond it, each time that the steps grow fourfold
_FIRST_REVIEW, _TRIALS_FROM = 2_500, 10_000  # steps, where no budget is given
_TIMED_WORK = 500_000  # transitions × steps up to which a review plans by the time left
_LOOSE = "stream", "trail", "returns", "routes"


class ModelLearner:
    """Keeps the `book` that `stepping` works on; `model()` is what has been learned so far.

    It heads for the least tried actions. Now and then it solves its model, and from then on spends some episodes on
    the policies that came out. Where the world is too large to cover, it first walks to the edge of the known along
    the ways that have paid best, under the weights that the compromise needs.
    """

    def __init__(
        self,
        actions: int,
        gamma: float,
        stream: np.ndarray,
        steps: int | None,
        max_steps: int | None,
        preferences: Preferences,
    ) -> None:
        goals, now, trail = len(preferences.goals), np.zeros(1, NOW), np.zeros(HOME + 1, np.int64)
        now["gamma"], now["max_steps"], now["episodic"] = gamma, max_steps or 0, max_steps is not None
        self._budget, self.preferences = steps, preferences
        seen, routes = no_experience(actions, goals), np.array([END_OF_ROUTE])
        self.book = Notebook(now, stream, trail, np.zeros(goals), routes, seen, Trials(goals).candidates())
        self._start_over()

    def catch_up(self) -> None:
        """Do what a step has stopped for."""
        now = self.book.now[0]
        seen = with_room(self.book.seen, now.states)
        if seen is not self.book.seen:
            self.book = self.book._replace(seen=seen)
        elif now.steps >= now.review_at:
            now.reviews += 1
            self._plan_review()
            self._review()
        elif scouting_is_due(self.book):
            now.scouted_at, now.home, now.waypoint, now.next_route = now.steps, now.state, 0, 1
            self.book = self.book._replace(routes=np.array(self._find_routes(int(now.state))))

    def end_episode(self) -> None:
        now = self.book.now[0]
        now.episodic |= now.step > 0
        now.on_trial = now.step = now.leg_end = 0

    def regoal(self, kept: Sequence[int | None], learns: np.ndarray, preferences: Preferences) -> None:
        book, self.preferences = self.book, preferences
        same = list(kept) == list(range(len(book.returns)))
        self.book = book._replace(seen=for_goals(book.seen, kept, learns))
        book.now["refreshed_at"] = -(2**40)
        if not same:
            self._start_over()

    def model(self) -> Model:
        model = self._plain_model()
        if not self._trials.tallies[:, 0].any():
            return model
        planner, expected = Planner(model, self.book.now[0].gamma), []
        for member in self._trials.members:
            plans = np.tile(model.usable.argmax(axis=1).astype(member.plans.dtype), (len(member.plans), 1))
            np.copyto(plans[:, : member.plans.shape[1]], member.plans, where=member.plans != UNKNOWN)
            expected.append(planner.returns(planner.use(plans, member.schedule)))
        assert model.evidence
        return replace(model, evidence=replace(model.evidence, measured=self._trials.measured(np.array(expected))))

    def snapshot(self) -> dict[str, np.ndarray]:
        book = self.book
        arrays = {"now": book.now.view(np.uint8), "weights": self._weights} | {n: getattr(book, n) for n in _LOOSE}
        return {name: array.copy() for name, array in (arrays | book.seen._asdict() | self._trials.arrays()).items()}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        arrays = {name: np.array(array) for name, array in snapshot.items()}
        self._trials.restore(arrays)
        self._weights, seen = arrays["weights"], Experience(*(arrays[name] for name in Experience._fields))
        loose = {name: arrays[name] for name in _LOOSE}
        self.book = Notebook(arrays["now"].view(NOW), **loose, seen=seen, candidates=self._trials.candidates())

    def _start_over(self) -> None:
        """Forget all that depends on which goals there are, apart from their rewards."""
        goals, now = len(self.preferences.goals), self.book.now[0]
        self._trials, self._weights = Trials(goals), np.full(goals, 1 / goals)
        self.book = self.book._replace(returns=np.zeros(goals), candidates=self._trials.candidates())
        now.regoaled_at, now.next_route = now.steps, len(self.book.routes)
        now.reviews = now.leg_end = now.on_trial = now.follow_until = now.sprawling = 0
        self._plan_review()

    def _plan_review(self) -> None:
        now = self.book.now[0]
        if self._budget and now.reviews < len(_REVIEWS):
            now.review_at = now.regoaled_at + max(int(self._budget * _REVIEWS[now.reviews]), 1)
        else:
            now.review_at = now.regoaled_at + max(4 * (now.steps - now.regoaled_at), _FIRST_REVIEW)

    def _plain_model(self) -> Model:
        now = self.book.now[0]
        if not now.steps:
            raise InputError("Nothing has been learned yet: take at least one step first.")
        return model_of(self.book.seen, int(now.states), int(now.max_steps) or None, bool(now.episodic))

    def _review(self) -> None:
        """Solve the model as it stands, to learn which weights and policies deserve the next steps."""
        now, model = self.book.now[0], self._plain_model()
        assert model.evidence
        now.sprawling = model.unexplored > 0.05
        sure = model.certain and not model.evidence.variances.any()
        early = now.steps - now.regoaled_at < (self._budget // 2 if self._budget else _TRIALS_FROM)
        if not now.sprawling and (sure or early or not model.episodic):
            return
        if model.max_steps and model.max_steps * model.moves.nnz <= _TIMED_WORK:
            planner = Planner(model, now.gamma)
        else:
            planner = Planner(replace(model, max_steps=None), min(now.gamma, 1 - 1 / (model.max_steps or 1000)))
        own = measure(planner)
        judge = Judge(own.best, Scale.of(own.best, own.random, self.preferences, own.noise).divisor, self.preferences)
        members = list(own.members)
        lottery, _ = generate(planner, judge, members, 0.01)
        self._weights = lottery.weights
        wanted = [member for index, member in enumerate(members) if index < model.goals or lottery.shares[index]]
        self._trials.enter([] if sure else wanted, model, floor_units(returns_of(members), judge.scale))
        self.book = self.book._replace(candidates=self._trials.candidates())

    def _find_routes(self, home: int) -> list[int]:
        """Ways to the edge of the known. Drawing their lengths first makes this a beam search over whole episodes."""
        now, seen, goals = self.book.now[0], self.book.seen, len(self._weights)
        random = np.random.default_rng([int(self.book.stream[0]), int(now.steps)])
        weights = 0.7 / goals + 0.3 * self._weights
        if random.random() < 0.4:  # each goal's own best is needed too
            weights = 0.1 * weights + np.eye(goals)[random.integers(goals)]
        tree, gains = np.full((now.states, 3), -1, np.int32), np.zeros(now.states)
        leads, routes = np.full(horizon(now), -1), [END_OF_ROUTE]
        tree[0, 2] = home
        scout(seen.pairs, seen.moments, seen.edges, weights / self._trials.units, now.gamma, tree, gains, leads)
        depths = np.flatnonzero(leads >= 0)
        if not len(depths):
            return routes
        episode = now.steps / seen.starts.sum() if now.episodic else LEG
        count = min(int(now.states / 12 / episode) + 1, len(depths))
        chances = max(now.gamma, 0.9) ** (2 * depths)
        for state in leads[random.choice(depths, count, replace=False, p=chances / chances.sum())].tolist():
            while state != home:
                routes.append(tree.item(state, 0))
                state = routes[-1] // seen.pairs.shape[1]
            routes.append(END_OF_ROUTE)
        return routes[::-1]
