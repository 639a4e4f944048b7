"""The compromise without a model, in the user's own loop and in compiled worlds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..compromise.contest import BANKS, Referee
from ..compromise.roster import CHANCE, Roster
from ..core.preferences import Preferences
from ..envs.compiled import CompiledWorld
from ..learning.design import Design
from ..learning.lives import Lives, Watch
from ..learning.mind import GOING, Lottery
from ..learning.population import Population
from ..learning.reseating import reseated
from ..learning.scores import Score
from ..learning.settings import Settings
from ..learning.stepper import OBSERVE, TERMINATED, TRUNCATED, Inbox, Stepper
from .outcome import Findings, Outcome


class ContestBrain:
    """Answers as a `Stepper` does."""

    def __init__(
        self,
        design: Design,
        settings: Settings,
        seed: int,
        run: int,
        inbox: Inbox,
        grid: np.ndarray,
        preferences: Preferences,
        max_steps: int | None,
    ) -> None:
        population = Population(design, settings, seed, [run], BANKS)
        self.referee = Referee(population, preferences, max_steps)
        self.stepper, self.grid, self._left = Stepper(population, inbox, grid), grid, self.referee.left

    def call(self, flags: int, action: int = 0) -> int:
        answer = self.stepper.call(flags, action)
        if flags & OBSERVE and answer == GOING:
            self._left -= 1
            if self._left <= 0 and (
                flags & (TERMINATED | TRUNCATED) or -self._left >= self.referee.patience or not self.referee.episodic
            ):
                self.referee.next_phase()
                self._resume()
        return answer

    quick = call

    def outcome(self, best: Any = None, random: Any = None) -> Outcome:
        return outcome_of(self.referee, best, random)

    def end_episode(self) -> None:
        """As if the last step had been truncated."""
        run, tally = self.stepper.mind.run, self.stepper.mind.tally
        if run["age"][0]:
            self.referee.count_episode()
            run["age"], run["turn_ends"], tally["running"], tally["discount"] = 0, -1, 0, 1
            run["ends_seen"] += 1
            if self._left <= 0:
                self.referee.next_phase()
                self._resume()

    def regoal(
        self, kept: Sequence[int | None], design: Design, inbox: Inbox, grid: np.ndarray, preferences: Preferences
    ) -> None:
        """The goals keep their values, and the contest starts anew."""
        population = reseated(self.stepper.population, design, kept)
        self.referee = Referee(population, preferences, self.referee.max_steps)
        self.stepper, self.grid, self._left = Stepper(population, inbox, grid), grid, self.referee.left

    def snapshot(self) -> dict[str, np.ndarray]:
        """All but `stepper.population`."""
        return self.referee.snapshot()

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        """Once the population's arrays are back."""
        self.referee.restore(snapshot)
        self._resume()

    def _resume(self) -> None:
        self._left = self.referee.left
        self.stepper.refresh()


class Contest:
    """One run in a compiled world. Between calls of `advance`, its whole state is in `lives` and `referee`."""

    def __init__(
        self,
        world: CompiledWorld,
        design: Design,
        settings: Settings,
        seed: int,
        run: int,
        preferences: Preferences,
        loop: str = "general",
        best: Any = None,
        random: Any = None,
    ) -> None:
        population = Population(design, settings, seed, [run], BANKS)
        self.lives, self.loop, self.given = Lives(world, population), loop, (best, random)
        self.curve: list[Score] = []
        self.referee = Referee(population, preferences, world.max_steps, *_signed(population, best, random))

    def advance(self, watch: Watch | None = None) -> bool:
        """Live through one phase, and say whether any steps remain."""
        referee, lives = self.referee, self.lives
        start, remaining = referee.step, referee.budget - referee.step
        steps = min(referee.left, remaining)
        lives.loop = self.loop if lives.population.exploring else "general"  # trials are not worth a loop of their own
        lives.live(steps, watch, overtime=min(referee.patience, remaining - steps))
        if watch:
            watch(referee.step - start - steps)
        if lives.population.exploring and steps > 1:  # a lesson, with the trials before it counted as its steps
            self.curve.append(
                replace(Score.of(lives.population), steps=referee.step - sum(s.steps for s in self.curve))
            )
        referee.next_phase()
        return referee.step < referee.budget

    def outcome(self) -> Outcome:
        return replace(outcome_of(self.referee, *self.given), curve=tuple(self.curve))


def outcome_of(referee: Referee, best: Any = None, random: Any = None) -> Outcome:
    population, roster = referee.population, referee.roster
    standings = referee.standings(*_signed(population, best, random))
    if standings is None or len(standings.members) == 1 >= referee.state["round"]:
        return _untried_outcome(referee)

    def following(places: np.ndarray, shares: Any) -> Population:
        return mixing(population, roster, standings.members[places], shares)

    lottery, plain = standings.lottery(hope=-0.5), standings.ranking(hope=-0.5)[:1]
    places = np.flatnonzero(lottery.shares) if population.settings.lottery else plain
    shares = lottery.shares[places] if population.settings.lottery else np.ones(1)
    achieved, signs = shares @ standings.returns[places], population.minds.voices["sign"][0, :-1]
    missed = referee.preferences.floors - achieved
    findings = Findings(
        signs * standings.best,
        signs * standings.random,
        signs * standings.scale,
        signs * achieved,
        shares,
        signs * standings.returns[places],
        signs * standings.returns[plain[0]],
        lottery.weights,
        np.where(missed > 1e-6 * standings.units, missed, 0.0),
        whims=np.where(standings.members == CHANCE, 1.0, standings.whims)[places],
    )
    specialists = tuple(following(place[None], [1.0]) for place in standings.champions)
    return Outcome(following(places, shares), specialists, findings)


def _untried_outcome(referee: Referee) -> Outcome:
    """Too early to go by trials: the goals' own values, with equal weights."""
    population, own = referee.population, referee.bank(0)
    goals, roster = len(population.voices), Roster(len(population.voices), population.design.actions)
    roster.enter(own, np.vstack([referee.first_weights(), np.eye(goals)]), np.zeros(goals + 1))
    together, *alone = (mixing(population, roster, np.array([member]), [1.0]) for member in range(1, goals + 2))
    return Outcome(together, tuple(alone))


def mixing(learners: Population, roster: Roster, members: np.ndarray, shares: Any) -> Population:
    """A population that holds only these members' tables, and finds its rows as `learners` does."""
    used, banks = np.unique(roster.table[members], return_inverse=True)
    no_plans = np.zeros((len(members), 1)), np.zeros((0, 0))
    mixed = learners.with_lottery(
        Lottery(np.asarray(shares), banks, roster.weights[members], *no_plans, roster.whims[members])
    )
    minds, mixed.banks = mixed.minds, len(used)
    shape = minds.run["used"][0, 0, 0], len(used), learners.design.actions
    q = np.full(shape, learners.settings.explorer.initial, float)
    for bank, table in enumerate(roster.tables[table] for table in used):
        q[: len(table), bank] = table
    lookup, masks = minds.lookup.copy(), minds.masks.copy()
    mixed.minds = minds._replace(q=q.reshape(1, -1), visits=np.zeros((1, 0)), lookup=lookup, masks=masks)
    return mixed


def _signed(population: Population, *figures: Any) -> list[np.ndarray | None]:
    return [None if given is None else population.minds.voices["sign"][0, :-1] * given for given in figures]
