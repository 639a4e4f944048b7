"""Running a lottery over plain policies."""

import math

from ..jit.compiling import compiled
from ..rules.arbiters import rule_out
from ..rules.explorers import allowed
from ..rules.streams import uniform
from .mind import Desk, Mind

_GOLDEN = (math.sqrt(5) - 1) / 2
_CENTRING = 0.002  # the step size of a goal's usual reward


@compiled
def draw_member(mind: Mind) -> None:
    """Draw at an episode's start, and in a life without episodes for turns that grow, so that switching costs fade.

    Tickets start at random and advance by the golden ratio. Each draw has the right chances, and a few draws already
    come close to the shares, which independent ones would not.
    """
    run, shares = mind.run[0], mind.lottery.shares
    run.ticket += _GOLDEN - (run.ticket + _GOLDEN >= 1)
    member, reached = 0, shares[0]
    while reached <= run.ticket and member < len(shares) - 1:
        member += 1
        reached += shares[member]
    run.member = member
    if run.turn_ends >= 0:
        travel = max(
            math.sqrt(mind.lottery.plans.shape[1]) / 2, 1.0
        )  # from one member's haunts to another's, on a grid
        run.turn_ends = run.age + 10 + int(math.sqrt(run.age * travel))


@compiled
def score_member(mind: Mind, desk: Desk, member: int) -> None:
    lottery = mind.lottery
    state = desk.rows[len(desk.best), 0]
    if state < lottery.plans.shape[1]:
        plan = lottery.schedule[member, min(mind.run[0].age, lottery.schedule.shape[1] - 1)]
        planned = lottery.plans[plan, state]
        if planned >= 0 and allowed(desk.legal, planned):
            rule_out(desk.scores)
            desk.scores[planned] = 0.0
            return
    if lottery.whims[member] > 0 and uniform(mind.stream) < lottery.whims[member]:
        for action in range(len(desk.scores)):
            desk.scores[action] = 0.0
        return
    for action in range(len(desk.scores)):
        total = 0.0
        for voice in range(len(desk.best)):
            total += lottery.weights[member, voice] * desk.values[action, voice]
        desk.scores[action] = total


@compiled
def follow_usual_rewards(mind: Mind, desk: Desk, bank: int) -> None:
    """Values that start at 0 take long to reach reward / (1 − γ), and until then the least tried actions look best or
    worst. Counting rewards from their usual level removes that common part, and changes no goal's preferences.
    """
    for voice in range(len(desk.best)):
        if mind.voices[voice].learns and abs(desk.targets[voice]) < math.inf:
            mind.voices[voice].usual[bank] += _CENTRING * desk.targets[voice]
