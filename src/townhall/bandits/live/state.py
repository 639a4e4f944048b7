"""A live bandit's arrays, and the steps on them. `Bandit` adds the lock, the ids and the store."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...errors import InputError, WrongType, unknown
from ...rules.streams import new_stream
from ..arms import Arm, bounded
from ..config import BanditConfig
from ..context.policy import ContextualPolicy
from ..exploring import estimates as row
from ..exploring.registry import configure, rules_of
from ..exploring.rules import no_adapting
from ..exploring.softmax import GradientBandit
from . import kernels
from .delays import NO_DELAY
from .rewards import RewardChecker, Rewards
from .several_goals import mix_of_arms

ALL = np.empty(0, bool)
# Entries of `counters`: the last id whose window has closed, the last that was issued before there was a window, and
# the number of rewards that came after their window had closed.
CLOSED, UNWINDOWED, LATE = range(3)
_PLAIN_NUMBERS = frozenset((float, int, bool, np.float64, np.int64, np.bool_))
_KEPT_ENTRIES = 100_000  # arms × the masks, or mixes, that are remembered
_LEAST_PREFERENCE = -5  # a share of 0.7% of the leader's, from which the gradient bandit can still recover


def packed(arrays: Iterable[np.ndarray]) -> bytes:
    return b"".join([array.tobytes() for array in arrays])


def unpack(content: bytes, arrays: Iterable[np.ndarray]) -> None:
    """Fill `arrays` from what `packed` made of ones like them."""
    start = 0
    for array in arrays:
        array[...] = np.ndarray(array.shape, array.dtype, content, start)
        start += array.nbytes
    if start != len(content):
        raise ValueError(f"it has {len(content)} bytes in place of {start}")


class BanditState:
    """`tables[goal, row, arm]` and `heads[goal, entry]` hold signed rewards; `table` and `head` are goal 0's."""

    def __init__(self, config: BanditConfig, seed: int, columns: Any = ()) -> None:
        self.config, self.seed, self.signs, self.rewards = config, seed, config.signs, RewardChecker(config)
        self.index = {arm: at for at, arm in enumerate(config.arms)}
        self.arms, self.sign, self.one_goal = config.arms, self.signs[0], len(self.signs) == 1
        self.low, self.high = self.rewards.low, self.rewards.high
        goals, self.counters = len(self.signs), np.zeros(LATE + 1, np.int64)
        self._hold(np.zeros((goals, row.ROWS, len(self.arms))), np.zeros((goals, row.HEAD)), new_stream(seed))
        self.tables[:, [row.INVERSE_SIZE, row.SNAPSHOT + row.INVERSE_SIZE]] = 1
        self.heads[:, row.FAILURE] = np.minimum(self.signs, 0)
        self.apply_config()
        self._masks: dict[tuple[Arm, ...], np.ndarray] = {}
        self._mixes: dict[tuple[Any, bytes], np.ndarray] = {}
        self.contextual = ContextualPolicy(config, self.tables, self.heads, columns) if config.context else None
        self._rules, alone = rules_of(config.explorer), self.one_goal and not config.context
        self._adapt = self._rules.adapt if alone else no_adapting
        self.learn = kernels.learning(self._adapt)
        self.draw_one = kernels.drawing(self._rules.shares, True) if alone else None
        # What `Bandit` needs to know for its short cuts.
        self.bare = config.window is None and not config.context
        self.quick_types = _PLAIN_NUMBERS if self.one_goal and config.window is None else frozenset()

    def _hold(self, tables: np.ndarray, heads: np.ndarray, stream: np.ndarray) -> None:
        self.tables, self.heads, self.stream, self.table, self.head = tables, heads, stream, tables[0], heads[0]
        self._by_goal = list(zip(tables, heads, strict=True))

    def apply_config(self) -> None:
        configure(self.heads, self.config.explorer, self.config.step_size, None)
        if not self.one_goal:
            self.heads[:, row.FROM_FIRST] = 1  # no one starting value suits goals in different units
        self.heads[:, row.FRESH], self.heads[:, row.WINDOWED] = 0, self.config.window is not None
        self.tables[:, row.MINIMUM] = self.config.minimums()
        initial = np.multiply(self.signs, self.config.explorer.initial)[:, None]
        self.tables[:, row.VALUE] = np.where(self.tables[:, row.COUNT] == 0, initial, self.tables[:, row.VALUE])

    def under(self, config: BanditConfig) -> "BanditState":
        """What has been learned, with other arms or settings."""
        new = BanditState(config, self.seed, self.columns)
        seen = self.sign * self.head[[row.LOWEST, row.HIGHEST]]
        if seen.min() < new.low or seen.max() > new.high:
            raise InputError(
                f"BetaThompson needs rewards from 0 to 1, but these span {seen.min():g} to {seen.max():g}."
            )
        kept = [arm for arm in config.arms if arm in self.index]
        places, old_places = [new.index[arm] for arm in kept], [self.index[arm] for arm in kept]
        new.tables[..., places] = self.tables[..., old_places]
        new.heads[:], new.stream[:], new.counters[:] = self.heads, self.stream, self.counters
        new.apply_config()
        if new.contextual and self.contextual:
            new.contextual.copy_from(self.contextual, places, old_places)
        if isinstance(config.explorer, GradientBandit) and not isinstance(self.config.explorer, GradientBandit):
            new.prefer_estimates()
        return new

    def prefer_estimates(self) -> None:
        """Start the gradient bandit's preferences from the estimates: a standard error behind is a factor of e."""
        tried, variance = self.table[row.COUNT] > 0, self.head[row.POOLED_VARIANCE]
        if variance > 0 and tried.any():
            values = self.table[row.VALUE]
            behind = (values - values[tried].max()) / np.sqrt(variance * self.table[row.INVERSE_SIZE])
            self.table[row.PREFERENCE], self.head[row.FRESH] = np.where(tried, behind.clip(_LEAST_PREFERENCE, 0), 0), 0

    @property
    def arrays(self) -> list[np.ndarray]:
        """All that must be saved, but for the parts of `contextual`."""
        return [self.stream, self.counters, self.heads, self.tables[:, : row.KEPT]]

    @property
    def columns(self) -> list[tuple[int, str | None]]:
        return list(self.contextual.encoder.columns) if self.contextual else []

    @property
    def counts(self) -> np.ndarray:
        return self.tables[:, row.COUNT].max(axis=0)

    def by_arm(self, signed: np.ndarray) -> dict[Arm, Any]:
        """`signed[goal, arm]` in the rewards' own units; with named goals, a dict by goal for each arm."""
        goals, rows = self.config.goals, zip(self.arms, (signed.T * self.signs + 0.0).tolist(), strict=True)
        return {arm: dict(zip(goals, each, strict=True)) if goals else each[0] for arm, each in rows}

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
            named = tuple(available) if type(available) is list else bounded("available", available)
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

    def checked_context(self, context: Any) -> Any:
        if self.contextual:
            return self.contextual.encoder.checked(context)
        if context is not None:
            raise InputError("This bandit takes no context. Make one that does with Bandit(arms, context=...).")
        return None

    @contextmanager
    def completed(self) -> Iterator[None]:
        """Within this block, the estimates include any overdue zeros."""
        summaries, extremes = self.tables[:, : row.SNAPSHOT], self.heads[:, row.LOWEST : row.HIGHEST + 1]
        before = summaries.copy(), extremes.copy()
        try:
            kernels.adding_overdue()(self.tables, self.heads)
            yield
        finally:
            summaries[:], extremes[:] = before

    def draw(self, legal: np.ndarray, context: Any = None) -> tuple[int, float]:
        """An arm's position, and its probability. The choice is counted as waiting."""
        if self.contextual:
            return self.contextual.draw(context, legal, self.stream)
        if self.draw_one:
            at, probability = self.draw_one(self.table, self.head, legal, self.stream)
            if at != kernels.NOT_DRAWN:
                return at, probability
            with self.completed():
                return kernels.drawing(self._rules.shares, False)(self.table, self.head, legal, self.stream)
        if (snapshot := kernels.snapshotting(True)(self.tables, self.heads))[0] == kernels.NOT_DRAWN:
            with self.completed():
                snapshot = kernels.snapshotting(False)(self.tables, self.heads)
        key = snapshot, legal.tobytes()
        if (mix := self._mixes.get(key)) is None:
            if len(self._mixes) * len(self.arms) > _KEPT_ENTRIES or next(iter(self._mixes), key)[0] != key[0]:
                self._mixes.clear()
            mix = self._mixes[key] = mix_of_arms(self.tables, self.heads, legal, self.config, self.seed)
        epsilon = self.config.explorer.explore is not None
        return kernels.drawing_mix()(self.tables, self.heads, legal, self.stream, mix, epsilon)

    def shares(self, legal: np.ndarray, context: Any = None) -> np.ndarray:
        """What the next draw would be made from; where a context is needed but not given, the mean over recent ones."""
        if policy := self.contextual:
            rows, masks = policy.traffic()
            if context is not None:
                rows, masks = policy.encoder.row(context)[None], np.ones((1, len(self.arms)), bool)
            masks = np.tile(legal, (len(rows), 1)) if len(legal) else masks
            return policy.shares(policy.predicted(rows), masks, policy.mix).mean(axis=0).clip(0, 1)
        twin = copy.copy(self)  # makes the draw, so that looking changes nothing
        twin._hold(self.tables.copy(), self.heads.copy(), self.stream.copy())
        twin.draw(legal)
        return twin.table[row.SHARE].clip(0, 1)

    def record(
        self,
        at: int,
        rewards: Rewards,
        delay: int = NO_DELAY,
        context: Any = None,
        available: Sequence[Arm] | None = None,
    ) -> None:
        policy, fitted = self.contextual, False
        legal = self.mask([arm for arm in available if arm in self.index]) if available else ALL
        for goal, reward in enumerate(rewards):
            if reward is not None:
                table, head = self._by_goal[goal]
                self.learn(table, head, at, reward := self.signs[goal] * reward, delay)
                if policy and policy.learn(goal, at, context, legal, reward):
                    fitted = True
        if policy and fitted:
            policy.remix()

    def record_many(self, positions: np.ndarray, rewards: np.ndarray, contexts: Sequence[Any] = ()) -> None:
        """`rewards[row, goal]`, which belong to no id."""
        if self.contextual:
            for at, each, context in zip(positions.tolist(), rewards.tolist(), contexts, strict=True):
                self.record(at, each, context=context)
            return
        learn = kernels.learning_many(self._adapt)
        for goal, (table, head) in enumerate(self._by_goal):
            learn(table, head, positions, self.signs[goal] * rewards[:, goal])
