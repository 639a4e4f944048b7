"""The graph of an `ActorPolicy`."""

from typing import Any

import numpy as np

from ..learners.actor_critic.coding import Coding, coding_of
from ..learners.actor_critic.policy import ActorPolicy
from .addressing import cells_of
from .feeds import BatchChoice, Feeds


def actor_choice(policy: ActorPolicy, feeds: Feeds) -> BatchChoice:
    spec, singles, tensor = policy.spec, policy.singles, feeds.graph.tensor
    cells = cells_of(feeds.observation, spec, feeds).reshape(1, -1)
    table = tensor(policy.parameters["preferences"][:, : spec.actions.count])
    preferences = feeds.among_legal(table[_rows(coding_of(spec, policy.parameters["groups"]), cells)].sum(axis=1))
    if policy.stepwise:
        action = feeds.draw(np.exp(preferences - preferences.max(axis=1, keepdims=True)))
    else:
        action = feeds.pick_top(preferences)
    if not len(singles.features):
        return BatchChoice(action, feeds.always)
    groups = singles.features[:, None] == np.unique(singles.features)  # [group, feature]
    met = tensor(singles.met)[_rows(singles.coding, cells)]
    return BatchChoice(action, (met[:, :, None] & groups).any(axis=1).all(axis=1))


def _rows(coding: Coding, cells: Any) -> Any:
    """`[batch, group]`, as `encode` finds them."""
    strides, sizes = np.zeros((cells.shape[1], len(coding.sizes)), np.int64), coding.sizes.astype(np.int64)
    owners = np.searchsorted(coding.ends, np.arange(len(coding.places)), side="right")
    strides[coding.places, owners] = coding.strides.view(np.int64)
    keys = cells @ strides
    unsigned = keys % sizes + np.where(keys < 0, np.array([2**64 % size for size in sizes.tolist()]), 0)
    return coding.starts.astype(np.int64) + unsigned % sizes
