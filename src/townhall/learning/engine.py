"""One step of an agent's life: choose, then learn. Every path runs these two rules.

`arbitrate` and `explore` are compiled rules that take a number first: which of their alternatives to run.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..jit.compiling import compiled
from ..rules.arbiters import collective, suggest
from ..rules.explorers import allowed
from ..rules.ties import pick_top
from .addressing import remember_mask
from .leading import elect, learn_leading
from .mind import LARGEST_REWARD, LED, MIXED, Desk, Mind, Rules
from .mixing import draw_member, follow_usual_rewards, score_member
from .tally import count_obeyed, count_step
from .values import copy_column, look, update

Rule = Callable[..., Any]


@compiled
def begin_step(rules: Rules, mind: Mind) -> int:
    """The bank of values that the coming choice goes by."""
    if rules.family != MIXED:
        return 0
    run = mind.run[0]
    if run.age == 0 or run.age == run.turn_ends:
        draw_member(mind)
    return mind.lottery.banks[run.member]


@compiled
def prefer(arbitrate: Rule, rules: Rules, mind: Mind, desk: Desk, member: int) -> tuple[int, int]:
    """The action that the method prefers among the values on the desk, and the leader, or -1."""
    if rules.suggestions:
        suggest(desk.values, desk.best, desk.suggestions, mind.stream)
    if rules.family == LED:
        leader = elect(rules, mind, desk)
        return np.int64(desk.suggestions[leader]), leader  # type: ignore[return-value]
    if rules.family == MIXED:
        score_member(mind, desk, member)
    else:
        arbitrate(rules.method, desk.values, desk.best, desk.suggestions, desk.scores, mind.stream)
    for action in range(len(desk.legal)):
        if not desk.legal[action]:
            desk.scores[action] = -math.inf
    return pick_top(desk.scores, mind.stream), -1


@compiled
def score_for_explorer(mind: Mind, desk: Desk, greedy: int, leader: int) -> None:
    """Methods that rule actions out would leave softmax nothing to try, so it goes by the winner's own values."""
    for voice in range(len(desk.best)):
        if leader < 0 and desk.suggestions[voice] == greedy:
            leader = voice
    if leader >= 0:
        copy_column(desk.values, leader, desk.scores)
    else:
        collective(desk.values, desk.best, desk.suggestions, desk.scores, mind.stream)


@compiled
def choose(arbitrate: Rule, explore: Rule, rules: Rules, mind: Mind, desk: Desk) -> int:
    """The action to take, given the values on the desk; -1 if a user's rule picks one that is not allowed."""
    run = mind.run[0]
    greedy, leader = prefer(arbitrate, rules, mind, desk, run.member)
    action = greedy
    if rules.exploring:
        if rules.scores and rules.suggestions:
            score_for_explorer(mind, desk, greedy, leader)
        settings = run.explorer[0], run.explorer[1], run.explorer[2], run.explorer[3]
        action = explore(rules.explorer, greedy, desk.scores, desk.legal, run.step, settings, mind.stream)
    if not (0 <= action < len(desk.scores) and allowed(desk.legal, action)):
        return -1
    run.action, run.greedy, run.leader = action, greedy, leader
    for voice in range(len(desk.best) + rules.whole):
        for tiling in range(desk.rows.shape[1]):
            desk.previous[voice, tiling] = desk.rows[voice, tiling]
    if rules.family == LED:
        for voice in range(len(desk.best)):
            desk.stakes[voice] = desk.best[voice]
            desk.agreed[voice] = desk.suggestions[voice] == action
    if not rules.learning:
        count_obeyed(mind, desk, action)
    elif len(desk.legal) and len(mind.masks):
        remember_mask(mind, desk)
    run.age += 1
    return action


@compiled
def rewards_are_sound(desk: Desk) -> bool:
    size = 0.0
    for goal in range(len(desk.rewards)):
        size += abs(desk.rewards[goal])
    return size <= LARGEST_REWARD


@compiled
def learn(arbitrate: Rule, rules: Rules, mind: Mind, desk: Desk, action: int, terminated: bool) -> None:
    """Learn from the rewards on the desk, for the move from `desk.previous` to `desk.rows`."""
    run, voices, goals = mind.run[0], len(desk.best), len(desk.rewards) - 1
    goes_on, centred = 1.0 - terminated, rules.banks > 1 and run.turn_ends >= 0
    if rules.overall:
        desk.rewards[goals] = 0.0
        for goal in range(goals):
            desk.rewards[goals] += mind.tally[goal].weight * desk.rewards[goal]
    for bank in range(max(rules.banks - 1, 1)):  # the last of several holds a frozen policy that is on trial
        look(rules, mind, desk, bank)
        # In a contest, bank 0 is what each goal could get alone, and each further bank serves one member.
        shared = (rules.shared or bank > 0) and not terminated
        following = prefer(arbitrate, rules, mind, desk, voices + bank - 1)[0] if shared else 0
        for voice in range(voices):
            learner = mind.voices[voice]
            ahead = desk.values[following, voice] if shared else desk.best[voice]
            if not (rules.plain or ahead > -math.inf):
                ahead = 0.0
            elif rules.strengths:
                ahead /= learner.strength
            reward = desk.rewards[voice] if rules.plain else learner.sign * desk.rewards[learner.source]
            desk.targets[voice] = reward + learner.gamma * goes_on * ahead
            if centred:
                if run.step == 0:
                    learner.usual[bank] = reward
                desk.targets[voice] -= learner.usual[bank]
            if rules.family == LED:
                desk.stakes[voice] -= learner.strength * desk.targets[voice]
        update(rules, mind, desk, bank, action)
        if centred:
            follow_usual_rewards(mind, desk, bank)
    if rules.family == LED:
        learn_leading(rules, mind, desk, terminated)
    run.step += 1


@compiled
def end_step(rules: Rules, mind: Mind, desk: Desk, ended: bool) -> None:
    run = mind.run[0]
    if rules.tallying:
        count_step(mind, desk, ended)
    if ended:
        run.age = 0
        run.ends_seen += 1
        run.turn_ends = -1
