"""The methods that learn which goal should lead. The leader's suggestion is carried out."""

import math

import numpy as np

from ..jit.compiling import compiled
from ..rules.explorers import scheduled, softmax_draw
from ..rules.step_sizes import step_size_at
from ..rules.streams import uniform
from ..rules.ties import larger, pick_top
from .addressing import tilings_of
from .mind import Desk, Mind, Rules

STRICT, STOCHASTIC, COLLECTIVE, SWITCH = range(4)
HOT, COLD = 1.0, 0.01  # stochastic W's temperatures, as shares of the highest W in the state


@compiled
def w_row(rules: Rules, rows: np.ndarray, voice: int, tiling: int) -> int:
    voices = len(rows) - 1
    row = np.int64(rows[voices, tiling]) * voices + voice if rules.whole_w else np.int64(rows[voice, tiling])
    return row  # type: ignore[return-value]


@compiled
def w_tilings(rules: Rules, mind: Mind, desk: Desk, voice: int) -> int:
    return tilings_of(mind, desk, len(desk.best) if rules.whole_w else voice)


@compiled
def gather_bids(rules: Rules, mind: Mind, desk: Desk) -> None:
    for voice in range(len(desk.best)):
        total, visits, tilings = 0.0, 0.0, w_tilings(rules, mind, desk, voice)
        for tiling in range(tilings):
            row = w_row(rules, desk.rows, voice, tiling)
            total += mind.w[row, 0]
            visits += mind.w[row, 1]
        bid = total / tilings
        if rules.method == COLLECTIVE:  # the lowest W leads, and a goal that has not led yet gets its turn first
            bid = -bid if visits else 1e300
        elif rules.method != SWITCH and not visits:
            bid = uniform(mind.stream) - 1
        desk.bids[voice] = bid if desk.best[voice] > -math.inf else -math.inf


@compiled
def elect(rules: Rules, mind: Mind, desk: Desk) -> int:
    run = mind.run[0]
    gather_bids(rules, mind, desk)
    leader = pick_top(desk.bids, mind.stream)
    if rules.method == STOCHASTIC and rules.learning:
        cooled = scheduled((HOT, COLD, run.w_cooling, 1.0), max(run.step - run.w_after, 0))
        leader = softmax_draw(desk.bids, leader, cooled * abs(desk.bids[leader]), mind.stream)
    return leader


@compiled
def learn_leading(rules: Rules, mind: Mind, desk: Desk, terminated: bool) -> None:
    """Update W from the losses in `desk.stakes`, or the switch from the overall score."""
    run, voices = mind.run[0], len(desk.best)
    common = 0.0
    if rules.method == SWITCH:
        gather_bids(rules, mind, desk)
        ahead = -math.inf
        for voice in range(voices):
            ahead = larger(desk.bids[voice], ahead)
        common = desk.rewards[len(desk.rewards) - 1] + (0.0 if terminated else run.gamma * ahead)
    elif run.step < run.w_after or run.action != run.greedy:
        return
    elif rules.method == COLLECTIVE:
        for voice in range(voices):
            if voice != run.leader and desk.stakes[voice] > -math.inf:
                common += desk.stakes[voice]
    for voice in range(voices):
        target, scale, power = common, 1.0, 1.0
        if rules.method == SWITCH:  # it learns about every goal that would have done the same
            moves, scale, power = desk.agreed[voice], run.step_scale, run.step_power
        elif rules.method == COLLECTIVE:
            moves = voice == run.leader
        else:
            moves, target = voice != run.leader, desk.stakes[voice]
        if moves and desk.stakes[voice] > -math.inf:
            estimate, tilings = 0.0, w_tilings(rules, mind, desk, voice)
            for tiling in range(tilings):
                estimate += mind.w[w_row(rules, desk.previous, voice, tiling), 0] / tilings
            for tiling in range(tilings):
                row = w_row(rules, desk.previous, voice, tiling)
                mind.w[row, 1] += 1
                mind.w[row, 0] += step_size_at(scale, power, mind.w[row, 1]) * (target - estimate)
