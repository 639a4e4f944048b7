"""Running tasks that release the interpreter lock, as compiled loops do, on a pool of threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import nullcontext
from typing import Any, TypeVar

from ...core.progress import Watch
from .tasks import Task

Result = TypeVar("Result")


def map_on_threads(
    function: Callable[[Any, Watch], Result], tasks: Sequence[Task], cores: int, device: str, watch: Watch
) -> list[Result]:
    """A task runs on `device`, unless it has a `loop` of its own. An error in one stops the others."""
    pool, stop = ThreadPoolExecutor(cores), threading.Event()
    gpu_tasks = threading.Semaphore(2)  # they are large: one is on the card, and one is being laid out

    def watch_or_stop(steps: int) -> None:
        if stop.is_set():
            raise CancelledError
        watch(steps)

    def run(task: Task) -> Result:
        with gpu_tasks if getattr(task, "loop", device) == "cuda" else nullcontext():
            watch_or_stop(0)
            return function(task, watch_or_stop)

    try:
        futures = [pool.submit(run, task) for task in tasks]
        pending = set(futures)
        while pending:  # a time-out lets Ctrl-C through on every platform
            finished, pending = wait(pending, 0.2, FIRST_EXCEPTION)
            for future in finished:
                future.result()
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)
