"""A live bandit's arrays, and the steps on them. `Bandit` adds the lock and the store."""

import copy
import decimal
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError, WrongType, unknown
from ..rules.streams import new_stream
from . import estimates as row
from . import live_kernels
from .explorers import configure, rules_of
from .rules import no_adapting
from .setup import Arm, Setup
from .several_goals import planned_mix
from .softmax import GradientBandit
from .thompson import BetaThompson

_NUMBERS = (float, int, np.bool_, numbers.Real, decimal.Decimal)
ALL = np.empty(0, bool)
LARGEST = 1e150  # squares of rewards must stay finite
_KEPT_ENTRIES = 100_000  # arms × the masks, or mixes, that are remembered


class State:
    """`tables[goal, row, arm]` and `heads[goal, entry]` hold signed rewards; `table` and `head` are goal 0's."""

    def __init__(self, setup: Setup, seed: int) -> None:
        self.setup, self.seed, self.signs = setup, seed, setup.signs
        self.index = {arm: at for at, arm in enumerate(setup.arms)}
        self.arms, self.sign, self.one_goal = setup.arms, self.signs[0], len(self.signs) == 1
        self.low, self.high = (0.0, 1.0) if isinstance(setup.explorer, BetaThompson) else (-LARGEST, LARGEST)
        goals = len(self.signs)
        self._hold(np.zeros((goals, row.ROWS, len(self.arms))), np.zeros((goals, row.HEAD)), new_stream(seed))
        self.tables[:, row.BLUR] = 1
        self.heads[:, row.FAILURE] = np.minimum(self.signs, 0)
        self._apply_setup()
        self._preferences = setup.preferences()
        self._masks: dict[tuple[Arm, ...], np.ndarray] = {}
        self._mixes: dict[tuple[float, bytes], np.ndarray] = {}
        rules = rules_of(setup.explorer)
        self._adapt = rules.adapt if self.one_goal else no_adapting
        self.learn = live_kernels.learning(self._adapt)
        self.draw_one = live_kernels.drawing(rules.shares) if self.one_goal else None

    def _hold(self, tables: np.ndarray, heads: np.ndarray, stream: np.ndarray) -> None:
        self.tables, self.heads, self.stream, self.table, self.head = tables, heads, stream, tables[0], heads[0]
        self._by_goal = list(zip(tables, heads, strict=True))

    def _apply_setup(self) -> None:
        configure(self.heads, self.setup.explorer, self.setup.step_size, None)
        if not self.one_goal:
            self.heads[:, row.FROM_FIRST] = 1  # no one starting value suits goals in different units
        self.heads[:, row.FRESH] = 0
        self.tables[:, row.MINIMUM] = self.setup.minimums()
        untried = self.table[row.COUNT] == 0
        self.tables[:, row.VALUE, untried] = np.multiply(self.signs, self.setup.explorer.initial)[:, None]

    def under(self, setup: Setup) -> "State":
        """What has been learned, with other arms or settings."""
        new = State(setup, self.seed)
        seen = self.sign * self.head[[row.LOWEST, row.HIGHEST]]
        if seen.min() < new.low or seen.max() > new.high:
            raise InputError(
                f"BetaThompson needs rewards from 0 to 1, but these span {seen.min():g} to {seen.max():g}."
            )
        kept = [arm for arm in setup.arms if arm in self.index]
        new.tables[..., [new.index[arm] for arm in kept]] = self.tables[..., [self.index[arm] for arm in kept]]
        new.heads[:], new.stream[:] = self.heads, self.stream
        new._apply_setup()
        if isinstance(setup.explorer, GradientBandit) and not isinstance(self.setup.explorer, GradientBandit):
            new.prefer_estimates()
        return new

    def prefer_estimates(self) -> None:
        """Start the gradient bandit's preferences from the estimates: a standard error behind is a factor of e."""
        tried = self.table[row.COUNT] > 0
        if self.head[row.SPREAD] > 0 and tried.any():
            values, blurs = self.table[row.VALUE], self.table[row.BLUR]
            behind = (values - values[tried].max()) / np.sqrt(self.head[row.SPREAD] * blurs)
            self.table[row.PREFERENCE], self.head[row.FRESH] = np.where(tried, behind.clip(-5, 0), 0), 0

    def to_bytes(self) -> bytes:
        return b"".join((self.stream.tobytes(), self.heads.tobytes(), self.tables[:, : row.KEPT].tobytes()))

    def load(self, content: bytes) -> None:
        numbers = np.frombuffer(content, "<f8", offset=8)
        self.stream[:] = np.frombuffer(content, "<u8", 1)
        self.heads[:] = numbers[: self.heads.size].reshape(self.heads.shape)
        self.tables[:, : row.KEPT] = numbers[self.heads.size :].reshape(len(self.tables), row.KEPT, len(self.arms))

    def position(self, arm: Arm) -> int:
        try:
            return self.index[arm]
        except (KeyError, TypeError):
            raise unknown("arm", arm, self.arms) from None

    def mask(self, available: Iterable[Arm] | None) -> np.ndarray:
        if available is None:
            return ALL
        if isinstance(available, str):
            raise WrongType(f"available must be a list of arms, such as [{available!r}].")
        try:
            named = tuple(available)
            legal = self._masks.get(named)
        except TypeError:
            raise WrongType(f"available must be a list of arms, not {available!r}.") from None
        if legal is None:
            if not named:
                raise InputError("available is empty, so there is nothing to choose from.")
            marks = bytearray(len(self.arms))
            for arm in named:
                marks[self.position(arm)] = 1
            if len(self._masks) * len(marks) > _KEPT_ENTRIES:
                self._masks.clear()
            legal = self._masks[named] = np.frombuffer(marks, bool) if 0 in marks else ALL
        return legal

    def draw(self, legal: np.ndarray) -> tuple[int, float]:
        """An arm's position, and its probability."""
        if self.draw_one:
            return self.draw_one(self.table, self.head, legal, self.stream)
        key = live_kernels.replanning()(self.tables, self.heads), legal.tobytes()
        explorer = self.setup.explorer
        if (mix := self._mixes.get(key)) is None:
            if len(self._mixes) * len(self.arms) > _KEPT_ENTRIES or next(iter(self._mixes), key)[0] != key[0]:
                self._mixes.clear()
            mix = self._mixes[key] = planned_mix(self.tables, legal, explorer, self._preferences, self.seed)
        return live_kernels.drawing_mix()(self.table, self.head, legal, self.stream, mix, explorer.explore is not None)

    def shares(self, legal: np.ndarray) -> np.ndarray:
        """What the next draw would be made from. A copy makes that draw, so that looking changes nothing."""
        twin = copy.copy(self)
        twin._hold(self.tables.copy(), self.heads.copy(), self.stream.copy())
        twin.draw(legal)
        return twin.table[row.SHARE].clip(0, 1)

    def checked(self, reward: Any) -> list[float]:
        """A number per goal, in its own units, from a number, a dict by goal or a list in the goals' order."""
        goals = self.setup.goals
        if goals and (type(reward) is dict or isinstance(reward, Mapping)):
            if len(reward) != len(goals) or not all(map(reward.__contains__, goals)):
                given = ", ".join(map(str, reward)) or "none"
                raise InputError(f"A reward needs exactly the goals {', '.join(goals)}, but this one has {given}.")
            return [self._number(reward[goal], goal) for goal in goals]
        if self.one_goal:
            return [self._number(reward, "reward")]
        reward = reward.tolist() if isinstance(reward, np.ndarray) else reward
        if isinstance(reward, list | tuple) and len(reward) == len(goals):
            return [self._number(each, goal) for each, goal in zip(reward, goals, strict=True)]
        raise WrongType(f"A reward must be a dict with the goals {', '.join(goals)}, not {reward!r}.")

    def _number(self, value: Any, name: str) -> float:
        if not isinstance(value, _NUMBERS):
            raise WrongType(f"The {name} must be a number, not {value!r}.")
        if not self.low <= (value if isinstance(value, int) else float(value)) <= self.high:
            limits = "from 0 to 1, for BetaThompson" if self.high == 1 else f"finite, and within ±{LARGEST:g}"
            raise InputError(f"The {name} must be {limits}, not {value}.")
        return float(value)

    def checked_many(self, rewards: Any) -> np.ndarray:
        """[row, goal]. An array of numbers is checked at once, and anything else row by row."""
        if isinstance(rewards, np.ndarray) and rewards.dtype.kind in "fiub":
            matrix = (rewards[:, None] if rewards.ndim == 1 else rewards).astype(float)
            if matrix.shape[1:] == (len(self.signs),) and ((self.low <= matrix) & (matrix <= self.high)).all():
                return matrix
        rows = []
        try:
            for reward in rewards:
                rows.append(self.checked(reward))
        except (InputError, WrongType) as error:
            raise type(error)(f"Row {len(rows)} of the batch: {error}") from None
        return np.array(rows).reshape(len(rows), len(self.signs))

    def record(self, at: int, rewards: Sequence[float]) -> None:
        for goal, (table, head) in enumerate(self._by_goal):
            self.learn(table, head, at, self.signs[goal] * rewards[goal])

    def record_many(self, positions: np.ndarray, rewards: np.ndarray) -> None:
        learn = live_kernels.learning_many(self._adapt)
        for goal, (table, head) in enumerate(self._by_goal):
            learn(table, head, positions, self.signs[goal] * rewards[:, goal])
