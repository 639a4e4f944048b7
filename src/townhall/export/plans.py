"""The graph of a `PlanPolicy`."""

from typing import Any

import numpy as np

from ..learners.model_based.plans import UNKNOWN
from ..learners.model_based.policy import PlanPolicy
from .addressing import cells_of, keys_of, look_up, or_nearest
from .feeds import BatchChoice, Feeds


def plan_choice(policy: PlanPolicy, feeds: Feeds) -> BatchChoice:
    stored, tensor = policy.contents()["parameters"], feeds.graph.tensor
    plans, schedule, neighbours = stored["actions"], stored["schedule"], stored["neighbours"]
    stranger = plans.shape[1]  # a last state, which stands for all that were never met

    def by_state(table: np.ndarray, fill: Any) -> Any:
        padded = np.full((stranger + 1, *table.shape[1:]), fill, table.dtype)
        padded[: min(len(table), stranger)] = table[:stranger]
        return tensor(padded)

    def state_of(observation: Any) -> Any:
        key = keys_of(cells_of(observation, policy.spec, feeds)[:, 0], stored["radix"][None])[:, 0]
        state = look_up(key, stored["lookup"]) - 1 if stored["hashed"] else key
        return np.where((state >= 0) & (state < stranger), state, stranger)

    familiar = by_state(plans[0] != UNKNOWN, False)[state_of(feeds.observation)]
    state = state_of(or_nearest(feeds, familiar, neighbours))
    row = tensor(schedule, np.int64)[feeds.step.clip(0, len(schedule) - 1)] if np.ptp(schedule) else int(schedule[0])
    action = tensor(by_state(plans.T, UNKNOWN).example.ravel())[state * len(plans) + row].astype(np.int64)
    if len(stored["chances"]):
        chances = by_state(stored["chances"], 0)[state]
        action = np.where(chances.sum(axis=1) > 0, feeds.draw(chances), action)

    covered = policy.knows(neighbours).all() if len(neighbours) else not stored["hashed"] and UNKNOWN not in plans
    if covered and not (feeds.masked or len(stored["masks"])):
        return BatchChoice(action, familiar)
    legal = np.where(feeds.given, feeds.legal, by_state(stored["masks"], True)[state])
    scores = np.where(legal, by_state((stored["q"] * stored["weights"]).sum(axis=2), 0)[state], -np.inf)
    followed = (legal & (action[:, None] == np.arange(policy.spec.actions.count))).any(axis=1)
    return BatchChoice(np.where(followed, action, feeds.pick_top(scores)), familiar)
