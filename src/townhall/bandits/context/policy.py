"""All that a bandit with context knows beyond one without: the encoder, the models, and the recent traffic."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ..evidence import GoalEvidence
from ..exploring.estimates import CACHED, HIGHEST, LOWEST, SNAPSHOT, STEP_POWER, STEP_SCALE
from . import choosing, regression
from .features import ContextEncoder
from .regression import FEATURES, NARROWEST, NARROWING, SEEN, RidgeModels
from .traffic import TrafficCompromise

if TYPE_CHECKING:
    from ..config import BanditConfig

RECENT = 1000  # contexts that stand for the traffic: a mean over them is within about 3% of a standard deviation
MOST_CATEGORIES = 200  # over all features: a step's time grows with the square of the number of columns
MOST_NUMBERS = 50_000_000  # in the models and their predictions: 400 MB
SHARED = -1  # the part of the arrays that belongs to no one arm


class ContextualPolicy:
    """Works on its bandit's `tables` and `heads` too. `changed` holds the arms that a store has yet to save."""

    def __init__(self, config: "BanditConfig", tables: np.ndarray, heads: np.ndarray, columns: Any = ()) -> None:
        assert config.context is not None
        self.config, self.tables, self.heads = config, tables, heads
        self.encoder = ContextEncoder(config.context, columns)
        self.goals, self.arms, self.greedy = len(tables), tables.shape[2], config.explorer.explore is not None
        if not self._fits(self.encoder.count):
            sizes = f"{self.arms:,} arms, {self.goals} goals and {self.encoder.count} features"
            raise InputError(f"Models for {sizes} would take over {MOST_NUMBERS * 8e-6:.0f} MB. Use fewer of them.")
        self.recent_legal = np.ones((RECENT, self.arms), bool)
        # A basic solution of the master program has at most a policy for each goal and floor, and one more.
        self.mix = np.zeros((1 if self.goals == 1 else 2 * self.goals + 1, 1 + self.goals))
        self.mix[0] = 1
        self._allocate()

    def _fits(self, width: int) -> bool:
        return self.goals * self.arms * (2 * (FEATURES + width) ** 2 + 2 * RECENT) <= MOST_NUMBERS

    def _allocate(self) -> None:
        width = self.encoder.width
        self.models = models = RidgeModels(self.goals, self.arms, width)
        self.recent, gain = np.zeros((RECENT, width)), np.zeros(1 + width)
        self._predicting = models.covariance, models.weights, models.columns, models.notes
        self._learn = partial(
            regression.learning(), models.gram, *self._predicting, gain, self.recent, self.recent_legal
        )
        predicted = np.zeros((2, self.goals, self.arms))
        sharing = self.mix, self.tables, self.heads, self.greedy
        self._draw = partial(choosing.drawing(), *self._predicting, predicted, *sharing)
        self.changed = set(range(self.arms))

    def part(self, arm: int) -> list[np.ndarray]:
        """The arrays of one arm, or the SHARED ones."""
        models = self.models
        if arm == SHARED:
            return [models.columns, models.notes, self.mix, self.recent, self.recent_legal]
        return [models.gram[:, arm], models.covariance[:, arm], models.weights[:, arm]]

    def copy_from(self, old: "ContextualPolicy", arms: list[int], old_arms: list[int]) -> None:
        """Take over what `old` knows of the arms that both have."""
        self.models.copy_from(old.models, arms, old_arms)
        self.recent[:] = old.recent
        self.recent_legal[:, arms] = old.recent_legal[:, old_arms]
        self.recent_legal[~self.recent_legal.any(axis=1)] = True
        for goal in range(self.goals):
            self._fit(goal)
        self.remix()

    def row(self, values: Any) -> np.ndarray:
        """Checked `values` as numbers. A new category gets a column, while there is room."""
        encoder = self.encoder
        if encoder.names and self.has_room and encoder.admit(values):
            models, recent, every = self.models, self.recent, slice(None)
            self._allocate()
            self.models.copy_from(models, every, every)
            self.recent[:, : recent.shape[1]] = recent
        return encoder.row(values)

    @property
    def has_room(self) -> bool:
        width = self.encoder.width
        return width < self.encoder.count + MOST_CATEGORIES and self._fits(width)

    def draw(self, context: Any, legal: np.ndarray, stream: np.ndarray) -> tuple[int, float]:
        row = context if type(context) is np.ndarray else self.row(context)  # first, since it can make a new `_draw`
        return self._draw(row, legal, stream)

    def learn(self, goal: int, arm: int, context: Any, legal: np.ndarray, reward: float) -> bool:
        """From a signed reward. Returns whether the goal was fitted anew, after which several goals need `remix`."""
        row = context if type(context) is np.ndarray else self.row(context)
        self.changed.add(arm)
        if due := self._learn(goal, arm, row, legal, reward):
            self._fit(goal)
        return due

    def predicted(self, rows: np.ndarray) -> np.ndarray:
        """[context, MEANS or VARIANCES, goal, arm]."""
        predicted = np.empty((len(rows), 2, self.goals, self.arms))
        choosing.predicting_many()(*self._predicting, rows, predicted)
        return predicted

    def shares(self, predicted: np.ndarray, legal: np.ndarray, mix: np.ndarray) -> np.ndarray:
        """[context, arm]."""
        shares = np.empty(legal.shape)
        choosing.sharing_many()(predicted, mix, self.tables[0], self.heads, legal, self.greedy, shares)
        return shares

    def traffic(self) -> tuple[np.ndarray, np.ndarray]:
        """The recent contexts and their masks; before there are any, one that all arms look alike in."""
        count = min(max(int(self.models.notes[:, SEEN].max()), 1), RECENT)
        return self.recent[:count], self.recent_legal[:count]

    def compromise(self) -> TrafficCompromise:
        rows, legal = self.traffic()
        predicted, heads = self.predicted(rows), self.heads
        # The arms' own means are no guide, as each arm sees other visitors. The models say what all would bring.
        means, variances = self.predicted(rows.mean(axis=0, keepdims=True))[0].transpose(0, 2, 1)
        evidence = GoalEvidence.of(self.tables[:, :SNAPSHOT], heads[:, HIGHEST] - heads[:, LOWEST])
        errors = np.sqrt(variances) / np.maximum(self.models.notes[:, NARROWING], NARROWEST)
        evidence = replace(evidence, means=means, errors=np.maximum(errors, evidence.errors))
        return TrafficCompromise(
            predicted[:, choosing.MEANS],
            legal,
            evidence,
            self.config.preferences(),
            lambda mix: self.shares(predicted, legal, mix),
        )

    def _fit(self, goal: int) -> None:
        self.models.fit(goal, self.heads[goal, STEP_SCALE] if self.heads[goal, STEP_POWER] == 0 else 0.0)
        self.changed.update(range(self.arms))

    def remix(self) -> None:
        self.tables[0, CACHED] = 0
        if self.goals == 1 or not self.models.notes[:, SEEN].any():
            return
        compromise = self.compromise()
        if self.config.explores:
            self.tables[0, CACHED] = compromise.evidence.reserved_shares(compromise.preferences, compromise.span)
        mix = compromise.solve()[0]
        mix = mix[np.argsort(-mix[:, 0], kind="stable")[: len(self.mix)]]
        mix[:, 0] /= mix[:, 0].sum()
        self.mix[:] = 0
        self.mix[: len(mix)] = mix
