"""`decide`: one step's choice from a table of values, or from each table of a batch."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..errors import InputError, WrongType, unknown
from ..rules.arbiters import ARBITERS, Arbiter
from ..rules.streams import new_stream, scramble, settle_seed
from .engine import NEGOTIATED, Tables, compiled_loop, interpreted_loop, winners
from .question import Question
from .results import Decision, Decisions

_CHUNK_CELLS = 2**19  # stays in the cache between passes
_INTERPRETED_CELLS = 4000


def decide(
    values: Any,
    method: str | Arbiter = "worst-unhappiness",
    seed: int | None = None,
    *,
    leader: Any = None,
    strengths: Any = None,
    legal: Any = None,
    minimize: Any = None,
    units: str = "same",
    tolerances: Any = None,
    transpose: bool = False,
) -> Any:
    """A `Decision` from `values[action, goal]` or a data frame, or `Decisions` from `values[table, action, goal]`.

    Higher is better, except for the goals in `minimize`. `strengths` multiply goals' values, `legal` masks actions, and
    `leader` is the goal that starts a negotiation. With `units="different"`, each goal's losses are divided by their
    mean over the Pareto-optimal actions, or by its entry in `tolerances` if that is larger. Goals go by position or by
    column name.

    >>> decide([[9, 1], [6, 6], [2, 10]]).action
    1
    """
    arbiter, seed = find_arbiter(method), settle_seed(seed)
    question = Question.of(values, transpose).with_options(
        units=units, legal=legal, minimize=minimize, strengths=strengths, tolerances=tolerances
    )
    first = first_leader(question, arbiter, leader)
    if question.batch:
        return _decide_batch(question, arbiter, seed, first)
    return decide_each(question, [arbiter], seed, first)[0]


def decide_each(
    question: Question, arbiters: Iterable[Arbiter], seed: int, leader: int, *, once: bool = False
) -> list[Decision]:
    """Several arbiters' decisions on one table. A process that decides just `once` loads no compiled code if it can."""
    run = interpreted_loop if once and question.values.size <= _INTERPRETED_CELLS else compiled_loop
    tables = Tables(question.weighed(run=run)[0].copy(), run)
    streams = table_streams(new_stream(seed), 0, 1)
    suggestions = tables.suggest(streams)
    return [
        Decision(question, tables, tables.arbitrate(each, suggestions, streams, leader), each.name, seed)
        for each in arbiters
    ]


def find_arbiter(method: str | Arbiter) -> Arbiter:
    if isinstance(method, Arbiter):
        return method
    if not isinstance(method, str):
        raise WrongType(f"method must be a method's name or an Arbiter, not {method!r}.")
    if method not in ARBITERS:
        raise unknown("one-step method", method, ARBITERS)
    return ARBITERS[method]


def first_leader(question: Question, arbiter: Arbiter, leader: Any) -> int:
    """The position of the goal that starts a negotiation, or -1 to draw one."""
    if leader is None:
        return -1
    if arbiter != NEGOTIATED:
        raise InputError(f"A leader starts a negotiation, so it needs the method 'negotiated', not {arbiter.name!r}.")
    return question.goal_index("leader", leader)


def table_streams(root: np.ndarray, start: int, count: int) -> np.ndarray:
    """A stream for each table, which depends only on the table's place in the batch."""
    return scramble(root + np.arange(start, start + count, dtype=np.uint64))[:, None]  # type: ignore[index]


def _decide_batch(question: Question, arbiter: Arbiter, seed: int, leader: int) -> Decisions:
    count, actions, goals = question.values.shape
    result = Decisions(np.empty(count, np.int64), np.empty((count, actions), bool), arbiter.name, seed, question)
    root, size = new_stream(seed), max(1, _CHUNK_CELLS // (actions * goals))

    def decide_chunk(start: int) -> None:
        part = slice(start, start + size)
        values, sizes = question.weighed(part)
        streams = table_streams(root, start, len(values))
        result.action[part], result.tied[part] = winners(values, sizes, arbiter, streams, leader)

    starts = range(0, count, size)
    if len(starts) == 1:
        decide_chunk(0)
    else:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:  # more threads would only wait for memory
            list(pool.map(decide_chunk, starts))
    return result
