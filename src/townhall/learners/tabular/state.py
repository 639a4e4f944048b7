"""Everything that one run of a tabular learner knows, as arrays that compiled code can work on.

A *head* is one Q-function: usually a goal's, and in `monolithic` the only one. All heads keep their values in one
table, a row per state of their own view. A `Batch` holds these arrays with a leading axis over runs.
"""

from typing import NamedTuple

import numpy as np

from ...jit.arrays import record_type
from ...jit.compiling import compiled

Array = np.ndarray

RUN = record_type(
    step_scale="f8",
    step_power="f8",
    explorer=("f8", 4),  # its settings
    w_after="i8",  # the step at which W starts to learn
    w_cooling="f8",  # the steps that stochastic W takes to cool
    gamma="f8",  # of the hierarchical switch
    random_rate="f8",  # the chance that a policy, or a weighted sum, gives way to a random action
    indifference="f8",  # the loss that a policy counts as none
    step="i8",  # steps learned from
    action="i8",
    greedy="i8",
    leader="i8",  # -1 where nobody leads
    used=("i8", 2),  # rows and whole states given out
    keys="i8",  # entries in the lookup
    # The rest is for the loops in a compiled world.
    age="i8",  # steps into the episode
    terminated="i8",  # whether the last step was an episode's last
    under_way="i8",  # whether an episode is
    located="i8",  # whether the scratch has its rows
    left="i8",  # steps still to take
    overtime="i8",  # steps that may be added, to finish an episode
)
HEAD = record_type(
    gamma="f8",
    sign="f8",  # -1 for a cost
    strength="f8",
    source="u4",  # its cell in the rewards
    learns="u4",
    tilings="u4",
    dense="u4",  # its keys are its rows, with no look-up
    supplied="i4",  # where an observation holds its values, or -1
    blank="u4",  # the row that stands for every state that it has not met
    obeyed="i8",  # steps since learning ended on which it led, or got its wish; in the last, unfamiliar ones
)


class Flags(NamedTuple):
    """What stays fixed in one phase of a run. A specialised loop has these as constants."""

    learning: int
    exploring: int
    counting: int  # whether statistics are kept
    family: int
    method: int  # its number within the family
    suggestions: int  # whether the method needs them drawn
    explorer: int  # its number among those that the loop was built with
    scores: int  # whether the explorer reads them
    shared: int  # whether heads bootstrap on the agent's next action
    counts: int  # numbers kept beside each value: none, its visits, or those and its variance
    turns: int  # whether the heads take turns to explore
    q_rests: int  # whether Q then stays as it is while W learns
    plain: int  # whether every head has dense rows and values every action
    together: int  # whether all share one view as well; a state's values then lie [action, head], ready for SIMD
    strengths: int  # whether any differs from 1
    whole: int  # whether the whole state's number is needed
    whole_w: int  # whether W goes by it
    overall: int  # whether it needs an overall score that the world does not give
    radix: Array  # [head and whole state, feature]; see keys.py


class LearnerState(NamedTuple):
    run: Array  # one RUN
    stream: Array
    heads: Array  # a HEAD each, and a last one that addresses the whole state
    q: Array  # [row, action], flat
    visits: Array  # [row, action, count], flat
    w: Array  # [row, 2]: W and its visits
    lookup: Array  # a hash table from key to row
    masks: Array  # [whole state, action], flat: what has been legal there, for when no mask is given
    weights: Array  # [goal]: of its reward in an overall score that the world lacks, or of its values in a weighted sum


@compiled
def learner_of(many: LearnerState, run: int) -> LearnerState:
    """One run's arrays, out of those of many. Runs that do not learn may all share one Q-table."""
    return LearnerState(
        many.run[run],
        many.stream[run],
        many.heads[run],
        many.q[min(run, len(many.q) - 1)],
        many.visits[run],
        many.w[run],
        many.lookup[run],
        many.masks[run],
        many.weights[run],
    )


class Scratch(NamedTuple):
    """The work of one step."""

    values: Array  # [action, head]
    best: Array  # [head]
    suggestions: Array  # [head]
    scores: Array  # [action]
    legal: Array  # [action]; empty if all are
    rewards: Array  # [goal], in its own units, and the overall score
    targets: Array  # [head]
    rows: Array  # [head and whole state, tiling]: where the agent is
    previous: Array  # likewise: where it last acted
    claims: Array  # [head]: to lead
    losses: Array  # [head]: what it hoped for when the agent last acted, and then what it lost
    agreed: Array  # [head]: whether it suggested that action


def new_scratch(actions: int, heads: int, goals: int, tilings: int, masked: bool) -> Scratch:
    return Scratch(
        values=np.zeros((actions, heads)),
        best=np.zeros(heads),
        suggestions=np.zeros(heads, np.uint32),
        scores=np.zeros(actions),
        legal=np.ones(actions * masked, np.bool_),
        rewards=np.zeros(goals + 1),
        targets=np.zeros(heads),
        rows=np.zeros((heads + 1, tilings), np.uint32),
        previous=np.zeros((heads + 1, tilings), np.uint32),
        claims=np.zeros(heads),
        losses=np.zeros(heads),
        agreed=np.zeros(heads, np.bool_),
    )
