"""Compiled passes over a model. `moves` is its sparse matrix as (offsets, next states, chances)."""

import math

import numpy as np
from scipy.sparse import csr_array

from ...jit.compiling import compiled, kernel
from ...rules.streams import uniform

Array = np.ndarray
Moves = tuple[Array, Array, Array]

NOTHING_LEFT = 1e-14  # the discounted chance that an episode goes on, below which it counts as over
_ROUNDING = 1e-13  # of a value


@compiled
def back_up(moves: Moves, gains: Array, values: Array, discount: float, state: int, held: int, tie: float) -> tuple:
    """The best action and its value. The `held` action stays unless beaten by `tie`, so that no plan dawdles."""
    offsets, targets, chances = moves
    actions = gains.shape[1]
    top, chosen, kept = -math.inf, 0, -math.inf
    for action in range(actions):
        pair, ahead = state * actions + action, 0.0
        for edge in range(np.uint32(offsets[pair]), np.uint32(offsets[pair + 1])):
            ahead += chances[edge] * values[np.uint32(targets[edge])]
        value = gains[state, action] + discount * ahead
        if action == held:
            kept = value
        if value > top + tie:
            top, chosen = value, action
    return (chosen, top) if top > kept + tie + _ROUNDING * abs(top) else (held, kept)


@kernel
def improve(moves: Moves, gains: Array, values: Array, discount: float, plan: Array, tie: float, limit: int) -> int:
    """Sweep to and fro, in place, while `plan` keeps changing, up to `limit` times. Returns the number of changes."""
    changes = 0
    for sweep in range(limit):
        before = changes
        for index in range(len(plan)):
            state = index if sweep % 2 else len(plan) - 1 - index
            action, values[state] = back_up(moves, gains, values, discount, state, plan[state], tie)
            changes += action != plan[state]
            plan[state] = action
        if changes == before:
            break
    return changes


@kernel
def plan_backward(moves: Moves, gains: Array, values: Array, discount: float, plans: Array, tie: float) -> None:
    """The best `plans[step, state]` under a time limit. `values[step % 2]` ends up as the value from that step."""
    for step in range(len(plans) - 1, -1, -1):
        later, now, held = values[(step + 1) % 2], values[step % 2], plans[min(step + 1, len(plans) - 1)]
        for state in range(len(now)):
            plans[step, state], now[state] = back_up(moves, gains, later, discount, state, held[state], tie)


@kernel
def run_forward(
    moves: Moves, plans: Array, schedule: Array, discount: float, steps: int, mass: Array, use: Array
) -> None:
    """Add each action's discounted `use[state, action]` over `steps`, starting from `mass[0]`."""
    offsets, targets, chances = moves
    for step in range(steps):
        now, later, plan = mass[step % 2], mass[(step + 1) % 2], plans[schedule[min(step, len(schedule) - 1)]]
        left = 0.0
        for state in range(len(now)):
            here = now[state]
            if here > 0:
                now[state] = 0.0
                left += here
                use[state, plan[state]] += here
                pair = state * use.shape[1] + plan[state]
                for edge in range(offsets[pair], offsets[pair + 1]):
                    later[targets[edge]] += discount * here * chances[edge]
        if left < NOTHING_LEFT:
            break


@kernel
def solve_single_file(chain: Moves, discount: float, gains: Array, values: Array, path: Array) -> None:
    """The `values` (NaN on entry) of a chain in which each state has at most one successor, in one pass."""
    offsets, targets, chances = chain
    for first in range(len(values)):
        state, length = first, 0
        while math.isnan(values[state]):
            if offsets[state] == offsets[state + 1]:
                values[state] = gains[state]
            else:
                values[state], path[length] = math.inf, state  # marks the path being walked
                length += 1
                state = targets[offsets[state]]
        if values[state] == math.inf:  # the path has met itself
            total, kept = 0.0, 1.0
            for place in range(length - 1, -1, -1):
                factor = discount * chances[offsets[path[place]]]
                total, kept = gains[path[place]] + factor * total, factor * kept
                if path[place] == state:
                    break
            values[state] = total / (1 - kept)
        for place in range(length - 1, -1, -1):
            edge = offsets[path[place]]
            values[path[place]] = gains[path[place]] + discount * chances[edge] * values[targets[edge]]


@kernel
def simulate(
    moves: Moves,
    rewards: Array,
    chances: Array,
    starts: Array,
    discount: float,
    steps: int,
    stream: Array,
    returns: Array,
) -> None:
    """Add to `returns[episode, goal]` what drawing by `chances[state, action]` gets from `starts[episode]`."""
    offsets, targets, odds = moves
    for episode in range(len(returns)):
        state, weight = starts[episode], 1.0
        for _ in range(steps):
            action, left = 0, uniform(stream) - chances[state, 0]
            while left >= 0 and action < chances.shape[1] - 1:
                action += 1
                left -= chances[state, action]
            for goal in range(returns.shape[1]):
                returns[episode, goal] += weight * rewards[state, action, goal]
            pair, left, state = state * chances.shape[1] + action, uniform(stream), -1
            for edge in range(offsets[pair], offsets[pair + 1]):
                left -= odds[edge]
                if left < 0:
                    state = targets[edge]
                    break
            if state < 0:
                break
            weight *= discount


def arrays_of(matrix: csr_array) -> Moves:
    return np.asarray(matrix.indptr, np.int32), np.asarray(matrix.indices, np.int32), matrix.data
