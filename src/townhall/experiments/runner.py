"""The one runner: learn, save on the way, and score."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..agent.saving import labelled
from ..agent.variants import variant_of
from ..core.baseline import Baseline
from ..core.findings import Findings
from ..core.intervals import extremes_of, margins_of
from ..core.policy import Policy
from ..core.progress import Watch
from ..core.scores import Score
from ..core.settings import Settings
from ..envs.logs.starting import transitions_for
from ..learners.tabular.batch import Batch
from ..learners.tabular.finishing import acting_by, with_noise_tied
from ..learners.tabular.policy import TabularPolicy
from .jobs import Job, RunResult
from .problem import Problem
from .resuming.checkpoints import functions_in
from .resuming.version_1 import migrate_progress
from .rollouts import LearnerRollout, Rollout, batch_rollout, new_batch, runs_in_batches
from .scoring import score_baseline, score_batch, score_policy

_SAVES, _STEPS_BETWEEN_SAVES = 10, 10**7  # a job can be saved at least this often
_BASELINE_STEPS = 100_000  # that measure the floors of a table
_CURVE, _CURVE_SHARE = 3, 4  # the streams that score a learning curve, and one in so many of the steps for a point
_SURPRISE = 1.7  # times a 95% margin: luck goes so far once in a thousand
_SLIGHT = 0.03  # of a goal's range


def run_job(job: Job, watch: Watch = lambda steps: None) -> list[RunResult]:
    """A result for each run or, if the job has readers, for each of them within each run."""
    if runs_in_batches(job.problem, job.settings):
        return _run_batch(job, watch)
    if is_solved(job.problem, job.settings):
        policy, optima = solve_table(job.problem, job.settings)
        watch(job.steps * len(job.runs))
        return [_scored(job, run, RunResult(episodic=policy.spec.episodic), policy, optima, watch) for run in job.runs]
    return [result for run in job.runs for result in _run_one(job, run, watch)]


def is_solved(problem: Problem, settings: Settings) -> bool:
    """The compromise need not learn a table whose goals share a discount, and have floors only on their means."""
    gammas = {settings.gamma if goal.gamma is None else goal.gamma for goal in problem.goals}
    given = problem.compiled and problem.table is not None and settings.learner in (None, "model-based")
    limited = settings.preferences(problem.goals).limited.any()
    return bool(settings.method == "compromise" and given and len(gammas) == 1 and not limited)


def solve_table(problem: Problem, settings: Settings) -> tuple[Policy, list[Policy]]:
    from ..compromise.outcome import Outcome

    solved, policies = solved_table(problem, settings)[1:]
    outcome = Outcome.of(solved, policies)
    return outcome.policy(policies.spec), outcome.optima


def solved_table(problem: Problem, settings: Settings) -> tuple[Any, ...]:
    """The true model, its solution, and what makes policies of its plans."""
    from ..compromise.against_baseline import beside, bounds_of, floors_in_a_model, with_floors
    from ..compromise.solving import solve
    from ..learners.model_based.policy import PlanPolicies
    from ..learners.model_based.states import States

    assert problem.table
    spec, model = problem.spec(settings), problem.true_model()
    preferences, floored = settings.preferences(spec.goals), np.array(settings.floored(spec.names))
    if floored.any():
        longer = replace(settings, eval_steps=_BASELINE_STEPS)
        [score] = score_baseline(problem, longer, [0], model.episodic)
        bounds = bounds_of(score.in_own_units(spec.signs), model.episodic)
        preferences = with_floors(preferences, floored, floors_in_a_model(bounds))
    solved = solve(model, spec.gammas[0], preferences, settings.lottery, *settings.given(spec.goals))
    if floored.any():
        solved = replace(solved, findings=beside(solved.findings, bounds, floored))
    return model, solved, PlanPolicies(spec, States.of_table(spec), model.known, solved.optima.q, problem.table.legal)


def learn(job: Job, rollout: Rollout, steps: int, watch: Watch, look: Callable[[], Any]) -> list[tuple[int, Any]]:
    """Returns what `look` gave at each point of the learning curve before the last, and the step that it was at."""
    slot, stops, points = job.slot, job.stops(steps), []
    if slot and (saved := slot.load(lambda content: migrate_progress(job, content), functions_in(job))):
        rollout.restore(saved["rollout"])
        points = saved["points"]
        watch(rollout.steps * len(job.runs))
    stride = min(steps // _SAVES, _STEPS_BETWEEN_SAVES // len(job.runs)) + 1 if slot else steps
    while (done := rollout.steps) < steps:
        if slot and done and rollout.resumable and slot.due(done / steps):
            slot.save({"rollout": rollout.state(), "points": points}, done / steps)
        stop = next(stop for stop in stops if stop > done)
        rollout.advance(min(stop, done + stride), steps, watch)
        if stop <= rollout.steps < steps:
            points.append((rollout.steps, look()))
    return points


def learn_one(job: Job, run: int, watch: Watch) -> tuple[LearnerRollout, list[tuple[int, Policy]]]:
    """With the policies of the learning curve. They are scored later, as the world may be the one that is learning."""
    rollout = LearnerRollout(job.problem, job.settings, run)
    if job.settings.log:
        rollout.learner.start_from(transitions_for(rollout.spec, job.settings.log))
    probed = run == 0 and not job.problem.compiled  # it pays for the step that showed what the rewards are like
    job, steps = replace(job, runs=(run,)), max(job.steps - probed, 1)
    return rollout, learn(job, rollout, steps, watch, lambda: rollout.learner.policy())


def _run_batch(job: Job, watch: Watch) -> list[RunResult]:
    problem, readers, loop = job.problem, job.readers or [job], "cuda" if job.loop == "cuda" else "general"
    batch = new_batch(problem, job.settings, job.runs)

    def acting() -> list[Batch]:
        tied = with_noise_tied(batch)
        return [acting_by(tied, reader.settings, reader.problem.goals) for reader in readers]

    def look() -> list[list[Score]]:
        return [score_batch(problem, _briefly(job.settings), each, loop, None, _CURVE) for each in acting()]

    points, results = learn(job, batch_rollout(problem, batch, job.loop), job.steps, watch, look), []
    for number, (reader, tables) in enumerate(zip(readers, acting(), strict=True)):
        scores = score_batch(problem, reader.settings, tables, loop, watch) if job.settings.eval_steps else None
        results.append([RunResult(scores[at] if scores else None, batch.spec.episodic) for at in range(len(job.runs))])
        for at, (run, result) in enumerate(zip(job.runs, results[-1], strict=True)):
            if reader.keeps_policy(run):
                result.policy = labelled(TabularPolicy(tables.copy([at])), reader.settings, run, False)
            _add_curve(reader, result, [(step, scores[number][at]) for step, scores in points])
    return [result for of_run in zip(*results, strict=True) for result in of_run]


def _run_one(job: Job, run: int, watch: Watch) -> list[RunResult]:
    rollout, points = learn_one(job, run, watch)
    learner, world, readers = rollout.learner.warm(), rollout.inner, job.readers or [job]
    episodic = rollout.spec.episodic or world.episodes > 0
    results = [RunResult(episodic=episodic, longest=world.longest) for _ in readers]
    if not (job.settings.eval_steps or any(reader.keep_policy for reader in readers)):
        return results
    model = learner.model() if job.settings.curves and run == 0 else None
    policy, optima = learner.finish()
    for reader, result in zip(readers, results, strict=True):
        *earlier, last = (
            variant_of(each, reader.settings, reader.problem.goals) if job.readers else each
            for _, each in [*points, (job.steps, policy)]
        )
        _scored(reader, run, result, last, optima, watch).model = model
        brief = _briefly(reader.settings)
        scores = [
            score_policy(job.problem, brief, _ready(reader, run, result, each), run, None, _CURVE) for each in earlier
        ]
        _add_curve(reader, result, [(step, score) for (step, _), score in zip(points, scores, strict=True)])
    return results


def _briefly(settings: Settings) -> Settings:
    return replace(settings, eval_steps=max((settings.eval_steps or 0) // _CURVE_SHARE, 1))


def _add_curve(job: Job, result: RunResult, points: list[tuple[int, Score]]) -> None:
    """It ends on the result's own score."""
    if job.settings.curves and result.score:
        result.curve_steps, result.curve = map(list, zip(*points, (job.steps, result.score), strict=True))


def _ready(job: Job, run: int, result: RunResult, policy: Policy) -> Policy:
    policy = labelled(policy, job.settings, run, result.episodic)
    policy.about |= {"longest_episode": result.longest} if result.longest and not job.problem.world.max_steps else {}
    return policy


def _scored(job: Job, run: int, result: RunResult, policy: Policy, optima: list[Policy], watch: Watch) -> RunResult:
    problem, settings = job.problem, job.settings
    policy = _ready(job, run, result, policy)
    result.policy, result.learner = policy if job.keeps_policy(run) else None, policy.about.get("learner")
    result.is_baseline = isinstance(policy, Baseline)
    if settings.eval_steps:
        result.score = score_policy(problem, settings, policy, run, watch)
    if policy.findings and result.score:
        result.surprised = surprised(policy.findings, result.score, result.episodic)
        if result.surprised.any() and not is_solved(problem, settings):
            policy.findings = policy.findings.unproved()
    result.findings = policy.findings
    if job.optima and not (policy.findings and policy.findings.proved):
        half = replace(settings, eval_steps=max((settings.eval_steps or 0) // 2, 1))
        for optimum in (_ready(job, run, result, each) for each in optima):
            result.optima.append(
                (
                    score_policy(problem, half, optimum, run, watch, 1),
                    score_policy(problem, half, optimum, run, watch, 2),
                )
            )
    elif job.optima:
        watch((settings.eval_steps or 0) * len(optima))
    return result


def surprised(found: Findings, score: Score, episodic: bool) -> np.ndarray:
    """By goal: whether what was measured is further from what was expected than luck can explain."""
    gap = score.mean(episodic)[:-1] - found.achieved
    below, above = margins_of(score, episodic, extremes_of([score], episodic))[:, :-1]
    low, high = (found.achieved,) * 2 if found.interval is None else found.interval
    margin = np.where(gap > 0, np.hypot(below, high - found.achieved), np.hypot(above, found.achieved - low))
    ranges = np.where(np.isfinite(found.scale), np.abs(found.scale), np.abs(found.achieved))
    return np.abs(gap) > _SURPRISE * margin + _SLIGHT * ranges
