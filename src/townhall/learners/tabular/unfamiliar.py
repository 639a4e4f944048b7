"""What a tabular policy does where some goal has never met its view of the state.

A goal without a row there has the same value for every action. It loses nothing under any, so it has no say in most
methods as they are. The others need a little help.
"""

import math

import numpy as np

from ...jit.compiling import compiled
from ...rules.arbiters import ARBITERS
from ...rules.ties import larger
from .addressing import tilings_of
from .methods import ARBITRATED, BUILT_IN_ARBITERS, LED
from .q_learning import cell_of
from .state import Flags, LearnerState, Scratch

MAXIMIN, BEST_HAPPINESS = (BUILT_IN_ARBITERS.index(ARBITERS[name]) for name in ("maximin", "best-happiness"))


@compiled
def has_met(learner: LearnerState, scratch: Scratch, head: int) -> bool:
    """Whether it has a row of its own here, in any tiling."""
    met = learner.heads[head].dense != 0
    for tiling in range(tilings_of(learner, scratch, head)):
        met |= scratch.rows[head, tiling] != learner.heads[head].blank
    return met


@compiled
def any_has_met(learner: LearnerState, scratch: Scratch) -> bool:
    met = False
    for head in range(len(scratch.best)):
        met |= has_met(learner, scratch, head)
    return met


@compiled
def is_familiar(flags: Flags, learner: LearnerState, scratch: Scratch) -> bool:
    """Whether every head has met its view. Dense rows exist from the start, so there some value must have moved."""
    actions, heads, all_dense = len(scratch.scores), len(scratch.best), True
    if not flags.plain:
        for head in range(heads + flags.whole_w):
            if not has_met(learner, scratch, head):
                return False
            all_dense &= learner.heads[head].dense != 0
    for head in range(heads * all_dense):
        blank = np.int64(learner.heads[head].blank) * actions
        if scratch.rows[head, 0] == learner.heads[head].blank:  # it sees nothing, so all is alike to it
            return True
        for action in range(actions):
            if learner.q[cell_of(flags, scratch.rows, actions, head, 0, action)] != learner.q[blank + action]:
                return True
    return not all_dense


@compiled
def silence_strangers(flags: Flags, learner: LearnerState, scratch: Scratch) -> None:
    """Leave the choice to the heads that have met their views, if any of those can act."""
    sign, extreme = 1.0 if flags.method == MAXIMIN else -1.0, -math.inf
    for head in range(len(scratch.best)):
        for action in range(len(scratch.scores) * has_met(learner, scratch, head)):
            if scratch.values[action, head] > -math.inf:
                extreme = larger(sign * scratch.values[action, head], extreme)
    by_level = flags.family == ARBITRATED and (flags.method == MAXIMIN or flags.method == BEST_HAPPINESS)
    for head in range(len(scratch.best) * (extreme > -math.inf)):
        if has_met(learner, scratch, head):
            continue
        if flags.family == LED:  # it makes no claim to lead
            scratch.best[head] = -math.inf
        elif by_level:  # it is never the lowest, or never the highest
            scratch.best[head] = sign * extreme
            for action in range(len(scratch.scores)):
                if scratch.values[action, head] > -math.inf:
                    scratch.values[action, head] = sign * extreme
