"""A bandit in an SQLite file, which processes share: each step loads the state, changes it and saves it."""

import json
import os
import sqlite3
import threading
import time
import weakref
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError, TownhallError, UnknownName, whole
from .setup import Arm, Setup
from .state import State

FORMAT = 1
APPLICATION = 0x54484C42
PATIENCE = 60.0  # seconds to wait for another process
_SCHEMA = (
    "CREATE TABLE setup (document TEXT NOT NULL, seed TEXT NOT NULL)",
    "CREATE TABLE state (content BLOB NOT NULL)",
    "CREATE TABLE choices (id INTEGER PRIMARY KEY, time REAL NOT NULL, arm NOT NULL, probability REAL NOT NULL,"
    " reward TEXT)",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)


class Store:
    """Between `begin` and `end`, this store is its caller's alone."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.name, self.path = str(path), Path(path).expanduser().resolve()
        self.lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._state: State | None = None
        self._document = ""
        with _registry:
            _stores.add(self)

    def begin(self, write: bool, new: State | None = None) -> State:
        """The stored state. An empty file gets `new`."""
        self._connection = self._connection or self._connect(create=new is not None)
        self._run("BEGIN IMMEDIATE" if write else "BEGIN")
        if new is not None and not self._holds_bandit(self._connection):
            for statement in _SCHEMA:
                self._run(statement)
            self._run("INSERT INTO setup VALUES (?, ?)", new.setup.to_json(), str(new.seed))
            self._run("INSERT INTO state VALUES (?)", new.to_bytes())
        found = self._run("SELECT document, seed, content FROM setup, state").fetchone()
        try:
            document, seed, content = found
            if self._state is None or document != self._document:
                self._state, self._document = State(Setup.from_json(document), int(seed)), document
            self._state.load(content)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"The bandit in {self.name} is damaged: {error}") from None
        return self._state

    def commit(self, state: State) -> None:
        if state is not self._state:
            self._run("UPDATE setup SET document = ?", state.setup.to_json())
        self._run("UPDATE state SET content = ?", state.to_bytes())
        self._run("COMMIT")

    def end(self) -> None:
        """Undo whatever was not committed."""
        if self._connection is not None and self._connection.in_transaction:
            self._connection.rollback()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def log(self, arm: Arm, probability: float) -> int:
        statement = "INSERT INTO choices (time, arm, probability) VALUES (?, ?, ?)"
        return self._run(statement, time.time(), arm, probability).lastrowid or 0

    def arm_of(self, id: int, said: Arm) -> Arm:
        """The arm of a choice, which must be the one `said` unless that is None."""
        found = self._run("SELECT arm FROM choices WHERE id = ?", whole("id", id, 1)).fetchone()
        if found is None:
            raise UnknownName(f"No choice in {self.name} has the id {id}.")
        if said is not None and said != found[0]:
            raise InputError(f"Choice {id} was for {found[0]!r}, not {said!r}.")
        return found[0]

    def claim(self, id: int, rewards: list[float]) -> bool:
        """Note a choice's reward. False if it has one already."""
        statement = "UPDATE choices SET reward = ? WHERE id = ? AND reward IS NULL"
        return self._run(statement, json.dumps(rewards), id).rowcount == 1

    def choices(self) -> list[tuple[Any, ...]]:
        found = self._run("SELECT id, time, arm, probability, reward FROM choices ORDER BY id")
        return [(*choice, reward and json.loads(reward)) for *choice, reward in found]

    def _run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        assert self._connection is not None
        try:
            return self._connection.execute(statement, values)
        except sqlite3.Error as error:
            raise TownhallError(f"The store {self.name} cannot be used, and nothing was changed: {error}.") from None

    def _connect(self, create: bool) -> sqlite3.Connection:
        if not create and not self.path.exists():
            raise InputError(f"There is no store {self.name}. Give the arms, or use `townhall bandit new`, to make it.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            connection = sqlite3.connect(self.path, PATIENCE, isolation_level=None, check_same_thread=False)
            if not self._holds_bandit(connection) and not create:
                raise InputError(f"{self.name} holds no bandit yet. Give the arms to make one.")
            _write_ahead(connection)
        except sqlite3.Error as error:
            raise InputError(f"{self.name} cannot be opened as a bandit's store: {error}.") from None
        return connection

    def _holds_bandit(self, connection: sqlite3.Connection) -> bool:
        """False for an empty database. Anything else is refused before a byte of it is changed."""
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION and (application or tables):
            raise InputError(f"{self.name} is a database, but not a bandit's store. Choose another file.")
        if application and version != FORMAT:
            raise InputError(f"{self.name} has store format {version}, but this townhall reads format {FORMAT}.")
        return bool(application)


def _write_ahead(connection: sqlite3.Connection) -> None:
    """With a write-ahead log, a commit survives its process without waiting for the disk."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # for this switch, SQLite does not wait its turn
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = NORMAL")


# SQLite's locks break if a connection is carried across a fork, as in a pre-forking web server. Both sides reconnect.
_stores: weakref.WeakSet[Store] = weakref.WeakSet()
_registry = threading.Lock()
_paused: list[Store] = []


def _pause() -> None:
    _registry.acquire()
    _paused.extend(_stores)
    for store in _paused:
        store.lock.acquire()
        store.close()


def _resume() -> None:
    while _paused:
        _paused.pop().lock.release()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_resume)
