"""The tables of several actor-critics that share one coding, and what feeds them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.policy import CompiledPolicy
from ...core.spec import Spec
from ...core.transitions import NO_MASK, Transitions
from ...jit.arrays import aligned_zeros
from ...jit.binding import Rebinds, bind
from ...jit.lanes import padded
from .actor import Actor, Choices, act
from .coding import Group, coding_of, groups_for, member_names
from .gradient import FROZEN, LEARNED, Head, Learning, Rates, Signals, learn

# Numbers in one head's tables, of which each response is a copy, and in all heads together. Each takes 4 bytes.
_MOST_CELLS, _MOST_CELLS_IN_ALL = 2**20, 2**24
_MOST_CHOICES = 2**16  # more steps than a compiled rollout takes in one stretch
_CENTRING = 0.0002  # the step size of a goal's usual reward, which so follows the last several thousand steps
# Without episodes the aim is reward per step, and a discount only trades bias for noise. A lower one is short-sighted.
_LEAST_GAMMA = 0.95


class Heads(Rebinds):
    """`count` heads. `choices` is shared, since only one acts at a time."""

    def __init__(self, spec: Spec, count: int, groups: Sequence[Group] | None = None) -> None:
        goals, actions = len(spec.goals), spec.actions.count
        cells = min(_MOST_CELLS, _MOST_CELLS_IN_ALL // count)
        self.spec, self.groups = spec, groups or groups_for(spec, max(cells // (padded(actions) + padded(goals)), 1))
        rows = sum(group.size for group in self.groups)
        slots = 1 << min(rows * actions, cells // padded(goals) // 2).bit_length()
        shapes = (rows, padded(actions)), (rows, padded(goals)), (slots, padded(goals)), (rows,), (rows,), (goals,)
        self.heads = [
            Head._make([*(aligned_zeros(shape, np.float32) for shape in shapes), np.zeros(3), np.zeros(goals)])
            for _ in range(count)
        ]
        sources = [spec.supplied.get(goal, LEARNED if learns else FROZEN) for goal, learns in enumerate(spec.learning)]
        self.signals = Signals(np.array(sources), np.zeros(goals), np.zeros(goals), np.zeros(goals))
        self.usual, self.steps = np.zeros((count, goals)), np.zeros(count, np.int64)
        self.episodic, self.terminates = spec.episodic, False
        self.choices = Choices.room_for(_MOST_CHOICES)

    def __getitem__(self, number: int) -> Head:
        return self.heads[number]

    def __len__(self) -> int:
        return len(self.heads)

    def choose(self, number: int, observation: np.ndarray, legal: np.ndarray | None, stream: np.ndarray) -> int:
        self.choices.filled[0] = 0
        return self._acts[number](observation, NO_MASK if legal is None else legal, 0, stream)

    def compiled(self, number: int, stream: np.ndarray, steps: int) -> CompiledPolicy:
        self.choices.filled[0] = 0
        return CompiledPolicy(act, self._actors[number], stream, steps)

    def copy_into(self, number: int, source: int) -> None:
        for own, given in zip(self[number], self[source], strict=True):
            own[:] = given
        self.usual[number] = self.usual[source]

    def chances_of(self, actions: np.ndarray) -> np.ndarray | None:
        """With which these were drawn; None unless they are the very actions that a head has just chosen."""
        count, self.choices.filled[0] = self.choices.filled[0], 0
        own = count == len(actions) and (self.choices.actions[:count] == actions).all()
        return self.choices.chances[:count].copy() if own else None

    def learn(self, steps: Transitions, chances: np.ndarray, acted: int, rates: Mapping[int, Rates]) -> None:
        """Teach the heads in `rates` the steps that head `acted` chose."""
        signals, usual = self.signals, self.usual[acted]
        self.steps[acted] += steps.steps
        self.terminates |= bool(steps.terminated.any())
        # Until an episode has terminated, a constant taken off every reward changes no advantage (Naik et al., 2024).
        if not self.terminates:
            rate = max(1 - (1 - _CENTRING) ** steps.steps, steps.steps / self.steps[acted])
            usual += rate * (np.ones(steps.steps) @ steps.reward / steps.steps - usual)
        if not signals.magnitudes.all():
            np.copyto(signals.magnitudes, np.abs(steps.reward).max(axis=0), where=signals.magnitudes == 0)
        signals.gammas[:] = self.spec.gammas if self.episodic else np.maximum(self.spec.gammas, _LEAST_GAMMA)
        for number, own in rates.items():
            # A level that changed with whoever acted would be taken for an effect of their actions.
            level = self.usual[number if self.steps[number] else (self.steps > 0).argmax()]
            signals.usual[:] = 0 if self.terminates else level
            self._learns[number](steps, (chances, own))

    def with_goals(self, spec: Spec, kept: Sequence[int | None], sources: Sequence[int | None]) -> "Heads":
        """For other goals, where goal g was `kept[g]` and head h was `sources[h]`.

        A group stays as long as its numbers can be read, since what was learned is spread over all the groups.
        """
        places = {name: place for place, name in enumerate(member_names(spec))}
        names, starts = member_names(self.spec), np.cumsum([0, *(group.size for group in self.groups)])
        staying = {
            group._replace(members=tuple(places[names[member]] for member in group.members)): start
            for group, start in zip(self.groups, starts, strict=False)
            if all(names[member] in places for member in group.members)
        }
        present = {group[:2] for group in staying}
        added = [group for group in Heads(spec, len(sources)).groups if group[:2] not in present]
        other = Heads(spec, len(sources), [*staying, *added])
        rows = np.array([row for group, start in staying.items() for row in range(start, start + group.size)], int)
        new = np.flatnonzero([place is not None for place in kept])
        old, actions = np.array([place for place in kept if place is not None], int), spec.actions.count
        keys = (rows[:, None] * actions + np.arange(actions)).ravel()
        for number, source in enumerate(sources):
            # A new goal's head starts without a policy, but knows what the others want: a frozen one cannot teach it.
            head, before = other[number], self[-1 if source is None else source]
            head.values[: len(rows), new] = before.values[np.ix_(rows, old)]
            slots = np.ix_(np.arange(len(keys)) % len(head.advantages), new)
            head.advantages[slots] = before.advantages[np.ix_(keys % len(before.advantages), old)]
            if source is not None:
                for name in "preferences", "squares", "visits":
                    getattr(head, name)[: len(rows)] = getattr(before, name)[rows]
                head.peaks[new] = before.peaks[old]
                other.usual[number, new], other.steps[number] = self.usual[source, old], self.steps[source]
        other.signals.magnitudes[new] = self.signals.magnitudes[old]
        other.episodic, other.terminates = self.episodic, self.terminates
        return other

    def state(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("groups", "usual", "steps", "episodic", "terminates")}
        return kept | {"heads": [head._asdict() for head in self.heads], "magnitudes": self.signals.magnitudes}

    @classmethod
    def from_state(cls, spec: Spec, count: int, state: Mapping[str, Any]) -> "Heads":
        """What was stored is copied into arrays of the right shapes, since compiled code trusts those."""
        made = cls(spec, count, groups_from(spec, state["groups"], len(state["heads"][0]["preferences"])))
        for head, stored in zip(made.heads, state["heads"], strict=True):
            for name, array in head._asdict().items():
                array[:] = stored[name]
        made.usual[:], made.steps[:], made.signals.magnitudes[:] = state["usual"], state["steps"], state["magnitudes"]
        made.episodic, made.terminates = bool(state["episodic"]), bool(state["terminates"])
        return made

    @cached_property
    def _actors(self) -> list[Actor]:
        coding = coding_of(self.spec, self.groups)
        return [Actor.of(coding, head.preferences, False, self.choices) for head in self.heads]

    @cached_property
    def _acts(self) -> list[Callable[..., int]]:
        return [bind(act, actor, np.zeros(0), NO_MASK, 0, np.zeros(1, np.uint64)) for actor in self._actors]

    @cached_property
    def _learns(self) -> list[Callable[..., None]]:
        examples = Transitions.zeros(self.spec, 1), (np.zeros(1), Rates(*[0.0] * len(Rates._fields)))
        return [
            bind(learn, Learning.of(head, actor, self.signals), *examples, nogil=True)
            for head, actor in zip(self.heads, self._actors, strict=True)
        ]


def groups_from(spec: Spec, stored: Sequence[Any], rows: int) -> list[Group]:
    """From a file, whose tables have `rows` rows."""
    groups = [Group(tuple(map(int, members)), int(tiling), int(size)) for members, tiling, size in stored]
    if not groups or sum(group.size for group in groups) != rows:
        raise ValueError("its tables do not fit its description")
    coding_of(spec, groups)
    return groups
