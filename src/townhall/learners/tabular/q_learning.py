"""Q-learning (Watkins, 1989): Q(x, a) moves toward r + γ max Q(y, ·).

With tile coding, a value is the mean over the tilings.
"""

import math

import numpy as np

from ...jit.compiling import compiled
from ...rules.arbiters import find_best
from ...rules.step_sizes import step_size_at
from ...rules.ties import larger
from .addressing import tilings_of
from .state import Array, Flags, LearnerState, Scratch


@compiled
def cell_of(flags: Flags, rows: Array, actions: int, head: int, tiling: int, action: int) -> np.uint64:
    """Unsigned, which spares Numba's check for a negative index."""
    if flags.together:
        return np.uint64(np.int64(rows[0, 0]) * actions + action * (len(rows) - 1) + head)
    return np.uint64(np.int64(rows[head, tiling]) * actions + action)


@compiled
def read_values(flags: Flags, learner: LearnerState, scratch: Scratch) -> None:
    """Lay out the values where the agent is, times each head's strength, and each head's best."""
    actions, heads = len(scratch.scores), len(scratch.best)
    if not flags.together and scratch.rows.shape[1] == 1 and not len(scratch.legal):  # all in one pass over each row
        for head in range(heads):
            strength = learner.heads[head].strength if flags.strengths else 1.0
            first, top = cell_of(flags, scratch.rows, actions, head, 0, 0), -math.inf
            for action in range(actions):
                value = scratch.values[action, head] = learner.q[first + np.uint64(action)] * strength
                top = larger(value, top)
            scratch.best[head] = top
        return
    for action in range(actions):
        for head in range(heads):
            scratch.values[action, head] = learner.q[cell_of(flags, scratch.rows, actions, head, 0, action)]
    if flags.strengths or scratch.rows.shape[1] > 1:
        for head in range(heads):
            tilings = tilings_of(learner, scratch, head)
            factor = learner.heads[head].strength / tilings
            for action in range(actions):
                total = scratch.values[action, head]
                for tiling in range(1, tilings):
                    total += learner.q[cell_of(flags, scratch.rows, actions, head, tiling, action)]
                scratch.values[action, head] = total * factor
    for action in range(len(scratch.legal)):
        if not scratch.legal[action]:
            for head in range(heads):
                scratch.values[action, head] = -math.inf
    find_best(scratch.values, scratch.best)


@compiled
def update_q(flags: Flags, learner: LearnerState, scratch: Scratch, action: int) -> None:
    """Move each head's value of the last action toward its target, which this turns into the error.

    A value that moves by α × error has the variance (1 − α)² × its earlier one + α² × error².
    """
    actions, heads = len(scratch.scores), len(scratch.best)
    scale, power = learner.run[0].step_scale, learner.run[0].step_power
    for head in range(heads):
        tilings = tilings_of(learner, scratch, head)
        estimate = learner.q[cell_of(flags, scratch.previous, actions, head, 0, action)]
        for tiling in range(1, tilings):
            estimate += learner.q[cell_of(flags, scratch.previous, actions, head, tiling, action)]
        scratch.targets[head] -= estimate / tilings
    for head in range(heads):
        # An infinite error marks an action that is not this head's to value.
        if flags.plain or (learner.heads[head].learns and scratch.targets[head] < math.inf):
            for tiling in range(tilings_of(learner, scratch, head)):
                cell = cell_of(flags, scratch.previous, actions, head, tiling, action)
                size = scale
                if flags.counts:
                    place = cell * np.uint64(flags.counts)
                    visits = learner.visits[place] = learner.visits[place] + 1
                    size = step_size_at(scale, power, visits)
                    if flags.counts > 1 and visits > 1:  # the first error shows only how far off the start was
                        place += np.uint64(1)
                        learner.visits[place] = (1 - size) ** 2 * learner.visits[place] + (
                            size * scratch.targets[head]
                        ) ** 2
                learner.q[cell] += size * scratch.targets[head]


@compiled
def copy_column(values: Array, head: int, scores: Array) -> None:
    for action in range(len(scores)):
        scores[action] = values[action, head]
