"""Ids that are never issued twice, though choices are committed without waiting for the disk.

A power cut can lose the last choices, whose ids visitors still hold. So ids are reserved in blocks, each of which is
on the disk before any of it is used. The unused part is given back on closing. If it was not, and no process that
issues ids is still alive, there may have been a power cut, and the rest of the block is skipped.
"""

import os
import sys
from contextlib import suppress

from .database import Database, StoreError

BLOCK = 100_000  # ids for each wait for the disk
LAST_ID = "max(skipped, (SELECT coalesce(max(id), 0) FROM choices))"
_CLOSING_PATIENCE = 1.0  # seconds; a block that is not given back costs only a gap in the ids


class IdReservation:
    """Processes that issue ids show that they are alive by a shared `flock` on the write-ahead log.

    SQLite takes no locks on that file, so opening and closing it here disturbs none.
    """

    def __init__(self) -> None:
        self.joined = False
        self._file: int | None = None

    def reserve(self, database: Database) -> None:
        """Join the issuers, and make sure that the next id is reserved. No transaction may be open."""
        database.run("PRAGMA synchronous = FULL")
        try:
            database.run("BEGIN IMMEDIATE")
            if not self.joined and self._first_to_join(database):
                database.run(f"UPDATE ids SET skipped = reserved WHERE reserved > {LAST_ID}")
            database.run(f"UPDATE ids SET reserved = {LAST_ID} + ? WHERE reserved <= {LAST_ID}", BLOCK)
            database.run("COMMIT")
            self.joined = True
        finally:
            if not self.joined:
                self.leave()
            database.roll_back()
            database.run("PRAGMA synchronous = NORMAL")
        database.run("PRAGMA wal_checkpoint(PASSIVE)").fetchall()  # then the block outlasts even the loss of the log

    def give_back(self, database: Database) -> None:
        """Other issuers reserve anew when they next need an id."""
        if self.joined:
            with suppress(StoreError):
                database.run(f"UPDATE ids SET reserved = {LAST_ID}", patience=_CLOSING_PATIENCE)
        self.leave()

    def leave(self) -> None:
        if self._file is not None:
            os.close(self._file)
        self.joined, self._file = False, None

    def _first_to_join(self, database: Database) -> bool:
        """True also where that cannot be told. The caller has the write lock, so no two processes ask at once."""
        if sys.platform == "win32":
            return True
        import fcntl

        first = True
        with suppress(OSError):
            self._file = os.open(f"{database.path}-wal", os.O_RDONLY)
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                first = False
            fcntl.flock(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return first
