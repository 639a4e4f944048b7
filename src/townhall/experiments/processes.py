"""Running tasks that hold the interpreter lock: in this process, joined by others once the job proves long."""

import functools
import os
import pickle
import signal
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any

import loky

from . import parcels
from .jobs import Task, Watch

# A helper takes seconds to start and about 200 MB, so there is one for every so much work that is left.
SECONDS_PER_HELPER = 10.0
_FEW = 4  # a job that is too short for this many gets only one, which keeps everyday jobs within 500 MB
_SECONDS_BETWEEN_CHECKS = 0.05
_SAMPLES = 5  # of the time that a step takes, before it is trusted


def map_with_helpers(
    function: Callable[[Any, Watch], Any], tasks: Sequence[Task], cores: int, watch: Watch
) -> list[Any]:
    crew = _Crew(function, tasks, cores - 1, watch)
    try:
        return crew.work()
    finally:
        crew.dismiss()


class _Crew:
    """If a helper fails, for whatever reason, its task is done here, where a true error shows with its traceback."""

    def __init__(self, function: Callable[[Any, Watch], Any], tasks: Sequence[Task], most: int, watch: Watch) -> None:
        self.function, self.tasks, self.most, self.watch = function, tasks, most, watch
        self.waiting, self.results = deque(range(len(tasks))), dict[int, Any]()
        self.left = sum(task.work for task in tasks)
        self.helpers: list[Any] = []
        self.busy: dict[Future[bytes], tuple[Any, int]] = {}
        self.step_times: deque[float] = deque(maxlen=50)
        self.checked, self.steps = time.perf_counter(), 0

    def work(self) -> list[Any]:
        while self.waiting or self.busy:
            if self.waiting:
                number = self.waiting.popleft()
                self.results[number] = self.function(self.tasks[number], self._tick)
            else:
                wait(self.busy, _SECONDS_BETWEEN_CHECKS)
                self._collect()
        return [self.results[number] for number in range(len(self.tasks))]

    def dismiss(self) -> None:
        for helper in self.helpers:
            helper.shutdown(kill_workers=True)

    def _tick(self, steps: int) -> None:
        self.watch(steps)
        self.left, self.steps = self.left - steps, self.steps + steps
        if self.steps and (seconds := time.perf_counter() - self.checked) >= _SECONDS_BETWEEN_CHECKS:
            self.step_times.append(seconds / self.steps)
            self._collect()
            self._hire()
            self.checked, self.steps = time.perf_counter(), 0

    def _hire(self) -> None:
        if len(self.step_times) < _SAMPLES:
            return
        seconds_left = self.left * statistics.median(self.step_times)  # a median leaves out compiling and solving
        earned = int(seconds_left / SECONDS_PER_HELPER)
        while self.waiting and len(self.helpers) < min(
            self.most, earned if earned >= _FEW else seconds_left >= SECONDS_PER_HELPER / 2
        ):
            if not (self.helpers or parcels.can_travel(self.tasks[0].problem.world)):
                self.most = 0
                return
            # Ctrl-C goes to every process of the terminal, and is for this one to act on.
            helper = loky.ProcessPoolExecutor(1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
            self.helpers.append(helper)
            self._hand_out(helper)

    def _hand_out(self, helper: Any) -> None:
        try:
            parcel = parcels.pack(self.function, self.tasks[self.waiting[0]])
            future = helper.submit(_help, os.getpid(), parcels.edition(), parcel)
        except Exception:
            self.most = 0
        else:
            self.busy[future] = helper, self.waiting.popleft()

    def _collect(self) -> None:
        for future in [future for future in self.busy if future.done()]:
            helper, number = self.busy.pop(future)
            if future.exception():
                self.waiting.appendleft(number)
                self.most = 0
                continue
            self.results[number] = pickle.loads(future.result())
            self.left -= self.tasks[number].work
            self.watch(self.tasks[number].work)
            if self.waiting:
                self._hand_out(helper)


def _help(parent: int, edition: str, parcel: bytes) -> bytes:
    """Runs in a helper."""
    _settle_in(parent)
    return parcels.work_on(edition, parcel)


@functools.cache
def _settle_in(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    os.dup2(2, 1)  # what an environment prints must not spoil --json
    if os.name == "posix":  # where a process that loses its parent gets another
        threading.Thread(target=end_with_parent, daemon=True).start()
