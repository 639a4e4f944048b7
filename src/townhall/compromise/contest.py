"""The compromise without a model: a contest of weights among learners that share all experience.

Bank 0 holds what each goal could get alone. Each candidate bank holds what every goal gets when one set of weights
rules. The last bank is the stage: it never learns, and holds whichever frozen member is on trial.

A round is a lesson, in which all of these take turns to explore, and then a trial of a frozen copy of each. The
results set the next round's weights. The finals spend what is left on measuring the likely winners again.
"""

from dataclasses import replace

import numpy as np

from ..core.preferences import Preferences
from ..learning.mind import Lottery
from ..learning.population import Population
from ..learning.scores import Score
from .roster import CHANCE, Roster, Standings

EQUAL, BALANCED, PRICED = range(3)  # the candidates
BANKS = 5

_ROUNDS = 8
_OPENING, _FINALS = 0.05, 0.15  # shares of the budget
_LESSON = 0.6  # share of a round
_TURNS = 4  # that a member's trial is cut into
_FINAL_TRIALS = 40
_FIRST_ROUND = 2_000  # steps, in a run of no set length; later rounds grow with it
_PATIENCE = 10_000  # steps to wait for an episode's end, where nothing is discounted
_WHIMS = 0.5, 0.0, 0.3, 0.0  # tried in turn
_LEARNING = -1  # in place of a member on trial

_STATE = np.dtype([(name, "i8") for name in ("start", "round", "on_trial", "due", "trial_steps", "fresh", "midway")])


class Referee:
    """Steers `population`, which has one run and BANKS banks, and may have learned already.

    Call `next_phase` once `left` steps have been taken and, where there are episodes, one has just ended or `patience`
    more have passed. `best` and `random` are the user's own figures, if any, with costs negated.
    """

    def __init__(
        self,
        population: Population,
        preferences: Preferences,
        max_steps: int | None,
        best: np.ndarray | None = None,
        random: np.ndarray | None = None,
    ) -> None:
        self.population, self.preferences, self.max_steps, self.given = (
            population,
            preferences,
            max_steps,
            (best, random),
        )
        self.patience = _horizon(max(seat.gamma for seat in population.voices)) or max_steps or _PATIENCE
        goals = len(population.voices)
        self.roster = Roster(goals, population.design.actions)
        self.emphasis = np.tile(preferences.priorities / preferences.priorities.sum(), (BANKS - 2, 1))
        self.state = np.zeros(1, _STATE)[0]
        self.state["start"] = self.step
        # Even a short trial must hold several samples, or no difference between members could ever be told from luck.
        self._run["stretch"] = 1 << int(np.clip(np.log2((self.budget or 50_000) / 1500), 1, 8))
        members = goals + BANKS - 1
        lottery = Lottery(
            shares=np.zeros((1, members)),
            banks=np.r_[[0] * goals, 1:BANKS].astype(np.int32)[None],
            weights=np.eye(members, goals)[None],
            schedule=np.zeros((1, members, 1), np.int32),
            plans=np.zeros((1, 0, 0), np.int32),
            whims=np.zeros((1, members)),
        )
        population.minds, population.tallying = population.minds._replace(lottery=lottery), True
        if self.episodic:
            self._run["turn_ends"] = -1
        self._try(CHANCE, _OPENING * self.budget if self.budget else _FIRST_ROUND / 2)

    @property
    def step(self) -> int:
        return int(self._run["step"])

    @property
    def left(self) -> int:
        return int(self.state["due"]) - self.step

    @property
    def budget(self) -> int:
        """0 in a run of no set length, or one that was nearly over when this contest began."""
        steps = self.population.settings.steps or 0
        return steps - int(self.state["start"]) if self.state["start"] < 0.9 * steps else 0

    @property
    def episodic(self) -> bool:
        return bool(self.max_steps or self._run["ends_seen"])

    def standings(self, best: np.ndarray | None = None, random: np.ndarray | None = None) -> Standings | None:
        return self.roster.standings(self.episodic, self.preferences, best, random)

    def bank(self, bank: int) -> np.ndarray:
        """[row, action], for the rows in use."""
        rows = self.population.minds.q[0].reshape(-1, BANKS, self.population.design.actions)
        return rows[: self._run["used"][0], bank]

    def first_weights(self) -> np.ndarray:
        """Equal ones, in units of what each goal has been paid so far."""
        if self.state["round"]:
            return self.population.minds.lottery.weights[0, len(self.population.voices) + EQUAL]
        paid = np.abs(self.population.minds.tally["undiscounted"][0, :-1])
        return self.emphasis[EQUAL] / np.where(paid > 0, paid, np.inf)

    def next_phase(self) -> None:
        state, roster = self.state, self.roster
        if state["on_trial"] != _LEARNING:
            self._record_trial()
        if self.episodic and self._run["age"]:
            return self._teach(1)  # a trial needs a whole episode, and exploring helps this one to its end
        if state["fresh"]:
            self._enter_learners()
        if len(waiting := np.flatnonzero(roster.steps < state["trial_steps"])):
            # Short turns in a shuffled order, as in the lottery: where one member leaves off matters to the next.
            member = np.random.default_rng(self.step).choice(waiting)
            return self._try(member, state["trial_steps"] / _TURNS + 1)
        standings = self.standings(*self.given)
        if standings is None:
            return self._try(CHANCE, 1)
        rounds_end = state["start"] + (1 - _FINALS) * self.budget
        if self.budget and state["round"] and (state["round"] == _ROUNDS or self.step >= rounds_end):
            return self._try(self._finalist(standings), _FINALS * self.budget / _FINAL_TRIALS)
        if self.budget:
            length = (rounds_end - self.step) / (_ROUNDS - state["round"])
        else:
            length = max((self.step - state["start"]) / 3, _FIRST_ROUND)
        self._begin_round(standings, length)

    def count_episode(self) -> None:
        """Credit the member on trial with what the episode under way has brought so far."""
        if self.state["on_trial"] != _LEARNING and not self.state["midway"]:
            so_far = self.population.minds.tally["running"][0]
            self._record(replace(Score.of(self.population), discounted=so_far, episodes=1, steps=0))

    def snapshot(self) -> dict[str, np.ndarray]:
        return self.roster.snapshot() | {"state": np.array(self.state.tolist()), "emphasis": self.emphasis.copy()}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        """Once the population's own arrays, its lottery among them, are back."""
        self.roster.restore(snapshot)
        self.state, self.emphasis = np.array([tuple(snapshot["state"])], _STATE)[0], snapshot["emphasis"].copy()
        self.population.exploring = bool(self.state["on_trial"] == _LEARNING)

    @property
    def _run(self) -> np.void:
        return self.population.minds.run[0, 0]

    def _begin_round(self, standings: Standings, length: float) -> None:
        goals = len(standings.best)
        if self.state["round"]:
            self._reweigh(standings)
        lottery, emphasis = self.population.minds.lottery, np.vstack([np.eye(goals), self.emphasis])
        lottery.weights[0, :-1] = emphasis / standings.units
        # A goal that has never been paid has no units yet, and must still be able to chase its first reward.
        np.fill_diagonal(lottery.weights[0], np.where(np.isinf(standings.units), 1, 1 / standings.units))
        lottery.whims[0, :-1] = self._whims(standings)
        self.state["round"] += 1
        self.state["fresh"] = True
        self.state["trial_steps"] = max((1 - _LESSON) * length / len(emphasis), 1)
        self._teach(_LESSON * length)

    def _whims(self, standings: Standings) -> np.ndarray:
        """Every other round tries a new chance of acting at random, and the next keeps whichever has done best.

        A policy that sees too little, or has learned too little, can stay stuck for ever without it.
        """
        turn, settled = divmod(self.state["round"], 2)
        shares = standings.lottery().shares * (standings.members != CHANCE)
        places = np.r_[standings.champions, [shares.argmax()] * len(self.emphasis)]
        whims = np.where(places == CHANCE, max(_WHIMS), standings.whims[places])
        if not settled:
            whims[:] = _WHIMS[turn % len(_WHIMS)]
        if not self.population.settings.lottery:
            whims[len(standings.champions) :] = 0
        return whims

    def _reweigh(self, standings: Standings) -> None:
        """One candidate leans toward the goals that suffered under it; another follows the lottery's dual prices."""
        lottery, wishes = standings.lottery(), self.preferences
        last = standings.returns[max(BALANCED - len(self.emphasis), -len(standings.returns))]
        losses = wishes.priorities / wishes.priorities.max() * (standings.best - last) / standings.scale
        losses = np.where(last < wishes.floors, losses.max() + 0.5, losses)
        self.emphasis[BALANCED] *= np.exp(2 * (losses - losses.mean()).clip(-0.5, 0.5))
        priced = lottery.prices[0] if lottery.shortfall.any() else lottery.weights / standings.units
        priced = priced * np.where(np.isfinite(standings.units), standings.units, 0)
        self.emphasis[PRICED] = priced / (priced.sum() or 1) + 0.05 * self.emphasis[EQUAL]
        self.emphasis /= self.emphasis.sum(axis=1, keepdims=True)
        places = np.flatnonzero(lottery.shares + standings.lottery(hope=1).shares)
        self.roster.keep(standings.members[np.r_[places, standings.champions, standings.ranking()[:2]]])

    def _enter_learners(self) -> None:
        lottery = self.population.minds.lottery
        for bank in range(BANKS - 1):
            served = lottery.banks == bank
            self.roster.enter(self.bank(bank), lottery.weights[served], lottery.whims[served])
        self.state["fresh"] = False

    def _finalist(self, standings: Standings) -> int:
        """The member that has been measured least for its part in the result."""
        if self.population.settings.lottery:
            parts = standings.lottery(hope=0.5).shares
        else:
            parts = np.eye(len(standings.members))[standings.ranking(hope=1)[0]]
        return int(standings.members[(parts / self.roster.steps[standings.members]).argmax()])

    def _record_trial(self) -> None:
        score = Score.of(self.population)
        self._record(replace(score, episodes=0) if self.state["midway"] else score)
        if self.episodic and self._run["age"] >= self.patience:
            self.count_episode()

    def _record(self, score: Score) -> None:
        self.roster.record(self.state["on_trial"], score, self.population.minds.voices["sign"][0, :-1])

    def _teach(self, steps: float) -> None:
        goals, candidates = len(self.population.voices), len(self.emphasis)
        self._begin(_LEARNING, steps, np.r_[[0.5 / goals] * goals, [0.5 / candidates] * candidates, 0])

    def _try(self, member: int, steps: float) -> None:
        lottery, table = self.population.minds.lottery, self.roster.tables[self.roster.table[member]]
        if member != CHANCE:
            self.bank(-1)[:] = self.population.settings.explorer.initial
            self.bank(-1)[: len(table)] = table
        lottery.weights[0, -1], lottery.whims[0, -1] = self.roster.weights[member], self.roster.whims[member]
        self._begin(member, steps, np.arange(lottery.shares.size) == lottery.shares.size - 1)

    def _begin(self, on_trial: int, steps: float, shares: np.ndarray) -> None:
        population = self.population
        self.state["on_trial"], self.state["due"] = on_trial, self.step + max(int(steps), 1)
        population.minds.lottery.shares[0], population.exploring = shares, bool(on_trial == _LEARNING)
        self._run["member"], self.state["midway"] = shares.argmax(), self._run["age"] > 0
        population.clear_tally()


def _horizon(gamma: float) -> int:
    """The age at which what is left of an episode no longer counts; 0 if it always does."""
    return int(np.clip(np.log(1e-4) / np.log(max(gamma, 0.1)), 100, 100_000)) if gamma < 1 else 0
