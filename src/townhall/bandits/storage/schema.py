"""The tables of a store, and the migration from the first format."""

import numpy as np

from ...errors import InputError
from ..config import BanditConfig
from ..exploring import estimates as row
from ..live.state import BanditState, packed, unpack
from ..live.totals import guess_unrecorded
from .database import Database

FORMAT = 2
APPLICATION = 0x54484C42
_FORMAT_1 = (
    "CREATE TABLE setup (document TEXT NOT NULL, seed TEXT NOT NULL)",
    "CREATE TABLE state (content BLOB NOT NULL)",
    "CREATE TABLE choices (id INTEGER PRIMARY KEY, time REAL NOT NULL, arm NOT NULL, probability REAL NOT NULL,"
    " reward TEXT)",
    f"PRAGMA application_id = {APPLICATION}",
)
_ADDED_IN_2 = (
    "ALTER TABLE setup ADD COLUMN columns TEXT NOT NULL DEFAULT '[]'",
    "ALTER TABLE choices ADD COLUMN context TEXT",
    "ALTER TABLE choices ADD COLUMN available TEXT",
    "ALTER TABLE choices ADD COLUMN events TEXT",
    "ALTER TABLE choices ADD COLUMN key",
    "CREATE TABLE assignments (key PRIMARY KEY, arm NOT NULL, probability REAL NOT NULL, visits INTEGER NOT NULL)",
    "CREATE TABLE models (part INTEGER PRIMARY KEY, version INTEGER NOT NULL, content BLOB NOT NULL)",
    "CREATE TABLE ids (skipped INTEGER NOT NULL, reserved INTEGER NOT NULL)",
    "INSERT INTO ids VALUES (0, 0)",
    f"PRAGMA user_version = {FORMAT}",
)
# Where the rows of format 1 now are. Its others only cached the explorer's work.
_OLD_ROWS = {0: row.VALUE, 1: row.COUNT, 2: row.VARIANCE, 3: row.INVERSE_SIZE, 8: row.COMPENSATION, 9: row.PREFERENCE}
_OLD_ROW_COUNT, _OLD_HEAD = 12, 19


def format_of(database: Database) -> int:
    """0 for an empty database. Anything but a store is refused before a byte of it is changed."""
    application, version, tables = database.run(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION and (application or tables):
        raise InputError(f"{database.name} is a database, but not a bandit's store. Choose another file.")
    if application and not 1 <= version <= FORMAT:
        raise InputError(f"{database.name} has store format {version}, but this townhall reads formats up to {FORMAT}.")
    return version if application else 0


def create(database: Database, state: BanditState) -> None:
    for statement in (*_FORMAT_1, *_ADDED_IN_2):
        database.run(statement)
    database.run("INSERT INTO setup (document, seed) VALUES (?, ?)", state.config.to_json(), str(state.seed))
    database.run("INSERT INTO state VALUES (?)", packed(state.arrays))


def migrate(database: Database) -> None:
    """From format 1, inside the caller's transaction."""
    document, seed, content = database.run("SELECT document, seed, content FROM setup, state").fetchone()
    state = BanditState(BanditConfig.from_json(document), int(seed))
    goals, arms = len(state.tables), len(state.arms)
    heads, tables = np.empty((goals, _OLD_HEAD)), np.empty((goals, _OLD_ROW_COUNT, arms))
    unpack(content, [state.stream, heads, tables])
    state.heads[:, :_OLD_HEAD], state.tables[:, list(_OLD_ROWS.values())] = heads, tables[:, list(_OLD_ROWS)]
    for table, head in zip(state.tables, state.heads, strict=True):
        guess_unrecorded(table, head)
    state.apply_config()
    for arm, choices, answered in database.run("SELECT arm, count(*), count(reward) FROM choices GROUP BY arm"):
        if (at := state.index.get(arm)) is not None:  # rewards that came by arm alone are not in the log
            state.tables[:, row.WAITING, at] = max(choices - max(answered, state.table[row.COUNT, at]), 0)
    for statement in _ADDED_IN_2:
        database.run(statement)
    database.run("UPDATE setup SET document = ?", state.config.to_json())
    database.run("UPDATE state SET content = ?", packed(state.arrays))
