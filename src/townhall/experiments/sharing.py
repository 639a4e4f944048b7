"""Learning once for all the one-step rules that would learn the same values."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.settings import Settings
from ..rules.arbiters import ARBITERS
from ..rules.explorers import TakingTurns
from .jobs import Job, RunResult
from .scheduling import Scheduler


def shares_values(settings: Settings) -> bool:
    """Whether what it learns depends on neither its rule nor its strengths."""
    in_turns = settings.learner == "neural" or isinstance(settings.explorer, TakingTurns)
    return in_turns and settings.bootstrap == "own" and settings.method in ARBITERS


def plain_job(job: Job) -> Job:
    """The one that learns for every job that shares values with `job`."""
    problem = job.problem.with_strengths([1] * len(job.problem.goals))
    settings = replace(job.settings, method="worst-unhappiness", random_rate=None, indifference=None)
    return replace(job, problem=problem, settings=settings)


def run_jobs(scheduler: Scheduler, jobs: Sequence[Job], later: int = 0) -> list[list[RunResult]]:
    """The results of each of one study's `jobs`, which are just what it would get alone."""
    sharing = [job for job in jobs if shares_values(job.settings)]
    alone = [job for job in jobs if not shares_values(job.settings)]
    if not sharing:
        return scheduler.run_jobs(jobs, later)
    *results, shared = scheduler.run_jobs([*alone, replace(plain_job(sharing[0]), readers=tuple(sharing))], later)
    by_job = dict(zip(alone, results, strict=True)) | {
        job: shared[at :: len(sharing)] for at, job in enumerate(sharing)
    }
    return [by_job[job] for job in jobs]
