"""The plan of an agent's tables, as plain data: which senses there are, and what each goal does with them."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .methods import METHODS, Method
from .mind import Array

MOST_ACTIONS = 100_000
MOST_TILED_SENSES = 12
_MOST_DENSE_STATES = 100_000  # beyond this, rows are given out as states are met


@dataclass(frozen=True)
class Sense:
    name: str
    size: int | None = None  # if it is known to run from 0 to size − 1
    tiled: bool = False


@dataclass(frozen=True)
class Seat:
    """A goal as the engine sees it."""

    name: str
    view: tuple[int, ...]
    gamma: float
    strength: float = 1.0
    minimize: bool = False
    actions: tuple[int, ...] | None = None
    learns: bool = True
    supplied: bool = False  # Python gives its values at each step


@dataclass(frozen=True)
class Design:
    actions: int
    senses: tuple[Sense, ...]
    seats: tuple[Seat, ...]
    whole: tuple[int, ...]  # the senses that make up the whole state
    scored: bool = False
    masked: bool = False
    tilings: int = 1
    planned: bool = False  # it follows plans, which go by the whole state

    def voices(self, method: Method, gamma: float) -> tuple[Seat, ...]:
        return (Seat("overall", self.whole, gamma),) if method.sole else self.seats

    def tiled_in(self, view: tuple[int, ...]) -> int:
        return sum(self.senses[sense].tiled for sense in view)

    def states_in(self, view: tuple[int, ...]) -> int | None:
        """The size of a view that is small enough for a row per state."""
        sizes = [self.senses[sense].size for sense in view]
        states = math.prod(size or 0 for size in sizes)
        return states if states and (len(sizes) == 1 or states <= _MOST_DENSE_STATES) else None

    def dense_radix(self, view: tuple[int, ...], stride: int, first_row: int) -> Array:
        radix = np.zeros(len(self.senses) + 1, np.uint64)
        for sense in view:
            radix[sense] = stride
            stride *= self.senses[sense].size or 1
        radix[-1] = first_row
        return radix

    def hashed_radix(self, view: tuple[int, ...], salt: int) -> Array:
        """Weights go by a sense's name, so a view keeps its keys when other senses come and go."""
        radix = np.zeros(len(self.senses) + 1, np.uint64)
        radix[list(view)] = [text_bits(self.senses[sense].name) | 1 for sense in view]
        radix[-1] = text_bits(f"salt {salt}")
        return radix

    def check(self, method: Method, shared: bool) -> None:
        if any(seat.actions is not None for seat in self.seats):
            fitting = ", ".join(m.name for m in METHODS.values() if not m.needs_shared_actions and m.name != "random")
            if method.needs_shared_actions:
                raise InputError(
                    f"{method.name} needs every goal to value every action, but some goals have actions of their own. "
                    f"These methods do not: {fitting}."
                )
            if shared:
                raise InputError("bootstrap='shared' needs every goal to value every action; use bootstrap='own'.")
        views = {f"Goal {seat.name!r}": seat.view for seat in self.seats if not method.sole}
        if method.sole or method.whole_w:
            views[f"{method.name}, which sees the whole state,"] = self.whole
        for who, view in views.items():
            if self.tiled_in(view) > MOST_TILED_SENSES:
                raise InputError(
                    f"{who} has {self.tiled_in(view)} continuous dimensions, and tile coding can learn at most "
                    f"{MOST_TILED_SENSES}. Give each goal a view of the few that matter to it, as in "
                    "Goal(name, view=[0, 3]), or bring a trained model with Goal(name, values=...)."
                )


def text_bits(text: str) -> int:
    """64 bits that are the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())
