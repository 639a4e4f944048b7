"""Sole use of a bandit's state and ledger, in memory or in a store."""

import copy
import math
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from ..errors import InputError, WrongType, number
from ..rules.streams import new_stream
from .config import BanditConfig
from .context.policy import SHARED
from .live.choices import close_windows
from .live.ledger import MemoryLedger
from .live.process_id import process_id
from .live.state import UNWINDOWED, BanditState, packed, unpack
from .storage.database import leave_inherited
from .storage.store import Store, close_with


class SharedState:
    """What `Bandit` is built on: it lets threads, forks and processes share one state safely."""

    _state: BanditState
    _ledger: Any  # a Ledger

    def _attach(self, store: str | PathLike[str] | None, clock: Callable[[], float], seeded: bool = True) -> None:
        if not callable(clock):
            raise WrongType(f"clock must be a function that returns seconds, such as time.time, not {clock!r}.")
        self._clock, self._now, self._lock = clock, 0.0, threading.Lock()
        self._store = self._ledger = None if store is None else Store(store)
        self._process = 0 if seeded else process_id()  # where an unseeded stream was started
        self._windowed = False  # as the store last said: looking at it may then close windows, and so write
        if self._store:
            close_with(self, self._store)

    @contextmanager
    def _session(
        self, write: bool = False, issuing: bool = False, new: BanditState | None = None
    ) -> Iterator[BanditState]:
        """The current state, with the windows closed that are due. A store keeps changes only if the block succeeds."""
        if self._store is None:
            with self._lock:
                self._close_windows()
                yield self._state
            return
        leave_inherited()
        write = write or self._windowed
        with self._store.lock:
            try:
                self._state = self._store.begin(write, issuing, new)
                self._windowed = self._state.config.window is not None
                if write:
                    self._close_windows(timed=issuing)
                yield self._state
                self._store.commit(self._state if write else None)
                self._windowed = self._state.config.window is not None
            finally:
                self._store.roll_back()

    def _close_windows(self, timed: bool = False) -> None:
        """Reads the clock if there is a window, or if the caller logs a `timed` choice."""
        windowed = self._state.config.window is not None
        if windowed or timed:
            now = self._clock()
            self._now = now if type(now) is float and math.isfinite(now) else number("The clock's time", now)
        if windowed:
            close_windows(self._state, self._ledger, self._now)

    def _reconfigure(self, config: BanditConfig) -> None:
        """Inside a session."""
        had_window, has_window = self._state.config.window is not None, config.window is not None
        if had_window and not has_window:
            raise InputError("A window can be made longer or shorter, but not removed.")
        if has_window and not had_window and self._store is None and self._ledger.issued:
            raise InputError("Without a store, the times of past choices are not kept: give window= at the start.")
        state = self._state.under(config)
        if has_window and not had_window:
            state.counters[UNWINDOWED] = self._ledger.issued
            self._ledger = self._store or MemoryLedger(config)
        self._state = state

    def _part_from_parent(self) -> None:
        """Forked workers would otherwise all draw the same arms. With a seed, that is what was asked for."""
        self._process, self._state.stream[:] = process_id(), new_stream(secrets.randbits(64))

    def _wait_for_lock(self) -> None:
        """Step aside first. Threads that queue for a lock hand it over at every call, which is ten times slower."""
        time.sleep(0.0001)
        self._lock.acquire()

    def close(self) -> None:
        """Let go of the store's file until it is next needed. Every step has been saved already."""
        if self._store:
            leave_inherited()
            with self._store.lock:
                self._store.close()

    def __getstate__(self) -> dict[str, Any]:
        """For copies and for other processes. The copy of a durable bandit shares its store."""
        if self._store:
            return {"store": self._store.path, "clock": self._clock}
        with self._lock:
            state = self._state
            made_from = state.config, state.seed, state.columns
            saved = {"content": packed(_all_arrays(state)), "ledger": copy.deepcopy(self._ledger)}
            return saved | {"store": None, "clock": self._clock, "made_from": made_from, "process": self._process}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._attach(saved["store"], saved["clock"])
        if self._store:
            with self._session():
                return
        self._state, self._ledger, self._process = BanditState(*saved["made_from"]), saved["ledger"], saved["process"]
        unpack(saved["content"], _all_arrays(self._state))


def _all_arrays(state: BanditState) -> list[Any]:
    policy = state.contextual
    return state.arrays + (
        [each for part in range(SHARED, policy.arms) for each in policy.part(part)] if policy else []
    )
