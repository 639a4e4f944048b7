"""What is remembered of each choice, so that its reward can be matched to it and counted once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ...errors import UnknownName, whole
from ..arms import Arm
from ..config import BanditConfig
from .rewards import Rewards

Key = str | int


@dataclass(slots=True)
class ChoiceRecord:
    """`rewards` are those received so far, and `events` the goals and names under which they came."""

    id: int
    time: float
    arm: Arm
    context: Any
    available: list[Arm] | None
    rewards: Rewards | None = None
    events: list[list[Any]] | None = None


class Assignment(NamedTuple):
    """The arm that a key is held to, the probability with which it was drawn, and how often it has been given."""

    arm: Arm
    probability: float
    visits: int


class Ledger(Protocol):
    """A store is one, and `MemoryLedger` another."""

    issued: int
    """The last id."""

    def issue(self, record: ChoiceRecord, probability: float, key: Key | None) -> None:
        """Keep `record`, whose id is the next one."""

    def find(self, id: int) -> ChoiceRecord | None:
        """None if no record of the choice is kept, or no longer. An id that was never issued is refused."""

    def save(self, record: ChoiceRecord, finished: bool) -> None: ...

    def after(self, id: int) -> Iterator[ChoiceRecord]:
        """The later choices, in order."""

    def answered_after(self, id: int) -> int: ...

    def assignment(self, key: Key) -> Assignment | None: ...

    def assign(self, key: Key, assignment: Assignment) -> None: ...


class MemoryLedger:
    """With a window or context, a record of each choice until it is counted. Otherwise a bit for each id and goal."""

    def __init__(self, config: BanditConfig) -> None:
        self.issued, self._goals = 0, len(config.signs)
        self.records: dict[int, ChoiceRecord] | None = {} if config.window or config.context else None
        self._answered = bytearray()
        self._assignments: dict[Key, Assignment] = {}

    def known(self, id: int) -> int:
        if (type(id) is int and 0 < id <= self.issued) or (id := whole("id", id, 1)) <= self.issued:
            return id
        raise UnknownName(f"No choice has the id {id}.")

    def claim(self, place: int) -> bool:
        """Set the bit for id × goals + goal. False if it was set already."""
        byte, bit = place >> 3, 1 << (place & 7)
        if byte >= len(self._answered):
            self._answered += bytes(byte + 64 - len(self._answered))
        first = not self._answered[byte] & bit
        self._answered[byte] |= bit
        return first

    def unclaimed(self, id: int, rewards: Rewards) -> Rewards:
        """Those of `rewards` that have not come under this id before, which are now claimed."""
        places = enumerate(rewards, id * self._goals)
        return [reward if reward is not None and self.claim(place) else None for place, reward in places]

    def issue(self, record: ChoiceRecord, probability: float, key: Key | None) -> None:
        self.issued = record.id
        if self.records is not None:
            self.records[record.id] = record

    def find(self, id: int) -> ChoiceRecord | None:
        id = self.known(id)
        return None if self.records is None else self.records.get(id)

    def save(self, record: ChoiceRecord, finished: bool) -> None:
        if finished and self.records:
            del self.records[record.id]

    def after(self, id: int) -> Iterator[ChoiceRecord]:
        assert self.records is not None
        return map(self.records.__getitem__, range(id + 1, self.issued + 1))

    def answered_after(self, id: int) -> int:
        return sum(record.rewards is not None for record in self.after(id))

    def assignment(self, key: Key) -> Assignment | None:
        return self._assignments.get(key)

    def assign(self, key: Key, assignment: Assignment) -> None:
        self._assignments[key] = assignment
