"""Letting a learner act in a world. This is the one place that picks the loop for each kind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from ..agent.methods import learner_for, learns_in_tables, reward_reader
from ..agent.saving import learner_from, learner_state
from ..core.layout import Layout
from ..core.progress import Watch
from ..core.rewards import RewardReader
from ..core.settings import Settings
from ..core.spec import Spec
from ..core.turns import NEVER
from ..envs.rollouts import CompiledRollout
from ..learners.tabular.batch import Batch
from ..learners.tabular.rollout import BatchRollout
from ..rules.streams import WORLD_STREAM, run_streams
from .gymnasium_rollout import GymnasiumRollout
from .problem import Problem
from .turn_rollout import TurnRollout


class Rollout(Protocol):
    """Runs that are under way."""

    @property
    def steps(self) -> int: ...

    def advance(self, until: int, end: int, watch: Watch | None) -> None:
        """Take some more steps: to step `until` if that changes nothing, and never past step `end`."""

    @property
    def resumable(self) -> bool:
        """Whether `state` would now be enough to go on from."""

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
    in_turns: bool = False,
) -> "CompiledRollout | GymnasiumRollout":
    """For a `Learner` or an `Evaluation`. `stream` is a seed, a run and a purpose; see `GymnasiumRollout` too.

    With `in_turns`, the actor hands out turns for a Gymnasium environment, as `TurnRollout` describes.
    """
    world, (seed, run, *purpose) = problem.compiled, stream
    if world and spec.sizes == tuple(world.senses.values()) and actor.compiled(0) and not spec.baseline:
        return CompiledRollout(
            world,
            spec.with_goals(rewards.goals),
            actor,
            run_streams(seed, [run], *purpose)[0],
            world.max_steps or cuts[0],
        )
    if in_turns and not world:
        return TurnRollout(problem, spec, actor, rewards, stream, cuts)
    return GymnasiumRollout(problem.env(), spec, actor, rewards, stream, cuts)


class LearnerRollout:
    """One run of any learner."""

    def __init__(self, problem: Problem, settings: Settings, run: int, learner: Any = None) -> None:
        self.problem, self.settings, self.run = problem, settings, run
        self.spec = problem.spec(settings)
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

    def state(self) -> dict[str, Any]:
        return learner_state(self.learner) | {"world": self.inner.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        spec = replace(self.spec, layout=Layout.from_description(self.spec.goals, state["layout"]))
        self._start(learner_from(state, spec, self.settings, self.run))
        self.inner.restore(state["world"])

    def _start(self, learner: Any) -> None:
        assert self.settings.seed is not None
        rewards, stream = reward_reader(self.problem.goals, self.settings), (self.settings.seed, self.run, WORLD_STREAM)
        in_turns = self.settings.method == "compromise"
        self.inner = rollout_of(self.problem, learner.spec, learner, rewards, stream, in_turns=in_turns)


def run_to(rollout: Any, steps: int, watch: Watch | None = None, finish_episode: bool = False) -> None:
    while rollout.steps < steps:
        rollout.advance(steps, steps, watch)
    if finish_episode:
        rollout.finish_episode()
