"""The one runner: learn, save on the way, and score."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..agent.saving import labelled
from ..core.findings import Findings
from ..core.intervals import extremes_of, margins_of
from ..core.policy import Policy
from ..core.progress import Watch
from ..core.scores import Score
from ..core.settings import Settings
from ..envs.logs.starting import transitions_for
from ..learners.tabular.policy import TabularPolicy
from .jobs import Job, RunResult
from .problem import Problem
from .rollouts import LearnerRollout, Rollout, batch_rollout, new_batch, runs_in_batches
from .scoring import score_baseline, score_batch, score_policy
from .version_1 import migrate_progress

_SAVES, _STEPS_BETWEEN_SAVES = 10, 10**7  # a job can be saved at least this often
_BASELINE_STEPS = 100_000  # that measure the floors of a table
_SURPRISE = 1.7  # times a 95% margin: luck goes so far once in a thousand
_SLIGHT = 0.03  # of a goal's range


def run_job(job: Job, watch: Watch = lambda steps: None) -> list[RunResult]:
    if runs_in_batches(job.problem, job.settings):
        return _run_batch(job, watch)
    if is_solved(job.problem, job.settings):
        policy, optima = solve_table(job.problem, job.settings)
        watch(job.steps * len(job.runs))
        return [_scored(job, run, RunResult(episodic=policy.spec.episodic), policy, optima, watch) for run in job.runs]
    return [_run_one(job, run, watch) for run in job.runs]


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


def learn(job: Job, rollout: Rollout, steps: int, watch: Watch) -> list[list[Score]]:
    """Returns the points of the learning curves, each with a score for every run."""
    slot, stops, points = job.slot, job.stops(steps), []
    if slot and (saved := slot.load(lambda content: migrate_progress(job, content))):
        rollout.restore(saved["rollout"])
        points = saved["points"]
        watch(rollout.steps * len(job.runs))
    stride = min(steps // _SAVES, _STEPS_BETWEEN_SAVES // len(job.runs)) + 1 if slot else steps
    while (done := rollout.steps) < steps:
        if slot and done and rollout.resumable and slot.due(done / steps):
            slot.save({"rollout": rollout.state(), "points": points}, done / steps)
        stop = next(stop for stop in stops if stop > done)
        rollout.advance(min(stop, done + stride), steps, watch)
        if job.settings.curves and rollout.steps >= stop:
            points.append(rollout.take_scores())
    return points


def learn_one(job: Job, run: int, watch: Watch) -> tuple[LearnerRollout, list[Score]]:
    rollout = LearnerRollout(job.problem, job.settings, run)
    if job.settings.log:
        rollout.learner.start_from(transitions_for(rollout.spec, job.settings.log))
    probed = run == 0 and not job.problem.compiled  # it pays for the step that showed what the rewards are like
    return rollout, [point[0] for point in learn(replace(job, runs=(run,)), rollout, max(job.steps - probed, 1), watch)]


def _run_batch(job: Job, watch: Watch) -> list[RunResult]:
    problem, settings = job.problem, job.settings
    batch = new_batch(problem, settings, job.runs)
    batch.counting = settings.curves
    points = learn(job, batch_rollout(problem, batch, job.loop), job.steps, watch)
    results = [RunResult(None, batch.spec.episodic, [point[at] for point in points]) for at in range(len(job.runs))]
    for at, run in enumerate(job.runs):
        if job.keeps_policy(run):
            results[at].policy = labelled(TabularPolicy(batch.copy([at])), settings, run, False)
    if settings.eval_steps:
        scores = score_batch(problem, settings, batch, "cuda" if job.loop == "cuda" else "general", watch)
        for result, score in zip(results, scores, strict=True):
            result.score = score
    return results


def _run_one(job: Job, run: int, watch: Watch) -> RunResult:
    rollout, curve = learn_one(job, run, watch)
    learner, world = rollout.learner, rollout.inner
    result = RunResult(episodic=rollout.spec.episodic or world.episodes > 0, curve=curve, longest=world.longest)
    if not (job.settings.eval_steps or job.keep_policy):
        return result
    if job.settings.method != "compromise":
        return _scored(job, run, result, learner.policy(), [], watch)
    if job.settings.curves and run == 0:
        result.model = learner.model()
    policy, optima = learner.finish()
    return _scored(job, run, result, policy, optima, watch)


def _scored(job: Job, run: int, result: RunResult, policy: Policy, optima: list[Policy], watch: Watch) -> RunResult:
    problem, settings = job.problem, job.settings

    def ready(policy: Policy) -> Policy:
        policy = labelled(policy, settings, run, result.episodic)
        policy.about |= {"longest_episode": result.longest} if result.longest and not problem.world.max_steps else {}
        return policy

    policy = ready(policy)
    result.policy, result.learner = policy if job.keeps_policy(run) else None, policy.about.get("learner")
    if settings.eval_steps:
        result.score = score_policy(problem, settings, policy, run, watch)
    if policy.findings and result.score:
        result.surprised = surprised(policy.findings, result.score, result.episodic)
        if result.surprised.any() and not is_solved(problem, settings):
            policy.findings = policy.findings.unproved()
    result.findings = policy.findings
    if job.optima and not (policy.findings and policy.findings.proved):
        half = replace(settings, eval_steps=max((settings.eval_steps or 0) // 2, 1))
        for optimum in map(ready, optima):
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
