"""The graph of a `TabularPolicy`."""

from typing import Any

import numpy as np

from ..learners.tabular.addressing import TILING_SALT
from ..learners.tabular.methods import ARBITRATED, LED, WEIGHTED, indifferent
from ..learners.tabular.policy import TabularPolicy
from ..learners.tabular.unfamiliar import BEST_HAPPINESS, MAXIMIN
from ..learners.tabular.w_learning import COLLECTIVE, SWITCH
from .addressing import cells_of, keys_of, look_up, or_nearest
from .arbiters import Wishes, forgiven, scores_by
from .feeds import BatchChoice, Feeds


class TableTensors:
    """Arrays by head have a last place for the whole state, as in `LearnerState`."""

    def __init__(self, policy: TabularPolicy, feeds: Feeds) -> None:
        self.spec, self.feeds, self.stored = policy.spec, feeds, policy.contents()["parameters"]
        self.heads, self.flags = policy.batch.learners.heads[0], policy.batch.flags()
        self.dense, self.blank = self.heads["dense"] > 0, self.heads["blank"].astype(np.int64)
        self.used = np.arange(self.spec.tilings)[:, None] < self.heads["tilings"]  # [tiling, head]

    def rows(self, observation: Any) -> Any:
        """`[batch, tiling, head]`."""
        keys = keys_of(cells_of(observation, self.spec, self.feeds), self.stored["radix"])
        if self.dense.all():
            return keys
        salts = (np.arange(self.spec.tilings, dtype=np.uint64) * TILING_SALT).view(np.int64)
        found = look_up(keys + salts[:, None], self.stored["index"])
        return np.where(self.dense, keys, np.where((found > 0) & self.used, found, self.blank))

    def met(self, rows: Any) -> Any:
        """`[batch, head]`, as `has_met`."""
        return (rows != self.blank).any(axis=1) | self.dense

    def familiar(self, rows: Any) -> Any:
        """As `is_familiar`."""
        q, count = self.stored["q"], len(self.heads) - 1 + self.flags.whole_w
        if not self.dense[:count].all():
            return self.met(rows)[:, :count].all(axis=1)
        own, blank = rows[:, 0, :-1], self.blank[:-1]
        return (self.feeds.graph.tensor(q)[own] != q[blank]).any(axis=2).any(axis=1) | (own == blank).any(axis=1)

    def total(self, table: np.ndarray, rows: Any, used: np.ndarray) -> Any:
        """`[batch, head, column]`, summed over the tilings."""
        return np.where(used[:, :, None], self.feeds.graph.tensor(table)[rows], 0.0).sum(axis=1)

    def values(self, rows: Any) -> Any:
        """`[batch, head, action]`, times each head's strength."""
        factors = self.heads["strength"][:-1] / self.heads["tilings"][:-1]
        return self.total(self.stored["q"], rows[:, :, :-1], self.used[:, :-1]) * factors[:, None]

    def legal(self, rows: Any) -> Any:
        """What was given, or else as `recall_mask`."""
        if not len(self.stored["masks"]):
            return self.feeds.legal
        recalled = self.feeds.graph.tensor(self.stored["masks"])[rows[:, 0, -1]]
        return np.where(self.feeds.given | ~recalled.any(axis=1, keepdims=True), self.feeds.legal, recalled)

    def claims(self, rows: Any) -> Any:
        """`[batch, head]`, as `gather_claims`."""
        heads, used = len(self.heads) - 1, self.used[:, :-1]
        if self.flags.whole_w:
            rows, used = rows[:, :, -1:] * heads + np.arange(heads), self.used[:, [-1] * heads]
        totals = self.total(self.stored["w"], rows[:, :, :heads], used)
        claims, visited = totals[:, :, 0] / used.sum(axis=0), totals[:, :, 1] > 0
        if self.flags.method == COLLECTIVE:
            return np.where(visited, -claims, np.inf)
        return claims if self.flags.method == SWITCH else np.where(visited, claims, self.feeds.uniform(heads) - 1)


def table_choice(policy: TabularPolicy, feeds: Feeds) -> BatchChoice:
    tables, method = TableTensors(policy, feeds), policy.batch.method
    own = tables.rows(feeds.observation)
    rows = tables.rows(or_nearest(feeds, tables.met(own)[:, :-1].any(axis=1), policy.neighbours))
    legal, values = tables.legal(rows), tables.values(rows)
    open_to = legal[:, None] & (values > -np.inf)  # a goal may have actions of its own
    if indifference := tables.stored["indifference"]:
        values = forgiven(np.where(open_to, values, -np.inf), indifference)
    informed = open_to & tables.met(rows)[:, :-1, None]
    speaks = np.where(informed.any(axis=2).any(axis=1, keepdims=True), informed.any(axis=2), open_to.any(axis=2))
    if method.family == ARBITRATED and tables.flags.method in (MAXIMIN, BEST_HAPPINESS):  # as `silence_strangers`
        sign = 1.0 if tables.flags.method == MAXIMIN else -1.0
        extreme = np.where(informed, sign * values, -np.inf).max(axis=2, keepdims=True).max(axis=1, keepdims=True)
        values = np.where(speaks[:, :, None], values, sign * extreme)
    wishes = Wishes(np.where(open_to, values, -np.inf), feeds)

    if method.family == LED:
        action = wishes.suggestion_of(feeds.pick_top(np.where(speaks, tables.claims(rows), -np.inf)))
    elif method.family == ARBITRATED and method.arbiter.rule is indifferent:
        action = feeds.draw(legal)
    else:
        weighted = (values * tables.stored["weights"][: wishes.goals, None]).sum(axis=1)
        scores = weighted if method.family == WEIGHTED else scores_by(method.arbiter, wishes)
        action = feeds.pick_top(np.where(legal, scores, -np.inf))
    if policy.random_rate:
        action = np.where(feeds.uniform() < policy.random_rate, feeds.draw(legal), action)
    return BatchChoice(action, tables.familiar(own))
