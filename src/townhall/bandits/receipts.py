"""Choice ids for a bandit without a store: a bit each, in place of the store's log."""

from ..errors import InputError, UnknownName, whole
from .setup import Arm


class Receipts:
    def __init__(self) -> None:
        self.issued = 0
        self._rewarded = bytearray()

    def known(self, id: int) -> int:
        if (type(id) is int and 0 < id <= self.issued) or (id := whole("id", id, 1)) <= self.issued:
            return id
        raise UnknownName(f"No choice has the id {id}.")

    def arm_of(self, id: int, said: Arm) -> Arm:
        self.known(id)
        if said is None:
            raise InputError("Without a store, choices are not logged: give the arm as well as the id.")
        return said

    def claim(self, id: int, rewards: object = None) -> bool:
        """Note that a choice has its reward. False if it had one already."""
        byte, bit = id >> 3, 1 << (id & 7)
        if byte >= len(self._rewarded):
            self._rewarded += bytes(byte + 64 - len(self._rewarded))
        first = not self._rewarded[byte] & bit
        self._rewarded[byte] |= bit
        return first
