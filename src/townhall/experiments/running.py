"""Sharing jobs out among this machine's cores."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from ..errors import whole
from ..learning.mind import MIXED
from ..worlds.compiled import CompiledWorld
from .in_compiled import CompiledArena
from .in_gymnasium import GymnasiumArena
from .jobs import Job, RunResult, Watch
from .problem import Problem

Progress = Callable[[float], None]  # told the share that is done

Result = TypeVar("Result")

_BATCH_BYTES = 32e6
_BATCH_STEPS = 5e6


class Task(Protocol):
    @property
    def problem(self) -> Problem: ...

    @property
    def work(self) -> int: ...


def arena_for(problem: Problem) -> CompiledArena | GymnasiumArena:
    return CompiledArena(problem) if isinstance(problem.world, CompiledWorld) else GymnasiumArena(problem)


def run_job(job: Job, watch: Watch = lambda steps: None) -> list[RunResult]:
    return arena_for(job.problem).run(job, watch)


@dataclass(frozen=True)
class Venue:
    """Where work runs. Results do not depend on it."""

    workers: int | None = None
    progress: Progress | None = None

    @property
    def cores(self) -> int:
        if self.workers is not None:
            return whole("workers", self.workers, 1, 4096)
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def loop(self, problem: Problem, steps: int, runs: int, methods: int) -> str:
        """A tailored loop takes seconds to compile, once for each method and shape, and runs a few times faster."""
        cells, total = problem.actions.count * len(problem.goals), steps * runs
        alone = methods <= 2 and total >= (100_000 if runs > 1 else 1_000_000)
        return "tailored" if cells <= 10_000 and (alone or total * (10 + cells) > 1e9) else "general"

    def run_jobs(self, jobs: Sequence[Job]) -> list[list[RunResult]]:
        parts = [batches(job, self.cores) for job in jobs]
        results = iter(self.map(run_job, [part for job in parts for part in job]))
        return [[result for _ in job for result in next(results)] for job in parts]

    def map(self, function: Callable[[Any, Watch], Result], tasks: Sequence[Task]) -> list[Result]:
        """`function(task, watch)` for each task, in order."""
        total, done, stop, lock = sum(task.work for task in tasks), 0, threading.Event(), threading.Lock()

        def watch(steps: int) -> None:
            nonlocal done
            if stop.is_set():
                raise CancelledError
            if self.progress:
                with lock:
                    done += steps
                    self.progress(min(done / total, 1))

        if not (tasks and isinstance(tasks[0].problem.world, CompiledWorld)):  # Python gains nothing from threads
            return [function(task, watch) for task in tasks]
        pool = ThreadPoolExecutor(self.cores)
        try:
            futures = [pool.submit(function, task, watch) for task in tasks]
            pending = set(futures)
            while pending:  # a time-out lets Ctrl-C through on every platform
                finished, pending = wait(pending, 0.2, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
            return [future.result() for future in futures]
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)


def batches(job: Job, workers: int) -> list[Job]:
    """A job in parts that fit in memory and keep all workers busy."""
    runs, problem, method = job.runs, job.problem, job.settings.method
    if not isinstance(problem.world, CompiledWorld):
        size = 1
    elif method.family == MIXED:
        size = 1 if problem.table is None else len(runs)
    else:
        design = CompiledArena(problem).design(job.settings.gamma)
        views = [seat.view for seat in design.voices(method, 0)] + [design.whole] * method.whole_w
        run_bytes = 16 * design.actions * sum(design.states_in(view) or min(job.steps, 1e6) for view in views)
        most = max(min(_BATCH_BYTES // run_bytes, max(_BATCH_STEPS // job.steps, 2)), 1)
        size = math.ceil(len(runs) / (workers * math.ceil(len(runs) / (workers * most))))
        size += size % 2 * (2 < size < most)  # runs go in pairs
    return [replace(job, runs=runs[start : start + size]) for start in range(0, len(runs), size)]
