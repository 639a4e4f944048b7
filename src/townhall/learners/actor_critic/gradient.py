"""One pass of learning over a stretch of steps, from the last to the first.

The critic holds each goal's value V. It moves toward the V-trace target (Espeholt et al., 2018), which allows for a
step having been chosen with chance μ by another actor, or by this one before it last learned:

    A_t = r_t + γ (V(x_t+1) + λ c_t+1 A_t+1) − V(x_t),    c_t = min(1, π(a_t | x_t) / μ_t),    V(x_t) += α c_t A_t

Where π = μ, A is the generalised advantage estimate (Schulman et al., 2016). The actor follows the policy gradient

    c_t (w · A_t) ∇ log π(a_t | x_t) + β ∇ mean_b log π(b | x_t)

for its weights w over the goals. w · A is divided by its running size, so units do not matter. The second term is a log
barrier (Agarwal et al., 2021). Unlike an entropy bonus it pulls hardest where an action has been given up, so too large
a step is undone. Each row has a step size of its own, as in AdaGrad (Duchi et al., 2011), so that a rare sight is
learned from as fast as a common one.

A policy gradient settles for the first reward that it finds. So early on, each reward gets a bonus in proportion to
1/√visits (Strehl and Littman, 2008).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.transitions import Transitions
from ...jit.compiling import compiled
from ...jit.lanes import add_to_rows, sum_rows
from ...rules.explorers import allowed
from .actor import Actor, weigh_actions
from .coding import encode

Array = np.ndarray
LEARNED, FROZEN = -1, -2  # where a goal's advantages come from, unless from its own values at some place in a row
SIZE, SEEN, NOVELTY = range(3)  # the cells of `Head.running`
_LARGEST = 1e30  # reward, in units of the first that was seen, so that float32 cannot overflow
_MEMORY = 10_000  # steps over which the advantage's size is taken: enough to hold some rare rewards
_NOVELTY_MEMORY = 1_000  # steps over which the usual novelty is taken: several episodes
_FIRST_SQUARES = 500.0  # that each row's sum starts from, so that its first few steps cannot decide all


class Head(NamedTuple):
    """All that is learned for one weighting of the goals. Values are in units of `Signals.magnitudes`."""

    preferences: Array  # [row, action, padded]
    values: Array  # [row, goal, padded]
    advantages: Array  # [slot, goal, padded]: of each action, to explain it by and to speak for a frozen goal
    squares: Array  # [row]: the sum of squared gradients
    visits: Array  # [row]
    peaks: Array  # [goal]: the largest reward so far, either way
    running: Array  # the mean square of the weighted advantage, the steps that it was taken over, and the usual novelty
    weights: Array  # [goal], per unit of reward


class Signals(NamedTuple):
    """How each goal's rewards are read."""

    sources: Array
    gammas: Array
    usual: Array  # what is taken off each reward
    magnitudes: Array  # what it is then divided by, so that float32 can hold any units; 0 until one has been seen


class Rates(NamedTuple):
    actor: float
    critic: float
    barrier: float  # β
    trace: float  # λ
    bonus: float  # for novelty, in units of the goal's largest reward


class Learning(NamedTuple):
    """A head at work. The arrays after `signals` are room to work in."""

    head: Head
    actor: Actor
    signals: Signals
    slots: Array  # [group], as is `rates`
    rates: Array
    value: Array  # [goal, padded], as are the rest
    following: Array  # V(x_t+1)
    carried: Array  # λ c_t+1 A_t+1
    error: Array
    expected: Array

    @classmethod
    def of(cls, head: Head, actor: Actor, signals: Signals) -> "Learning":
        slots, by_goal = np.zeros_like(actor.coding.rows), np.zeros((5, head.values.shape[1]), np.float32)
        return cls(head, actor, signals, slots, np.zeros(len(slots), np.float32), *by_goal)


@compiled
def slot_of(row: Any, action: Any, actions: int, slots: int) -> Any:
    """Where a row keeps an action's advantages. If there are too many, they share the `slots`, a power of two."""
    return (row * np.uint64(actions) + np.uint64(action)) & np.uint64(slots - 1)


@compiled
def learn(at: Learning, steps: Transitions, given: tuple[Array, Rates]) -> None:
    """`given` holds μ for each step, and the rates."""
    (chances, rates), head, coding, last = given, at.head, at.actor.coding, len(steps.action) - 1
    for step in range(last, -1, -1):
        if steps.terminated[step]:
            at.following[:] = at.carried[:] = 0
        elif steps.truncated[step] or step == last:
            at.carried[:] = 0
            encode(coding, steps.next_observation[step], steps.next_legal[step])
            sum_rows(head.values, coding.rows, at.following)
        encode(coding, steps.observation[step], steps.legal[step])
        total, action = weigh_actions(at.actor, steps.legal[step]), steps.action[step]
        ratio = min(at.actor.odds[action] / total / chances[step], 1.0)
        advantage = _criticise(at, steps, step, ratio, total, rates)
        _improve(at, steps.legal[step], action, ratio * advantage, total, rates)


@compiled
def _criticise(at: Learning, steps: Transitions, step: int, ratio: float, total: float, rates: Rates) -> float:
    """Update the critic, and return the weighted advantage."""
    head, signals, coding, action = at.head, at.signals, at.actor.coding, steps.action[step]
    for group in range(len(coding.rows)):
        at.slots[group] = slot_of(coding.rows[group], action, coding.actions, len(head.advantages))
        at.rates[group] = rates.critic / len(coding.rows)
    sum_rows(head.values, coding.rows, at.value)
    sum_rows(head.advantages, at.slots, at.expected)
    bonus = rates.bonus * _novelty(head, coding.rows) if rates.bonus else 0.0
    weighted = size = 0.0
    for goal in range(len(head.weights)):
        source, magnitude = signals.sources[goal], signals.magnitudes[goal] or 1.0
        if source == LEARNED:
            reward = min(max((steps.reward[step, goal] - signals.usual[goal]) / magnitude, -_LARGEST), _LARGEST)
            if bonus:
                head.peaks[goal] = max(head.peaks[goal], abs(reward))
                reward += bonus * (head.peaks[goal] or 1.0)
            one_step = reward + signals.gammas[goal] * at.following[goal] - at.value[goal]
            error = one_step + signals.gammas[goal] * at.carried[goal]
            at.following[goal], at.carried[goal] = at.value[goal], rates.trace * ratio * error
            # An action's own advantage leaves out the later steps, which depend on who was acting.
            at.error[goal], at.expected[goal] = ratio * error, one_step - at.expected[goal]
            advantage = error * magnitude
        else:
            advantage = at.expected[goal] * magnitude
            if source != FROZEN:
                supplied = steps.observation[step, source : source + coding.actions]
                advantage = _lead(supplied, action, at.actor.odds, total)
            at.error[goal] = at.expected[goal] = 0
        weighted += head.weights[goal] * advantage
        size += abs(head.weights[goal]) * magnitude
    add_to_rows(head.values, coding.rows, at.rates, at.error)
    add_to_rows(head.advantages, at.slots, at.rates, at.expected)
    return weighted / size if size else 0.0


@compiled
def _novelty(head: Head, rows: Array) -> float:
    """Count a visit, and return how far the rows' mean 1/√visits is above the usual.

    A bonus that was always positive would teach it to shun every ending, the good ones too.
    """
    total = np.float32(0)
    for row in rows:
        head.visits[row] += 1
        total += np.float32(1) / math.sqrt(head.visits[row])
    novelty = total / len(rows)
    head.running[NOVELTY] += (novelty - head.running[NOVELTY]) / min(head.running[SEEN] + 1, _NOVELTY_MEMORY)
    return novelty - head.running[NOVELTY]


@compiled
def _lead(values: Array, action: int, odds: Array, total: float) -> float:
    """How far an action's value is above the mean under the policy."""
    lead = 0.0
    for other in range(len(values)):
        if odds[other]:
            lead += odds[other] / total * (values[action] - values[other])
    return lead


@compiled
def _improve(at: Learning, legal: Array, chosen: int, advantage: float, total: float, rates: Rates) -> None:
    """∂ log π(a) / ∂h(b) = [a = b] − π(b). The barrier is the mean of that over the legal actions a."""
    head, actor, rows, running = at.head, at.actor, at.actor.coding.rows, at.head.running
    if not abs(advantage) < math.inf:
        return
    running[SEEN] = min(running[SEEN] + 1, _MEMORY)
    running[SIZE] += (advantage * advantage - running[SIZE]) / running[SEEN]
    if not running[SIZE] > 0:
        return
    advantage, options = advantage / math.sqrt(running[SIZE]), 0
    for action in range(actor.coding.actions):
        options += allowed(legal, action)
    gradient, lift, drop, square = actor.odds, rates.barrier / options, (advantage + rates.barrier) / total, 0.0
    for action in range(actor.coding.actions):
        part = advantage * (action == chosen) + lift * allowed(legal, action) - drop * actor.odds[action]
        gradient[action] = part
        square += part * part
    rate = np.float32(rates.actor / math.sqrt(len(rows)))
    for group in range(len(rows)):
        squares = head.squares[rows[group]] + np.float32(square)
        head.squares[rows[group]], at.rates[group] = squares, rate / math.sqrt(np.float32(_FIRST_SQUARES) + squares)
    add_to_rows(head.preferences, rows, at.rates, gradient)
