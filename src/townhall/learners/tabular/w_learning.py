"""The methods that learn which goal should lead (Humphrys, 1997). The leader's suggestion is carried out.

In W-learning the highest W leads, and each other goal moves W(x) toward its loss, max Q(x, ·) − (r + γ max Q(y, ·)).
The stochastic kind draws the leader by softmax over W. In the collective kind the lowest W leads, and learns the summed
loss of the others. The hierarchical switch (Lin, 1993) Q-learns from the overall score which goal to obey.
"""

import math

import numpy as np

from ...jit.compiling import compiled
from ...rules.explorers import scheduled, softmax_draw
from ...rules.step_sizes import step_size_at
from ...rules.streams import uniform
from ...rules.ties import larger, pick_top
from .addressing import tilings_of
from .state import Flags, LearnerState, Scratch

STRICT, STOCHASTIC, COLLECTIVE, SWITCH = range(4)
HOT, COLD = 1.0, 0.01  # stochastic W's temperatures, as shares of the highest W in the state
W_EPSILON = 0.1  # once the goals have stopped taking turns: enough to get a leader away from where it is stuck


@compiled
def w_row(flags: Flags, rows: np.ndarray, head: int, tiling: int) -> int:
    heads = len(rows) - 1
    row = np.int64(rows[heads, tiling]) * heads + head if flags.whole_w else np.int64(rows[head, tiling])
    return row  # type: ignore[return-value]


@compiled
def w_tilings(flags: Flags, learner: LearnerState, scratch: Scratch, head: int) -> int:
    return tilings_of(learner, scratch, len(scratch.best) if flags.whole_w else head)


@compiled
def gather_claims(flags: Flags, learner: LearnerState, scratch: Scratch) -> None:
    for head in range(len(scratch.best)):
        total, visits, tilings = 0.0, 0.0, w_tilings(flags, learner, scratch, head)
        for tiling in range(tilings):
            row = w_row(flags, scratch.rows, head, tiling)
            total += learner.w[row, 0]
            visits += learner.w[row, 1]
        claim = total / tilings
        if flags.method == COLLECTIVE:  # the lowest W leads, and a goal that has not led yet gets its turn first
            claim = -claim if visits else 1e300
        elif flags.method != SWITCH and not visits:
            claim = uniform(learner.stream) - 1
        scratch.claims[head] = claim if scratch.best[head] > -math.inf else -math.inf


@compiled
def elect(flags: Flags, learner: LearnerState, scratch: Scratch) -> int:
    run = learner.run[0]
    gather_claims(flags, learner, scratch)
    leader = pick_top(scratch.claims, learner.stream)
    if flags.method == STOCHASTIC and flags.learning:
        cooled = scheduled((HOT, COLD, run.w_cooling, 1.0), max(run.step - run.w_after, 0))
        leader = softmax_draw(scratch.claims, leader, cooled * abs(scratch.claims[leader]), learner.stream)
    return leader


@compiled
def update_w(flags: Flags, learner: LearnerState, scratch: Scratch, terminated: bool) -> None:
    """Update W from the losses in `scratch.losses`, or the switch from the overall score."""
    run, heads = learner.run[0], len(scratch.best)
    common = 0.0
    if flags.method == SWITCH:
        gather_claims(flags, learner, scratch)
        ahead = -math.inf
        for head in range(heads):
            ahead = larger(scratch.claims[head], ahead)
        common = scratch.rewards[len(scratch.rewards) - 1] + (0.0 if terminated else run.gamma * ahead)
    elif run.step < run.w_after or run.action != run.greedy:
        return
    elif flags.method == COLLECTIVE:
        for head in range(heads):
            if head != run.leader and scratch.losses[head] > -math.inf:
                common += scratch.losses[head]
    for head in range(heads):
        target, scale, power = common, 1.0, 1.0
        if flags.method == SWITCH:  # it learns about every goal that would have done the same
            moves, scale, power = scratch.agreed[head], run.step_scale, run.step_power
        elif flags.method == COLLECTIVE:
            moves = head == run.leader
        else:
            moves, target = head != run.leader, scratch.losses[head]
        if moves and scratch.losses[head] > -math.inf:
            estimate, tilings = 0.0, w_tilings(flags, learner, scratch, head)
            for tiling in range(tilings):
                estimate += learner.w[w_row(flags, scratch.previous, head, tiling), 0] / tilings
            for tiling in range(tilings):
                row = w_row(flags, scratch.previous, head, tiling)
                learner.w[row, 1] += 1
                learner.w[row, 0] += step_size_at(scale, power, learner.w[row, 1]) * (target - estimate)
