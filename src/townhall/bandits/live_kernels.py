"""The compiled steps of a live bandit."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from ..jit.compiling import compiled, kernel
from ..rules.explorers import Settings, scheduled
from .estimates import FRESH, REFERENCE, SETTINGS, SHARE, TOTAL, mark_planned, movement, record
from .rules import draw_from, lift_to_minimum, spread_epsilon

REPLAN_MIX = 0.5  # the movement after which the mix of several goals is worked out again
_TABLE, _ROW, _TABLES = types.float64[:, ::1], types.float64[::1], types.float64[:, :, ::1]
_MASK, _STREAM = types.boolean[::1], types.uint64[::1]


def _direct(function: Callable[..., Any], *signature: Any) -> Any:
    """Skips Numba's look at the arguments' types, which takes longer than a choice. Callers must pass these.

    It also keeps the interpreter's lock: threads that queued for it after every step would be several times slower.
    """
    return kernel(function, nogil=False).compile(signature)


@compiled
def settings_in(head: np.ndarray) -> Settings:
    return head[SETTINGS], head[SETTINGS + 1], head[SETTINGS + 2], head[SETTINGS + 3]


@compiled
def draw_share(table: np.ndarray, legal: np.ndarray, stream: np.ndarray) -> tuple[int, float]:
    """The arm is drawn from the very shares that are reported, so its probability is exact."""
    lift_to_minimum(table, legal)
    arm = draw_from(table, SHARE, 1.0, stream)
    return arm, min(table[SHARE, arm], 1.0)


@functools.cache
def drawing(shares: Callable[..., None]) -> Any:
    def draw(table: np.ndarray, head: np.ndarray, legal: np.ndarray, stream: np.ndarray) -> tuple[int, float]:
        shares(table, head, legal, int(head[TOTAL]), settings_in(head), stream)
        return draw_share(table, legal, stream)

    return _direct(draw, _TABLE, _ROW, _MASK, _STREAM)


@functools.cache
def learning(adapt: Callable[..., None]) -> Any:
    def learn(table: np.ndarray, head: np.ndarray, arm: int, reward: float) -> None:
        record(table, head, arm, reward)
        adapt(table, head, arm, reward, settings_in(head))

    return _direct(learn, _TABLE, _ROW, types.int64, types.float64)


@functools.cache
def learning_many(adapt: Callable[..., None]) -> Any:
    def learn_many(table: np.ndarray, head: np.ndarray, arms: np.ndarray, rewards: np.ndarray) -> None:
        for row in range(len(arms)):
            record(table, head, arms[row], rewards[row])
            adapt(table, head, arms[row], rewards[row], settings_in(head))

    return kernel(learn_many)


@functools.cache
def replanning() -> Any:
    def replan(tables: np.ndarray, heads: np.ndarray) -> float:
        """Mark the estimates as planned if any goal's have moved. Returns the number of rewards behind the plan."""
        stale = not heads[0, FRESH]
        for goal in range(len(tables)):
            stale = stale or movement(tables[goal], heads[goal]) >= REPLAN_MIX
        if stale:
            for goal in range(len(tables)):
                mark_planned(tables[goal], heads[goal])
            heads[0, REFERENCE] = heads[0, TOTAL]
        return heads[0, REFERENCE]

    return _direct(replan, _TABLES, _TABLE)


@functools.cache
def drawing_mix() -> Any:
    def draw_mix(
        table: np.ndarray, head: np.ndarray, legal: np.ndarray, stream: np.ndarray, mix: np.ndarray, epsilon: bool
    ) -> tuple[int, float]:
        for arm in range(len(mix)):
            table[SHARE, arm] = mix[arm]
        if epsilon:
            spread_epsilon(table, legal, scheduled(settings_in(head), int(head[TOTAL])))
        return draw_share(table, legal, stream)

    return _direct(draw_mix, _TABLE, _ROW, _MASK, _STREAM, _ROW, types.boolean)
