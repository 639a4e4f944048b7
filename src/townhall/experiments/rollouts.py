"""Letting a learner act in a world. This is the one place that picks the loop for each kind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from ..agent.driver import Driver
from ..agent.methods import learner_for, learns_in_tables, reward_reader
from ..agent.saving import learner_from, learner_state
from ..core.layout import Layout
from ..core.progress import Watch
from ..core.rewards import RewardReader
from ..core.scores import Score
from ..core.scoring import Counter
from ..core.settings import Settings
from ..core.spec import Spec
from ..envs.rollouts import CompiledRollout
from ..io.archives import fill
from ..learners.tabular.batch import Batch
from ..learners.tabular.rollout import BatchRollout
from ..rules.streams import WORLD_STREAM, new_stream, run_streams
from .problem import Problem

RESEED_EVERY = 500  # steps; an episode that starts from a fresh seed is a point from which a run can resume
_STRETCH = 250  # steps between reports of progress, which so moves even in a slow simulator
NEVER = 2**62


class Rollout(Protocol):
    """Runs that are under way."""

    @property
    def steps(self) -> int: ...

    def advance(self, until: int, end: int, watch: Watch | None) -> None:
        """Take some more steps: to step `until` if that changes nothing, and never past step `end`."""

    @property
    def resumable(self) -> bool:
        """Whether `state` would now be enough to go on from."""

    def take_scores(self) -> list[Score]:
        """Each run's, over the steps since the last call, in the goals' own units."""

    def state(self) -> dict[str, Any]: ...

    def restore(self, state: Mapping[str, Any]) -> None: ...


def runs_in_batches(problem: Problem, settings: Settings) -> bool:
    return bool(problem.compiled) and learns_in_tables(settings)


def new_batch(problem: Problem, settings: Settings, runs: Sequence[int], blind: bool = False) -> Batch:
    batch = Batch(problem.spec(settings, blind), settings, runs)
    if problem.table is not None and problem.table.legal is not None:
        batch.learners.masks[:, : problem.table.legal.size] = problem.table.legal.ravel()
    return batch


def batch_rollout(problem: Problem, batch: Batch, loop: str) -> BatchRollout:
    assert problem.compiled
    return BatchRollout(problem.compiled, batch, loop)


def rollout_of(
    problem: Problem,
    spec: Spec,
    actor: Any,
    rewards: RewardReader,
    stream: tuple[int, ...],
    cuts: tuple[int, int] = (NEVER, NEVER),
) -> "CompiledRollout | GymnasiumRollout":
    """For a `Learner` or an `Evaluation`. `stream` is a seed, a run and a purpose; see `GymnasiumRollout` too."""
    world, (seed, run, *purpose) = problem.compiled, stream
    if world and spec.sizes == tuple(world.senses.values()) and actor.compiled(0) and not spec.baseline:
        return CompiledRollout(
            world,
            spec.with_goals(rewards.goals),
            actor,
            run_streams(seed, [run], *purpose)[0],
            world.max_steps or cuts[0],
        )
    return GymnasiumRollout(problem.env(), spec, actor, rewards, stream, cuts)


class LearnerRollout:
    """One run of any learner. With `settings.curves`, its rewards are counted."""

    def __init__(self, problem: Problem, settings: Settings, run: int, learner: Any = None) -> None:
        self.problem, self.settings, self.run = problem, settings, run
        self.spec = problem.spec(settings)
        self.counter = Counter(self.spec) if settings.curves else None
        self._start(learner or learner_for(self.spec, settings, run))

    @property
    def learner(self) -> Any:
        return self.inner.actor

    @property
    def steps(self) -> int:
        return self.inner.steps

    @property
    def resumable(self) -> bool:
        return self.inner.resumable

    def advance(self, until: int, end: int, watch: Watch | None) -> None:
        self.inner.advance(until, end, watch)

    def take_scores(self) -> list[Score]:
        assert self.counter
        score = Score.of(self.counter.statistics).in_own_units(self.spec.signs)
        self.counter.statistics.clear()
        return [score]

    def state(self) -> dict[str, Any]:
        counted = self.counter and self.counter.statistics._asdict()
        return learner_state(self.learner) | {"world": self.inner.state(), "counted": counted}

    def restore(self, state: Mapping[str, Any]) -> None:
        spec = replace(self.spec, layout=Layout.from_description(self.spec.goals, state["layout"]))
        self._start(learner_from(state, spec, self.settings, self.run))
        self.inner.restore(state["world"])
        if self.counter and state["counted"]:
            fill(self.counter.statistics.counts, state["counted"]["counts"])
            fill(self.counter.statistics.sums, state["counted"]["sums"])

    def _start(self, learner: Any) -> None:
        assert self.settings.seed is not None
        rewards, stream = reward_reader(self.problem.goals, self.settings), (self.settings.seed, self.run, WORLD_STREAM)
        self.inner = rollout_of(self.problem, learner.spec, learner, rewards, stream)
        self.inner.counter = self.counter


class GymnasiumRollout(Driver):
    """`stream` names the random stream that the environment's seeds come from.

    An episode is cut after `cuts[0]` steps. Once that has happened, later ones are cut after `cuts[1]`, or twice the
    longest that ended.
    """

    def __init__(
        self, env: Any, spec: Spec, actor: Any, rewards: RewardReader, stream: tuple[int, ...], cuts: tuple[int, int]
    ) -> None:
        super().__init__(spec, actor, rewards, undisturbed=True)
        self.env, self.stream, (self.cut, self.shorter_cut) = env, stream, cuts
        self.steps = self.age = self.longest = self.reseed_at = 0
        self.counter: Counter | None = None
        self._observation = self._mask = None

    @property
    def actor(self) -> Any:
        return self._learner

    @property
    def resumable(self) -> bool:
        """A world that has shown no end may never have an episode's start to wait for."""
        return self.steps >= self.reseed_at if not self.age else not (self.episodes or self._spec.max_steps)

    def advance(self, until: int, end: int, watch: Watch | None) -> None:
        act, step, cut = self.act, self.env.step, self.cut
        observe = self._observe_and_count if self.counter else self.observe
        observation, legal, age, done = self._observation, self._mask, self.age, self.steps
        stop = min(until, done + _STRETCH)
        while done < stop:
            if not age:
                if done >= self.reseed_at and done > self.steps:
                    break
                observation, info = self._reset(done)
                legal = info.get("action_mask")
            observation, reward, terminated, truncated, info = step(act(observation, legal))
            age += 1
            done += 1
            legal = info.get("action_mask")
            observe(reward, observation, terminated, truncated or age >= cut, info, legal=legal)
            if terminated or truncated:
                self.longest, age = max(self.longest, age), 0
            elif age >= cut:
                cut, age = min(max(self.shorter_cut, 2 * self.longest), cut), 0
        taken, self.steps = done - self.steps, done
        self._observation, self._mask, self.age, self.cut = observation, legal, age, cut
        if watch:
            watch(taken)

    def finish_episode(self) -> None:
        while self.age:
            self.advance(self.steps + 1, NEVER, None)

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("steps", "episodes", "longest")}

    def restore(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)

    def _observe_and_count(
        self, reward: Any, seen: Any, terminated: bool, truncated: bool, info: Any, legal: Any
    ) -> None:
        assert self.counter
        self.observe(reward, seen, terminated, truncated, info, legal=legal)
        self.counter.count(self._now.other.variants[bool(terminated), bool(truncated), False, False])

    def _reset(self, done: int) -> tuple[Any, Any]:
        if done < self.reseed_at:
            return self.env.reset()
        self.reseed_at = done + RESEED_EVERY
        return self.env.reset(seed=int(new_stream(*self.stream, done)[0] >> np.uint64(33)))


def run_to(rollout: Any, steps: int, watch: Watch | None = None, finish_episode: bool = False) -> None:
    while rollout.steps < steps:
        rollout.advance(steps, steps, watch)
    if finish_episode:
        rollout.finish_episode()
