"""Flat pictures of grids. Things differ in shape as well as in colour, and the colours are Okabe and Ito's."""

from collections.abc import Iterable

import numpy as np

Colour = tuple[int, int, int]

PAPER, RULING, SHADE, GREY, INK = (252, 251, 247), (230, 228, 221), (222, 237, 247), (92, 97, 107), (24, 26, 31)
ORANGE, VERMILION = (230, 159, 0), (213, 94, 0)
GREEN, BLUE, PURPLE = (0, 158, 115), (0, 114, 178), (204, 121, 167)

TILE = 24  # pixels
_y, _x = (np.indices((TILE, TILE)) + 0.5) * 2 / TILE - 1

FULL = np.ones((TILE, TILE), bool)
FLOOR = (_x < 1 - 2 / TILE) & (_y < 1 - 2 / TILE)  # leaves the ruling showing
SQUARE = np.maximum(abs(_x), abs(_y)) < 0.84
FRAME = SQUARE & (np.maximum(abs(_x), abs(_y)) > 0.6)
DISC = np.hypot(_x, _y) < 0.7
DOT = np.hypot(_x, _y) < 0.38
DIAMOND = abs(_x) + abs(_y) < 0.88
TRIANGLE = (_y < 0.75) & (abs(_x) < (_y + 0.9) / 2)
FIGURE = (np.hypot(_x, _y + 0.5) < 0.33) | ((np.hypot(_x * 1.3, _y - 0.7) < 0.82) & (_y < 0.8))


class Picture:
    """A grid of `side` × `side` tiles, painted from the bottom layer up. `pixels` is its RGB array."""

    def __init__(self, side: int) -> None:
        self.side = side
        self.pixels = np.tile(np.where(FLOOR[..., None], PAPER, RULING).astype(np.uint8), (side, side, 1))

    def paint(self, cells: Iterable[int], shape: np.ndarray, colour: Colour) -> None:
        tiles = self.pixels.reshape(self.side, TILE, self.side, TILE, 3)
        for cell in cells:
            row, column = divmod(int(cell), self.side)
            tiles[row, :, column][shape] = colour
