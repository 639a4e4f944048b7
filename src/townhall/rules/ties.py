"""Picking the top score, with ties broken uniformly at random."""

import numpy as np

from ..jit.compiling import compiled
from .streams import below


@compiled
def larger(first: float, second: float) -> float:
    """One instruction, where `max` spends several on NaN."""
    return first if first > second else second


@compiled
def pick_top(scores: np.ndarray, stream: np.ndarray) -> int:
    """The index of a highest score. Draws from the stream only if there is a tie."""
    top = scores[0]
    for index in range(1, len(scores)):
        top = larger(scores[index], top)
    return pick_equal(scores, top, stream)


@compiled
def pick_equal(scores: np.ndarray, top: float, stream: np.ndarray) -> int:
    """The index of a score that equals `top`."""
    count, found = 0, 0
    for index in range(len(scores)):
        equal = scores[index] == top
        count += equal
        found += equal * index
    if count > 1:
        wanted = below(stream, count)
        for index in range(len(scores)):
            if scores[index] == top:
                if wanted == 0:
                    found = index
                wanted -= 1
    return found
