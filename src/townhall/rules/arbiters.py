"""The one-step arbiters. Each scores every action; the top score wins.

All take `values[action, goal]`, each goal's `best` value, its `suggestions`, the `scores` to fill and a random stream.
An illegal action has values of minus infinity, and an action that an arbiter rules out gets that score.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..jit.compiling import compiled
from .streams import below
from .ties import larger, pick_equal, pick_top

Array = np.ndarray


@compiled
def find_best(values: Array, best: Array) -> None:
    for goal in range(len(best)):
        top = values[0, goal]
        for action in range(1, len(values)):
            top = larger(values[action, goal], top)
        best[goal] = top


@compiled
def forgive(values: Array, best: Array, indifference: float) -> None:
    """Let each goal value as its best any action under which it loses no more than `indifference`."""
    for action in range(len(values)):
        for goal in range(len(best)):
            if best[goal] - values[action, goal] <= indifference:
                values[action, goal] = best[goal]


@compiled
def suggest(values: Array, best: Array, suggestions: Array, stream: Array) -> None:
    """Draw one best action for each goal."""
    for goal in range(len(best)):  # with no branch, so that goals go side by side in vector lanes
        count, found = 0, 0
        for action in range(len(values)):
            equal = values[action, goal] == best[goal]
            count += equal
            found = action if equal else found
        suggestions[goal] = found if count == 1 else len(values)
    for goal in range(len(best)):
        if suggestions[goal] == len(values):
            suggestions[goal] = pick_equal(values[:, goal], best[goal], stream)


@compiled
def worst_loss(values: Array, best: Array, action: int) -> float:
    worst = best[0] - values[action, 0]
    for goal in range(1, len(best)):
        worst = larger(best[goal] - values[action, goal], worst)
    return worst


@compiled
def worst_sufferer(values: Array, best: Array, action: int, loss: float, stream: Array) -> int:
    """One of the goals that lose `loss` under `action`, each with the same chance."""
    count, found = 0, 0
    for goal in range(len(best)):
        if best[goal] - values[action, goal] == loss:
            count += 1
            if count == 1 or below(stream, count) == 0:
                found = goal
    return found


@compiled
def rule_out(scores: Array) -> None:
    for action in range(len(scores)):
        scores[action] = -math.inf


@compiled
def worst_unhappiness(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """The action whose worst loss is least, even if no goal suggested it."""
    for action in range(len(scores)):
        scores[action] = -worst_loss(values, best, action)


@compiled
def worst_unhappiness_suggested(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """The suggested action whose worst loss is least."""
    rule_out(scores)
    for goal in range(len(best)):
        scores[suggestions[goal]] = -worst_loss(values, best, suggestions[goal])


@compiled
def walk(values: Array, best: Array, suggestions: Array, leader: int, trail: Array, stream: Array) -> int:
    """The last leader of a negotiation that `leader` starts. The leaders go into `trail`, as far as it has room."""
    stake, turn = 0.0, 0
    while True:
        if turn < len(trail):
            trail[turn] = leader
        loss = worst_loss(values, best, suggestions[leader])
        if not loss > stake:
            return leader
        leader = worst_sufferer(values, best, suggestions[leader], loss, stream)
        stake = loss
        turn += 1


@compiled
def negotiated(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """The lead passes to the worst sufferer for as long as its loss beats the one that last won the lead."""
    leader = walk(values, best, suggestions, below(stream, len(best)), suggestions[:0], stream)
    rule_out(scores)
    scores[suggestions[leader]] = 0.0


@compiled
def collective(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """The action whose summed loss is least."""
    for action in range(len(scores)):
        total = 0.0
        for goal in range(len(best)):
            total += values[action, goal] - best[goal]
        scores[action] = total


@compiled
def look_ahead(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """The collective action, unless its worst sufferer loses more than its own suggestion would cost anyone."""
    collective(values, best, suggestions, scores, stream)
    start = pick_top(scores, stream)
    loss = worst_loss(values, best, start)
    wish = suggestions[worst_sufferer(values, best, start, loss, stream)]
    rule_out(scores)
    scores[wish if loss > worst_loss(values, best, wish) else start] = 0.0


@compiled
def pessimist(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """The suggestion of the goal that has most to lose under another goal's."""
    rule_out(scores)
    for goal in range(len(best)):
        fear = scores[suggestions[goal]]
        for other in range(len(best)):
            fear = larger(best[goal] - values[suggestions[other], goal], fear)
        scores[suggestions[goal]] = fear


@compiled
def best_happiness(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """The action with the highest value to any goal."""
    for action in range(len(scores)):
        top = values[action, 0]
        for goal in range(1, len(best)):
            top = larger(values[action, goal], top)
        scores[action] = top


@compiled
def maximin(values: Array, best: Array, suggestions: Array, scores: Array, stream: Array) -> None:
    """The action whose lowest value is highest."""
    for action in range(len(scores)):
        low = -values[action, 0]
        for goal in range(1, len(best)):
            low = larger(-values[action, goal], low)
        scores[action] = -low


@dataclass(frozen=True)
class Arbiter:
    """A one-step method. Make one from a `compiled` rule of your own, and pass it wherever a method's name goes.

    `suggestions=False` spares drawing them for a rule that does not read them.
    """

    name: str
    rule: Callable[[Array, Array, Array, Array, Array], None]
    suggestions: bool = True


ARBITERS = {
    arbiter.name: arbiter
    for arbiter in (
        Arbiter("worst-unhappiness", worst_unhappiness, suggestions=False),
        Arbiter("worst-unhappiness-suggested", worst_unhappiness_suggested),
        Arbiter("negotiated", negotiated),
        Arbiter("look-ahead", look_ahead),
        Arbiter("pessimist", pessimist),
        Arbiter("best-happiness", best_happiness, suggestions=False),
        Arbiter("collective", collective, suggestions=False),
        Arbiter("maximin", maximin, suggestions=False),
    )
}
