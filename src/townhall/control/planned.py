"""The compromise where states can be counted: learn a model, solve it, and run its plans."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..choice.preferences import Preferences
from ..choice.streams import new_stream
from ..compromise.learner import ModelLearner
from ..compromise.model import Model
from ..compromise.solving import Solution, solve
from ..learning.design import Design
from ..learning.mind import GOING, Lottery
from ..learning.population import AGENT, Population, reindexed
from ..learning.settings import Settings
from ..learning.stepper import MASKED, NUMBER_ONLY, OBSERVE, TERMINATED, TRUNCATED, Inbox, Stepper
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
        members = len(shares)
        return tables.with_lottery(
            Lottery(np.asarray(shares), np.zeros(members), np.tile(weights, (members, 1)), schedule, plans)
        )

    @property
    def _dense(self) -> bool:
        return bool(self.numbers.minds.voices["dense"][0, -1])


def _findings(found: Solution, signs: np.ndarray) -> Findings:
    signed = "best", "random", "scale", "achieved", "member_returns", "plain_returns"
    figures = {field.name: getattr(found, field.name) for field in fields(Findings) if hasattr(found, field.name)}
    return Findings(**figures | {name: signs * figures[name] + 0.0 for name in signed})


class ModelBrain:
    """Explores on purpose, and keeps a model of what it has seen."""

    def __init__(
        self,
        numbers: Population,
        inbox: Inbox,
        grid: np.ndarray,
        preferences: Preferences,
        max_steps: int | None,
    ) -> None:
        design = numbers.design
        self.stepper, self.inbox, self.grid, self.preferences = Stepper(numbers, inbox, grid), inbox, grid, preferences
        seed = int(new_stream(numbers.seed, numbers.runs[0], AGENT)[0])
        self.learner = ModelLearner(
            design.actions,
            len(design.seats),
            design.seats[0].gamma,
            seed,
            numbers.settings.steps,
            max_steps,
            preferences,
        )
        self._signs = signs_in(design) if any(seat.minimize for seat in design.seats) else None
        self._state = 0

    def call(self, flags: int, action: int = 0) -> int:
        number = self.stepper.call(flags | NUMBER_ONLY)
        if number < 0:
            return number
        if flags & OBSERVE:
            rewards = self.inbox.rewards[:-1] if self._signs is None else self.inbox.rewards[:-1] * self._signs
            self.learner.observe(
                self._state, action, rewards, number - 1, flags & TERMINATED != 0, flags & TRUNCATED != 0
            )
            return GOING
        self._state = number - 1
        return self.learner.act(number - 1, self.inbox.legal if flags & MASKED else None)

    def planned(self) -> Planned:
        return Planned(self.stepper.population, self.learner.model())

    def outcome(self, best: Any = None, random: Any = None) -> Outcome:
        return self.planned().compromise(self.preferences, best, random)
