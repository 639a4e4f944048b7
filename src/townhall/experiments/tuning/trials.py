"""Trying several sets of strengths on one run, with as little learning as the method allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...agent.saving import labelled
from ...agent.variants import variant_of
from ...core.learner import Learner
from ...core.policy import Policy
from ...core.progress import Watch
from ...core.scores import Score
from ...core.settings import Settings
from ...learners.neural.leading import NetworkW
from ...learners.tabular.batch import Batch
from ...learners.tabular.finishing import acting_by, with_noise_tied
from ...learners.tabular.learner import TabularLearner
from ...learners.tabular.methods import LED, method_of
from ...learners.tabular.policy import TabularPolicy
from ...rules.streams import LEARNER_STREAM
from ..jobs import Job
from ..problem import Problem
from ..rollouts import LearnerRollout, batch_rollout, new_batch, run_to, runs_in_batches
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


def with_point(job: Job, strengths: Sequence[float], acting: Mapping[str, float]) -> Job:
    """The same job at one point of a search."""
    return replace(job, problem=job.problem.with_strengths(strengths), settings=replace(job.settings, **acting))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Candidates:
    """All `strengths[trial, goal]` meet the same random streams, so that luck favours none of them."""

    problem: Problem
    settings: Settings
    strengths: np.ndarray
    kept: Policy | None  # whose Q serves every candidate
    steps: int  # of learning, for each candidate
    loop: str
    acting: Mapping[str, np.ndarray] = field(default_factory=dict)  # the options that are searched too, by trial

    def part(self, trials: slice) -> "Candidates":
        acting = {name: by_trial[trials] for name, by_trial in self.acting.items()}
        return replace(self, strengths=self.strengths[trials], acting=acting)

    @property
    def work(self) -> int:
        return len(self.strengths) * (self.steps + (self.settings.eval_steps or 0))


def try_candidates(task: Candidates, watch: Watch) -> np.ndarray:
    """A row per trial: each goal's return, the overall score, and whether these are per episode, not per step."""
    if runs_in_batches(task.problem, task.settings):
        return _side_by_side(task, watch)
    scores = [_alone(task, trial, watch) for trial in range(len(task.strengths))]
    return np.array([[*score.mean(score.episodes > 0), score.episodes > 0] for score in scores])


def _side_by_side(task: Candidates, watch: Watch) -> np.ndarray:
    count, kept = len(task.strengths), task.kept
    if isinstance(kept, TabularPolicy):
        batch = (_with_w_forgotten if task.steps else _sharing_q)(task, kept, count)
    else:
        batch = new_batch(task.problem, task.settings, [0] * count)
    batch.set_strengths(task.strengths)
    if task.steps:
        batch_rollout(task.problem, batch, task.loop).run(task.steps, watch)
    batch = acting_by(batch if kept else with_noise_tied(batch), task.settings)
    for name, by_trial in task.acting.items():
        batch.learners.run[name][:, 0] = by_trial
    return batch_means(task.problem, task.settings, batch, task.loop, watch)


def _alone(task: Candidates, trial: int, watch: Watch) -> Score:
    acting = {name: float(by_trial[trial]) for name, by_trial in task.acting.items()}
    job, kept = with_point(Job(task.problem, task.settings, (0,)), task.strengths[trial].tolist(), acting), task.kept
    if not kept:
        score = run_job(job, watch)[0].score
        assert score
        return score
    problem, settings = job.problem, job.settings
    policy = variant_of(kept, settings, problem.goals)
    if task.steps:
        learner = _w_learner(task, settings, policy, kept.run)
        run_to(LearnerRollout(problem, settings, kept.run, learner), task.steps, watch)
        policy = learner.policy()
    return score_policy(problem, settings, labelled(policy, settings, kept.run, kept.spec.episodic), kept.run, watch)


def _w_learner(task: Candidates, settings: Settings, policy: Policy, run: int) -> Learner:
    if not isinstance(policy, TabularPolicy):
        return NetworkW(policy, settings, run, task.steps)
    learner, policy.run = TabularLearner(policy.spec, settings, run), run
    learner.batch = _with_w_forgotten(task, policy, 1)
    return learner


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
