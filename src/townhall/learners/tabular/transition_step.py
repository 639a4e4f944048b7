"""A step of tabular learning outside a compiled world: acting on a row of numbers, and learning from transitions."""

import functools
from typing import NamedTuple

import numpy as np

from ...core.grid import place_on_grid
from ...core.transitions import Transitions
from ...envs.faults import BAD_ACTION, FULL
from ...jit.compiling import compiled, edition, one_of
from ...rules.arbiters import suggest
from ..neighbours import Neighbours, Sample, nearest, offer
from .addressing import has_room, locate, recall_mask, tilings_of
from .batch import Batch
from .methods import LED
from .q_learning import read_values
from .state import Array, Flags, LearnerState, Scratch, learner_of
from .step import Rule, choose, learn, note_choice
from .unfamiliar import any_has_met
from .w_learning import elect

FINISHED = -1


class Workspace(NamedTuple):
    """One run, with all that its steps work on."""

    flags: Flags
    learner: LearnerState
    scratch: Scratch
    grid: Array
    cells: Array
    signs: Array  # of the goals
    acted_on: Array  # the observation that `scratch.previous` belongs to, after a first cell that says if there is one
    sample: Sample
    neighbours: Neighbours  # a policy's

    @classmethod
    def of(cls, batch: Batch, masked: bool, neighbours: Array | None = None) -> "Workspace":
        spec = batch.spec
        own = batch.flags(), learner_of(batch.learners, 0), batch.new_scratch(masked)
        cells, acted_on = np.zeros(len(spec.grid), np.int64), np.zeros(len(spec.grid) + 1)
        return cls(*own, spec.grid, cells, spec.signs, acted_on, batch.sample, Neighbours.of(spec, neighbours))


class StepRules(NamedTuple):
    act: Rule  # as a `CompiledPolicy`'s rule. While learning it may answer FULL, and must then be given room.
    update: Rule  # (workspace, transitions, first): FINISHED, or the step for which it needs room
    version: str


def step_rules(batch: Batch) -> StepRules:
    arbiters, explorers = batch.alternatives()
    return _step_rules(arbiters, explorers, edition(*arbiters, *explorers))


@compiled
def enter(space: Workspace, observation: Array, legal: Array, recall: bool) -> None:
    """Find the rows of `observation`. Without a mask, all is legal, or with `recall` what has been legal there."""
    learner, scratch = space.learner, space.scratch
    actions, tilings = len(scratch.scores), scratch.rows.shape[1]
    for tiling in range(tilings):
        place_on_grid(observation, space.grid, tiling, tilings, space.cells)
        locate(space.flags, learner, scratch, space.cells, tiling)
    for head in range(len(scratch.best)):
        if learner.heads[head].supplied >= 0:
            for tiling in range(tilings_of(learner, scratch, head)):
                start = np.int64(scratch.rows[head, tiling]) * actions
                for action in range(actions):
                    learner.q[start + action] = observation[learner.heads[head].supplied + action]
    if recall and not len(legal):
        recall_mask(learner, scratch)
    else:
        for action in range(len(scratch.legal)):
            scratch.legal[action] = legal[action] if len(legal) else True


@compiled
def was_own_choice(space: Workspace, observation: Array, action: int) -> bool:
    same = space.acted_on[0] != 0 and action == space.learner.run[0].action
    for feature in range(len(space.grid)):
        same &= space.acted_on[feature + 1] == observation[feature]
    return same


@compiled
def note_other_choice(space: Workspace, action: int) -> None:
    """As `choose` would have, had it taken `action` where the scratch now is."""
    flags, learner, scratch = space.flags, space.learner, space.scratch
    greedy, leader = action, -1
    if flags.family == LED:
        read_values(flags, learner, scratch)
        suggest(scratch.values, scratch.best, scratch.suggestions, learner.stream)
        leader = elect(flags, learner, scratch)
        greedy = np.int64(scratch.suggestions[leader])  # type: ignore[assignment]
    note_choice(flags, learner, scratch, action, greedy, leader)


@functools.cache
def _step_rules(arbiters: tuple[Rule, ...], explorers: tuple[Rule, ...], version: str) -> StepRules:
    arbitrate, explore = one_of(arbiters), one_of(explorers)

    @compiled
    def act(space: Workspace, observation: Array, legal: Array, age: int, stream: Array) -> int:
        flags, learner, scratch = space.flags, space.learner, space.scratch
        if len(legal) > len(scratch.legal) or (
            flags.learning and not (flags.plain or has_room(flags, learner, scratch))
        ):
            return FULL
        enter(space, observation, legal, not flags.learning)
        if len(space.neighbours.rows) and not any_has_met(learner, scratch):
            enter(space, space.neighbours.rows[nearest(space.neighbours, observation)], legal, True)
        read_values(flags, learner, scratch)
        learner.stream[0] = stream[0]
        action = choose(arbitrate, explore, flags, learner, scratch)
        stream[0] = learner.stream[0]
        space.acted_on[0] = 1
        for feature in range(len(space.grid)):
            space.acted_on[feature + 1] = observation[feature]
        return action if action >= 0 else BAD_ACTION

    @compiled
    def update(space: Workspace, steps: Transitions, first: int) -> int:
        flags, learner, scratch = space.flags, space.learner, space.scratch
        goals, masked = len(space.signs), max(steps.legal.shape[1], steps.next_legal.shape[1])
        for step in range(first, len(steps.action)):
            if masked > len(scratch.legal) or not (flags.plain or has_room(flags, learner, scratch)):
                return step
            action, terminated = steps.action[step], steps.terminated[step]
            if not was_own_choice(space, steps.observation[step], action):
                enter(space, steps.observation[step], steps.legal[step], False)
                note_other_choice(space, action)
            space.acted_on[0] = 0
            offer(space.sample, learner.run[0].keys, steps.observation[step])
            for goal in range(goals):
                scratch.rewards[goal] = space.signs[goal] * steps.reward[step, goal]
            scratch.rewards[goals] = steps.score[step]
            next_legal = steps.next_legal[step, : 0 if terminated else masked]
            enter(space, steps.next_observation[step], next_legal, not terminated)
            learn(arbitrate, flags, learner, scratch, terminated)
        return FINISHED

    return StepRules(act, update, version)
