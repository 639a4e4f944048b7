"""From what is sensed to rows of the tables.

A view's key is a weighted sum of the senses. In a small, known view the weights are a mixed radix and the key is the
row. Otherwise they are random 64-bit numbers, and a hash table gives out rows as keys are met.
"""

import numpy as np

from ..jit.compiling import compiled
from ..rules.streams import scramble
from .mind import Array, Desk, Mind, Rules

_TILING_SALT = np.uint64(0xD6E8FEB86659FD93)


@compiled
def slot_of(index: Array, key: np.uint64) -> int:
    """Where `key` is, or would go. Row 0 is never given out, so it marks an empty slot."""
    last = len(index) - 1
    slot = np.int64(scramble(key) >> np.uint64(1)) & last
    while index[slot, 1] != 0 and index[slot, 0] != key:
        slot = (slot + 1) & last
    return slot  # type: ignore[return-value]


@compiled
def look_up(rules: Rules, mind: Mind, voice: int, key: np.uint64, width: int) -> int:
    run = mind.run[0]
    whole = voice == len(mind.voices) - 1
    slot = slot_of(mind.lookup, key)
    row = np.int64(mind.lookup[slot, 1])
    if row != 0:
        return row  # type: ignore[return-value]
    blank = np.int64(mind.voices[voice].blank)
    if not rules.learning:
        return blank  # type: ignore[return-value]
    row = run.used[1 if whole else 0]
    run.used[1 if whole else 0] += 1
    run.keys += 1
    mind.lookup[slot, 0] = key
    mind.lookup[slot, 1] = row
    if not whole:
        for cell in range(width):
            mind.q[row * width + cell] = mind.q[blank * width + cell]
    return row


@compiled
def locate(rules: Rules, mind: Mind, desk: Desk, senses: Array, tiling: int) -> None:
    """Fill in one tiling's rows."""
    count = rules.radix.shape[1] - 1
    for voice in range(len(desk.best) + rules.whole):
        key = rules.radix[voice, count]
        for sense in range(count):
            key += np.uint64(np.int64(senses[sense])) * rules.radix[voice, sense]
        if rules.plain or mind.voices[voice].dense:
            desk.rows[voice, tiling] = key
        elif tiling < mind.voices[voice].tilings:
            key += np.uint64(tiling) * _TILING_SALT
            desk.rows[voice, tiling] = look_up(rules, mind, voice, key, rules.banks * len(desk.scores))


@compiled
def has_room(rules: Rules, mind: Mind, desk: Desk) -> bool:
    """Whether a step, and a new episode after it, can get all the rows that they may need."""
    run, voices, tilings = mind.run[0], len(desk.best), desk.rows.shape[1]
    rows, states = run.used[0] + 2 * voices * tilings, run.used[1] + 2 * tilings
    return (
        rows * rules.banks * len(desk.scores) <= len(mind.q)
        and (len(mind.w) == 0 or (states * voices if rules.whole_w else rows) <= len(mind.w))
        and (len(mind.masks) == 0 or states * len(desk.scores) <= len(mind.masks))
        and 2 * (run.keys + 2 * (voices + 1) * tilings) <= len(mind.lookup)
    )


@compiled
def tilings_of(mind: Mind, desk: Desk, voice: int) -> int:
    return 1 if desk.rows.shape[1] == 1 else np.int64(mind.voices[voice].tilings)  # type: ignore[return-value]


@compiled
def remember_mask(mind: Mind, desk: Desk) -> None:
    start = np.int64(desk.rows[len(desk.best), 0]) * len(desk.legal)
    for action in range(len(desk.legal)):
        mind.masks[start + action] |= desk.legal[action]


@compiled
def recall_mask(mind: Mind, desk: Desk) -> None:
    """Allow what has been legal in this state, or everything if nothing is known."""
    start, known = np.int64(desk.rows[len(desk.best), 0]) * len(desk.legal), False
    if len(mind.masks):
        for action in range(len(desk.legal)):
            known |= mind.masks[start + action]
    for action in range(len(desk.legal)):
        desk.legal[action] = mind.masks[start + action] if known else True


@compiled
def some_legal(desk: Desk) -> bool:
    found = len(desk.legal) == 0
    for action in range(len(desk.legal)):
        found |= desk.legal[action]
    return found
