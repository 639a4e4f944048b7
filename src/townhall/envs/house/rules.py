"""What happens in the house. In each step the robot moves, then the person and the fire do, and then it senses."""

from typing import Any

import numpy as np

from ...jit.compiling import compiled
from ...rules.streams import below
from ..grid import FAR, HERE, NOT_SEEN, direction
from . import layout as at
from .plan import draw_plan, floor_cell


@compiled
def reset(constants: Any, state: np.ndarray, stream: np.ndarray) -> None:
    """Start on the plug, in a new house that is clean and empty."""
    draw_plan(constants[0], state, stream)
    state[at.ROBOT] = state[at.PLUG] = floor_cell(state, stream)
    state[at.TO_DIRT] = state[at.TO_HUMAN] = state[at.TO_SMOKE] = NOT_SEEN
    state[at.TO_PLUG] = HERE
    state[at.TO_WALL] = state[at.WALLS + state[at.ROBOT]]
    state[at.PERSON_TIMER] = 1 + below(stream, at.VISIT_GAP)
    state[at.FIRE_TIMER] = 1 + below(stream, at.FIRE_GAP)


@compiled
def step(constants: Any, state: np.ndarray, action: int, rewards: np.ndarray, stream: np.ndarray) -> bool:
    moves, bearings = constants
    target = int(moves[state[at.ROBOT], action])
    robot = target if state[at.ROOMS + target] else state[at.ROBOT]
    state[at.ROBOT] = robot

    state[at.PERSON_TIMER] -= 1
    if not state[at.PERSON_TIMER]:
        move_person(state, stream)
    state[at.FIRE_TIMER] -= 1
    if not state[at.FIRE_TIMER]:
        move_fire(moves, state, stream)

    wall, before = state[at.WALLS + robot], state[at.TO_WALL]
    state[at.TO_WALL] = wall
    rewards[at.CENTRE_GOAL] = (wall == NOT_SEEN) & (before != NOT_SEEN)
    rewards[at.WALL_GOAL] = (wall != NOT_SEEN) & (wall == before)

    score = clean(bearings, state, rewards) + watch_person(bearings, state, rewards)
    if state[at.FLAMES]:
        score += fight_fire(bearings, state, rewards, stream)
    rewards[at.SCORE] = score
    return False


@compiled
def sight(bearings: np.ndarray, state: np.ndarray, cell: int) -> int:
    """The bearing of `cell` if it shares a room with the robot, and otherwise FAR or more."""
    robot, cell = state[at.ROBOT] & 255, cell & 255  # so that indexing need not allow for negative numbers
    hidden = (state[at.ROOMS + robot] & state[at.ROOMS + cell]) == 0
    return bearings[robot, cell] + hidden * FAR  # no branch, as it would often be mispredicted


@compiled
def clean(bearings: np.ndarray, state: np.ndarray, rewards: np.ndarray) -> float:
    """Empty the bag or fill it, sense the plug and the dirt, and return their share of the score."""
    score = 0.0
    plug = direction(sight(bearings, state, state[at.PLUG]), FAR)
    if plug == HERE:
        state[at.BAG] = 0
        if state[at.TO_PLUG] != HERE:
            rewards[at.PLUG_GOAL] = 1.0
            score += 0.1
    state[at.TO_PLUG] = plug

    if state[at.BAG] < at.BAG_SIZE:
        found = 0
        for slot in range(at.DIRT, at.DIRT + at.DIRTS):
            found = slot if state[slot] == state[at.ROBOT] else found
        if found:
            state[found] = at.NOWHERE
            state[at.BAG] += 1
            rewards[at.DIRT_GOAL] = 1.0
            score += 1.0
    nearest = FAR
    for slot in range(at.DIRT, at.DIRT + at.DIRTS):
        nearest = min(nearest, sight(bearings, state, state[slot]))
    state[at.TO_DIRT] = direction(nearest, FAR)
    state[at.BAG_FULL] = state[at.BAG] == at.BAG_SIZE
    return score


@compiled
def move_person(state: np.ndarray, stream: np.ndarray) -> None:
    """Let someone in, or take them one pace toward their exit."""
    state[at.PERSON_TIMER] = at.PACE
    if state[at.PERSON] == at.NOWHERE:
        entrance = below(stream, at.ENTRANCES)
        state[at.PERSON] = state[at.ENTRANCE + entrance]
        state[at.EXIT] = (entrance + 1 + below(stream, at.ENTRANCES - 1)) % at.ENTRANCES
        state[at.KIND] = at.FAMILY if below(stream, at.STRANGER_ODDS) else at.STRANGER
    elif below(stream, at.DIRT_ODDS) == 0:
        slot = state[at.NEXT_DIRT]
        state[at.DIRT + slot] = state[at.PERSON]
        state[at.NEXT_DIRT] = slot + 1 if slot + 1 < at.DIRTS else 0
    state[at.PERSON] = state[at.ROUTES + state[at.EXIT] * at.CELLS + state[at.PERSON]] & 255
    if state[at.PERSON] == state[at.ENTRANCE + state[at.EXIT]]:
        state[at.PERSON] = at.NOWHERE
        state[at.KIND] = state[at.IDENTIFIED] = 0
        state[at.PERSON_TIMER] = 1 + below(stream, at.VISIT_GAP)


@compiled
def watch_person(bearings: np.ndarray, state: np.ndarray, rewards: np.ndarray) -> float:
    """Sense and identify the person, and return their share of the score."""
    bearing, kind = sight(bearings, state, state[at.PERSON]), state[at.KIND]
    seen, close = bearing < FAR, bearing < at.UP_CLOSE
    rewards[at.IDENTIFY_GOAL] = close & (state[at.IDENTIFIED] == 0)
    state[at.IDENTIFIED] |= close
    state[at.TO_HUMAN] = direction(bearing, FAR)
    state[at.CLASSIFICATION] = kind * state[at.IDENTIFIED] * seen
    stranger, in_the_way = kind == at.STRANGER, (kind == at.FAMILY) & (bearing < at.IN_THE_WAY)
    rewards[at.STRANGER_GOAL] = state[at.CLASSIFICATION] == at.STRANGER
    rewards[at.FAMILY_GOAL] = not in_the_way
    return -1.0 * in_the_way - 0.1 * (stranger & (not seen))


@compiled
def move_fire(moves: np.ndarray, state: np.ndarray, stream: np.ndarray) -> None:
    """Start a fire, spread it by one pace of its walk, or let it burn out."""
    flames = state[at.FLAMES]
    if flames and state[at.FIRE_AGE] == at.FIRE_PACES:
        end_fire(state, stream)
        return
    cell = int(moves[state[at.FIRE_FRONT], below(stream, 8)]) if flames else floor_cell(state, stream)
    state[at.FIRE_AGE] += 1
    state[at.FIRE_TIMER] = at.SPREAD
    if state[at.ROOMS + cell]:
        state[at.FIRE_FRONT] = cell
        for slot in range(at.FLAME, at.FLAME + flames):
            if state[slot] == cell:
                return
        state[at.FLAME + flames] = cell
        state[at.FLAMES] += 1


@compiled
def end_fire(state: np.ndarray, stream: np.ndarray) -> None:
    state[at.FLAMES] = state[at.FIRE_AGE] = state[at.THROUGH_WALL] = 0
    state[at.TO_SMOKE] = NOT_SEEN
    state[at.FIRE_TIMER] = 1 + below(stream, at.FIRE_GAP)


@compiled
def fight_fire(bearings: np.ndarray, state: np.ndarray, rewards: np.ndarray, stream: np.ndarray) -> float:
    """Put out the flame under the robot, sense the rest, and return the fire's share of the score."""
    robot = state[at.ROBOT]
    for slot in range(at.FLAME, at.FLAME + state[at.FLAMES]):
        if state[slot] == robot:
            rewards[at.FIRE_GOAL] = 1.0
            state[at.FLAMES] -= 1
            state[slot] = state[at.FLAME + state[at.FLAMES]]
            if state[at.FIRE_FRONT] == robot:  # only what burns can spread
                state[at.FIRE_FRONT] = state[at.FLAME]
            break
    if not state[at.FLAMES]:
        end_fire(state, stream)
        return 5.0  # for the whole fire: paying by the flame would reward letting it grow

    nearest = 2 * FAR
    for slot in range(at.FLAME, at.FLAME + state[at.FLAMES]):
        nearest = min(nearest, sight(bearings, state, state[slot]))
    smoke = direction(nearest, FAR) if nearest < FAR else direction(nearest - FAR, at.SMELL)
    state[at.TO_SMOKE] = smoke
    state[at.THROUGH_WALL] = (nearest >= FAR) & (smoke != NOT_SEEN)
    return -0.6 if state[at.FLAMES] >= at.LARGE_FIRE else -0.1
