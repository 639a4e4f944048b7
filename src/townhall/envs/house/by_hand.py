"""A hand-written House Robot, which knows only what the senses say."""

from typing import Any

import numpy as np

from ...jit.compiling import compiled
from ...rules.streams import below
from ..grid import HERE, NOT_SEEN, STAY, turn
from . import layout as at


@compiled
def controller(constants: Any, state: np.ndarray, stream: np.ndarray) -> int:
    """Fire first, then give way to the family, empty a full bag, clean, watch strangers, and otherwise patrol."""
    smoke, human, wall = state[at.TO_SMOKE], state[at.TO_HUMAN], state[at.TO_WALL]
    chore = state[at.TO_PLUG] if state[at.BAG_FULL] else state[at.TO_DIRT]
    if smoke != NOT_SEEN and not state[at.THROUGH_WALL]:
        heading = smoke
    elif smoke != NOT_SEEN:
        heading = smoke if wall == NOT_SEEN else patrol(wall, stream)
    elif state[at.CLASSIFICATION] == at.FAMILY:
        heading = below(stream, 8) if human == HERE else turn(human, 4)
    elif chore != NOT_SEEN:
        return chore
    elif human != NOT_SEEN and not state[at.BAG_FULL]:
        heading = human if state[at.CLASSIFICATION] == at.STRANGER else STAY
    else:
        heading = patrol(wall, stream)
    return heading


@compiled
def patrol(wall: int, stream: np.ndarray) -> int:
    """Keep the wall on the left, which leads through the doorways. A random move now and then breaks loops."""
    if wall == NOT_SEEN or below(stream, 8) == 0:
        return below(stream, 8)
    return turn(wall, 1 if wall & 1 else 2)
