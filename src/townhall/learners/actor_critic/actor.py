"""A softmax policy: π(a | x) is proportional to exp(h(x, a)), where the preference h is a sum of rows of a table."""

import math
from typing import NamedTuple

import numpy as np

from ...jit.compiling import compiled
from ...jit.lanes import sum_rows
from ...rules.explorers import allowed
from ...rules.streams import uniform
from ...rules.ties import larger, pick_top
from .coding import Coding, encode

Array = np.ndarray
_LEAST_PREFERENCE = -30.0  # below the best action's. Chances then stay clear of denormal numbers, which are slow.


class Choices(NamedTuple):
    """The actions that an actor has drawn since `filled[0]` was cleared, and the chance of each, as far as they fit."""

    filled: Array
    actions: Array
    chances: Array

    @classmethod
    def room_for(cls, steps: int) -> "Choices":
        return cls(np.zeros(1, np.int64), np.zeros(steps, np.int64), np.zeros(steps))


class Actor(NamedTuple):
    coding: Coding
    table: Array  # [row, action, padded]
    greedy: bool  # it takes the action that it prefers most, and does not draw
    choices: Choices
    preferences: Array  # [action, padded], and `odds` likewise: room to work in
    odds: Array

    @classmethod
    def of(cls, coding: Coding, table: Array, greedy: bool, choices: Choices) -> "Actor":
        return cls(coding, table, greedy, choices, *np.zeros((2, table.shape[1]), np.float32))


@compiled
def weigh_actions(actor: Actor, legal: Array) -> float:
    """For the rows last encoded: set `preferences`, with the best at 0, and `odds`. Returns the sum of the odds."""
    preferences, top, total = actor.preferences, -math.inf, 0.0
    sum_rows(actor.table, actor.coding.rows, preferences)
    for action in range(actor.coding.actions):
        if allowed(legal, action):
            top = larger(preferences[action], top)
    for action in range(actor.coding.actions):
        preferences[action] = larger(preferences[action] - top, _LEAST_PREFERENCE)
        actor.odds[action] = math.exp(preferences[action]) if allowed(legal, action) else 0.0
        total += actor.odds[action]
    return total


@compiled
def act(actor: Actor, observation: Array, legal: Array, age: int, stream: Array) -> int:
    encode(actor.coding, observation, legal)
    total = weigh_actions(actor, legal)
    if actor.greedy:
        return pick_top(actor.odds, stream)
    # Counting the running sums that the draw has passed needs no branch, which would often be mispredicted.
    draw, running, chosen = uniform(stream) * total, 0.0, 0
    for action in range(actor.coding.actions - 1):
        running += actor.odds[action]
        chosen += running <= draw
    filled, actions, chances = actor.choices
    if filled[0] < len(actions):
        actions[filled[0]], chances[filled[0]] = chosen, actor.odds[chosen] / total
        filled[0] += 1
    return chosen
