"""Everything that one run knows, as arrays that compiled code can work on.

A *voice* is one Q-learner: usually a goal, and in `monolithic` the only one. All voices keep their values in one
table, a row per state of their own view. Python holds these arrays with a leading axis over runs.
"""

from typing import NamedTuple

import numpy as np

from ..jit.compiling import compiled

Array = np.ndarray

# Families of methods.
ARBITRATED, LED, MIXED = range(3)

# What a compiled call reports, in place of raising.
GOING, DONE, FULL, BAD_OBSERVATION, BAD_REWARD, BAD_ACTION, NO_LEGAL_ACTION = range(0, -7, -1)

LARGEST_REWARD = 1e100


def _record(**fields: object) -> np.dtype:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


RUN = _record(
    step_scale="f8",
    step_power="f8",
    explorer=("f8", 4),  # its settings
    w_after="i8",  # the step at which W starts to learn
    w_cooling="f8",  # the steps that stochastic W takes to cool
    gamma="f8",  # of the hierarchical switch
    step="i8",  # steps learned from
    age="i8",  # steps into the episode
    action="i8",
    greedy="i8",
    leader="i8",  # -1 where nobody leads
    member="i8",  # of the lottery
    ticket="f8",  # what drew that member
    turn_ends="i8",  # the age at which a life without episodes draws again
    used=("i8", 2),  # rows and whole states given out
    keys="i8",  # entries in the lookup
    terminated="i8",  # whether the last step was an episode's last
    under_way="i8",  # whether an episode is
    located="i8",  # whether the desk has its rows
    left="i8",  # steps that a compiled loop has still to take
    overtime="i8",  # steps that it may add, to finish an episode
    ends_seen="i8",
    episodes="i8",  # ended since the tally was cleared
    tallied="i8",  # steps since then
    stretch="i8",  # steps that count as one sample in a life without episodes: a power of two
)
VOICE = _record(
    gamma="f8",
    sign="f8",  # -1 for a cost
    strength="f8",
    source="u4",  # its cell in the rewards
    learns="u4",
    tilings="u4",
    dense="u4",  # its keys are its rows, with no look-up
    supplied="u4",  # Python gives its values at each step
    blank="u4",  # the row that stands for every state that it has not met
    obeyed="i8",  # tallied steps on which it led, or got its wish
    usual=("f8", 4),  # [bank that learns]: the reward that a contest's values are counted from, in an endless life
)
TALLY = _record(
    weight="f8",  # of this goal in an overall score, for a world that has none
    gamma="f8",
    discount="f8",
    running="f8",  # this episode's discounted return so far
    first="f8",  # the first episode's: sums are taken from it, which keeps the variance accurate
    total="f8",
    squares="f8",
    undiscounted="f8",
    stretch="f8",  # the reward in this stretch of steps, for the noise of a life without episodes
    stretch_squares="f8",
)


class Rules(NamedTuple):
    """What stays fixed in one phase of a run. A loop built for one set of rules has them as constants."""

    learning: int
    exploring: int
    tallying: int
    family: int
    method: int  # its number within the family
    suggestions: int  # whether the method needs them drawn
    explorer: int  # its number among those that the loop was built with
    scores: int  # whether the explorer reads them
    shared: int  # whether voices bootstrap on the agent's next action
    counts: int  # whether the step size needs visits
    plain: int  # whether every voice has dense rows and values every action
    together: int  # whether all share one view as well; a state's values then lie [action, voice], ready for SIMD
    strengths: int  # whether any differs from 1
    whole: int  # whether the whole state's number is needed
    whole_w: int  # whether W goes by it
    overall: int  # whether it needs an overall score that the world does not give
    banks: int  # sets of values side by side in a row
    radix: Array  # [voice and whole state, sense]: what a sense adds to a key; the last column is always added


class Lottery(NamedTuple):
    """The members of a mixed policy. Each follows plans where it has them, and otherwise weighs one bank's values."""

    shares: Array  # [member]
    banks: Array  # [member]
    weights: Array  # [member, voice]
    schedule: Array  # [member, age]: the plan to follow
    plans: Array  # [plan, whole state]: an action, or -1
    whims: Array  # [member]: the chance, at each step, that it acts at random


class Mind(NamedTuple):
    run: Array  # one RUN
    stream: Array
    voices: Array  # a VOICE each, and a last one that addresses the whole state
    q: Array  # [row, bank, action], flat
    visits: Array  # likewise
    w: Array  # [row, 2]: W and its visits
    lookup: Array  # [slot, 2]: an open hash table from key to row
    masks: Array  # [whole state, action], flat: what has been legal there, for when no mask is given
    tally: Array  # a TALLY per goal, and a last one for the overall score
    lottery: Lottery


@compiled
def one(minds: Mind, run: int) -> Mind:
    """One run's arrays, out of those of many."""
    mix = minds.lottery
    lottery = Lottery(
        mix.shares[run], mix.banks[run], mix.weights[run], mix.schedule[run], mix.plans[run], mix.whims[run]
    )
    return Mind(
        minds.run[run],
        minds.stream[run],
        minds.voices[run],
        minds.q[run],
        minds.visits[run],
        minds.w[run],
        minds.lookup[run],
        minds.masks[run],
        minds.tally[run],
        lottery,
    )


class Desk(NamedTuple):
    """The work of one step."""

    values: Array  # [action, voice]
    best: Array  # [voice]
    suggestions: Array  # [voice]
    scores: Array  # [action]
    legal: Array  # [action]; empty if all are
    rewards: Array  # [goal], and the overall score
    targets: Array  # [voice]
    rows: Array  # [voice and whole state, tiling]: where the agent is
    previous: Array  # likewise: where it last acted
    bids: Array  # [voice]: its claim to lead
    stakes: Array  # [voice]: what it hoped for when the agent last acted, and then what it lost
    agreed: Array  # [voice]: whether it suggested that action


def new_desk(actions: int, voices: int, goals: int, tilings: int, masked: bool) -> Desk:
    return Desk(
        values=np.zeros((actions, voices)),
        best=np.zeros(voices),
        suggestions=np.zeros(voices, np.uint32),
        scores=np.zeros(actions),
        legal=np.ones(actions * masked, np.bool_),
        rewards=np.zeros(goals + 1),
        targets=np.zeros(voices),
        rows=np.zeros((voices + 1, tilings), np.uint32),
        previous=np.zeros((voices + 1, tilings), np.uint32),
        bids=np.zeros(voices),
        stakes=np.zeros(voices),
        agreed=np.zeros(voices, np.bool_),
    )
