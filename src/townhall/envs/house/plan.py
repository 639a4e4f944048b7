"""Drawing a house: four rooms, the doorways between them, the entrances, and people's routes."""

import numpy as np

from ...jit.compiling import compiled
from ...rules.streams import below
from ..grid import NOT_SEEN
from . import layout as at
from .layout import CELLS, SIDE

LAST = SIDE - 1
LEAST_ROOM = 4  # cells along a side
DOORWAY = 2  # cells wide
NO_ROUTE = 2**30


@compiled
def draw_plan(moves: np.ndarray, state: np.ndarray, stream: np.ndarray) -> None:
    """One wall splits the house into west and east, and one more splits each half into north and south."""
    split, west, east = draw_wall(stream), draw_wall(stream), draw_wall(stream)
    for row in range(1, LAST):
        for column in range(1, LAST):
            across = west if column < split else east
            if column != split and row != across:
                state[at.ROOMS + row * SIDE + column] = 1 << (2 * (row > across) + (column > split))

    # Each of these lies within LEAST_ROOM of a corner, so never at the end of an inner wall.
    open_doorway(state, SIDE + split, SIDE, 1, stream)
    open_doorway(state, (LAST - 1) * SIDE + split, -SIDE, 1, stream)
    open_doorway(state, west * SIDE + 1, 1, SIDE, stream)
    open_doorway(state, east * SIDE + LAST - 1, -1, SIDE, stream)
    corners, alongs = (0, LAST, CELLS - 1, LAST * SIDE), (1, SIDE, -1, -SIDE)
    for entrance in range(at.ENTRANCES):
        state[at.ENTRANCE + entrance] = corners[entrance] + alongs[entrance] * (1 + below(stream, LEAST_ROOM))
        find_routes(moves, state, entrance)
    find_walls(moves, state)


@compiled
def draw_wall(stream: np.ndarray) -> int:
    return 1 + LEAST_ROOM + below(stream, LAST - 1 - 2 * LEAST_ROOM)


@compiled
def open_doorway(state: np.ndarray, start: int, along: int, through: int, stream: np.ndarray) -> None:
    first = below(stream, LEAST_ROOM - DOORWAY + 1)
    for offset in range(first, first + DOORWAY):
        place = at.ROOMS + start + offset * along
        state[place] = state[place - through] | state[place + through]


@compiled
def find_routes(moves: np.ndarray, state: np.ndarray, entrance: int) -> None:
    """Fill in the shortest ways to `entrance`, by improving on them until none can be."""
    routes, target = at.ROUTES + entrance * CELLS, state[at.ENTRANCE + entrance]
    for cell in range(CELLS):
        state[routes + cell] = NO_ROUTE
    state[routes + target] = target
    improved = True
    while improved:
        improved = False
        for cell in range(CELLS):
            # Ways run over the floor only, but may start in a wall, as they do from the other entrances.
            if cell == target or state[at.ROOMS + cell]:
                for heading in range(8):
                    length = (state[routes + cell] >> 8) + 2 + (heading & 1)  # a diagonal is 3 to a straight 2
                    start = int(moves[cell, heading])
                    if length < state[routes + start] >> 8 and (cell != target or state[at.ROOMS + start]):
                        state[routes + start] = length << 8 | cell
                        improved = True


@compiled
def find_walls(moves: np.ndarray, state: np.ndarray) -> None:
    """Note the direction of the nearest wall beside each cell. Of a corner's two, it is the one further clockwise."""
    for cell in range(CELLS):
        nearest = NOT_SEEN
        for heading in range(8):
            if not state[at.ROOMS + int(moves[cell, heading])]:
                straight = heading & 1 == 0
                if nearest == NOT_SEEN or (straight and (nearest & 1 == 1 or nearest == heading - 2)):
                    nearest = heading
        state[at.WALLS + cell] = nearest


@compiled
def floor_cell(state: np.ndarray, stream: np.ndarray) -> int:
    """A random cell of the floor, other than the robot's."""
    while True:
        cell = below(stream, CELLS)
        if state[at.ROOMS + cell] and cell != state[at.ROBOT]:
            return cell
