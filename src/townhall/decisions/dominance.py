"""Finding the Pareto-optimal actions: those for which no other is as good for every goal and better for one."""

import numpy as np

from ..jit.compiling import compiled
from .engine import compiled_loop

Array = np.ndarray
_FEW_ACTIONS, _FEW_PAIRS = 128, 4e6  # up to which comparing every pair is quicker, and loads no compiled code
_BITS = 64  # in a signature
_BLOCK = 64  # actions whose signatures are tested at once
_SAMPLE = 256  # actions from which the thresholds are taken


def pareto_optimal(gains: Array) -> Array:
    """A mask [table, action] from `gains[table, action, goal]`. Of actions that are equal, it holds one."""
    tables, actions, _ = gains.shape
    if actions <= _FEW_ACTIONS or tables * actions**2 <= _FEW_PAIRS:
        return _by_pairs(gains)
    return np.array([_by_signatures(table) for table in gains])


def _by_pairs(gains: Array) -> Array:
    tables, actions, _ = gains.shape
    as_good = np.ones((actions, actions, tables), bool)  # the first action as the second
    for column in np.ascontiguousarray(gains.T):
        as_good &= column[:, None] >= column
    earlier = ~np.tri(actions, dtype=bool)[:, :, None]
    return ~(as_good & (earlier | ~as_good.swapaxes(0, 1))).any(axis=0).T


def _by_signatures(gains: Array) -> Array:
    """Comparing every pair of 100,000 actions would take minutes.

    So each action gets a signature, with a bit for each threshold of a goal that it passes. Only an action that has all
    of another's bits can dominate it. Sorted by signature, most blocks of actions lack one of those bits altogether.
    """
    actions, goals = gains.shape
    sample = np.sort(gains[:: actions // _SAMPLE + 1], axis=0)
    levels = max(_BITS // goals, 1)
    thresholds = sample[np.arange(1, levels + 1) * len(sample) // (levels + 1), :_BITS]
    passed = np.zeros((actions, _BITS), bool)
    passed[:, : thresholds.size] = (gains[:, None, :_BITS] >= thresholds).reshape(actions, -1)
    signatures = np.packbits(passed, axis=1).view(">u8")[:, 0].astype(np.uint64)
    order = np.argsort(~signatures)
    blocks = np.pad(signatures[order], (0, -actions % _BLOCK)).reshape(-1, _BLOCK)
    optimal = np.empty(actions, bool)
    compiled_loop(_find_optimal)(gains, order, blocks, np.bitwise_or.reduce(blocks, axis=1), optimal)
    return optimal


def _find_optimal(gains: Array, order: Array, blocks: Array, unions: Array, optimal: Array) -> None:
    """`blocks` holds the signatures of the actions in `order`, highest first, and `unions` the bits of each block."""
    for place, action in enumerate(order):
        bits, beaten = blocks[place // _BLOCK, place % _BLOCK], False
        for block in range(len(blocks)):
            if unions[block] & bits != bits:
                continue
            if beaten or blocks[block, 0] < bits:
                break
            rivals = 0
            for cell in range(_BLOCK):  # without a branch, so that it runs on vectors
                rivals += blocks[block, cell] & bits == bits
            for cell in range(min(_BLOCK, len(order) - block * _BLOCK) if rivals else 0):
                if blocks[block, cell] & bits == bits and not beaten:
                    beaten = _beats(gains, order[block * _BLOCK + cell], action)
        optimal[action] = not beaten


@compiled
def _beats(gains: Array, rival: int, action: int) -> bool:
    """Whether `rival` dominates `action`, or equals it and comes first."""
    better = rival < action
    for goal in range(gains.shape[1]):
        if gains[rival, goal] < gains[action, goal]:
            return False
        better |= gains[rival, goal] > gains[action, goal]
    return better
