"""The compromise where states can be counted: learn a model, solve it, and run its plans."""

import functools
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..compromise.learner import ModelLearner
from ..compromise.model import Model
from ..compromise.solving import Solution, solve
from ..compromise.stepping import step_kernel
from ..core.preferences import Preferences
from ..jit.lowlevel import Pinned
from ..learning.addressing import has_room
from ..learning.design import Design
from ..learning.mind import FULL, Lottery
from ..learning.population import AGENT, Population, reindexed
from ..learning.settings import Settings
from ..learning.stepper import MASKED, Inbox, Stepper
from .outcome import Findings, Outcome, Points


def signs_in(design: Design) -> np.ndarray:
    return np.array([-1.0 if seat.minimize else 1.0 for seat in design.seats])


def numbering(design: Design, settings: Settings, seed: int, run: int) -> Population:
    """A population that learns nothing, and only gives whole states their numbers."""
    blind = tuple(replace(seat, view=(), actions=None, supplied=False) for seat in design.seats)
    return Population(replace(design, seats=blind, planned=True), settings, seed, [run])


class Planned:
    """Plans over the states that `numbers` has numbered. Met states count from 1, so the model's are shifted."""

    def __init__(self, numbers: Population, model: Model) -> None:
        self.numbers, self.model, self.gamma = numbers, model, numbers.design.seats[0].gamma

    def compromise(self, preferences: Preferences, best: Any = None, random: Any = None) -> Outcome:
        signs = signs_in(self.numbers.design)
        given = (None if figures is None else signs * figures for figures in (best, random))
        found = solve(self.model, self.gamma, preferences, self.numbers.settings.lottery, *given)
        own, tables = found.own, self.tables(found.own.q)
        fallback = (found.weights + 1e-3) / found.scale
        alone = np.eye(len(signs))
        return Outcome(
            self.following(tables, found.plans, found.schedule, found.shares, fallback),
            tuple(self.following(tables, own.plans, own.schedule[[g]], [1.0], alone[g]) for g in range(len(signs))),
            _findings(found, signs),
        )

    def front(self, preferences: Preferences) -> Points:
        from ..compromise.front import find_front

        signs = signs_in(self.numbers.design)
        solved = solve(self.model, self.gamma, preferences, self.numbers.settings.lottery)
        found, tables = find_front(self.model, self.gamma, solved), self.tables(solved.own.q)
        # Off its plan, a point leans toward the goals that it serves well.
        leanings = (np.clip((found.returns - solved.random) / solved.scale, 0, 1) + 1e-3) / solved.scale
        populations = tuple(
            self.following(tables, found.plans, schedule[None], [1.0], weights)
            for schedule, weights in zip(found.schedule, leanings, strict=True)
        )
        findings = _findings(solved, signs)
        return Points(populations, signs * found.returns, findings, self.model.episodic, found.complete, found.exact)

    def tables(self, q: np.ndarray) -> Population:
        """A population whose goals have the values `q[state, action, goal]`, to explain with and to fall back on."""
        numbers, (states, actions, goals) = self.numbers, q.shape
        seats = tuple(replace(seat, view=numbers.design.whole, learns=True) for seat in numbers.design.seats)
        tables = Population(replace(numbers.design, seats=seats), numbers.settings, numbers.seed, numbers.runs)
        minds = tables.minds
        if not self._dense:
            entries = numbers.minds.lookup[0]
            entries = entries[(entries[:, 1] > 0) & (entries[:, 1] <= states)]
            salts = tables.radix[:, -1] - tables.radix[-1, -1]  # the goals' keys differ from the state's by these
            rows = [entries[:, 1] * np.uint64(goals) + np.uint64(goal) for goal in range(goals)] + [entries[:, 1]]
            keyed = np.column_stack([(entries[:, 0] + salts[:, None]).ravel(), np.concatenate(rows)])
            minds.run["keys"], minds.run["used"] = len(keyed), ((states + 1) * goals, states + 1)
            tables.minds = minds._replace(lookup=reindexed(keyed[None], 1 << (2 * len(keyed)).bit_length()))
        tables.minds = tables.minds._replace(masks=numbers.minds.masks.copy())
        tables.grow(by=1)
        tables.minds.q[0, goals * actions :][: q.size] = (q if tables.together else q.transpose(0, 2, 1)).ravel()
        tables.minds.run["ends_seen"] = self.model.episodic
        return tables

    def following(
        self, tables: Population, plans: np.ndarray, schedule: np.ndarray, shares: Any, weights: Any
    ) -> Population:
        used, schedule = np.unique(schedule, return_inverse=True)
        plans = np.pad(plans[used], ((0, 0), (0 if self._dense else 1, 0)), constant_values=-1)
        zeros = np.zeros(len(shares))
        return tables.with_lottery(
            Lottery(np.asarray(shares), zeros, np.tile(weights, (len(shares), 1)), schedule, plans, zeros)
        )

    @property
    def _dense(self) -> bool:
        return bool(self.numbers.minds.voices["dense"][0, -1])


def _findings(found: Solution, signs: np.ndarray) -> Findings:
    signed = "best", "random", "scale", "achieved", "member_returns", "plain_returns"
    figures = {field.name: getattr(found, field.name) for field in fields(Findings) if hasattr(found, field.name)}
    return Findings(**figures | {name: signs * figures[name] + 0.0 for name in signed})


class ModelBrain:
    """Explores on purpose, and keeps a model of what it has seen. `stepper.population` numbers the states."""

    def __init__(
        self,
        numbers: Population,
        inbox: Inbox,
        grid: np.ndarray,
        preferences: Preferences,
        max_steps: int | None,
    ) -> None:
        design, stream = numbers.design, numbers.streams(AGENT, 0)[0]
        self.stepper = Stepper(numbers, inbox, grid)
        gamma, steps = design.seats[0].gamma, numbers.settings.steps
        self.learner = ModelLearner(design.actions, gamma, stream, steps, max_steps, preferences)
        self._pin()

    @property
    def grid(self) -> np.ndarray:
        return self.stepper.grid

    def call(self, flags: int, action: int = 0) -> int:
        while (answer := self.quick(flags, action)) == FULL:
            stepper, numbers = self.stepper, self.stepper.population
            if (flags & MASKED and not numbers.design.masked) or not has_room(
                numbers.rules(), stepper.mind, stepper.desk
            ):
                stepper.make_room(flags)
            else:
                self.learner.catch_up()
            self._pinned.hold(self._arrays())
        return answer

    def end_episode(self) -> None:
        """The episode is given up. That says nothing of a time limit, or of what its last action does."""
        self.learner.end_episode()

    def regoal(
        self, kept: Sequence[int | None], design: Design, inbox: Inbox, grid: np.ndarray, preferences: Preferences
    ) -> None:
        """Go on with the goals of `design`. `kept[goal]` is the place that it had, or None if it is new."""
        old = self.stepper.population
        numbers = numbering(replace(design, masked=old.design.masked), old.settings, old.seed, old.runs[0])
        numbers.minds = numbers.minds._replace(lookup=old.minds.lookup, masks=old.minds.masks)
        numbers.minds.run["keys"] = old.minds.run["keys"]
        numbers.minds.run["used"][..., 1] = old.minds.run["used"][..., 1]
        self.stepper = Stepper(numbers, inbox, grid)
        self.learner.regoal(kept, np.array([seat.learns for seat in design.seats]), preferences)
        self._pin()

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that `restore` needs to run on exactly as this brain would, apart from `stepper.population`."""
        return self.learner.snapshot()

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        self.learner.restore(snapshot)
        self.stepper.refresh()
        self._pin()

    def planned(self) -> Planned:
        return Planned(self.stepper.population, self.learner.model())

    def outcome(self, best: Any = None, random: Any = None) -> Outcome:
        return self.planned().compromise(self.learner.preferences, best, random)

    def _pin(self) -> None:
        self._pinned = Pinned(self._arrays())
        self.quick = functools.partial(step_kernel(self._pinned.kind), self._pinned.address)

    def _arrays(self) -> tuple[Any, ...]:
        stepper = self.stepper
        numbering = stepper.population.rules(), stepper.mind, stepper.desk, stepper.inbox, stepper.grid
        return *numbering, np.zeros(len(stepper.grid), np.int64), self.learner.book

    def __getstate__(self) -> dict[str, Any]:
        """A copy must not keep the original's addresses, and needs its own views of the arrays."""
        return {"stepper": self.stepper, "learner": self.learner}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.restore(self.snapshot())
