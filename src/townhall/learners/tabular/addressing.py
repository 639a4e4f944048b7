"""From an observation's cells to rows of the tables.

A view's key is a weighted sum of the cells. In a small, known view the weights are a mixed radix and the key is the
row. Otherwise they are random 64-bit numbers, and a hash table gives out rows as keys are met.
"""

import numpy as np

from ...jit.compiling import compiled
from ..hashing import slot_of
from .state import Array, Flags, LearnerState, Scratch

TILING_SALT = np.uint64(0xD6E8FEB86659FD93)


@compiled
def look_up(flags: Flags, learner: LearnerState, head: int, key: np.uint64, width: int) -> int:
    run = learner.run[0]
    whole = head == len(learner.heads) - 1
    slot = slot_of(learner.lookup, key)
    row = np.int64(learner.lookup[slot, 1])
    if row != 0:
        return row  # type: ignore[return-value]
    blank = np.int64(learner.heads[head].blank)
    if not flags.learning:
        return blank  # type: ignore[return-value]
    row = run.used[1 if whole else 0]
    run.used[1 if whole else 0] += 1
    run.keys += 1
    learner.lookup[slot, 0] = key
    learner.lookup[slot, 1] = row
    if not whole:
        for cell in range(width):
            learner.q[row * width + cell] = learner.q[blank * width + cell]
    return row


@compiled
def locate(flags: Flags, learner: LearnerState, scratch: Scratch, cells: Array, tiling: int) -> None:
    """Fill in one tiling's rows."""
    count = flags.radix.shape[1] - 1
    for head in range(len(scratch.best) + flags.whole):
        key = flags.radix[head, count]
        for feature in range(count):
            key += np.uint64(np.int64(cells[feature])) * flags.radix[head, feature]
        if flags.plain or learner.heads[head].dense:
            scratch.rows[head, tiling] = key
        elif tiling < learner.heads[head].tilings:
            key += np.uint64(tiling) * TILING_SALT
            scratch.rows[head, tiling] = look_up(flags, learner, head, key, len(scratch.scores))


@compiled
def has_room(flags: Flags, learner: LearnerState, scratch: Scratch) -> bool:
    """Whether a step, and a new episode after it, can get all the rows that they may need."""
    run, heads, tilings = learner.run[0], len(scratch.best), scratch.rows.shape[1]
    rows, states = run.used[0] + 2 * heads * tilings, run.used[1] + 2 * tilings
    return (
        rows * len(scratch.scores) <= len(learner.q)
        and (len(learner.w) == 0 or (states * heads if flags.whole_w else rows) <= len(learner.w))
        and (len(learner.masks) == 0 or states * len(scratch.scores) <= len(learner.masks))
        and 2 * (run.keys + 2 * (heads + 1) * tilings) <= len(learner.lookup)
    )


@compiled
def tilings_of(learner: LearnerState, scratch: Scratch, head: int) -> int:
    return 1 if scratch.rows.shape[1] == 1 else np.int64(learner.heads[head].tilings)  # type: ignore[return-value]


@compiled
def remember_mask(learner: LearnerState, scratch: Scratch) -> None:
    start = np.int64(scratch.rows[len(scratch.best), 0]) * len(scratch.legal)
    for action in range(len(scratch.legal)):
        learner.masks[start + action] |= scratch.legal[action]


@compiled
def recall_mask(learner: LearnerState, scratch: Scratch) -> None:
    """Allow what has been legal in this state, or everything if nothing is known."""
    start, known = np.int64(scratch.rows[len(scratch.best), 0]) * len(scratch.legal), False
    if len(learner.masks):
        for action in range(len(scratch.legal)):
            known |= learner.masks[start + action]
    for action in range(len(scratch.legal)):
        scratch.legal[action] = learner.masks[start + action] if known else True


@compiled
def some_legal(scratch: Scratch) -> bool:
    found = len(scratch.legal) == 0
    for action in range(len(scratch.legal)):
        found |= scratch.legal[action]
    return found
