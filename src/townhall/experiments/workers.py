"""Playing a slow simulator's turns ahead of time, in other processes. Results do not depend on them."""

import atexit
import functools
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from ..core.turns import PolicyTurn
from ..envs.environment import Environment
from ..errors import InputError
from .executors import pickling
from .executors.processes import new_executor
from .recording import Readers, Recording, record

MOST_TURNS = 32  # that are played side by side, and so the most workers: each takes about 200 MB
SLOW_STEP = 5e-4  # seconds: ten times what it costs to send a step back and to go over it again
WORTH_WORKERS = 2.0  # seconds of slow steps, which is about what a worker takes to start
_TIMINGS_NEEDED = 3  # the first turns may be slow only because something is compiled


class Workers:
    """Turns are timed here, until one is fast or it is worth starting `cores` workers.

    Those must first repeat a turn exactly, all at once, which fails if a world remembers earlier episodes or its copies
    share one server. If a worker fails, for whatever reason, its turn is played here, where a true error shows with its
    traceback.
    """

    def __init__(self, cores: int = 1) -> None:
        self.cores, self._useful = cores, True
        self._timings: list[float] = []
        self._pool: _Pool | None = None
        self._sample: tuple[Readers, PolicyTurn, Recording] | None = None  # that the workers have yet to repeat
        self._ahead: dict[int, Future[Recording]] = {}

    def recordings(
        self, world: Environment, readers: Readers, turns: Sequence[PolicyTurn], wanted: Callable[[PolicyTurn], bool]
    ) -> Iterator[tuple[PolicyTurn, Recording | None]]:
        """The turns that are `wanted`, in order. One that comes without a recording has yet to be played."""
        self._drop_ahead()
        for number, turn in enumerate(turns):
            if wanted(turn):
                yield turn, self._recording(world, readers, turns, number)
            elif number in self._ahead:
                self._ahead.pop(number).cancel()

    @contextmanager
    def shared_by(self, tasks: int) -> Iterator[None]:
        """Meanwhile so many tasks run at once, each with its share of the cores."""
        self.close()
        cores, self.cores = self.cores, max(self.cores // tasks, 1)
        try:
            yield
        finally:
            self.cores = cores
        self.close()  # since it has too few workers for what follows

    def close(self, kill: bool = False) -> None:
        self._drop_ahead()
        pool, self._pool = self._pool, None
        if pool:
            pool.close(kill)

    def _recording(
        self, world: Environment, readers: Readers, turns: Sequence[PolicyTurn], number: int
    ) -> Recording | None:
        if not (self.cores > 1 and world.maker and self._useful):
            return None
        try:
            if pool := self._ready_pool(world):
                self._ahead = self._ahead or dict(enumerate(pool.submit(readers, turns[number:]), number))
                return self._ahead.pop(number).result()
        except Exception as error:  # the user's code can raise anything
            self._useful = False
            self.close(kill=True)
            fault = f"{world.name} goes on in one process, since others cannot run it: {error}"
        else:
            return self._timed(world, readers, turns[number])
        recording = record(world.env, readers, turns[number])
        warnings.warn(fault, stacklevel=1)
        return recording

    def _timed(self, world: Environment, readers: Readers, turn: PolicyTurn) -> Recording:
        began = time.perf_counter()
        recording = record(world.env, readers, turn)
        self._timings.append(time.perf_counter() - began)
        self._useful, self._sample = self._timings[-1] >= SLOW_STEP * len(recording), (readers, turn, recording)
        return recording

    def _ready_pool(self, world: Environment) -> "_Pool | None":
        if not self._pool and len(self._timings) >= _TIMINGS_NEEDED and sum(self._timings) >= WORTH_WORKERS:
            self._pool = _Pool(world, min(self.cores, MOST_TURNS))
        if not (self._pool and self._pool.started.done()):
            return None
        if self._sample:
            (readers, turn, recording), self._sample = self._sample, None
            for repeated in self._pool.submit(readers, [turn] * self._pool.size):
                if _bytes_of(repeated.result()) != _bytes_of(recording):
                    raise InputError("its episodes must follow from reset(seed=) alone.")
        return self._pool

    def _drop_ahead(self) -> None:
        while self._ahead:
            self._ahead.popitem()[1].cancel()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self.cores,)


class _Pool:
    """Each process has an environment of its own. Turns wait in a queue of threads, where they can be cancelled."""

    def __init__(self, world: Environment, size: int) -> None:
        self.size, self.pickled_world = size, pickling.dumps(world, world)
        self.processes, self.threads = new_executor(size), ThreadPoolExecutor(size)
        self.started = self.processes.submit(_bytes_of, [])  # which has this module imported

    def submit(self, readers: Readers, turns: Sequence[PolicyTurn]) -> list[Future[Recording]]:
        pickled = {policy: pickling.dumps(None, (readers, policy)) for policy in {turn.policy for turn in turns}}
        return [self.threads.submit(self._record, pickled[turn.policy], turn[1:]) for turn in turns]

    def close(self, kill: bool) -> None:
        self.threads.shutdown(wait=not kill, cancel_futures=True)
        self.processes.shutdown(kill_workers=kill)

    def _record(self, pickled: bytes, details: tuple[Any, ...]) -> Recording:
        return self.processes.submit(_record_on_worker, self.pickled_world, pickled, details).result()


def _record_on_worker(pickled_world: bytes, pickled: bytes, details: tuple[Any, ...]) -> Recording:
    readers, policy = pickling.unpack(pickled)
    return record(_own_world(pickled_world).env, readers, PolicyTurn(policy, *details))


@functools.cache
def _own_world(pickled: bytes) -> Environment:
    world = pickling.unpack(pickled)
    atexit.register(world.close)
    return world


def _bytes_of(recording: Recording) -> list[bytes]:
    return [column.tobytes() for step in recording for column in step]
