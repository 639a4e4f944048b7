"""A picture of the house."""

from typing import Any

import numpy as np

from .. import drawing
from . import layout as at


def render(constants: Any, state: np.ndarray) -> np.ndarray:
    rooms, dirt = state[at.ROOMS : at.WALLS], state[at.DIRT : at.FLAME]
    flames = state[at.FLAME : at.FLAME + state[at.FLAMES]]
    picture = drawing.Picture(at.SIDE)
    picture.paint(np.flatnonzero(rooms == 0), drawing.FULL, drawing.GREY)
    picture.paint(state[at.ENTRANCE : at.ROOMS], drawing.FULL, drawing.RULING)
    picture.paint(np.flatnonzero(rooms & rooms[state[at.ROBOT]]), drawing.FLOOR, drawing.SHADE)
    picture.paint([state[at.PLUG]], drawing.FRAME, drawing.BLUE)
    picture.paint(dirt[dirt != at.NOWHERE], drawing.DOT, drawing.ORANGE)
    picture.paint(flames, drawing.TRIANGLE, drawing.VERMILION)
    if state[at.KIND] == at.FAMILY:
        picture.paint([state[at.PERSON]], drawing.FIGURE, drawing.GREEN)
    elif state[at.KIND] == at.STRANGER:
        picture.paint([state[at.PERSON]], drawing.SQUARE, drawing.PURPLE)
        picture.paint([state[at.PERSON]], drawing.FIGURE, drawing.INK)
    picture.paint([state[at.ROBOT]], drawing.DISC, drawing.INK)
    if state[at.BAG_FULL]:
        picture.paint([state[at.ROBOT]], drawing.DOT, drawing.ORANGE)
    return picture.pixels
