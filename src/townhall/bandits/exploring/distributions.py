"""Normal and gamma numbers from a random stream."""

import math

import numpy as np

from ...jit.compiling import compiled
from ...rules.streams import draw_bits, uniform
from .estimates import smaller

# Marsaglia and Tsang's ziggurat: 1024 layers of equal area cover the bell, the lowest with the tail.
_TAIL = 4.038849846109505
_AREA = _TAIL * math.exp(-(_TAIL**2) / 2) + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))


def _layer_edges() -> np.ndarray:
    edges = [_AREA * math.exp(_TAIL**2 / 2), _TAIL]
    while len(edges) < 1024:
        edges.append(math.sqrt(-2 * math.log(_AREA / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


_EDGES = _layer_edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


@compiled
def normal(stream: np.ndarray) -> float:
    """A random number with mean 0 and standard deviation 1."""
    while True:
        bits = draw_bits(stream)
        layer = bits & np.uint64(1023)
        above = layer + np.uint64(1)
        drawn = (np.int64(bits) >> 11) * 2.0**-52 * _EDGES[layer]
        if abs(drawn) < _EDGES[above]:
            return drawn
        if layer == 0:
            beyond = -math.log(1 - uniform(stream)) / _TAIL
            while -2 * math.log(1 - uniform(stream)) < beyond * beyond:
                beyond = -math.log(1 - uniform(stream)) / _TAIL
            return math.copysign(_TAIL + beyond, drawn)
        if _HEIGHTS[layer] + uniform(stream) * (_HEIGHTS[above] - _HEIGHTS[layer]) < math.exp(-drawn * drawn / 2):
            return drawn


@compiled
def gamma(stream: np.ndarray, shape: float) -> float:
    """A gamma-distributed number, for a shape of at least 1, by Marsaglia and Tsang's method (2000).

    The log of the chance to accept is at least −x⁴ / (108 centre min(root, 1)), by the remainder of log(root)'s series.
    That squeeze tightens as the shape grows, which the paper's does not, so the logarithms are seldom needed.
    """
    centre = shape - 1 / 3
    slope = 1 / math.sqrt(9 * centre)
    while True:
        deviate = normal(stream)
        root = 1 + slope * deviate
        cube, square, test = root * root * root, deviate * deviate, 1 - uniform(stream)
        if (1 - test) * 108 * centre * smaller(root, 1.0) > square * square or (
            root > 0 and math.log(test) < square / 2 + centre * (1 - cube + math.log(cube))
        ):
            return centre * cube
