"""Ant World: bring food to the nest, and keep away from predators.

A reconstruction from the prose of Humphrys's thesis. The sizes, the rates and the score are ours, and are frozen.
"""

from typing import Any

import numpy as np

from ..jit.compiling import compiled
from ..rules.streams import below
from . import drawing
from .compiled import CompiledWorld
from .grid import ACTION_NAMES, DIRECTIONS, FAR, HERE, NOT_SEEN, bearing_table, direction, move_table, reach, turn

SIDE = 15
CELLS = SIDE * SIDE
NEST = CELLS // 2
FOODS = 6
PREDATORS = 2
FOOD_SIGHT = reach(4.5)
PREDATOR_SIGHT = reach(3.5)
ENCOUNTER = reach(1.5)

# The cells of `state`: the senses, then where things are.
CARRYING, TO_NEST, TO_FOOD, TO_PREDATOR, ANT, FIRST_FOOD = range(6)
FIRST_PREDATOR = FIRST_FOOD + FOODS
END = FIRST_PREDATOR + PREDATORS

# The cells of `rewards`.
FOOD_GOAL, NEST_GOAL, PREDATOR_GOAL, SCORE = range(4)


@compiled
def free_cell(state: np.ndarray, stream: np.ndarray) -> int:
    """A random cell that holds neither the nest nor the ant."""
    while True:
        cell = below(stream, CELLS)
        if cell != NEST and cell != state[ANT]:
            return cell


@compiled
def look(bearings: np.ndarray, state: np.ndarray) -> bool:
    """Set the direction senses, and tell whether a predator is upon the ant."""
    ant, food, predator = state[ANT], FAR, FAR
    for slot in range(FIRST_FOOD, FIRST_PREDATOR):
        food = min(food, bearings[ant, state[slot]])
    for slot in range(FIRST_PREDATOR, END):
        predator = min(predator, bearings[ant, state[slot]])
    state[TO_NEST] = direction(bearings[ant, NEST], FAR)
    state[TO_FOOD] = direction(food, FOOD_SIGHT)
    state[TO_PREDATOR] = direction(predator, PREDATOR_SIGHT)
    return predator < ENCOUNTER


@compiled
def reset(constants: Any, state: np.ndarray, stream: np.ndarray) -> None:
    state[ANT] = NEST
    for slot in range(FIRST_FOOD, END):
        state[slot] = free_cell(state, stream)
    look(constants[1], state)


@compiled
def step(constants: Any, state: np.ndarray, action: int, rewards: np.ndarray, stream: np.ndarray) -> bool:
    moves, bearings = constants
    ant = moves[state[ANT], action]
    arrived = ant == NEST and state[TO_NEST] != HERE
    state[ANT] = ant
    delivered = 0
    if arrived:
        rewards[NEST_GOAL] = 1.0
        delivered = state[CARRYING]
        state[CARRYING] = 0
    elif not state[CARRYING]:
        for slot in range(FIRST_FOOD, FIRST_PREDATOR):
            if state[slot] == ant:
                rewards[FOOD_GOAL] = 1.0
                state[CARRYING] = 1
                state[slot] = free_cell(state, stream)
                break

    headings = below(stream, 8**PREDATORS)  # three bits each
    for predator in range(PREDATORS):
        slot = FIRST_PREDATOR + predator
        state[slot] = moves[state[slot], (headings >> 3 * predator) & 7]

    threatened = state[TO_PREDATOR] != NOT_SEEN
    encounter = look(bearings, state)
    rewards[PREDATOR_GOAL] = threatened & (state[TO_PREDATOR] == NOT_SEEN)
    rewards[SCORE] = delivered - encounter
    return False


@compiled
def controller(constants: Any, state: np.ndarray, stream: np.ndarray) -> int:
    """Head for food, or home with it, but never toward a predator."""
    heading, predator = state[TO_NEST] if state[CARRYING] else state[TO_FOOD], state[TO_PREDATOR]
    if heading >= HERE:
        heading = turn(1, below(stream, 2))  # keeping roughly to one course finds more than milling about
    if predator < HERE:
        angle = turn(heading, -predator)
        if angle < 3:
            return turn(predator, 3)
        if angle > 5:
            return turn(predator, -3)
    return heading


def render(constants: Any, state: np.ndarray) -> np.ndarray:
    """Each thing has the colour that reports give its goal."""
    picture = drawing.Picture(SIDE)
    picture.paint(np.flatnonzero(constants[1][state[ANT]] < FOOD_SIGHT), drawing.FLOOR, drawing.SHADE)
    picture.paint([NEST], drawing.FRAME, drawing.VERMILION)
    picture.paint(state[FIRST_FOOD:FIRST_PREDATOR], drawing.DOT, drawing.BLUE)
    picture.paint(state[FIRST_PREDATOR:END], drawing.DIAMOND, drawing.GREEN)
    picture.paint([state[ANT]], drawing.DISC, drawing.INK)
    if state[CARRYING]:
        picture.paint([state[ANT]], drawing.DOT, drawing.BLUE)
    return picture.pixels


ANT_WORLD = CompiledWorld(
    name="ant-world",
    actions=len(ACTION_NAMES),
    action_names=ACTION_NAMES,
    senses={"carrying": 2, "nest": DIRECTIONS - 1, "food": DIRECTIONS, "predator": DIRECTIONS},
    goals={"food": ("carrying", "food"), "nest": ("nest",), "predator": ("predator",)},
    hidden=END - ANT,
    constants=(move_table(SIDE), bearing_table(SIDE, torus=True)),
    reset=reset,
    step=step,
    controller=controller,
    render=render,
    scored=True,
    gamma=0.6,
)
