"""The minds of several runs that share a design: laying them out, growing them, and starting each phase."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..jit.compiling import kernel
from ..jit.lowlevel import aligned_zeros
from ..rules.explorers import epsilon_greedy, softmax
from ..rules.step_sizes import step_size_terms
from ..rules.streams import fraction, run_streams
from .addressing import slot_of
from .design import Design, Seat
from .methods import BUILT_IN_ARBITERS
from .mind import LED, MIXED, RUN, TALLY, VOICE, Array, Desk, Lottery, Mind, Rules, new_desk
from .settings import Settings

BUILT_IN_EXPLORERS = (epsilon_greedy, softmax)
_STRETCH = 256
MOST_CELLS = 10**9  # values in one run's table: 8 GB

# What a run's random streams are for.
AGENT, WORLD, SCORING_AGENT, SCORING_WORLD, TICKET = range(5)


class Population:
    """`minds` holds every array with a leading axis over `runs`, whose numbers set their random streams."""

    def __init__(self, design: Design, settings: Settings, seed: int, runs: Sequence[int], banks: int = 1) -> None:
        design.check(settings.method, settings.bootstrap == "shared")
        self.design, self.settings, self.seed, self.runs, self.banks = design, settings, seed, tuple(runs), banks
        count, seats = len(self.runs), self.voices
        voices = np.zeros((count, len(seats) + 1), VOICE)
        self.radix, used = self._lay_out(voices)
        self.learning, self.exploring, self.tallying, self.together = True, True, False, False
        self.minds = Mind(
            run=np.zeros((count, 1), RUN),
            stream=self.streams(AGENT),
            voices=voices,
            q=np.zeros((count, 0)),
            visits=np.zeros((count, 0)),
            w=np.zeros((count, 0, 2)),
            lookup=np.zeros((count, 0, 2), np.uint64),
            masks=np.zeros((count, 0), np.bool_),
            tally=np.zeros((count, len(design.seats) + 1), TALLY),
            lottery=equal_weights(count, len(seats)),
        )
        self.minds.run["used"] = used
        self._apply_settings()
        self.seat_voices()
        self.together = bool(self.rules().plain and banks == 1 and seats[0].view and len({s.view for s in seats}) == 1)
        self.grow(by=1)
        self._fill_start_values()

    @property
    def voices(self) -> tuple[Seat, ...]:
        return self.design.voices(self.settings.method, self.settings.gamma)

    @property
    def width(self) -> int:
        return self.banks * self.design.actions

    @property
    def keeps_masks(self) -> bool:
        return self.design.masked and not self.design.tiled_in(self.design.whole)

    def streams(self, purpose: int, *more: int) -> Array:
        return run_streams(self.seed, self.runs, purpose, *more)

    def rules(self) -> Rules:
        method, explore, seats = self.settings.method, self.settings.explorer.explore, self.voices
        arbiter = BUILT_IN_ARBITERS.index(method.arbiter) if method.arbiter in BUILT_IN_ARBITERS else 0
        whole = method.whole_w or self.design.planned or self.keeps_masks
        ordinary = all(seat.learns and seat.actions is None and not seat.minimize for seat in seats)
        return Rules(
            learning=int(self.learning),
            exploring=int(self.exploring),
            tallying=int(self.tallying),
            family=method.family,
            method=method.leadership if method.family == LED else arbiter,
            suggestions=int(method.family == LED or method.arbiter.suggestions),
            explorer=BUILT_IN_EXPLORERS.index(explore) if explore in BUILT_IN_EXPLORERS else 0,
            scores=int(explore is not epsilon_greedy),
            shared=int(self.settings.bootstrap == "shared" and method.family != MIXED),
            counts=int(step_size_terms(self.settings.step_size)[1] != 0),
            plain=int(ordinary and not method.sole and self.minds.voices["dense"][:, : len(seats) + whole].all()),
            together=int(self.together),
            strengths=int((self.minds.voices["strength"][:, :-1] != 1).any()),
            whole=int(whole),
            whole_w=int(method.whole_w),
            overall=int(method.needs_overall and not self.design.scored),
            banks=self.banks,
            radix=self.radix,
        )

    def new_desk(self, masked: bool) -> Desk:
        design = self.design
        return new_desk(design.actions, len(self.voices), len(design.seats), design.tilings, masked)

    def seat_voices(self) -> None:
        """Copy what the design says of each goal into the arrays."""
        method, goals, voices, tally = self.settings.method, self.design.seats, self.minds.voices, self.minds.tally
        seats = self.voices
        voices["gamma"][:, :-1] = [seat.gamma for seat in seats]
        voices["sign"][:, :-1] = [-1 if seat.minimize else 1 for seat in seats]
        voices["strength"][:, :-1] = [1 if method.family == MIXED else seat.strength for seat in seats]
        voices["source"][:, :-1] = len(goals) if method.sole else range(len(seats))
        voices["learns"][:, :-1] = [seat.learns for seat in seats]
        voices["supplied"][:, :-1] = [seat.supplied for seat in seats]
        tally["weight"][:, :-1] = [-goal.strength if goal.minimize else goal.strength for goal in goals]
        tally["gamma"] = [*(goal.gamma for goal in goals), self.settings.gamma]

    def grow(self, by: int = 2) -> None:
        """Make room for `by` times what is in use, and for a step more."""
        minds, rules, voices = self.minds, self.rules(), len(self.voices)
        slack = 64 * (voices + 1) * self.design.tilings * (not rules.plain)
        dense = minds.voices["dense"][0]
        rows, states = minds.run["used"].max(axis=(0, 1)) * np.where([dense[:-1].all(), dense[-1]], 1, by) + slack
        if rows * self.width > MOST_CELLS:
            raise InputError(
                f"The goals' tables would pass the limit of {MOST_CELLS:,} values. Give each goal a view of only "
                "what matters to it, as in Goal(name, view=[0, 3])."
            )
        slots = 1 << int(2 * (minds.run["keys"].max() * by + slack)).bit_length()
        self.minds = minds._replace(
            q=_lengthened(minds.q, rows * self.width),
            visits=_lengthened(minds.visits, rows * self.width * rules.counts),
            w=_lengthened(minds.w, (states * voices if rules.whole_w else rows) * (rules.family == LED)),
            masks=_lengthened(minds.masks, states * self.design.actions * self.keeps_masks),
            lookup=reindexed(minds.lookup, slots) if slots > minds.lookup.shape[1] else minds.lookup,
        )

    def clear_tally(self) -> None:
        """An episode that is under way will count in full."""
        run, tally = self.minds.run, self.minds.tally
        for field in "first", "total", "squares", "undiscounted", "stretch", "stretch_squares":
            tally[field] = 0
        run["episodes"] = run["tallied"] = self.minds.voices["obeyed"] = 0

    def freeze(self, *stream: int) -> None:
        """Stop learning and exploring, and start afresh with scoring streams; `stream` picks other ones."""
        run = self.minds.run
        run["age"] = run["under_way"] = 0
        self.learning, self.exploring, self.tallying = False, False, True
        run["stretch"] = _STRETCH
        run["turn_ends"] = np.where(run["ends_seen"] > 0, -1, 0)
        self.minds.stream[:] = self.streams(SCORING_AGENT, *stream)
        self.minds.tally["running"], self.minds.tally["discount"] = 0, 1
        self.draw_tickets(*stream)
        self.clear_tally()

    def draw_tickets(self, *stream: int) -> None:
        if self.settings.method.family == MIXED:
            self.minds.run["ticket"] = fraction(self.streams(TICKET, *stream))  # type: ignore[arg-type]

    def with_lottery(self, lottery: Lottery) -> "Population":
        """A population that shares these tables, and mixes the members of `lottery` in every run."""
        other = self.copy(tables=False)
        spread = (np.repeat(np.asarray(part)[None], len(self.runs), axis=0) for part in lottery)
        kinds = (part.dtype for part in self.minds.lottery)
        parts = (np.ascontiguousarray(part, kind) for part, kind in zip(spread, kinds, strict=True))
        other.minds = other.minds._replace(lottery=Lottery(*parts))
        return other

    def copy(self, which: slice = slice(None), *, tables: bool = True) -> "Population":
        """Some of the runs, by themselves. Without `tables`, the large arrays are shared and not copied."""
        other = copy.copy(self)
        other.runs = self.runs[which]
        own = Mind._fields if tables else ("run", "stream", "voices", "tally")
        arrays = {name: getattr(self.minds, name)[which] for name in Mind._fields[:-1]}
        arrays |= {name: arrays[name].copy() for name in own if name in arrays}
        other.minds = Mind(**arrays, lottery=Lottery(*(part[which].copy() for part in self.minds.lottery)))
        return other

    def use_masks(self) -> None:
        self.design = replace(self.design, masked=True)
        self.grow(by=1)

    def blank_row(self, seat: Seat) -> Array:
        """What a voice thinks of each action before it has learned anything."""
        values = np.full(self.design.actions, -np.inf)
        values[slice(None) if seat.actions is None else list(seat.actions)] = self.settings.explorer.initial
        return np.tile(values, self.banks)

    def _lay_out(self, voices: Array) -> tuple[Array, tuple[int, int]]:
        """Give each voice a blank row, and each small view its rows, side by side where voices share it."""
        design, seats = self.design, self.voices
        views = [seat.view for seat in seats]
        radix, rows, starts, placed = [], len(seats), {}, Counter[tuple[int, ...]]()
        for voice, view in enumerate(views):
            states = design.states_in(view)
            if states and view and view not in starts:  # a voice that sees nothing needs only its blank row
                starts[view] = rows
                rows += states * views.count(view)
            placed[view] += 1
            first = starts[view] + placed[view] - 1 if states and view else voice
            radix.append(
                design.dense_radix(view, views.count(view), first) if states else design.hashed_radix(view, voice)
            )
        voices["blank"][:, :-1] = range(len(seats))
        states = design.states_in(design.whole)
        radix.append(design.dense_radix(design.whole, 1, 0) if states else design.hashed_radix(design.whole, -1))
        voices["dense"] = [design.states_in(view) is not None for view in (*views, design.whole)]
        voices["tilings"] = [design.tilings if design.tiled_in(view) else 1 for view in (*views, design.whole)]
        return np.array(radix), (rows, states or 1)

    def _apply_settings(self) -> None:
        run, settings = self.minds.run, self.settings
        run["step_scale"], run["step_power"] = step_size_terms(settings.step_size)
        run["explorer"] = settings.explorer.settings(settings.steps)
        run["w_after"] = settings.w_after
        run["w_cooling"] = max((settings.steps or 3 * settings.w_after) - settings.w_after, 1)
        run["gamma"], run["stretch"] = settings.gamma, _STRETCH
        self.minds.tally["discount"] = 1
        self.draw_tickets()

    def _fill_start_values(self) -> None:
        rows = self.minds.q.reshape(len(self.runs), -1, self.width)
        for voice, seat in enumerate(self.voices):
            if (blank := self.blank_row(seat)).any():
                rows[:, voice] = blank
                if seat.view and (states := self.design.states_in(seat.view)):
                    first, stride = int(self.radix[voice, -1]), sum(other.view == seat.view for other in self.voices)
                    rows[:, first : first + states * stride : stride] = blank


def equal_weights(runs: int, voices: int) -> Lottery:
    return Lottery(
        shares=np.ones((runs, 1)),
        banks=np.zeros((runs, 1), np.int32),
        weights=np.ones((runs, 1, voices)),
        schedule=np.zeros((runs, 1, 1), np.int32),
        plans=np.zeros((runs, 0, 0), np.int32),
        whims=np.zeros((runs, 1)),
    )


def _lengthened(array: Array, length: int) -> Array:
    if length <= array.shape[1]:
        return array
    longer = aligned_zeros((len(array), length, *array.shape[2:]), array.dtype)
    longer[:, : array.shape[1]] = array
    return longer


def reindexed(entries: Array, slots: int) -> Array:
    """Hash tables of `slots` slots, a power of two, that hold `entries[run, entry, (key, row)]`."""
    index = np.zeros((len(entries), slots, 2), np.uint64)
    if entries.size:
        _insert_all(entries, index)
    return index


@kernel
def _insert_all(entries: Array, index: Array) -> None:
    for run in range(len(entries)):
        for entry in range(entries.shape[1]):
            if entries[run, entry, 1]:
                slot = slot_of(index[run], entries[run, entry, 0])
                index[run, slot, 0] = entries[run, entry, 0]
                index[run, slot, 1] = entries[run, entry, 1]
