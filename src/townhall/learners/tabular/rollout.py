"""A batch of tabular runs in a compiled world, driven in stretches short enough for Ctrl-C and progress."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.progress import Watch
from ...core.scores import Score
from ...core.statistics import BATCH, Statistics, statistics_of
from ...envs.compiled import CompiledWorld
from ...envs.faults import DONE, FULL, GOING, fault_in
from ...io.archives import fill
from ...jit.failures import explained_compiling
from ...rules.streams import SCORING_WORLD_STREAM, WORLD_STREAM
from .batch import Batch
from .cpu_loop import loop_for
from .world_step import WorldStates

_WORK_PER_CALL = 40_000_000  # in values read: well under a second
_WORK_PER_STEP = 30  # that a step costs whatever its size


class BatchRollout:
    """`loop` is "general" or "specialised", which give the same results, or "cuda", which may round differently."""

    def __init__(self, world: CompiledWorld, batch: Batch, loop: str = "general") -> None:
        self.world, self.batch, self.loop = world, batch, loop
        self.worlds = WorldStates(
            world.constants,
            np.array(list(world.senses.values()), np.uint32),
            world.max_steps or batch.life or 2**62,
            np.zeros((len(batch.runs), world.state_size), np.int32),
            batch.streams(WORLD_STREAM),
            Statistics.zeros(np.r_[batch.spec.gammas, batch.spec.gamma], (len(batch.runs),)),
        )

    resumable = True

    @property
    def steps(self) -> int:
        return int(self.batch.learners.run["step"][0, 0])

    def advance(self, until: int, end: int, watch: Watch | None) -> None:
        self.run(until - self.steps, watch)

    def run(self, steps: int | np.ndarray, watch: Watch | None = None, *, finish_episode: bool = False) -> None:
        """Take `steps` more steps, which may be a number for each run."""
        run = self.batch.learners.run[:, 0]
        run["left"], run["overtime"] = steps, self.worlds.max_steps * (finish_episode and self.world.episodic)
        statuses = np.full(len(run), GOING)
        advance = self._advance_on_gpu if self.loop == "cuda" else self._advance_on_cpu
        while (statuses != DONE).any():
            with explained_compiling(self.loop == "cuda"):
                advance(statuses, watch or (lambda steps: None))
            if statuses.min() < FULL:
                raise fault_in(self.world, self.worlds.states[statuses.argmin()], int(statuses.min()))
            if (statuses == FULL).any():
                self.batch.grow()
                statuses[statuses == FULL] = GOING

    def begin_scoring(self, horizon: int, life: int = 0, kept: int = 0, *purpose: int) -> None:
        """Freeze, and start afresh with streams that learning never used. Episodes are cut at `horizon` steps.

        Unless `life` is 0, a world without episodes is drawn anew after so many steps, which are one sample. In one
        with episodes, the returns of the first `kept` are kept.
        """
        self.batch.freeze(*purpose)
        cut = self.world.max_steps or (horizon if self.world.episodic else life or 2**62)
        sums, streams = self.worlds.statistics.sums, self.batch.streams(SCORING_WORLD_STREAM, *purpose)
        statistics = Statistics.zeros(sums["gamma"][0], (len(sums),), life or BATCH, kept * self.world.episodic)
        self.worlds = self.worlds._replace(max_steps=cut, streams=streams, statistics=statistics)

    def take_scores(self) -> list[Score]:
        """Each run's, over the steps since the last call."""
        statistics, obeyed = self.worlds.statistics, self.batch.learners.heads["obeyed"]
        scores = [
            Score.of(statistics_of(statistics, run), obeyed[run, :-1], obeyed[run, -1]) for run in range(len(obeyed))
        ]
        statistics.clear()
        return scores

    def state(self) -> dict[str, Any]:
        worlds = self.worlds
        counted = {"counts": worlds.statistics.counts, "sums": worlds.statistics.sums}
        learner = self.batch.state()
        learner["learners"] = {name: np.asarray(array) for name, array in learner["learners"].items()}  # off a GPU
        return {"learner": learner, "states": worlds.states, "streams": worlds.streams} | counted

    def restore(self, state: Mapping[str, Any]) -> None:
        self.batch.restore(state["learner"])
        self.worlds.states[:], self.worlds.streams[:] = state["states"], state["streams"]
        fill(self.worlds.statistics.counts, state["counts"])
        fill(self.worlds.statistics.sums, state["sums"])

    def _advance_on_cpu(self, statuses: np.ndarray, watch: Watch) -> None:
        """Go on until all runs are done, or one needs help."""
        batch = self.batch
        run, loop = batch.learners.run[:, 0], loop_for(self.world, batch, self.loop == "specialised")
        stretch = max(_WORK_PER_CALL // (len(run) * (_WORK_PER_STEP + len(batch.heads) * batch.spec.actions.count)), 1)
        while statuses.max() == GOING and statuses.min() >= DONE:
            before = run["left"].clip(0).sum()
            run["located"] = 0  # each call has fresh scratch space
            loop(batch.learners, self.worlds, statuses, stretch)
            watch(int(before - run["left"].clip(0).sum()))

    def _advance_on_gpu(self, statuses: np.ndarray, watch: Watch) -> None:
        from .gpu_loop import run_on_gpu

        run_on_gpu(self.world, self.batch, self.worlds, statuses, watch)
