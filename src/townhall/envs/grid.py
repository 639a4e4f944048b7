"""The geometry of a square grid, as tables that rules look up. Cells are numbered row by row from the top left."""

import numpy as np

from ..jit.compiling import compiled

ACTION_NAMES = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west", "stay")
STAY = HERE = 8  # directions 0–7 are numbered like the moves, so a direction sense is also the action that approaches
NOT_SEEN = 9
DIRECTIONS = 10  # the size of a direction sense
FAR = 2**14  # above every bearing


def move_table(side: int) -> np.ndarray:
    """`moves[cell, action]`: the cell reached, wrapping round the edges."""
    row, column = np.divmod(np.arange(side * side)[:, None], side)
    down, right = np.array([-1, -1, 0, 1, 1, 1, 0, -1, 0]), np.array([0, 1, 1, 1, 0, -1, -1, -1, 0])
    return ((row + down) % side * side + (column + right) % side).astype(np.uint8)


def bearing_table(side: int, *, torus: bool) -> np.ndarray:
    """`bearings[cell, other]`: 16 × the squared distance, plus the direction. The least is that of the nearest."""
    row, column = np.divmod(np.arange(side * side), side)
    down, right = row - row[:, None], column - column[:, None]
    if torus:
        down, right = (down + side // 2) % side - side // 2, (right + side // 2) % side - side // 2
    squared = down**2 + right**2
    direction = np.where(squared == 0, HERE, np.rint(np.arctan2(right, -down) / (np.pi / 4)) % 8)
    return (16 * squared + direction).astype(np.uint16)


def reach(distance: float) -> int:
    """The number that the bearings of just those cells within `distance` are below."""
    return 16 * (int(distance**2) + 1)


@compiled
def direction(bearing: int, sight: int) -> int:
    """What a direction sense reads for `bearing`, if its `reach` is `sight`."""
    return bearing & 15 if bearing < sight else NOT_SEEN


@compiled
def turn(heading: int, eighths: int) -> int:
    """`heading`, turned clockwise."""
    return (heading + eighths) & 7
