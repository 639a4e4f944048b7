"""Reading and updating each voice's Q-values. With tile coding, a value is the mean over the tilings."""

import math

import numpy as np

from ..jit.compiling import compiled
from ..rules.arbiters import find_best
from ..rules.step_sizes import step_size_at
from ..rules.ties import larger
from .addressing import tilings_of
from .mind import Array, Desk, Mind, Rules


@compiled
def cell_of(rules: Rules, rows: Array, actions: int, voice: int, tiling: int, bank: int, action: int) -> np.uint64:
    """Unsigned, which spares Numba's check for a negative index."""
    if rules.together:
        return np.uint64(np.int64(rows[0, 0]) * actions + action * (len(rows) - 1) + voice)
    return np.uint64((np.int64(rows[voice, tiling]) * rules.banks + bank) * actions + action)


@compiled
def look(rules: Rules, mind: Mind, desk: Desk, bank: int) -> None:
    """Lay out the values where the agent is, times each voice's strength, and each voice's best."""
    actions, voices = len(desk.scores), len(desk.best)
    if not rules.together and desk.rows.shape[1] == 1 and not len(desk.legal):  # all in one pass over each row
        for voice in range(voices):
            strength = mind.voices[voice].strength if rules.strengths else 1.0
            first, top = cell_of(rules, desk.rows, actions, voice, 0, bank, 0), -math.inf
            for action in range(actions):
                value = desk.values[action, voice] = mind.q[first + np.uint64(action)] * strength
                top = larger(value, top)
            desk.best[voice] = top
        return
    for action in range(actions):
        for voice in range(voices):
            desk.values[action, voice] = mind.q[cell_of(rules, desk.rows, actions, voice, 0, bank, action)]
    if rules.strengths or desk.rows.shape[1] > 1:
        for voice in range(voices):
            tilings = tilings_of(mind, desk, voice)
            factor = mind.voices[voice].strength / tilings
            for action in range(actions):
                total = desk.values[action, voice]
                for tiling in range(1, tilings):
                    total += mind.q[cell_of(rules, desk.rows, actions, voice, tiling, bank, action)]
                desk.values[action, voice] = total * factor
    for action in range(len(desk.legal)):
        if not desk.legal[action]:
            for voice in range(voices):
                desk.values[action, voice] = -math.inf
    find_best(desk.values, desk.best)


@compiled
def update(rules: Rules, mind: Mind, desk: Desk, bank: int, action: int) -> None:
    """Move each voice's value of the last action toward its target, which this turns into the error."""
    actions, voices = len(desk.scores), len(desk.best)
    scale, power = mind.run[0].step_scale, mind.run[0].step_power
    for voice in range(voices):
        tilings = tilings_of(mind, desk, voice)
        estimate = mind.q[cell_of(rules, desk.previous, actions, voice, 0, bank, action)]
        for tiling in range(1, tilings):
            estimate += mind.q[cell_of(rules, desk.previous, actions, voice, tiling, bank, action)]
        desk.targets[voice] -= estimate / tilings
    for voice in range(voices):
        # An infinite error marks an action that is not this voice's to value.
        if rules.plain or (mind.voices[voice].learns and desk.targets[voice] < math.inf):
            for tiling in range(tilings_of(mind, desk, voice)):
                cell = cell_of(rules, desk.previous, actions, voice, tiling, bank, action)
                size = scale
                if rules.counts:
                    mind.visits[cell] += 1
                    size = step_size_at(scale, power, mind.visits[cell])
                mind.q[cell] += size * desk.targets[voice]


@compiled
def copy_column(values: Array, voice: int, scores: Array) -> None:
    for action in range(len(scores)):
        scores[action] = values[action, voice]
