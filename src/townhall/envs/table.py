"""A world given as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, WrongType, whole
from ..jit.arrays import aligned_zeros
from ..jit.compiling import compiled
from ..rules.streams import draw_bits
from .compiled import CompiledWorld, no_mask

_CERTAIN = 2**31  # chances are kept as thresholds out of this


@compiled
def draw_outcome(outcomes: np.ndarray, stream: np.ndarray) -> int:
    """The last of `outcomes[k] = (threshold, state)` whose threshold a random number reaches."""
    drawn = np.uint32(draw_bits(stream) >> np.uint64(33))
    found, span = 0, len(outcomes)
    if span <= 2:
        return outcomes[np.uint64(outcomes[np.uint64(span - 1), 0] <= drawn) & np.uint64(span - 1), 1]
    while span > 8:
        half = span >> 1
        found += half * (outcomes[found + half, 0] <= drawn)
        span -= half
    for index in range(found + 1, found + span):  # counting has no branch to mispredict
        found += outcomes[np.uint64(index), 0] <= drawn
    return outcomes[np.uint64(found), 1]


@compiled
def table_reset(constants: Any, state: np.ndarray, stream: np.ndarray) -> None:
    state[0] = draw_outcome(constants[2], stream)


@compiled
def table_step(constants: Any, state: np.ndarray, action: int, rewards: np.ndarray, stream: np.ndarray) -> bool:
    outcomes, paid, _, terminal, _ = constants
    here, taken = np.uint32(state[0]), np.uint64(action)
    for goal in range(len(rewards) - 1):
        rewards[goal] = paid[here, taken, goal]
    reached = draw_outcome(outcomes[here, taken], stream)
    state[0] = reached
    return terminal[reached]


@compiled
def table_mask(constants: Any, state: np.ndarray, legal: np.ndarray) -> None:
    for action in range(len(legal)):
        legal[action] = constants[4][state[0], action]


class TableWorld:
    """A world whose every move is listed. It runs wholly in compiled code, and `compromise` solves it exactly.

    Action `a` in state `s` pays `rewards[s, a, goal]`, and leads to `next_states[s, a, k]` with chance
    `probabilities[s, a, k]`. An episode begins in `start`, a state or a chance for each. It ends on reaching one of
    `terminal`, a list of states or a flag for each, or is cut short after `max_steps`. With neither, it never ends.
    `legal[s, a]` says which actions may be taken.

    >>> world = TableWorld([[[0], [1]], [[0], [1]]], np.ones((2, 2, 1)), np.eye(2)[None].repeat(2, 0))
    >>> world.states, world.actions, world.goals
    (2, 2, ('goal 0', 'goal 1'))
    """

    def __init__(
        self,
        next_states: ArrayLike,
        probabilities: ArrayLike,
        rewards: ArrayLike,
        start: int | ArrayLike = 0,
        terminal: ArrayLike | None = None,
        *,
        legal: ArrayLike | None = None,
        max_steps: int | None = None,
        goals: Sequence[str] | None = None,
    ) -> None:
        targets = _numbers("next_states", next_states)
        if targets.ndim != 3 or 0 in targets.shape:
            raise InputError(f"next_states must have the shape [states, actions, outcomes], not {targets.shape}.")
        self.states, self.actions = targets.shape[:2]
        self.next_states = self._states_in("next_states", targets)
        self.terminal = self._flags(terminal)
        self.legal = None if legal is None else self._mask(legal)
        self.probabilities = _chances("probabilities", _numbers("probabilities", probabilities, targets.shape))
        self.rewards = self._rewards(rewards)
        self.start = self._start(start)
        count = self.rewards.shape[2]
        self.goals = tuple(f"goal {goal}" for goal in range(count)) if goals is None else tuple(goals)
        if len(set(self.goals)) != count or len(self.goals) != count:
            raise InputError(f"goals must be {count} different names, one for each reward, not {goals!r}.")
        self.max_steps = max_steps
        every = np.ones((0, 0), bool) if self.legal is None else self.legal
        starts = np.flatnonzero(self.start)
        outcomes = _thresholds(self.next_states, self.probabilities)
        self.compiled = CompiledWorld(
            name="the table world",
            actions=self.actions,
            senses={"state": self.states},
            goals=dict.fromkeys(self.goals, ("state",)),
            reset=table_reset,
            step=table_step,
            mask=no_mask if legal is None else table_mask,
            constants=(outcomes, self.rewards, _thresholds(starts, self.start[starts]), self.terminal, every),
            terminates=bool(self.terminal.any()),
            max_steps=max_steps,
            steps=min(max(100 * self.states * self.actions, 20_000), 2_000_000),
        )

    def _states_in(self, name: str, values: np.ndarray) -> np.ndarray:
        wrong = (values < 0) | (values >= self.states)
        if values.dtype.kind == "f":
            wrong |= values % 1 != 0
        _refuse(wrong, name, values, f"states are whole numbers from 0 to {self.states - 1}")
        return values.astype(np.int32)

    def _flags(self, terminal: ArrayLike | None) -> np.ndarray:
        given = np.atleast_1d(_numbers("terminal", () if terminal is None else terminal))
        if given.dtype == bool:
            return _numbers("terminal", given, (self.states,)).copy()
        if given.shape == (self.states,) and self.states > 2 and given.max() <= 1:
            raise InputError(
                "terminal could be states or flags: give flags as True and False, or list each state once."
            )
        return np.isin(np.arange(self.states), self._states_in("terminal", given))

    def _mask(self, legal: ArrayLike) -> np.ndarray:
        mask = np.array(_numbers("legal", legal, (self.states, self.actions)), bool, order="C")
        if (stuck := ~mask.any(axis=1) & ~self.terminal).any():
            raise InputError(f"State {stuck.argmax()} has no legal action, and is not terminal.")
        mask[~mask.any(axis=1)] = True
        return mask

    def _rewards(self, rewards: ArrayLike) -> np.ndarray:
        paid = _numbers("rewards", rewards)
        paid = paid[..., None] if paid.ndim == 2 else paid
        if paid.ndim != 3 or paid.shape[:2] != (self.states, self.actions) or not paid.size:
            raise InputError(f"rewards must have the shape [{self.states}, {self.actions}, goals], not {paid.shape}.")
        kept = aligned_zeros(paid.shape)
        kept[:] = paid
        return kept

    def _start(self, start: int | ArrayLike) -> np.ndarray:
        if np.ndim(start) == 0:
            chances = np.zeros(self.states)
            chances[whole("start", start, 0, self.states - 1)] = 1
        else:
            chances = _chances("start", _numbers("start", start, (self.states,)))
        if (over := self.terminal & (chances > 0)).any():
            raise InputError(f"An episode cannot start in state {over.argmax()}, which is terminal.")
        return chances


def _numbers(name: str, given: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    try:
        values = np.asarray(list(given) if isinstance(given, set | frozenset) else given)
    except ValueError:
        raise InputError(f"The rows of {name} must all have the same length.") from None
    if values.dtype.kind not in "biuf":
        raise WrongType(f"{name} must hold numbers only.")
    if shape is not None and values.shape != shape:
        raise InputError(f"{name} must have the shape {shape}, not {values.shape}.")
    if values.dtype.kind == "f":
        _refuse(~np.isfinite(values), name, values, "every entry must be finite")
    return values


def _chances(name: str, values: np.ndarray) -> np.ndarray:
    _refuse(values < 0, name, values, "chances cannot be negative")
    totals = values.sum(axis=-1, dtype=float)
    _refuse(abs(totals - 1) > 1e-5, f"The sum of {name}", totals, "it must be 1")
    return values / totals[..., None]


def _refuse(wrong: np.ndarray, name: str, values: np.ndarray, rule: str) -> None:
    if wrong.any():
        at = np.unravel_index(wrong.argmax(), wrong.shape)
        raise InputError(f"{name}{list(map(int, at)) or ''} is {values[at]}, but {rule}.")


def _thresholds(states: np.ndarray, chances: np.ndarray) -> np.ndarray:
    outcomes = np.empty((*states.shape, 2), np.uint32)
    outcomes[..., 0] = np.rint((chances.cumsum(axis=-1) - chances) * _CERTAIN)
    outcomes[..., 1] = states
    return outcomes
