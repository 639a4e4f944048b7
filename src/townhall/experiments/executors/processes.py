"""Running tasks that hold the interpreter lock: in this process, joined by workers once the job proves long."""

import os
import signal
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import loky

from ...core.progress import Watch
from ...errors import whole
from . import pickling
from .tasks import Task, must_run_here

Result = TypeVar("Result")

MOST_WORKERS = 4096
SECONDS_PER_WORKER = 10.0  # of work that is left, since a worker takes seconds to start and about 200 MB
SECONDS_BETWEEN_POLLS = 0.05
_FEW_WORKERS = 4  # a job that is too short for this many gets only one, which keeps everyday jobs within 500 MB
_TIMINGS_NEEDED = 5  # for a median that leaves out compiling and solving


def cores_for(workers: int | None) -> int:
    """As many as the user asked for, or else all."""
    return loky.cpu_count() if workers is None else whole("workers", workers, 1, MOST_WORKERS)


def map_on_processes(
    function: Callable[[Any, Watch], Result], tasks: Sequence[Task], cores: int, watch: Watch
) -> list[Result]:
    """If a worker fails, for whatever reason, its task is run here, where a true error shows with its traceback."""
    with ExitStack() as cleanup, tasks[0].problem.workers.shared_by(len(tasks)):
        return _GrowingPool(function, tasks, cores - 1, watch, cleanup).run()


class _GrowingPool:
    """Times the steps that this process takes, and adds as many workers as the rest of the job is worth."""

    def __init__(
        self, function: Callable[[Any, Watch], Any], tasks: Sequence[Task], limit: int, watch: Watch, cleanup: ExitStack
    ) -> None:
        self.function, self.tasks, self.limit, self.watch, self.cleanup = function, tasks, limit, watch, cleanup
        self.queue, self.results = deque(range(len(tasks))), dict[int, Any]()
        self.running: dict[Future[bytes], tuple[Executor, int]] = {}
        self.workers, self.steps_left = 0, sum(task.work for task in tasks)
        self.step_times: deque[float] = deque(maxlen=50)
        self.polled_at, self.steps_since_poll = time.perf_counter(), 0

    def run(self) -> list[Any]:
        # Asking makes a second environment, which would end a running episode where a process has one simulation.
        with self._growing_no_more_on_failure():
            self.limit *= not must_run_here(self.tasks[0])
        while self.queue or self.running:
            if self.queue:
                index = self.queue.popleft()
                self.results[index] = self.function(self.tasks[index], self._watch_and_poll)
            else:
                wait(self.running, SECONDS_BETWEEN_POLLS)
                self._collect()
        return [self.results[index] for index in range(len(self.tasks))]

    def _watch_and_poll(self, steps: int) -> None:
        self.watch(steps)
        self.steps_left -= steps
        self.steps_since_poll += steps
        if self.steps_since_poll and (seconds := time.perf_counter() - self.polled_at) >= SECONDS_BETWEEN_POLLS:
            self.step_times.append(seconds / self.steps_since_poll)
            self._collect()
            if len(self.step_times) >= _TIMINGS_NEEDED:
                self._grow(_workers_for(self.steps_left * statistics.median(self.step_times)))
            self.polled_at, self.steps_since_poll = time.perf_counter(), 0

    def _grow(self, wanted: int) -> None:
        more = min(min(wanted, self.limit) - self.workers, len(self.queue))
        if more <= 0:
            return
        with self._growing_no_more_on_failure():
            # An executor of their own, since loky resizes one only when it is idle.
            executor = new_executor(more)
            self.cleanup.callback(executor.shutdown, kill_workers=True)
            self.workers += more
            for _ in range(more):
                self._submit_next(executor)

    def _submit_next(self, executor: Executor) -> None:
        future, _ = pickling.submit(executor, self.function, self.tasks[self.queue[0]])
        self.running[future] = executor, self.queue.popleft()

    @contextmanager
    def _growing_no_more_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # the task cannot be pickled, a second environment cannot be made, or a worker has died
            self.limit = 0

    def _collect(self) -> None:
        for future in [future for future in self.running if future.done()]:
            executor, index = self.running.pop(future)
            if future.exception():
                self.queue.appendleft(index)
                self.limit = 0
                continue
            self.results[index] = pickling.loads(future.result())
            self.steps_left -= self.tasks[index].work
            self.watch(self.tasks[index].work)
            if self.queue:
                with self._growing_no_more_on_failure():
                    self._submit_next(executor)


def new_executor(workers: int) -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),))


def _workers_for(seconds: float) -> int:
    workers = int(seconds / SECONDS_PER_WORKER)
    return workers if workers >= _FEW_WORKERS else int(seconds >= SECONDS_PER_WORKER / 2)


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process of the terminal; the parent acts on it
    os.dup2(2, 1)  # what an environment prints must not spoil --json
    if os.name == "posix":  # where a process that loses its parent gets another
        threading.Thread(target=exit_with_parent, daemon=True).start()
