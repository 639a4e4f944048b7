"""Running tasks on a Dask cluster, or through any other `concurrent.futures.Executor`."""

import logging
import pickle
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import closing, contextmanager
from importlib import metadata
from typing import Any

from ..errors import InputError, WrongType
from . import parcels
from .jobs import Task, Watch

SECONDS_TO_CONNECT, SECONDS_FOR_A_WORKER = 5, 20
_BYTES_UNDER_WAY = 100e6  # each task carries its world, which can be a large table


def survey(cluster: Any) -> int | None:
    """Check that the cluster can take work, and return its number of threads, where that is known."""
    if isinstance(cluster, Executor):
        _check_versions(lambda *call: {"of the executor": cluster.submit(*call).result()})
        return None
    with _client(cluster) as client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
        except TimeoutError:
            address = client.scheduler.address
            raise InputError(f"The cluster has no workers. Start some with: dask worker {address}") from None
        _check_versions(client.run)
        return sum(client.nthreads().values())


def map_on(cluster: Any, function: Callable[[Any, Watch], Any], tasks: Sequence[Task], watch: Watch) -> list[Any]:
    if tasks and not parcels.can_travel(tasks[0].problem.world):
        raise InputError(
            "Workers must make their own environments, since a copy can lose its state. "
            "In place of the object, give its id or a function that makes a new one."
        )
    if isinstance(cluster, Executor):
        return _map_through(cluster, function, tasks, watch)
    from distributed import KilledWorker

    with _client(cluster) as client:
        try:
            return _map_through(client.get_executor(pure=False), function, tasks, watch)
        except KilledWorker:
            raise InputError("Several workers died on the same task. They may need more memory.") from None
        except CancelledError:
            raise InputError("The cluster dropped the job: its scheduler has stopped, or was restarted.") from None


def _map_through(
    executor: Executor, function: Callable[[Any, Watch], Any], tasks: Sequence[Task], watch: Watch
) -> list[Any]:
    waiting, results, under_way = deque(range(len(tasks))), {}, 0
    sent: dict[Future[bytes], tuple[int, int]] = {}
    try:
        while waiting or sent:
            while waiting and under_way < _BYTES_UNDER_WAY:
                parcel = parcels.pack(function, tasks[waiting[0]])
                sent[executor.submit(parcels.work_on, parcels.edition(), parcel)] = waiting[0], len(parcel)
                under_way += len(parcel)
                waiting.popleft()
            for future in wait(sent, 0.2, FIRST_COMPLETED).done:  # a time-out lets Ctrl-C through on every platform
                number, size = sent.pop(future)
                results[number], under_way = pickle.loads(future.result()), under_way - size
                watch(tasks[number].work)
    except BrokenExecutor:  # unlike Dask, such a pool does not outlive the death of a worker
        warnings.warn("The executor has broken down, so the rest of the job runs in this process.", stacklevel=1)
        results |= {number: function(task, watch) for number, task in enumerate(tasks) if number not in results}
    finally:
        for future in sent:
            future.cancel()
    return [results[number] for number in range(len(tasks))]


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


def _check_versions(on_each_worker: Callable[..., dict[str, Any]]) -> None:
    """First with the standard library alone, since another version may lack this module."""
    ours = metadata.version("townhall")
    try:
        versions = on_each_worker(metadata.version, "townhall")
    except metadata.PackageNotFoundError:
        raise InputError(f"A worker does not have townhall. Install version {ours} on every one.") from None
    for worker, version in versions.items():
        if version != ours:
            raise InputError(
                f"The worker {worker} has townhall version {version}, but this program has {ours}. "
                "Install the same on both."
            )
