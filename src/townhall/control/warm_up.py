"""The first steps with real-valued observations: random ones, kept until their ranges are known."""

import numpy as np

from ..learning.mind import BAD_OBSERVATION, BAD_REWARD, GOING, LARGEST_REWARD, NO_LEGAL_ACTION
from ..learning.stepper import MASKED, OBSERVE, TERMINATED, Inbox
from ..learning.tiles import KIND, LARGEST, WHOLE
from .actor import Brain


def warm_up_length(steps: int | None) -> int:
    return min(2_000, max(steps // 10, 1)) if steps else 1_000


class WarmUp:
    def __init__(self, inbox: Inbox, grid: np.ndarray, stream: np.ndarray) -> None:
        self.inbox, self.grid, self.random = inbox, grid, np.random.default_rng(stream)
        self.calls: list[tuple[int, int, Inbox]] = []
        self.steps = 0

    def call(self, flags: int, action: int = 0) -> int:
        inbox = self.inbox
        whole = inbox.features[self.grid[:, KIND] == WHOLE]
        if not np.isfinite(inbox.features).all() or (whole % 1).any() or (abs(whole) > LARGEST).any():
            return BAD_OBSERVATION
        if flags & OBSERVE and not abs(inbox.rewards).sum() <= LARGEST_REWARD:
            return BAD_REWARD
        if flags & MASKED and not flags & TERMINATED and not inbox.legal.any():
            return NO_LEGAL_ACTION
        self.calls.append((flags, action, Inbox(*(part.copy() for part in inbox))))
        if flags & OBSERVE:
            self.steps += 1
            return GOING
        options = np.flatnonzero(inbox.legal) if flags & MASKED else range(len(inbox.legal))
        return int(options[self.random.integers(len(options))])

    def samples(self) -> np.ndarray:
        return np.array([inbox.features for _, _, inbox in self.calls])

    def replay(self, brain: Brain) -> None:
        """Teach `brain`, which reads the same inbox, all that has happened."""
        for flags, action, written in self.calls:
            for part, kept in zip(self.inbox, written, strict=True):
                part[...] = kept
            brain.call(flags, action)
