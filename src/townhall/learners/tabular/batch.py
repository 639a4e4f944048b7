"""The tables of several runs of one method: laying them out, and growing them."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.goals import Goal, has_own_actions
from ...core.settings import Settings
from ...core.spec import Spec
from ...errors import InputError
from ...io.archives import fill
from ...jit.arrays import aligned_zeros
from ...rules.explorers import TakingTurns, epsilon_greedy, softmax
from ...rules.step_sizes import step_size_terms
from ...rules.streams import LEARNER_STREAM, POLICY_STREAM, run_streams
from ..hashing import hash_tables, slots_for
from ..keys import dense_radix, dense_states, hashed_radix
from ..neighbours import Sample
from .methods import BUILT_IN_ARBITERS, LED, WEIGHTED, method_of
from .state import HEAD, RUN, Array, Flags, LearnerState, Scratch, new_scratch
from .step import Rule

BUILT_IN_EXPLORERS = (epsilon_greedy, softmax)
MOST_CELLS = 10**9  # values in one run's table: 8 GB
_SPARE_STEPS = 32  # that a table has room for when it has just grown, even if each meets new states
_W_SPAN = 3  # in a run of no set length, stochastic W has cooled at this many times the step at which it starts


class Batch:
    """`learners` holds every array with a leading axis over `runs`, whose numbers set their random streams."""

    def __init__(self, spec: Spec, settings: Settings, runs: Sequence[int]) -> None:
        assert settings.seed is not None
        self.spec, self.settings, self.seed, self.runs = spec, settings, settings.seed, tuple(runs)
        self.method, count = method_of(settings.method), len(self.runs)
        self.check(spec)
        heads = np.zeros((count, len(self.heads) + 1), HEAD)
        self.radix, used = self._lay_out(heads)
        self.learning, self.exploring, self.counting, self.together = True, True, False, False
        self.learners = LearnerState(
            run=np.zeros((count, 1), RUN),
            stream=self.streams(LEARNER_STREAM),
            heads=heads,
            q=np.zeros((count, 0)),
            visits=np.zeros((count, 0)),
            w=np.zeros((count, 0, 2)),
            lookup=np.zeros((count, 0, 2), np.uint64),
            masks=np.zeros((count, 0), np.bool_),
            weights=np.zeros((count, len(spec.goals))),
        )
        self.learners.run["used"], self.sample = used, Sample.of(spec)  # which only a run outside the loops fills
        self._apply_settings()
        self.describe_heads()
        self.together = bool(self.flags().plain and self.views[0] and len(set(self.views)) == 1)
        self.grow(by=1)
        self._fill_start_values()

    def check(self, spec: Spec) -> None:
        self.method.check_actions(has_own_actions(spec.goals, spec.actions.count), self.settings.bootstrap)
        self.method.check_views(spec)

    @property
    def heads(self) -> tuple[Goal, ...]:
        """The goal that each head learns for."""
        return (Goal("overall"),) if self.method.sole else self.spec.goals

    @property
    def views(self) -> list[tuple[int, ...]]:
        return [self.spec.layout.whole] if self.method.sole else self.spec.layout.views

    @property
    def keeps_masks(self) -> bool:
        return self.spec.masked and not self.spec.tiled_in(self.spec.layout.whole)

    @property
    def ties_noise(self) -> bool:
        """A tile's noise says little of that in a mean over tiles."""
        return bool(self.settings.noise_ties) and self.spec.tilings == 1

    @property
    def life(self) -> int:
        """The steps of learning in one layout; 0 for a single one."""
        return self.spec.life if self.settings.fresh_layouts else 0

    def streams(self, purpose: int, *more: int) -> Array:
        return run_streams(self.seed, self.runs, purpose, *more)

    def flags(self) -> Flags:
        method, explore, heads = self.method, self.settings.explorer.explore, self.learners.heads
        arbiter = BUILT_IN_ARBITERS.index(method.arbiter) if method.arbiter in BUILT_IN_ARBITERS else 0
        whole, goals = method.whole_w or self.keeps_masks, self.spec.goals
        special = method.sole or has_own_actions(goals, self.spec.actions.count) or any(g.minimize for g in goals)
        return Flags(
            learning=int(self.learning),
            exploring=int(self.exploring),
            counting=int(self.counting),
            family=method.family,
            method=method.leadership if method.family == LED else arbiter,
            suggestions=int(method.family == LED or method.arbiter.suggestions),
            explorer=BUILT_IN_EXPLORERS.index(explore) if explore in BUILT_IN_EXPLORERS else 0,
            scores=int(explore is not epsilon_greedy),
            shared=int(self.settings.bootstrap == "shared"),
            counts=2 if self.ties_noise else int(step_size_terms(self.settings.step_size)[1] != 0),
            turns=int(self.exploring and isinstance(self.settings.explorer, TakingTurns)),
            q_rests=int(method.family == LED and self.spec.narrow_views),
            plain=int(not special and heads["learns"][0, :-1].all() and heads["dense"][0, : len(goals) + whole].all()),
            together=int(self.together),
            strengths=int((heads["strength"][:, :-1] != 1).any()),
            whole=int(whole),
            whole_w=int(method.whole_w),
            overall=int(method.needs_overall and not self.spec.scored),
            radix=self.radix,
        )

    def alternatives(self, only: bool = False) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
        """The arbiters and explorers to compile: all the built-in ones, so that one loop serves them all."""
        arbiter, explore = self.method.arbiter, self.settings.explorer.explore
        every_arbiter = arbiter in BUILT_IN_ARBITERS and not only
        return (
            tuple(each.rule for each in BUILT_IN_ARBITERS) if every_arbiter else (arbiter.rule,),
            BUILT_IN_EXPLORERS if explore in BUILT_IN_EXPLORERS and not only else (explore,),
        )

    def new_scratch(self, masked: bool) -> Scratch:
        spec = self.spec
        return new_scratch(spec.actions.count, len(self.heads), len(spec.goals), spec.tilings, masked)

    def describe_heads(self) -> None:
        """Copy what the spec says of each goal into the arrays."""
        spec, heads, goals = self.spec, self.learners.heads[:, :-1], len(self.spec.goals)
        if self.method.sole:
            heads["gamma"], heads["sign"], heads["source"], heads["learns"] = spec.gamma, 1, goals, 1
            heads["strength"], heads["supplied"] = 1, -1
        else:
            heads["gamma"], heads["sign"], heads["source"] = spec.gammas, spec.signs, range(goals)
            heads["learns"], heads["supplied"] = spec.learning, [spec.supplied.get(goal, -1) for goal in range(goals)]
        if self.method.family == WEIGHTED:
            heads["strength"] = 1
        else:
            self.set_strengths(np.array([goal.strength for goal in spec.goals]))

    def set_strengths(self, strengths: Array) -> None:
        """By goal, or by run and goal."""
        self.learners.weights[:] = strengths * self.spec.signs
        if not self.method.sole:
            self.learners.heads["strength"][:, :-1] = strengths

    def grow(self, by: int = 2) -> None:
        """Make room for `by` times what is in use, and for some steps more."""
        learners, flags, heads, actions = self.learners, self.flags(), len(self.heads), self.spec.actions.count
        spare = 2 * _SPARE_STEPS * (heads + 1) * self.spec.tilings * (not flags.plain)
        dense = learners.heads["dense"][0]
        rows, states = learners.run["used"].max(axis=(0, 1)) * np.where([dense[:-1].all(), dense[-1]], 1, by) + spare
        if rows * actions > MOST_CELLS:
            raise InputError(
                f"The goals' tables would pass the limit of {MOST_CELLS:,} values. Give each goal a view of only "
                "what matters to it, as in Goal(name, view=[0, 3])."
            )
        slots = slots_for(learners.run["keys"].max() * by + spare)
        self.learners = learners._replace(
            q=_lengthened(learners.q, rows * actions),
            visits=_lengthened(learners.visits, rows * actions * flags.counts * self.learning),
            w=_lengthened(learners.w, (states * heads if flags.whole_w else rows) * (flags.family == LED)),
            masks=_lengthened(learners.masks, states * actions * self.keeps_masks),
            lookup=hash_tables(learners.lookup, slots) if slots > learners.lookup.shape[1] else learners.lookup,
        )

    def use_masks(self) -> None:
        self.spec = replace(self.spec, masked=True)
        self.grow(by=1)

    def freeze(self, *purpose: int) -> None:
        """Stop learning and exploring, and start afresh with the streams of a policy."""
        self.learning, self.exploring, self.counting = False, False, True
        self.learners.run["age"] = self.learners.run["under_way"] = self.learners.heads["obeyed"] = 0
        self.learners.stream[:] = self.streams(POLICY_STREAM, *purpose)

    def copy(self, which: slice | list[int] = slice(None), *, tables: bool = True) -> "Batch":
        """Some of the runs, by themselves. Without `tables`, the large arrays of a slice are shared and not copied."""
        other = copy.copy(self)
        other.runs = tuple(np.array(self.runs)[which].tolist())
        own = LearnerState._fields if tables else ("run", "stream", "heads", "weights")
        arrays = {name: array[which] for name, array in self.learners._asdict().items()}
        other.learners = LearnerState(**arrays | {name: arrays[name].copy() for name in own})
        return other

    def state(self) -> dict[str, Any]:
        """In mid-run, for a batch of the same spec and settings to `restore`."""
        return {
            "radix": self.radix,
            "masked": self.spec.masked,
            "learners": self.learners._asdict(),
            "sample": self.sample.state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        stored = dict(state["learners"])
        if state["radix"].shape != self.radix.shape or len(stored["stream"]) != len(self.runs):
            raise ValueError("its tables do not fit this run")
        self.radix, self.spec = state["radix"], replace(self.spec, masked=state["masked"])
        self.sample = Sample.of(self.spec, state.get("sample"))
        fill(self.learners.run, stored.pop("run"))
        fill(self.learners.heads, stored.pop("heads"))
        if stored["visits"].size != stored["q"].size * self.flags().counts:
            raise InputError("What was saved learned with another step_size or noise_ties. Give those that it had.")
        self.learners = self.learners._replace(**{name: array.copy() for name, array in stored.items()})

    def blank_row(self, goal: Goal) -> Array:
        """What a head thinks of each action before it has learned anything."""
        actions = self.spec.actions
        values = np.full(actions.count, -np.inf)
        values[[*map(actions.number, goal.actions)] if goal.actions else slice(None)] = self.settings.explorer.initial
        return values

    def _lay_out(self, heads: Array) -> tuple[Array, tuple[int, int]]:
        """Give each head a blank row, and each small view its rows, side by side where heads share it."""
        spec, views, whole = self.spec, self.views, self.spec.layout.whole
        radix, rows, starts, placed = [], len(views), {}, Counter[tuple[int, ...]]()
        for head, view in enumerate(views):
            states = dense_states(spec, view)
            if states and view and view not in starts:  # a head that sees nothing needs only its blank row
                starts[view] = rows
                rows += states * views.count(view)
            placed[view] += 1
            first = starts[view] + placed[view] - 1 if states and view else head
            radix.append(
                dense_radix(spec, view, views.count(view), first) if states else hashed_radix(spec, view, head)
            )
        states = dense_states(spec, whole)
        radix.append(dense_radix(spec, whole) if states else hashed_radix(spec, whole))
        heads["blank"][:, :-1] = range(len(views))
        heads["dense"] = [dense_states(spec, view) is not None for view in (*views, whole)]
        heads["tilings"] = [spec.tilings if spec.tiled_in(view) else 1 for view in (*views, whole)]
        return np.array(radix), (rows, states or 1)

    def _apply_settings(self) -> None:
        run, settings, w_after = self.learners.run, self.settings, self.settings.w_after or 0
        run["step_scale"], run["step_power"] = step_size_terms(settings.step_size)
        run["explorer"], run["gamma"] = settings.explorer.settings(settings.steps), self.spec.gamma
        run["w_after"], run["w_cooling"] = w_after, max((settings.steps or _W_SPAN * w_after) - w_after, 1)

    def _fill_start_values(self) -> None:
        rows = self.learners.q.reshape(len(self.runs), -1, self.spec.actions.count)
        for head, (goal, view) in enumerate(zip(self.heads, self.views, strict=True)):
            if (blank := self.blank_row(goal)).any():
                rows[:, head] = blank
                if view and (states := dense_states(self.spec, view)):
                    first, stride = int(self.radix[head, -1]), self.views.count(view)
                    rows[:, first : first + states * stride : stride] = blank


def _lengthened(array: Array, length: int) -> Array:
    if length <= array.shape[1]:
        return array
    longer = aligned_zeros((len(array), length, *array.shape[2:]), array.dtype)
    longer[:, : array.shape[1]] = array
    return longer
