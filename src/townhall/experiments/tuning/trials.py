"""Trying several sets of strengths on one run, with as little learning as the method allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...agent.saving import labelled
from ...core.progress import Watch
from ...core.scores import Score
from ...core.settings import Settings
from ...learners.tabular.batch import Batch
from ...learners.tabular.learner import TabularLearner
from ...learners.tabular.methods import LED, method_of
from ...learners.tabular.policy import TabularPolicy
from ...rules.streams import LEARNER_STREAM
from ..jobs import Job
from ..problem import Problem
from ..rollouts import LearnerRollout, batch_rollout, new_batch, run_to
from ..runner import run_job
from ..scoring import batch_means, score_policy

# What a change of strengths makes a method learn again.
NOTHING, W_ONLY, EVERYTHING = "nothing", "W", "everything"


def relearned_by(settings: Settings) -> str:
    """A goal that bootstraps on its own best action learns values that strengths only multiply."""
    method = method_of(settings.method)
    if settings.bootstrap == "shared" or method.needs_overall:
        return EVERYTHING
    return W_ONLY if method.family == LED else NOTHING


def with_strengths(problem: Problem, strengths: Sequence[float]) -> Problem:
    goals = (replace(goal, strength=float(each)) for goal, each in zip(problem.goals, strengths, strict=True))
    return replace(problem, goals=tuple(goals))


@dataclass(frozen=True, eq=False)
class Candidates:
    """All `strengths[trial, goal]` meet the same random streams, so that luck favours none of them."""

    problem: Problem
    settings: Settings
    strengths: np.ndarray
    kept: TabularPolicy | None  # whose Q serves every candidate
    steps: int  # of learning, for each candidate
    loop: str

    @property
    def work(self) -> int:
        return len(self.strengths) * (self.steps + (self.settings.eval_steps or 0))


def try_candidates(task: Candidates, watch: Watch) -> np.ndarray:
    """A row per trial: each goal's return, the overall score, and whether these are per episode, not per step."""
    if task.problem.compiled:
        return _side_by_side(task, watch)
    scores = [_alone(task, each, watch) for each in task.strengths]
    return np.array([[*score.mean(score.episodes > 0), score.episodes > 0] for score in scores])


def _side_by_side(task: Candidates, watch: Watch) -> np.ndarray:
    count = len(task.strengths)
    if not task.kept:
        batch = new_batch(task.problem, task.settings, [0] * count)
    else:
        batch = (_with_w_forgotten if task.steps else _sharing_q)(task, task.kept, count)
    batch.set_strengths(task.strengths)
    if task.steps:
        batch_rollout(task.problem, batch, task.loop).run(task.steps, watch)
    return batch_means(task.problem, task.settings, batch, task.loop, watch)


def _alone(task: Candidates, strengths: np.ndarray, watch: Watch) -> Score:
    problem, settings, kept = with_strengths(task.problem, strengths.tolist()), task.settings, task.kept
    if not kept:
        score = run_job(Job(problem, settings, (0,)), watch)[0].score
        assert score
        return score
    learner = TabularLearner(kept.spec, settings, kept.run)
    learner.batch = _with_w_forgotten(task, kept, 1)
    learner.batch.set_strengths(strengths)
    run_to(LearnerRollout(problem, settings, kept.run, learner), task.steps, watch)
    return score_policy(
        problem, settings, labelled(learner.policy(), settings, kept.run, kept.spec.episodic), kept.run, watch
    )


def _sharing_q(task: Candidates, kept: TabularPolicy, count: int) -> Batch:
    """`count` runs that will not learn, and so can read one table, which then stays in the cache."""
    assert task.settings.seed is not None
    bare, q = kept.batch.copy(tables=False), kept.batch.learners.q
    bare.learners = bare.learners._replace(q=q[:, :0], visits=q[:, :0])
    batch = bare.copy([0] * count)
    batch.seed, batch.runs, batch.learners = task.settings.seed, (kept.run,) * count, batch.learners._replace(q=q)
    return batch


def _with_w_forgotten(task: Candidates, kept: TabularPolicy, count: int) -> Batch:
    """`count` copies of what was learned, each about to start a new life."""
    assert task.settings.seed is not None
    batch = kept.batch.copy([0] * count, tables=False)
    batch.seed, batch.runs, run = task.settings.seed, (kept.run,) * count, batch.learners.run
    batch.learning, batch.exploring, batch.counting = True, True, False
    batch.grow(by=1)
    batch.learners.stream[:], batch.learners.w[:] = batch.streams(LEARNER_STREAM), 0
    run["w_after"], run["w_cooling"] = run["step"], max(task.steps, 1)
    return batch
