"""Sharing jobs out: among this machine's cores, to a GPU, or to a cluster."""

import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..envs.compiled import CompiledWorld
from ..errors import InputError, whole
from ..jit.gpu import check_device
from ..learning.mind import MIXED
from .checkpoints import Folder, run_kept
from .executors.tasks import Task
from .executors.threads import map_on_threads
from .in_compiled import CompiledArena
from .in_gymnasium import GymnasiumArena
from .jobs import Job, RunResult, Watch
from .problem import Problem

Progress = Callable[[float], None]  # told the share that is done

Result = TypeVar("Result")

_BATCH_BYTES = 32e6
_BATCH_STEPS = 5e6
GPU_BATCH_BYTES = 4e9  # on the host; `live_on_gpu` cuts a batch further if the card is smaller


def arena_for(problem: Problem, gpu: bool = False) -> CompiledArena | GymnasiumArena:
    return CompiledArena(problem, gpu) if isinstance(problem.world, CompiledWorld) else GymnasiumArena(problem)


def run_job(job: Job, watch: Watch = lambda steps: None) -> list[RunResult]:
    return arena_for(job.problem, job.loop == "cuda").run(job, watch)


@dataclass(frozen=True)
class Venue:
    """Where work runs. Results do not depend on it, but for a GPU's rounding.

    `cluster` is a Dask scheduler's address, a Dask client or an `Executor`; `executor` is another name for it.
    """

    workers: int | None = None
    progress: Progress | None = None
    device: str = "cpu"
    cluster: Any = None
    executor: Any = None
    folder: Folder | None = None  # that keeps each task's progress and result

    def __post_init__(self) -> None:
        if self.cluster is not None and self.executor is not None:
            raise InputError("Give either cluster or executor, not both.")
        if self.device == "cuda" and self._remote is not None:
            raise InputError("Give either the device cuda or a cluster, not both.")
        check_device(self.device)

    @property
    def _remote(self) -> Any:
        return self.executor if self.cluster is None else self.cluster

    @functools.cached_property
    def cores(self) -> int:
        """How many tasks run at once."""
        given = None if self.workers is None else whole("workers", self.workers, 1, 4096)
        local = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        if self._remote is None:
            return given or local
        from .executors.cluster import survey

        return survey(self._remote) or given or local

    @property
    def batch_cores(self) -> int:
        """How many to cut work up for. Resumed work must be cut as it was before."""
        return self.folder.cores if self.folder else self.cores

    def loop(self, problem: Problem, steps: int, runs: int, methods: int) -> str:
        """A tailored loop takes seconds to compile, once for each method and shape, and runs a few times faster."""
        if self.device == "cuda":
            if not isinstance(problem.world, CompiledWorld):
                raise InputError(
                    f"{problem.name} cannot run on a GPU, since it or its goals are Python code. The device cuda "
                    "takes a built-in world, a TableWorld or a CompiledWorld, with goals that have no functions."
                )
            return "cuda"
        cells, total = problem.actions.count * len(problem.goals), steps * runs
        alone = methods <= 2 and total >= (100_000 if runs > 1 else 1_000_000)
        return "tailored" if cells <= 10_000 and (alone or total * (10 + cells) > 1e9) else "general"

    def run_jobs(self, jobs: Sequence[Job]) -> list[list[RunResult]]:
        parts = [batches(self._placed(job), self.batch_cores) for job in jobs]
        results = iter(self.map(run_job, [part for job in parts for part in job]))
        return [[result for _ in job for result in next(results)] for job in parts]

    def map(self, function: Callable[[Any, Watch], Result], tasks: Sequence[Task]) -> list[Result]:
        """`function(task, watch)` for each task, in order."""
        if self.folder:
            function, tasks = run_kept, self.folder.keep(function, tasks)
        total, done, lock, cores = sum(task.work for task in tasks), 0, threading.Lock(), self.cores

        def watch(steps: int) -> None:
            nonlocal done
            if self.progress:
                with lock:
                    done += steps
                    self.progress(min(done / total, 1))

        if self._remote is not None:
            from .executors.cluster import map_on_cluster

            return map_on_cluster(self._remote, function, tasks, watch)
        if tasks and isinstance(tasks[0].problem.world, CompiledWorld):
            return map_on_threads(function, tasks, cores, self.device, watch)
        if min(cores, len(tasks)) <= 1:
            return [function(task, watch) for task in tasks]
        from .executors.processes import map_on_processes

        return map_on_processes(function, tasks, cores, watch)

    def _placed(self, job: Job) -> Job:
        """The compromise solves between short stretches of a single run, which would leave a GPU idle."""
        if job.loop == "cuda" and job.settings.method.family == MIXED:
            return replace(job, loop=Venue().loop(job.problem, job.steps, len(job.runs), 1))
        return job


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
        if job.loop == "cuda":
            most, workers = max(GPU_BATCH_BYTES // (run_bytes + 4 * problem.world.state_size), 1), 1
        size = math.ceil(len(runs) / (workers * math.ceil(len(runs) / (workers * most))))
        size += size % 2 * (2 < size < most)  # runs go in pairs
    return [replace(job, runs=runs[start : start + size]) for start in range(0, len(runs), size)]
