"""The compiled steps of a live bandit without context."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...jit.compiling import kernel
from ...rules.explorers import scheduled
from ...rules.ties import larger
from ..direct import FLAG, MASK, NUMBER, STREAM, WHOLE, direct, floats
from ..exploring.estimates import (
    COUNT,
    FRESH,
    REFERENCE,
    SHARE,
    SNAPSHOT,
    TOTAL,
    WAITING,
    movement,
    record,
    settings_in,
    take_snapshot,
)
from ..exploring.rules import draw_share, spread_epsilon, total_of
from .delays import NO_DELAY, add_overdue_zeros, note_answer, overdue_zeros

REMIX = 0.5  # the movement after which the mix of several goals, which takes milliseconds, is worked out again
NOT_DRAWN = -1


@functools.cache
def drawing(shares: Callable[..., None], checked: bool) -> Any:
    """For one goal. Where overdue zeros must be added first, a `checked` kernel gives NOT_DRAWN."""

    def draw(table: np.ndarray, head: np.ndarray, legal: np.ndarray, stream: np.ndarray) -> tuple[int, float]:
        if checked and overdue_zeros(table, head) > 0:
            return NOT_DRAWN, 0.0
        shares(table, head, legal, int(head[TOTAL]), settings_in(head), stream)
        arm, probability = draw_share(table, legal, stream)
        table[WAITING, arm] += 1
        return arm, probability

    return direct(draw, floats(2), floats(1), MASK, STREAM)


@functools.cache
def learning(adapt: Callable[..., None]) -> Any:
    def learn(table: np.ndarray, head: np.ndarray, arm: int, reward: float, delay: int) -> None:
        record(table, head, arm, reward)
        note_answer(table, head, arm, reward, delay)
        adapt(table, head, arm, reward, settings_in(head))

    return direct(learn, floats(2), floats(1), WHOLE, NUMBER, WHOLE)


@functools.cache
def learning_many(adapt: Callable[..., None]) -> Any:
    def learn_many(table: np.ndarray, head: np.ndarray, arms: np.ndarray, rewards: np.ndarray) -> None:
        for row in range(len(arms)):
            record(table, head, arms[row], rewards[row])
            note_answer(table, head, arms[row], rewards[row], NO_DELAY)
            adapt(table, head, arms[row], rewards[row], settings_in(head))

    return kernel(learn_many)


@functools.cache
def adding_overdue() -> Any:
    def add_overdue(tables: np.ndarray, heads: np.ndarray) -> None:
        for goal in range(len(tables)):
            add_overdue_zeros(tables[goal], heads[goal])

    return direct(add_overdue, floats(3), floats(2))


@functools.cache
def snapshotting(checked: bool) -> Any:
    """For several goals; `checked` is as for `drawing`."""

    def snapshot(tables: np.ndarray, heads: np.ndarray) -> tuple[float, float]:
        """Take a new snapshot if any goal's estimates have moved. Returns two counts that tell it from the others."""
        stale, rewards, counted = not heads[0, FRESH], 0.0, 0.0
        for goal in range(len(tables)):
            if checked and overdue_zeros(tables[goal], heads[goal]) > 0:
                return NOT_DRAWN, 0.0
            stale = stale or movement(tables[goal], heads[goal]) >= REMIX
            rewards += heads[goal, TOTAL]
        for goal in range(len(tables)):
            if stale:
                take_snapshot(tables[goal], heads[goal])
                heads[0, REFERENCE] = rewards
            counted += total_of(tables[goal], SNAPSHOT + COUNT)
        return heads[0, REFERENCE], counted

    return direct(snapshot, floats(3), floats(2))


@functools.cache
def drawing_mix() -> Any:
    def draw_mix(
        tables: np.ndarray, heads: np.ndarray, legal: np.ndarray, stream: np.ndarray, mix: np.ndarray, epsilon: bool
    ) -> tuple[int, float]:
        table, rewards = tables[0], 0.0
        for arm in range(len(mix)):
            table[SHARE, arm] = mix[arm]
        if epsilon:
            for goal in range(len(tables)):
                rewards = larger(heads[goal, TOTAL], rewards)
            spread_epsilon(table, legal, scheduled(settings_in(heads[0]), int(rewards)))
        arm, probability = draw_share(table, legal, stream)
        for goal in range(len(tables)):
            tables[goal, WAITING, arm] += 1
        return arm, probability

    return direct(draw_mix, floats(3), floats(2), MASK, STREAM, floats(1), FLAG)
