"""A connection to a store's file that waits its turn, heeds Ctrl-C, and is never used on the wrong side of a fork."""

import os
import sqlite3
import threading
import time
import weakref
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from ...errors import InputError

PATIENCE = 60.0  # seconds to wait for another process
_SQLITE_PATIENCE = 0.1  # Python sees no signal while SQLite waits, so it waits this long at a time


class StoreError(InputError):
    """SQLite refused a statement; its own error is the context."""


class Database:
    """One thread at a time may use it: the one that holds `lock`."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.name, self.path = str(path), Path(path).expanduser().resolve()
        self.lock = threading.Lock()
        self.connection: sqlite3.Connection | None = None
        leave_inherited()
        with _process.lock:
            _process.databases.add(self)

    def connect(self) -> None:
        self.connection = sqlite3.connect(self.path, _SQLITE_PATIENCE, isolation_level=None, check_same_thread=False)

    def run(self, statement: str, *values: Any, patience: float = PATIENCE) -> sqlite3.Cursor:
        assert self.connection is not None
        deadline = None
        while True:
            try:
                return self.connection.execute(statement, values)
            except (sqlite3.Error, UnicodeEncodeError) as error:
                deadline = deadline or time.monotonic() + patience
                if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    message = f"The store {self.name} cannot be used, and nothing was changed: {error}."
                    raise StoreError(message) from None
            time.sleep(0.001)  # for some statements, SQLite does not wait at all

    def roll_back(self) -> None:
        """Undo whatever was not committed."""
        if self.connection is not None and self.connection.in_transaction:
            self.connection.rollback()

    def close(self) -> None:
        if self.connection is not None:
            self.connection.close()
            self.connection = None

    def disown(self) -> None:
        """Forget a connection that another process opened, once it has been closed here."""
        self.connection, self.lock = None, threading.Lock()


class _Process:
    def __init__(self) -> None:
        self.id, self.lock = os.getpid(), threading.Lock()
        self.databases: weakref.WeakSet[Database] = weakref.WeakSet()
        self.paused: list[Database] = []
        self.arrivals: dict[int, threading.Lock] = {}


_process = _Process()


def leave_inherited() -> None:
    """In a process that was forked without Python's hooks, as uWSGI does it, drop the parent's connections.

    SQLite would think that it holds the parent's locks, which are not inherited, even for a new connection. Others
    could then delete the write-ahead log that this process commits to.
    """
    if _process.id == (own := os.getpid()):
        return
    with _process.arrivals.setdefault(own, threading.Lock()):  # any other lock may have been inherited while held
        if _process.id != own:
            for database in list(_process.databases):
                if database.connection is not None:
                    _close_harmlessly(database.connection, database.path)
                database.disown()
            _process.lock, _process.id = threading.Lock(), own


def _close_harmlessly(connection: sqlite3.Connection, path: Path) -> None:
    """The last connection to close deletes the log, which may by now be a sibling's. One that only reads cannot."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as reader:
        with suppress(sqlite3.Error):
            reader.execute("PRAGMA user_version").fetchall()
        connection.close()


def _pause() -> None:
    """Where Python's hooks do run, no connection crosses the fork at all, and no thread is in mid-transaction."""
    leave_inherited()
    _process.lock.acquire()
    for database in list(_process.databases):
        database.lock.acquire()
        _process.paused.append(database)
        database.close()


def _resume() -> None:
    while _process.paused:
        _process.paused.pop().lock.release()
    _process.id = os.getpid()
    _process.lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_resume)
