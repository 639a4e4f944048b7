"""Letting an actor hand out turns, which other cores or a vector's copies can play side by side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.policy import ASK_BASELINE
from ..core.progress import Watch
from ..core.rewards import RewardReader
from ..core.spec import Spec
from ..core.transitions import Transitions
from ..core.turns import PolicyTurn
from ..envs.environment import Environment
from .gymnasium_rollout import STRETCH, GymnasiumRollout
from .problem import Problem
from .recording import EpisodeSeeds, Readers, Recording, record_in_lockstep
from .workers import MOST_TURNS


class TurnRollout(GymnasiumRollout):
    """The actor goes through its turns in order and step by step, whether they are played now or were recorded.

    Between episodes it is asked to `hand_out(count, episode)` about so many turns, if an episode usually takes so many
    steps. If it has none, it acts for itself a while. It is asked to `take_up(turn)` each in its time, and may say
    that it no longer wants it. It then explores by the turn's policy. In a recording the baseline has been asked
    already, so the actor is only told what that `advised(action)`.
    """

    _began: int  # the step at which the turn did
    _seeds: EpisodeSeeds

    def __init__(
        self,
        problem: Problem,
        spec: Spec,
        actor: Any,
        rewards: RewardReader,
        stream: tuple[int, ...],
        cuts: tuple[int, int],
    ) -> None:
        super().__init__(problem.env(), spec, actor, rewards, stream, cuts)
        assert isinstance(problem.world, Environment)
        self.world, self.workers, self.readers = problem.world, problem.workers, Readers(spec, rewards)
        self._turns: Iterator[tuple[PolicyTurn, Recording | None]] | None = None
        self._turn: PolicyTurn | None = None
        self._recorded: Iterator[Transitions] | None = None

    @property
    def resumable(self) -> bool:
        return self._turns is None and super().resumable

    def advance(self, until: int, end: int, watch: Watch | None) -> None:
        if not self.age and self.steps >= self.reseed_at and (turns := self._turns or self._hand_out()):
            self._begin_next(turns)
            if not self._turn:
                return  # where a run can be saved
        if not self._turn:
            return super().advance(until, end, watch)
        given_up_at = self._began + self._turn.steps + self._turn.patience
        if self._recorded:
            self._replay(self._recorded, min(until, given_up_at, self.steps + STRETCH), watch)
        else:
            super().advance(min(until, given_up_at), end, watch)
        if self.age and self.steps == given_up_at:
            self.age = self.reseed_at = 0
            self.end_episode()

    def _hand_out(self) -> Iterator[tuple[PolicyTurn, Recording | None]] | None:
        episode = self.steps / self.episodes if self.episodes else self._spec.max_steps or 1
        turns = [
            turn._replace(
                patience=min(turn.patience, self.cut), stream=self.stream + (turn.stream or (self.steps, number))
            )
            for number, turn in enumerate(self.actor.hand_out(max(MOST_TURNS, self.world.copies), episode))
        ]
        if not turns:
            return None
        if (copies := self.world.lockstep) and not hasattr(self._spec.baseline, "reset"):  # or it remembers one episode
            return record_in_lockstep(copies, self.readers, turns, self.actor.take_up, (*self.stream, self.steps))
        return self.workers.recordings(self.world, self.readers, turns, self.actor.take_up)

    def _begin_next(self, turns: Iterator[tuple[PolicyTurn, Recording | None]]) -> None:
        turn, recording = next(turns, (None, None))
        self._turns, self._turn, self._recorded = turn and turns, turn, iter(recording) if recording else None
        if turn:
            turn.policy.reseed(*turn.stream)
            self._began, self._seeds, self.reseed_at = self.steps, EpisodeSeeds(turn), self.steps + turn.steps

    def _replay(self, recorded: Iterator[Transitions], stop: int, watch: Watch | None) -> None:
        actor, began = self.actor, self.steps
        while self.steps < stop and (self.age or self.steps < self.reseed_at):
            step = next(recorded)
            if actor.explore(step.observation[0], step.legal[0] if step.legal.size else None) is ASK_BASELINE:
                actor.advised(step.action[0].tolist())
            self.steps, self.age, ended = self.steps + 1, self.age + 1, step.terminated[0] or step.truncated[0]
            step = step._replace(truncated=np.ones(1, bool)) if self.age >= self.cut else step
            actor.update(step)
            if ended:
                self.longest = max(self.longest, self.age)
            elif self.age >= self.cut:
                self._cut_short()
            else:
                continue
            self.age = 0
            self.end_episode()
        if watch:
            watch(self.steps - began)

    def _reset(self, done: int) -> tuple[Any, Any]:
        if self._turn:
            return self.env.reset(seed=self._seeds.after(done - self._began))
        started = super()._reset(done)
        if self.actor.exploring_policy():  # it may have turns as soon as this episode is over
            self.reseed_at = done + 1
        return started

    def _cut_short(self) -> int:
        before = self.cut
        if super()._cut_short() < before:
            self._turns = self._turn = None  # the rest would wait far too long for their episodes
        return self.cut
