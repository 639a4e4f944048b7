"""The graphs of a `NetworkPolicy` and an `ArbitratedPolicy`."""

from typing import Any

import numpy as np

from ..core.actions import ContinuousActions
from ..learners.neural.arbitrated_policy import ArbitratedPolicy
from ..learners.neural.batches import GAP, WIDEST_GAP
from ..learners.neural.network import by_action, features_of, forward, outputs_of, parts_of
from ..learners.neural.policy import NetworkPolicy
from .arbiters import Wishes, forgiven, scores_by
from .feeds import BatchChoice, Feeds


def network_choice(policy: NetworkPolicy, feeds: Feeds) -> BatchChoice:
    return BatchChoice(_best_action(policy, feeds), policy.knows(feeds.observation))


def arbitrated_choice(policy: ArbitratedPolicy, feeds: Feeds) -> BatchChoice:
    """As `options` and `settle`, a goal at a time."""
    encoded, actions, parameters, scale = _encoded(policy, feeds), policy.spec.actions, policy.parameters, policy.scale
    corners, critic = np.eye(len(policy.goals), len(policy.shares), dtype=np.float32), parameters["critic"]
    features = [features_of(parameters["actor"] if actions.continuous else critic, encoded, each) for each in corners]
    units = [outputs_of(parameters["actor"], each).clip(-1, 1) for each in features] if actions.continuous else []

    def values_of(goal: int) -> Any:
        own = {**critic, "output": critic["output"][..., goal], "output_bias": critic["output_bias"][..., goal]}
        if units:
            outputs = np.stack([forward(own, encoded, corners[goal], each) for each in units], axis=1)
        else:
            outputs = by_action(outputs_of(own, features[goal]), parts_of(actions))
            outputs = outputs + GAP * np.minimum(
                feeds.among_legal(outputs).max(axis=1, keepdims=True) - outputs, WIDEST_GAP
            )
        values = policy.strengths[goal] * (scale.level[goal] + scale.spread[goal] * outputs)
        return values if units else feeds.among_legal(values)

    values = np.stack([*map(values_of, range(len(corners)))], axis=1)
    wishes = Wishes(forgiven(values, parameters["indifference"]), feeds)
    if policy.arbiter:
        scores = scores_by(policy.arbiter, wishes)
        option = feeds.pick_top(scores if units else feeds.among_legal(scores))
    else:
        claims = [(each * w[:-1]).sum(axis=1) + w[-1] for each, w in zip(features, parameters["w"], strict=True)]
        option = wishes.suggestion_of(feeds.pick_top(np.stack(claims, axis=1)))
    if isinstance(actions, ContinuousActions):
        unit = np.where(wishes.flags(option)[:, :, None], np.stack(units, axis=1), 0.0).sum(axis=1)
        option, stray = actions.cells_from_unit(unit), actions.cells_from_unit(2 * feeds.uniform(len(actions.low)) - 1)
    else:
        stray = feeds.draw(feeds.legal)
    action = feeds.either(feeds.uniform() < policy.random_rate, stray, option) if policy.random_rate else option
    return BatchChoice(action, policy.knows(feeds.observation))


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
