"""Staying near the user's own controller, whose choices a network learns to imitate.

Such a network takes one more share, its *trust* in that controller, which draws a response toward the controller's
action: at 0 not at all, and at 1 wholly. So it strays only where the values say that it pays by more than their error
(Laroche et al., 2019; Fujimoto and Gu, 2021), and the controller is never called by a trained policy.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.actions import Actions, ContinuousActions
from .inputs import Inputs
from .replay import ReplayBuffer

TRUSTS = 0.004, 0.02, 0.1  # of the responses that are proposed: each asks five times more of an action, to stray
_TRUSTING = 0.3  # of the weightings that are learned for and explored under


class Demonstrations(NamedTuple):
    """Steps whose `action` the controller chose. Arrays are `[update, row, ...]`."""

    inputs: Any
    action: Any


def with_trust(shares: np.ndarray, trust: Any) -> np.ndarray:
    """`[..., goal, curiosity and trust]`, from `shares[..., goal and curiosity]`."""
    trust = np.broadcast_to(trust, shares.shape[:-1])[..., None]
    return np.concatenate([(1 - trust) * shares, trust], axis=-1).astype(np.float32)


def draw_trusts(random: np.random.Generator, count: int) -> np.ndarray:
    """Small ones are the likeliest, since it is their ratio to an action's advantage that counts."""
    return (random.random(count) < _TRUSTING) * random.random(count) ** 3


def draw_demonstrations(
    replay: ReplayBuffer, inputs: Inputs, actions: Actions, shape: tuple[int, int], random: np.random.Generator
) -> Demonstrations | None:
    if not len(shown := np.flatnonzero(replay["demonstrated"])):
        return None
    rows = random.choice(shown, shape)
    action = replay["action"].take(rows, axis=0)
    return Demonstrations(
        inputs.encode(replay["observation"].take(rows, axis=0)),
        actions.to_unit(action).astype(np.float32) if isinstance(actions, ContinuousActions) else action.astype("i4"),
    )
