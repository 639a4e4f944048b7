"""Every method's decision on one table, under each reading of its units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import unknown
from ..rules.arbiters import ARBITERS
from .decide import decide_each, find_arbiter, first_leader
from .question import UNITS, Question
from .results import Decision


@dataclass(frozen=True)
class Verdict:
    method: str
    decisions: dict[str, dict[str, Decision]]
    """By units, then by method."""

    @classmethod
    def on(
        cls,
        question: Question,
        method: str,
        seed: int,
        *,
        units: str | None,
        leader: Any,
        tolerances: Any,
        **options: Any,
    ) -> "Verdict":
        """Without `units`, under both."""
        if units not in (None, *UNITS):
            raise unknown("units", units, UNITS)
        first, decisions = first_leader(question, find_arbiter(method), leader), {}
        for each in [units] if units else UNITS:
            limits = tolerances if units or each == "different" else None
            asked = question.with_options(units=each, tolerances=limits, **options)
            found = decide_each(asked, ARBITERS.values(), seed, first, once=True)
            decisions[each] = dict(zip(ARBITERS, found, strict=True))
        return cls(method, decisions)

    @property
    def picks(self) -> Sequence[Decision]:
        """The chosen method's decision under each reading."""
        return [methods[self.method] for methods in self.decisions.values()]

    @property
    def answer(self) -> Decision | None:
        """The decision whose tied actions are among the best under every reading, or None if the readings disagree."""
        narrowest = min(self.picks, key=lambda pick: len(pick.tied))
        return narrowest if all(set(narrowest.tied) <= set(pick.tied) for pick in self.picks) else None
