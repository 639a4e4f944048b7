"""The graph of a `NetworkPolicy`."""

from typing import Any

import numpy as np

from ..core.actions import ContinuousActions
from ..learners.neural.network import by_action, forward, parts_of
from ..learners.neural.policy import NetworkPolicy
from .feeds import Choice, Feeds


def network_choice(policy: NetworkPolicy, feeds: Feeds) -> Choice:
    return Choice(_best_action(policy, feeds), policy.knows(feeds.observation))


def _encoded(policy: NetworkPolicy, feeds: Feeds) -> Any:
    inputs = policy.inputs
    feeds.needs_precision((inputs.origin + inputs.mean) * inputs.gain)
    feeds.needs_exactness(inputs.origin[inputs.flagged] + inputs.levels)
    return inputs.encode(inputs.offsets(feeds.observation))


def _best_action(policy: NetworkPolicy, feeds: Feeds) -> Any:
    encoded, shares, actions = _encoded(policy, feeds), policy.shares, policy.spec.actions
    if isinstance(actions, ContinuousActions):
        return actions.cells_from_unit(forward(policy.parameters["actor"], encoded, shares))
    critic = policy.parameters["critic"]
    weighted = {**critic, "output": critic["output"] @ shares, "output_bias": critic["output_bias"] @ shares}
    scores = by_action(forward(weighted, encoded, shares), parts_of(actions))
    # Only outputs that have learned nothing are ever equal, and without them the file needs no random numbers.
    tied = len(np.unique(scores.example)) < actions.count
    scores = feeds.among_legal(scores)
    return feeds.pick_top(scores) if tied else scores.argmax(axis=1)
