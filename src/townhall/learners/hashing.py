"""An open hash table that compiled code can use: `table[slot] = (key, value)`; a value of 0 marks an empty slot."""

import numpy as np

from ..jit.compiling import compiled, kernel
from ..rules.streams import scramble

Array = np.ndarray


@compiled
def slot_of(table: Array, key: np.uint64) -> int:
    """Where `key` is, or would go. The table's length is a power of two, and it is never full."""
    last = len(table) - 1
    slot = np.int64(scramble(key) >> np.uint64(1)) & last
    while table[slot, 1] != 0 and table[slot, 0] != key:
        slot = (slot + 1) & last
    return slot  # type: ignore[return-value]


def slots_for(keys: int) -> int:
    """Enough for a table to be under half full."""
    return 1 << int(2 * keys).bit_length()


def entries_of(table: Array) -> Array:
    """In the order of their keys, whatever the table's size."""
    entries = table[table[:, 1] > 0]
    return entries[entries[:, 0].argsort()]


def hash_tables(entries: Array, slots: int) -> Array:
    """A table of `slots` slots for each of `entries[table, entry, (key, value)]`."""
    tables = np.zeros((len(entries), slots, 2), np.uint64)
    if entries.size:
        _insert_all(np.ascontiguousarray(entries, np.uint64), tables)
    return tables


def hash_table(entries: Array, slots: int | None = None) -> Array:
    return hash_tables(entries[None], slots or slots_for(len(entries)))[0]


@kernel
def _insert_all(entries: Array, tables: Array) -> None:
    for table in range(len(entries)):
        for entry in range(entries.shape[1]):
            if entries[table, entry, 1]:
                slot = slot_of(tables[table], entries[table, entry, 0])
                tables[table, slot, 0] = entries[table, entry, 0]
                tables[table, slot, 1] = entries[table, entry, 1]
