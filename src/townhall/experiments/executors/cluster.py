"""Running tasks on a Dask cluster, or through any other `concurrent.futures.Executor`."""

import logging
import platform
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import closing, contextmanager
from importlib import metadata
from typing import Any, TypeVar

from ...core.progress import Watch
from ...errors import InputError, WrongType
from . import pickling
from .tasks import Task, must_run_here
from .versions import check_versions, versions

Result = TypeVar("Result")

SECONDS_TO_CONNECT, SECONDS_FOR_A_WORKER = 5, 20
_BYTES_UNDER_WAY = 100e6  # each task carries its world, which can be a large table


def survey(cluster: Any) -> int | None:
    """Check that the cluster can take work, and return its number of threads, where that is known."""
    if isinstance(cluster, Executor):
        _check_workers(lambda *call: {"of the executor": cluster.submit(*call).result()})
        return None
    with _client(cluster) as client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
        except TimeoutError:
            address = client.scheduler.address
            raise InputError(f"The cluster has no workers. Start some with: dask worker {address}") from None
        _check_workers(client.run)
        return sum(client.nthreads().values())


def map_on_cluster(
    cluster: Any, function: Callable[[Any, Watch], Result], tasks: Sequence[Task], watch: Watch
) -> list[Result]:
    if tasks and must_run_here(tasks[0]):
        raise InputError(
            "Workers must make their own environments, since a copy can lose its state. "
            "In place of the object, give its id or a function that makes a new one."
        )
    if isinstance(cluster, Executor):
        return _map_on_executor(cluster, function, tasks, watch)
    from distributed import KilledWorker

    with _client(cluster) as client:
        try:
            return _map_on_executor(client.get_executor(pure=False), function, tasks, watch)
        except KilledWorker:
            raise InputError("Several workers died on the same task. They may need more memory.") from None
        except CancelledError:
            raise InputError("The cluster dropped the job: its scheduler has stopped, or was restarted.") from None


def _map_on_executor(
    executor: Executor, function: Callable[[Any, Watch], Any], tasks: Sequence[Task], watch: Watch
) -> list[Any]:
    queue, results, under_way = deque(range(len(tasks))), {}, 0
    sent: dict[Future[bytes], tuple[int, int]] = {}
    try:
        while queue or sent:
            while queue and under_way < _BYTES_UNDER_WAY:
                future, size = pickling.submit(executor, function, tasks[queue[0]])
                sent[future], under_way = (queue.popleft(), size), under_way + size
            for future in wait(sent, 0.2, FIRST_COMPLETED).done:  # a time-out lets Ctrl-C through on every platform
                index, size = sent.pop(future)
                results[index], under_way = pickling.loads(future.result()), under_way - size
                watch(tasks[index].work)
    except BrokenExecutor:  # unlike Dask, such a pool does not outlive the death of a worker
        warnings.warn("The executor has broken down, so the rest of the job runs in this process.", stacklevel=1)
        results |= {index: function(task, watch) for index, task in enumerate(tasks) if index not in results}
    finally:
        for future in sent:
            future.cancel()
    return [results[index] for index in range(len(tasks))]


@contextmanager
def _client(cluster: Any) -> Iterator[Any]:
    """The user's own client, which stays open, or one for an address or a Dask cluster object."""
    if hasattr(cluster, "get_executor"):
        yield cluster
        return
    address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str):
        raise WrongType(f"cluster must be a scheduler's address, a Dask client or an Executor, not {cluster!r}.")
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError('A cluster needs an extra: in its checkout, pip install ".[cluster]".') from None
    if not re.fullmatch(r"(\w+://)?[^/]+:\d+/?|inproc://.+", address):
        raise InputError(f"A scheduler's address has a host and a port, as in tcp://127.0.0.1:8786, not {address!r}.")
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}. Is it running? ({error})") from None
    # Dask would log a traceback for each attempt to reach a scheduler that has stopped.
    with silence_logging_cmgr(logging.CRITICAL), closing(client):
        yield client


def _check_workers(on_each_worker: Callable[..., dict[str, Any]]) -> None:
    """With the standard library alone, since a worker that differs may be unable to import this module."""
    for worker, (major, minor, _) in on_each_worker(platform.python_version_tuple).items():
        check_versions(f"The worker {worker}", {"Python": f"{major}.{minor}"}, versions())
    try:
        installed = on_each_worker(metadata.version, "townhall")
    except metadata.PackageNotFoundError:
        ours = metadata.version("townhall")
        raise InputError(f"A worker does not have townhall. Install version {ours} on every one.") from None
    for worker, version in installed.items():
        check_versions(f"The worker {worker}", {"townhall version": version}, versions())
