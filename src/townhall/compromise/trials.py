"""Sharing the steps of one life among a learner and the candidates on trial, in turns."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.learner import Learner
from ..core.policy import CompiledPolicy, Policy
from ..core.scoring import Evaluation
from ..core.settings import Settings
from ..core.spec import Spec
from ..core.statistics import count_episode, horizon_of
from ..core.transitions import Transitions
from ..core.turns import NEVER, PolicyTurn, turn_lengths
from .archive import Archive

LEARNER = -1  # in place of a candidate's number
_NOT_ASKED, _COMPILED = -1, -2  # in place of the action that the candidate chose
_NEARLY_OVER, _OVER = 0.05, 1e-4  # discounts at which an episode that will not end may be counted, and is given up
_SHORTEST_WAIT, _LONGEST_WAIT = 100, 10_000  # steps, for an episode's end
_WAIT_SHARE = 0.05  # of the budget
_SHORTEST_PAIRED = 8  # steps: shorter episodes are plentiful, and a turn for each would cost more than they do
_STALE = 0.02  # of the budget, for exploring without an update: less than the trials between two rounds take
_STALE_EPISODES = 4  # that must fit in that: fewer gain little side by side, and a stuck policy stays stuck in them
_KEPT = "steps", "episodic", "episode_start", "longest", "actor", "payer", "turn", "turn_start", "turn_ends", "counting"


class Trials(Learner):
    """`quotas` holds the steps still due to each candidate, and to the LEARNER, which learns from everyone's steps.

    Where there are episodes, turns change between them. One counts only if its candidate chose every action.
    A subclass gives `next_phase`, which sets new quotas once these are used up.
    """

    learner: Learner
    archive: Archive

    def __init__(self, spec: Spec, settings: Settings, run: int = 0) -> None:
        super().__init__(spec, settings, run)
        self.quotas: dict[int, float] = {}
        self.steps = self.episode_start = self.longest = self.turn = self.turn_start = self.turn_ends = 0
        self.episodic, self.counting, self.actor, self.payer = spec.episodic, False, LEARNER, LEARNER
        self._trial: Evaluation | None = None
        self._chosen, self._due, self._fresh_turn = _NOT_ASKED, 0, False
        self._last: Transitions | None = None  # that was counted
        self._advised: Any = None  # by the baseline, for this step
        self._explorer: Evaluation | None = None  # in place of the learner, in a turn that was handed out
        self._stale_at = 0.0

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> Any:
        if self._trial is None:
            return (self._explorer or self.learner).explore(observation, legal)
        self._chosen = self._trial.explore(observation, legal)
        return self._chosen

    def ask_baseline(self, observation: Any, legal: np.ndarray | None) -> Any:
        self.advised(self.spec.ask_baseline(observation, legal))
        return self._chosen

    def advised(self, action: Any) -> None:
        self._chosen = self._advised = action

    def exploring_policy(self) -> Policy | None:
        return self.learner.exploring_policy()

    def hand_out(self, count: int, episode: float) -> list[PolicyTurn]:
        """About `count` turns that use up the quotas, if an episode usually takes so many steps.

        The learner explores in them by what it knows now, so it gets only a little of the budget at a time.
        """
        if not (self.episodic and self.exploring_policy()):
            return []
        self.next_turn()
        explorer, stale = self.exploring_policy(), _STALE * (self.settings.steps or 0)
        if not explorer or (LEARNER in self.quotas and stale < _STALE_EPISODES * episode):
            return []
        due = {payer: min(steps, stale) if payer == LEARNER else steps for payer, steps in self.quotas.items()}
        self._stale_at, length = self.steps + stale, sum(due.values()) / count
        turns = []
        for payer, steps in due.items():
            turn = PolicyTurn(explorer if payer == LEARNER else self.archive.policy(payer), 1, self._patience(), payer)
            if payer != LEARNER and self.pairs_episodes and episode >= _SHORTEST_PAIRED:
                first = self.archive.firsts.get(payer, 0) + self.archive.score(payer).episodes
                turns += [turn._replace(stream=(NEVER, first + count)) for count in range(math.ceil(steps / episode))]
            else:
                turns += [turn._replace(steps=each) for each in turn_lengths(steps, length, episode)]
        return turns

    def take_up(self, turn: PolicyTurn) -> bool:
        """Not if earlier turns have taken longer, and used up its steps."""
        if turn.payer not in self.quotas or (turn.payer == LEARNER and self.steps >= self._stale_at):
            return False
        self.actor = self.payer = turn.payer
        self.counting, self.turn_ends = turn.payer != LEARNER, self.steps + turn.steps
        self._begin_turn()
        self._due, self._explorer = self.turn_ends + turn.patience, None if self._trial else Evaluation(turn.policy)
        return True

    def compiled(self, age: int = 0) -> CompiledPolicy | None:
        own = self.learner.compiled(age)
        how = self._trial.compiled(age) if own and self._trial else own
        self._chosen = _COMPILED if how else _NOT_ASKED
        return how and how._replace(steps=min(how.steps, max(self.turn_ends - self.steps, 1)))

    def update(self, transitions: Transitions) -> None:
        if self._advised is None:
            self.learner.update(transitions)
        else:
            followed, self._advised = transitions.action.tolist() == [self._advised], None
            (self.learner.imitate if followed else self.learner.update)(transitions)
        self.steps += len(transitions.action)
        if self.counting:
            self._count(transitions)
        if self.steps >= self._due and not (transitions.terminated[-1] or transitions.truncated[-1]):
            self._give_up_episode()
            self.next_turn()

    def end_episode(self) -> None:
        self.learner.end_episode()
        if self._explorer:
            self._explorer.end_episode()
        if self.steps == self.episode_start:
            return
        if self._trial:
            if not self.episodic and self.turn_start:  # it took over in mid-episode, not knowing that there were any
                self._trial.statistics.clear()
                self._trial.statistics.drop_episode()
            elif self.counting and not (self._last and (self._last.terminated[-1] or self._last.truncated[-1])):
                count_episode(self._trial.statistics)
            self._trial.end_episode()
        self.longest, self.episode_start = max(self.longest, self.steps - self.episode_start), self.steps
        self.counting = self._trial is not None
        if self.steps >= self.turn_ends:
            self.episodic = True
            self.next_turn()
        elif not self.episodic:
            self.episodic = True
            self._resume()

    @property
    def pairs_episodes(self) -> bool:
        """Whether each candidate's nth episode should be the same; see `pairing`."""
        return False

    def next_phase(self) -> None:
        raise NotImplementedError

    def set_quotas(self, quotas: Mapping[int, float], turns: int) -> None:
        """`turns` is how many the largest quota is cut into."""
        self.quotas = {actor: float(steps) for actor, steps in quotas.items() if steps > 0}
        self.turn = int(max(self.quotas.values(), default=0) / turns) + 1

    def next_turn(self) -> None:
        """In a shuffled order, as in a lottery: where one policy leaves off matters to the next."""
        if self.payer in self.quotas:
            self.quotas[self.payer] -= (taken := self.steps - self.turn_start)
            # Where an episode outlasts two turns, another would overrun a small remainder by more than it is worth.
            if self.payer != LEARNER and taken / 2 > max(self.quotas[self.payer], self.turn):
                del self.quotas[self.payer]
        self.quotas = {actor: steps for actor, steps in self.quotas.items() if steps > 0}
        while not self.quotas:
            self.next_phase()
        due = np.array(list(self.quotas.values()))
        self.payer = int(
            np.random.default_rng([self.seed, self.run, self.steps]).choice(list(self.quotas), p=due / due.sum())
        )
        midway = self.episodic and self.steps != self.episode_start
        self.actor = (
            LEARNER if midway and self.actor != LEARNER else self.payer
        )  # exploring helps an episode to its end
        self.counting = self.actor != LEARNER and not midway
        self.turn_start, self.turn_ends = (
            self.steps,
            self.steps + (1 if midway else max(int(min(self.quotas[self.payer], self.turn)), 1)),
        )
        self._begin_turn()

    def state(self) -> dict[str, Any]:
        quotas = [[actor, steps] for actor, steps in self.quotas.items()]
        return {name: getattr(self, name) for name in _KEPT} | {"quotas": quotas, "archive": self.archive.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _KEPT})
        self.quotas = dict(state["quotas"])
        self.archive.restore(state["archive"])
        self._resume()

    def _begin_turn(self) -> None:
        self._explorer = None
        self._resume()
        if self._trial:
            self._trial.statistics.drop_episode()
            self._trial.age = self.steps - self.episode_start

    def _resume(self) -> None:
        self._trial = None if self.actor == LEARNER else self.archive.candidates[self.actor]
        self._fresh_turn = self.steps == self.turn_start
        self._due = self.turn_ends + self.episodic * self._patience()

    def _patience(self) -> int:
        """How long to wait for an episode's end."""
        if self.spec.max_steps:
            return self.spec.max_steps + 1
        affordable = int(self.settings.steps * _WAIT_SHARE) if self.settings.steps else _LONGEST_WAIT
        wait = min(horizon_of(self.spec.gammas.max(), _OVER), affordable, _LONGEST_WAIT)
        return max(wait, min(2 * self.longest, max(affordable, self.longest + 1)), _SHORTEST_WAIT)

    def _count(self, transitions: Transitions) -> None:
        trial, chosen, self._chosen = self._trial, self._chosen, _NOT_ASKED
        assert trial
        if chosen == _COMPILED or transitions.action.tolist() == [chosen]:
            trial.count(transitions)
            self._last = transitions
            if self._fresh_turn:
                self._fresh_turn = False
                self.archive.starts[self.actor] += [transitions.observation[0].copy()] * (not self.episodic)
        else:
            self.counting = False
            trial.statistics.drop_episode()

    def _give_up_episode(self) -> None:
        nearly_over = self.steps - self.episode_start >= horizon_of(self.spec.gammas.max(), _NEARLY_OVER)
        if self._trial and self.counting and self.episodic and nearly_over:
            count_episode(self._trial.statistics)
