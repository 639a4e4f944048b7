"""A bandit in an SQLite file, which processes share: each step loads the state, changes it and saves it."""

import json
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from ...errors import InputError, UnknownName, whole
from ..config import BanditConfig
from ..context.policy import SHARED
from ..live.ledger import Assignment, ChoiceRecord, Key
from ..live.state import BanditState, packed, unpack
from . import schema
from .database import Database, StoreError, leave_inherited
from .ids import LAST_ID, IdReservation

_STATE = f"SELECT document, columns, seed, content, {LAST_ID}, reserved FROM setup, state, ids"
_RECORD = "SELECT id, time, arm, context, available, reward, events FROM choices"
_PAGE = 8  # choices read at a time to find the windows that have closed, which are mostly none or one


class Store(Database):
    """Between `begin` and `roll_back`, this store is its caller's alone, and serves as the `Ledger`."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self._reservation = IdReservation()
        super().__init__(path)
        self.issued = self._reserved = self._data_version = 0
        self._trusted = False  # whether `_state` is what the file held at `_data_version`
        self._state: BanditState | None = None
        self._setup = "", ""  # the document and the columns that `_state` was made from
        self._version = 0  # of the models that it holds

    def begin(self, write: bool, issuing: bool = False, new: BanditState | None = None) -> BanditState:
        """The stored state, with an id reserved if the caller is `issuing` one. An empty file gets `new`."""
        if self.connection is None:
            self._trusted = False
            self._open(new)
        while True:
            self.run("BEGIN IMMEDIATE" if write else "BEGIN")
            (data_version,) = self.run("PRAGMA data_version").fetchone()  # changes when another connection commits
            trusted = self._trusted and data_version == self._data_version
            self._trusted, self._data_version = False, data_version
            if not trusted or self._state is None:
                with self._reading():
                    self._state = self._load()
            if not issuing or (self._reservation.joined and self.issued < self._reserved):
                return self._state
            self.roll_back()
            self._reservation.reserve(self)

    def _load(self) -> BanditState:
        document, columns, seed, content, self.issued, self._reserved = self.run(_STATE).fetchone()
        state, self._state = self._state, None  # so that a half-loaded one is not kept
        if state is None or (document, columns) != self._setup or (state.contextual and state.contextual.changed):
            state = BanditState(BanditConfig.from_json(document), int(seed), json.loads(columns))
            self._setup, self._version = (document, columns), 0
        unpack(content, state.arrays)
        if state.contextual:
            newer = "SELECT part, version, content FROM models WHERE version > ? ORDER BY version"
            for part, version, content in self.run(newer, self._version).fetchall():
                unpack(content, state.contextual.part(part))
                self._version = version
            state.contextual.changed.clear()
        return state

    def commit(self, state: BanditState | None) -> None:
        """Save `state`, or None after only looking. Unless this is reached, the next step loads everything anew."""
        if state is not None:
            self._save(state)
        self._trusted = True

    def _save(self, state: BanditState) -> None:
        """Of the models, only the parts that have changed are written, and only those are read by others."""
        setup, policy = self._setup, state.contextual
        if state is not self._state or (policy and policy.encoder.names and len(policy.changed) == policy.arms):
            setup = state.config.to_json(), json.dumps(state.columns)
            self.run("UPDATE setup SET document = ?, columns = ?", *setup)
            self.run("DELETE FROM models WHERE part >= ?", len(state.arms))
        self.run("UPDATE state SET content = ?", packed(state.arrays))
        version = self._version + bool(policy and policy.changed)
        for part in (SHARED, *policy.changed) if policy and policy.changed else ():
            upsert = "INSERT INTO models VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET version = ?2, content = ?3"
            self.run(upsert, part, version, packed(policy.part(part)))  # type: ignore[union-attr]
        self.run("COMMIT")
        self._state, self._setup, self._version = state, setup, version
        if policy:
            policy.changed.clear()

    def close(self) -> None:
        if self.connection is not None:
            self._reservation.give_back(self)
        super().close()

    def disown(self) -> None:
        self._reservation.leave()
        self._state = None
        super().disown()

    def issue(self, record: ChoiceRecord, probability: float, key: Key | None) -> None:
        columns = "id, time, arm, probability, context, available, key"
        values = record.id, record.time, record.arm, probability, _json(record.context), _json(record.available), key
        self.run(f"INSERT INTO choices ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", *values)
        self.issued = record.id

    def find(self, id: int) -> ChoiceRecord:
        found = self.run(f"{_RECORD} WHERE id = ?", whole("id", id, 1)).fetchone()
        if found is None:
            raise UnknownName(f"No choice in {self.name} has the id {id}.")
        return _record(found)

    def save(self, record: ChoiceRecord, finished: bool) -> None:
        values = _json(record.rewards), _json(record.events), record.id
        self.run("UPDATE choices SET reward = ?, events = ? WHERE id = ?", *values)

    def after(self, id: int) -> Iterator[ChoiceRecord]:
        while page := self.run(f"{_RECORD} WHERE id > ? ORDER BY id LIMIT {_PAGE}", id).fetchall():
            yield from map(_record, page)
            id = page[-1][0]

    def answered_after(self, id: int) -> int:
        return self.run("SELECT count(reward) FROM choices WHERE id > ?", id).fetchone()[0]

    def assignment(self, key: Key) -> Assignment | None:
        found = self.run("SELECT arm, probability, visits FROM assignments WHERE key = ?", key).fetchone()
        return found and Assignment(*found)

    def assign(self, key: Key, assignment: Assignment) -> None:
        self.run("REPLACE INTO assignments VALUES (?, ?, ?, ?)", key, *assignment)

    def history(self) -> list[tuple[ChoiceRecord, float, Key | None]]:
        """Each choice, with its probability and key."""
        found = self.run(f"{_RECORD.replace('SELECT', 'SELECT probability, key,')} ORDER BY id")
        return [(_record(record), probability, key) for probability, key, *record in found]

    def _open(self, new: BanditState | None) -> None:
        """Connect, and bring the file to the present format."""
        if new is None and not self.path.exists():
            raise InputError(f"There is no store {self.name}. Give the arms, or use `townhall bandit new`, to make it.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.connect()
            if (found := schema.format_of(self)) == 0 and new is None:
                raise InputError(f"{self.name} holds no bandit yet. Give the arms to make one.")
            self.run("PRAGMA journal_mode = WAL")  # a commit then survives its process without waiting for the disk
            self.run("PRAGMA synchronous = NORMAL")
            if found < schema.FORMAT:
                self.run("BEGIN IMMEDIATE")
                found = schema.format_of(self)  # another process may have come first
                if found == 0 and new is not None:
                    schema.create(self, new)
                elif found == 1:
                    with self._reading():
                        schema.migrate(self)
                self.run("COMMIT")
        except BaseException as error:
            self.close()
            if isinstance(error, sqlite3.Error | StoreError):
                cause = error.__context__ or error
                raise InputError(f"{self.name} cannot be opened as a bandit's store: {cause}.") from None
            raise

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except (ValueError, KeyError, TypeError, IndexError) as error:
            raise InputError(f"The bandit in {self.name} is damaged: {error}") from None


def close_with(owner: object, store: Store) -> None:
    """Close `store` properly when `owner` is dropped or the program ends, so that its ids go on without a gap."""

    def close() -> None:
        leave_inherited()
        if store.lock.acquire(blocking=False):
            try:
                store.close()
            finally:
                store.lock.release()

    weakref.finalize(owner, close)


def _json(value: Any) -> str | None:
    return None if value is None else json.dumps(value.tolist() if hasattr(value, "tolist") else value)


def _record(found: Any) -> ChoiceRecord:
    id, time, arm, *texts = found
    return ChoiceRecord(id, time, arm, *[text and json.loads(text) for text in texts])
