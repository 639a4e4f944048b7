"""One step of a tabular learner: choose, then learn. Every path runs these two rules.

`arbitrate` and `explore` are compiled rules that take a number first: which of their alternatives to run.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...jit.compiling import compiled
from ...rules.arbiters import collective, forgive, suggest
from ...rules.explorers import allowed, any_legal
from ...rules.streams import uniform
from ...rules.ties import pick_equal, pick_top
from .addressing import remember_mask
from .methods import LED, WEIGHTED
from .q_learning import copy_column, read_values, update_q
from .state import Flags, LearnerState, Scratch
from .unfamiliar import is_familiar, silence_strangers
from .w_learning import W_EPSILON, elect, update_w

Rule = Callable[..., Any]
TURN = 256  # steps for which one head steers while they take turns: enough to reach what it wants in a small world


@compiled
def weigh(learner: LearnerState, scratch: Scratch) -> None:
    """Score each action by the weighted sum of the heads' values or, at the random rate, all alike."""
    rate = learner.run[0].random_rate
    at_random = rate > 0 and uniform(learner.stream) < rate
    for action in range(len(scratch.scores)):
        total = 0.0
        for head in range(len(scratch.best)):
            total += learner.weights[head] * scratch.values[action, head]
        scratch.scores[action] = 0.0 if at_random else total


@compiled
def prefer(arbitrate: Rule, flags: Flags, learner: LearnerState, scratch: Scratch) -> tuple[int, int]:
    """The action that the method prefers among the values in `scratch`, and the leader, or -1."""
    if flags.suggestions:
        suggest(scratch.values, scratch.best, scratch.suggestions, learner.stream)
    if flags.family == LED:
        leader = elect(flags, learner, scratch)
        return np.int64(scratch.suggestions[leader]), leader  # type: ignore[return-value]
    if flags.family == WEIGHTED:
        weigh(learner, scratch)
    else:
        arbitrate(flags.method, scratch.values, scratch.best, scratch.suggestions, scratch.scores, learner.stream)
    for action in range(len(scratch.legal)):
        if not scratch.legal[action]:
            scratch.scores[action] = -math.inf
    return pick_top(scratch.scores, learner.stream), -1


@compiled
def turns_are_over(flags: Flags, learner: LearnerState) -> bool:
    return flags.turns != 0 and flags.family == LED and learner.run[0].step >= learner.run[0].w_after


@compiled
def take_turn(flags: Flags, learner: LearnerState, scratch: Scratch) -> tuple[int, int]:
    """A best action of the head whose turn it is, or of the next that has a legal one, and that head."""
    heads = len(scratch.best)
    head = np.int64(np.uint64(learner.run[0].step) // np.uint64(TURN) % np.uint64(heads))
    if flags.family != LED:
        return pick_equal(scratch.values[:, head], scratch.best[head], learner.stream), head  # type: ignore[return-value]
    suggest(scratch.values, scratch.best, scratch.suggestions, learner.stream)
    for _ in range(heads):
        head = head if scratch.best[head] > -math.inf else (head + 1) % heads
    return np.int64(scratch.suggestions[head]), head  # type: ignore[return-value]


@compiled
def score_for_explorer(learner: LearnerState, scratch: Scratch, greedy: int, leader: int) -> None:
    """Methods that rule actions out would leave softmax nothing to try, so it goes by the winner's own values."""
    for head in range(len(scratch.best)):
        if leader < 0 and scratch.suggestions[head] == greedy:
            leader = head
    if leader >= 0:
        copy_column(scratch.values, leader, scratch.scores)
    else:
        collective(scratch.values, scratch.best, scratch.suggestions, scratch.scores, learner.stream)


@compiled
def choose(arbitrate: Rule, explore: Rule, flags: Flags, learner: LearnerState, scratch: Scratch) -> int:
    """The action to take, given the values in `scratch`; -1 if a user's rule picks one that is not allowed."""
    run = learner.run[0]
    if not flags.exploring and run.indifference > 0:
        forgive(scratch.values, scratch.best, run.indifference)
    if not (flags.learning or flags.exploring or is_familiar(flags, learner, scratch)):
        learner.heads[len(scratch.best)].obeyed += 1
        if not flags.plain:
            silence_strangers(flags, learner, scratch)
    if flags.turns and not turns_are_over(flags, learner):
        greedy, leader = take_turn(flags, learner, scratch)
    else:
        greedy, leader = prefer(arbitrate, flags, learner, scratch)
    action = greedy
    if flags.exploring:
        if flags.scores and flags.suggestions:
            score_for_explorer(learner, scratch, greedy, leader)
        settings = run.explorer[0], run.explorer[1], run.explorer[2], run.explorer[3]
        if turns_are_over(flags, learner):
            settings = W_EPSILON, W_EPSILON, 0.0, 0.0
        action = explore(flags.explorer, greedy, scratch.scores, scratch.legal, run.step, settings, learner.stream)
    elif flags.family != WEIGHTED and run.random_rate > 0 and uniform(learner.stream) < run.random_rate:
        action, leader = any_legal(len(scratch.scores), scratch.legal, learner.stream), -1
    if not (0 <= action < len(scratch.scores) and allowed(scratch.legal, action)):
        return -1
    note_choice(flags, learner, scratch, action, greedy, leader)
    return action


@compiled
def note_choice(flags: Flags, learner: LearnerState, scratch: Scratch, action: int, greedy: int, leader: int) -> None:
    """Keep what `learn` will need of the state in which `action` is taken."""
    run = learner.run[0]
    run.action, run.greedy, run.leader = action, greedy, leader
    for head in range(len(scratch.best) + flags.whole):
        for tiling in range(scratch.rows.shape[1]):
            scratch.previous[head, tiling] = scratch.rows[head, tiling]
    if flags.family == LED:
        for head in range(len(scratch.best)):
            scratch.losses[head] = scratch.best[head]
            scratch.agreed[head] = scratch.suggestions[head] == action
    if not flags.learning:
        for head in range(len(scratch.best)):
            served = scratch.values[action, head] == scratch.best[head]
            learner.heads[head].obeyed += head == leader if leader >= 0 else served
    elif len(scratch.legal) and len(learner.masks):
        remember_mask(learner, scratch)


@compiled
def learn(arbitrate: Rule, flags: Flags, learner: LearnerState, scratch: Scratch, terminated: bool) -> None:
    """Learn from `scratch.rewards`, for the move from `scratch.previous` to `scratch.rows`.

    A head bootstraps on its own best action or, if `shared`, on the agent's (Sprague and Ballard, 2003).
    """
    run, goals, goes_on = learner.run[0], len(scratch.rewards) - 1, 1.0 - terminated
    if flags.overall:
        scratch.rewards[goals] = 0.0
        for goal in range(goals):
            scratch.rewards[goals] += learner.weights[goal] * scratch.rewards[goal]
    read_values(flags, learner, scratch)
    shared = flags.shared and not terminated
    following = prefer(arbitrate, flags, learner, scratch)[0] if shared else 0
    for place in range(len(scratch.best)):
        head = learner.heads[place]
        ahead = scratch.values[following, place] if shared else scratch.best[place]
        if not (flags.plain or ahead > -math.inf):
            ahead = 0.0
        elif flags.strengths:
            ahead /= head.strength
        reward = scratch.rewards[place] if flags.plain else head.sign * scratch.rewards[head.source]
        scratch.targets[place] = reward + head.gamma * goes_on * ahead
        if flags.family == LED:
            scratch.losses[place] -= head.strength * scratch.targets[place]
    if not (flags.q_rests and turns_are_over(flags, learner)):
        update_q(flags, learner, scratch, run.action)
    if flags.family == LED:
        update_w(flags, learner, scratch, terminated)
    run.step += 1
