"""Sharing jobs out: among this machine's cores, to a GPU, or to a cluster."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..core.progress import Watch
from ..core.settings import Settings
from ..errors import InputError
from ..jit.gpu import check_device
from ..learners.keys import dense_states
from ..learners.tabular.methods import method_of
from .executors.processes import cores_for, map_on_processes
from .executors.tasks import Task
from .executors.threads import map_on_threads
from .jobs import Job, RunResult
from .problem import Problem
from .resuming.checkpoints import Resumable
from .resuming.folders import Folder
from .rollouts import runs_in_batches
from .runner import run_job

Progress = Callable[[float], None]  # told the share that is done
Result = TypeVar("Result")

_BATCH_BYTES, _BATCH_STEPS = 32e6, 5e6  # a batch stays near the cache, and is short enough for workers to end together
GPU_BATCH_BYTES = 4e9  # on the host; `run_on_gpu` cuts a batch further if the card is smaller
_CELL_BYTES, _MOST_ROWS = 16, 1e6  # a value and its visits; and a guess at the states that a large view meets
# A specialised loop takes seconds to compile. It pays from so many steps of a method or two, or values read.
_STEPS_OF_RUNS, _STEPS_OF_ONE_RUN, _VALUES_READ = 100_000, 1_000_000, 1e9
_MOST_UNROLLED = 10_000  # actions × goals
_NEARLY_DONE = 0.999  # the steps are only foreseen, and other work follows them


@dataclass(frozen=True)
class Scheduler:
    """Where work runs. Results do not depend on it, but for a GPU's rounding."""

    workers: int | None = None
    progress: Progress | None = None
    device: str = "cpu"
    cluster: Any = None
    folder: Folder | None = None  # that keeps each task's progress and result

    @classmethod
    def of(cls, settings: Settings) -> "Scheduler":
        if settings.cluster is not None and settings.executor is not None:
            raise InputError("Give either cluster or executor, not both.")
        cluster = settings.executor if settings.cluster is None else settings.cluster
        if settings.device == "cuda" and cluster is not None:
            raise InputError("Give either the device cuda or a cluster, not both.")
        return cls(settings.workers, settings.progress, settings.device, cluster)

    @functools.cached_property
    def cores(self) -> int:
        """How many tasks run at once."""
        local = cores_for(self.workers)
        if self.cluster is None:
            return local
        from .executors.cluster import survey

        return survey(self.cluster) or local

    def loop(self, problem: Problem, steps: int, runs: int, methods: int) -> str:
        """For a batch; see `BatchRollout`."""
        if self.device == "cuda" and problem.compiled:
            check_device(self.device)
            return "cuda"
        cells, total = problem.actions.count * len(problem.goals), steps * runs
        alone = methods <= 2 and total >= (_STEPS_OF_RUNS if runs > 1 else _STEPS_OF_ONE_RUN)
        return (
            "specialised" if cells <= _MOST_UNROLLED and (alone or total * (10 + cells) > _VALUES_READ) else "general"
        )

    def watch(self, total: int, done: int = 0) -> Watch:
        """Tells `progress` the share of `total` steps that is done. Only whoever ends the work tells it 1."""
        lock = threading.Lock()

        def watch(steps: int) -> None:
            nonlocal done
            if self.progress:
                with lock:
                    done += steps
                    self.progress(min(done / total, _NEARLY_DONE))

        return watch

    def run_jobs(self, jobs: Sequence[Job], later: int = 0) -> list[list[RunResult]]:
        cores = self.folder.cores if self.folder else self.cores  # resumed work must be cut as it was before
        parts = [tasks_of(job, cores) for job in jobs]
        results = iter(self.map(run_job, [part for job in parts for part in job], later))
        return [[result for _ in job for result in next(results)] for job in parts]

    def map(self, function: Callable[[Any, Watch], Result], tasks: Sequence[Task], later: int = 0) -> list[Result]:
        """`function(task, watch)` for each task, in order. Progress leaves room for steps that come `later`."""
        if self.folder:
            function, tasks = Resumable.run, self.folder.keep(function, tasks)
        watch, cores = self.watch(sum(task.work for task in tasks) + later), self.cores
        if self.cluster is not None:
            from .executors.cluster import map_on_cluster

            return map_on_cluster(self.cluster, function, tasks, watch)
        if tasks and getattr(tasks[0].problem, "compiled", None):
            return map_on_threads(function, tasks, cores, self.device, watch)
        if min(cores, len(tasks)) <= 1:
            return [function(task, watch) for task in tasks]
        return map_on_processes(function, tasks, cores, watch)


def tasks_of(job: Job, workers: int) -> list[Job]:
    """A job in parts that fit in memory and keep all workers busy."""
    runs, problem, method = job.runs, job.problem, method_of(job.settings.method)
    if not runs_in_batches(problem, job.settings):
        # A table is solved once for all runs. The compromise works between short stretches, which would idle a GPU.
        size, job = len(runs) if problem.compiled and problem.table else 1, replace(job, loop="general")
    else:
        assert problem.compiled
        spec = problem.spec(job.settings)
        views = ([spec.layout.whole] if method.sole else spec.layout.views) + [spec.layout.whole] * method.whole_w
        rows = sum(dense_states(spec, view) or min(job.steps, _MOST_ROWS) for view in views)
        run_bytes = _CELL_BYTES * spec.actions.count * rows
        most = max(min(_BATCH_BYTES // run_bytes, max(_BATCH_STEPS // job.steps, 2)), 1)
        if job.loop == "cuda":
            most, workers = max(GPU_BATCH_BYTES // (run_bytes + 4 * problem.compiled.state_size), 1), 1
        size = math.ceil(len(runs) / (workers * math.ceil(len(runs) / (workers * most))))
        size += size % 2 * (2 < size < most)  # runs go in pairs
    return [replace(job, runs=runs[start : start + size]) for start in range(0, len(runs), size)]
