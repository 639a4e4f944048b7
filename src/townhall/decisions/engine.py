"""Running an arbiter over tables. Shapes are arguments, so each loop compiles once."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import TypingError

from ..errors import InputError
from ..jit.compiling import compiled, edition, kernel
from ..rules.arbiters import ARBITERS, Arbiter, find_best, suggest, walk
from ..rules.streams import below
from ..rules.ties import larger, pick_equal
from .rounding import COARSEST, EPSILON, count_in_decimals, round_losses, size_bits

Array = np.ndarray
Loop = Callable[..., Any]
NEGOTIATED = ARBITERS["negotiated"]
# These give the same answer on minus the losses as on the values.
ON_LOSSES = {each.rule for name, each in ARBITERS.items() if name not in ("best-happiness", "maximin")}


class Arbitration(NamedTuple):
    """Each has a row per table. A trail lists a negotiation's leaders, and is filled up with -1."""

    actions: Array
    tied: Array
    scores: Array
    suggestions: Array
    trails: Array


def find_sizes(cells: Array, sizes: Array) -> None:
    """Each row's largest absolute value, as bits."""
    for table in range(len(cells)):
        size = 0
        for cell in range(cells.shape[1]):
            size = max(size, size_bits(cells[table, cell]))
        sizes[table] = size


def find_bests(values: Array, best: Array) -> None:
    for table in range(len(values)):
        find_best(values[table], best[table])


def draw_suggestions(gains: Array, zeros: Array, suggestions: Array, streams: Array) -> None:
    for table in range(len(gains)):
        suggest(gains[table], zeros[table], suggestions[table], streams[table])


def negotiate(
    values: Array, best: Array, suggestions: Array, scores: Array, streams: Array, leader: int, trails: Array
) -> None:
    for table in range(len(values)):
        first = leader if leader >= 0 else below(streams[table], values.shape[2])
        last = walk(values[table], best[table], suggestions[table], first, trails[table], streams[table])
        scores[table, suggestions[table, last]] = 0.0


@cache
def scoring(rule: Loop, edition: str = "") -> Loop:
    def score(values: Array, best: Array, suggestions: Array, scores: Array, streams: Array) -> None:
        for table in range(len(values)):
            rule(values[table], best[table], suggestions[table], scores[table], streams[table])

    return score


def pick_winners(scores: Array, slack: Array, share: float, streams: Array, tied: Array, actions: Array) -> None:
    """Draw one of the actions whose scores are within their `slack`, and a `share`, of the top."""
    for table in range(len(scores)):
        top, top_slack = -math.inf, 0.0
        for action in range(scores.shape[1]):
            top = larger(scores[table, action], top)
        for action in range(scores.shape[1]):
            top_slack = larger(slack[table, action] * (scores[table, action] == top), top_slack)
        for action in range(scores.shape[1]):
            tied[table, action] = top - scores[table, action] <= top_slack + slack[table, action] + share * abs(top)
        actions[table] = pick_equal(tied[table], True, streams[table])


def pick_clear_winners(scores: Array, margins: Array, streams: Array, tied: Array, actions: Array) -> None:
    """Draw one of the actions with the top score; -1 if another comes within the table's margin of it."""
    for table in range(len(scores)):
        top, near = -math.inf, False
        for action in range(scores.shape[1]):
            top = larger(scores[table, action], top)
        for action in range(scores.shape[1]):
            score = scores[table, action]
            tied[table, action] = score == top
            near |= (score < top) & (score >= top - margins[table])
        actions[table] = -1 if near else pick_equal(tied[table], True, streams[table])


@cache
def compiled_loop(loop: Loop) -> Loop:
    return kernel(loop)


def interpreted_loop(loop: Loop) -> Loop:
    """The same loop run by Python: on one small table it ends before compiled code could even load."""
    return np.errstate(all="ignore")(loop)


class Tables:
    """`values[table, action, goal]`, minus infinity where illegal, made ready for any number of arbiters."""

    def __init__(self, values: Array, run: Callable[[Loop], Loop] = compiled_loop) -> None:
        self.values, self.run = values, run
        self.best = np.empty((len(values), values.shape[2]))
        self.zeros = np.zeros(self.best.shape)
        self.gains, self.slack = np.empty(values.shape), np.empty(values.shape[:2])
        run(find_bests)(values, self.best)
        run(round_losses)(values, self.best, self.gains, self.slack)

    def suggest(self, streams: Array) -> Array:
        """Drawn from streams of their own, so that an arbiter's draws are the same with or without them."""
        suggestions = np.empty(self.best.shape, np.int64)
        self.run(draw_suggestions)(self.gains, self.zeros, suggestions, ~streams)
        return suggestions

    def arbitrate(self, arbiter: Arbiter, suggestions: Array, streams: Array, leader: int = -1) -> Arbitration:
        """The streams are left as they were, so that no arbiter's draws depend on another's."""
        count, actions, goals = self.values.shape
        streams = streams.copy()
        on_losses = arbiter.rule in ON_LOSSES
        seen = (self.gains, self.zeros) if on_losses else (self.values, self.best)
        if arbiter == ARBITERS["look-ahead"]:  # it compares sums inside its rule, where no slack reaches
            seen = np.empty(self.gains.shape), self.zeros
            self.run(count_in_decimals)(self.gains.reshape(count, -1), seen[0].reshape(count, -1))
        scores = np.full((count, actions), -math.inf)
        trails = np.full((count, goals + 1 if arbiter == NEGOTIATED else 0), -1)
        if arbiter == NEGOTIATED:
            self.run(negotiate)(*seen, suggestions, scores, streams, leader, trails)
        elif arbiter in ARBITERS.values():
            self.run(scoring(arbiter.rule))(*seen, suggestions, scores, streams)
        else:
            self._score_by_own_rule(arbiter, suggestions, scores, streams)
        outcome = Arbitration(np.empty(count, np.int64), np.empty(scores.shape, bool), scores, suggestions, trails)
        slack = self.slack if on_losses else np.zeros(scores.shape)
        self.run(pick_winners)(scores, slack, _share(goals), streams, outcome.tied, outcome.actions)
        return outcome

    def _score_by_own_rule(self, arbiter: Arbiter, suggestions: Array, scores: Array, streams: Array) -> None:
        try:
            loop = self.run(scoring(compiled(arbiter.rule), edition(arbiter.rule)))
            loop(self.values.copy(), self.best.copy(), suggestions, scores, streams)
        except TypingError as error:
            raise InputError(
                f"The rule of {arbiter.name!r} cannot be compiled. Mark its helpers with @th.compiled, "
                f"and make no arrays in them.\n{error}"
            ) from None
        scores[self.values[:, :, 0] == -math.inf] = -math.inf
        if not np.isfinite(scores.max(axis=1)).all():
            raise InputError(
                f"The rule of {arbiter.name!r} must give no NaN, and a finite top score to a legal action."
            )


def sizes_of(values: Array, run: Callable[[Loop], Loop] = compiled_loop) -> Array:
    """Each table's largest absolute value; NaN if it holds one."""
    sizes = np.empty(len(values), np.int64)
    run(find_sizes)(values.reshape(len(values), -1), sizes)
    return sizes.view(float)


def winners(values: Array, sizes: Array, arbiter: Arbiter, streams: Array, leader: int) -> tuple[Array, Array]:
    """The actions and ties that `Tables.arbitrate` gives, without rounding the tables where it cannot matter."""
    if arbiter.suggestions or arbiter not in ARBITERS.values():
        return _careful_winners(values, arbiter, streams, leader)
    count, _, goals = values.shape
    best, scores = np.empty((count, goals)), np.empty(values.shape[:2])
    actions, tied = np.empty(count, np.int64), np.empty(scores.shape, bool)
    if arbiter.rule in ON_LOSSES:
        compiled_loop(find_bests)(values, best)
    compiled_loop(scoring(arbiter.rule))(values, best, np.empty((count, 0), np.int64), scores, streams)
    compiled_loop(pick_clear_winners)(
        scores, sizes * (goals * (4 * COARSEST + 2 * _share(goals))), streams, tied, actions
    )
    if len(close := np.flatnonzero(actions < 0)):
        actions[close], tied[close] = _careful_winners(values[close], arbiter, streams[close], leader)
    return actions, tied


def _careful_winners(values: Array, arbiter: Arbiter, streams: Array, leader: int) -> tuple[Array, Array]:
    tables = Tables(values)
    suggestions = tables.suggest(streams) if arbiter.suggestions else np.zeros(tables.best.shape, np.int64)
    return tables.arbitrate(arbiter, suggestions, streams, leader)[:2]


def _share(goals: int) -> float:
    """How much of a score adding up over the goals can round away."""
    return (2 + goals // 2) * EPSILON
