"""The policies that a contest has frozen, and what each was measured to get."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.preferences import Preferences
from ..core.scale import Scale
from ..learning.scores import Score
from .columns import floor_units
from .master import Mix as Lottery
from .master import best_mix

CHANCE = 0  # the member that weighs nothing, so that all actions tie
_SURE = 3  # standard errors that a difference needs, to be more than luck
_BORROWED = 2  # samples' worth of all members' variance that each one's starts from
_BY_MEMBER = "steps", "weights", "whims", "samples"


@dataclass(frozen=True, eq=False)
class Standings:
    """The measured `members`, with `returns[place, goal]` and their standard `errors`. Higher is better throughout."""

    members: np.ndarray
    whims: np.ndarray
    returns: np.ndarray
    errors: np.ndarray
    champions: np.ndarray  # [goal]: the place of the member that serves it best
    best: np.ndarray
    random: np.ndarray
    scale: np.ndarray
    preferences: Preferences

    @property
    def units(self) -> np.ndarray:
        """A scale that an indifferent goal has too, unless it has never been paid."""
        size = np.abs(self.returns).max(axis=0)
        return np.where(np.isfinite(self.scale), self.scale, np.where(size > 0, size, np.inf))

    def lottery(self, hope: float = 0.0) -> Lottery:
        """The best mix, if every return is `hope` standard errors above what was measured.

        A goal that noise left out may still depend on the policy, so it keeps what chance gave it, if the floors allow.
        """
        wishes, hoped = self.preferences, self.returns + hope * self.errors
        unsure = np.isinf(self.scale) & np.isinf(wishes.floors) & (self.errors[CHANCE] > 0)
        if unsure.any():
            careful = replace(wishes, floors=np.where(unsure, self.returns[CHANCE], wishes.floors))
            lottery = best_mix(
                np.where(unsure, self.returns, hoped), Scale(self.best, self.random, self.scale, careful)
            )
            if not lottery.shortfall.any():
                return lottery
        return best_mix(hoped, Scale(self.best, self.random, self.scale, wishes))

    def ranking(self, hope: float = 0.0) -> np.ndarray:
        """Places, from the best plain policy down."""
        returns, wishes = self.returns + hope * self.errors, self.preferences
        missed = ((wishes.floors - returns) / floor_units(self.returns, self.scale)).clip(0).max(axis=1)
        losses = wishes.priorities * (self.best - returns) / self.scale
        return np.lexsort((losses.sum(axis=1), losses.max(axis=1), missed, self.whims > 0))


class Roster:
    """Member m does what is best by `tables[table[m]]`, a frozen bank of values, under `weights[m]`.
    At each step it acts at random instead, with chance `whims[m]`.

    `samples[member, episodic]` holds a count, a mean and summed squared deviations for each goal. Both measures are
    kept, since a user's loop shows only late whether it has episodes. Those of `retired` members still show which goals
    depend on the policy.
    """

    def __init__(self, goals: int, actions: int) -> None:
        self.tables = [np.zeros((0, actions))]
        self.table, self.steps, self.whims = np.zeros(1, int), np.zeros(1, int), np.zeros(1)
        self.weights, self.samples = np.zeros((1, goals)), np.zeros((1, 2, 3, goals))
        self.retired = self.samples[:0].copy()

    def enter(self, table: np.ndarray, weights: np.ndarray, whims: np.ndarray) -> None:
        """A member for each row of `weights`."""
        self.table = np.r_[self.table, [len(self.tables)] * len(weights)]
        self.steps = np.r_[self.steps, [0] * len(weights)]
        self.weights, self.whims = np.vstack([self.weights, weights]), np.r_[self.whims, whims]
        self.samples = np.vstack([self.samples, np.zeros((len(weights), *self.samples.shape[1:]))])
        self.tables.append(table.copy())

    def keep(self, members: np.ndarray) -> None:
        kept = np.union1d(members, [CHANCE])
        self.retired = np.vstack([self.retired, np.delete(self.samples, kept, axis=0)])
        used, self.table = np.unique(self.table[kept], return_inverse=True)
        self.tables = [self.tables[table] for table in used]
        for name in _BY_MEMBER:
            setattr(self, name, getattr(self, name)[kept])

    def record(self, member: int, score: Score, signs: np.ndarray) -> None:
        self.steps[member] += score.steps
        for episodic, added in (False, score.steps / score.stretch), (True, score.episodes):
            count, mean, squares = self.samples[member, int(episodic)]
            if added:
                gap, share = signs * score.mean(episodic)[:-1] - mean, added / (count + added)
                squares += score.error(episodic)[:-1] ** 2 * added * max(added - 1, 0) + gap**2 * count * share
                mean += gap * share
                count += added

    def standings(
        self, episodic: bool, preferences: Preferences, best: np.ndarray | None = None, random: np.ndarray | None = None
    ) -> Standings | None:
        """None until chance has been measured. `best` and `random` replace what was found."""
        members = np.flatnonzero(self.samples[:, int(episodic), 0, 0])
        if CHANCE not in members:
            return None
        counts, returns, squares = self.samples[members, int(episodic)].swapaxes(0, 1)
        freedom = (counts - 1).clip(0)
        usual = squares.sum(axis=0) / freedom.sum(axis=0).clip(1)
        errors = np.sqrt((squares + _BORROWED * usual) / (freedom + _BORROWED) / counts)
        steadiest = np.argsort(self.whims[members], kind="stable")  # of equals, a whimsical one was only lucky
        champions, goals = steadiest[(returns - errors)[steadiest].argmax(axis=0)], np.arange(returns.shape[1])
        noise = np.hypot(errors[champions, goals] * (best is None), errors[CHANCE] * (random is None))
        found = returns[champions, goals] if best is None else best
        random = returns[CHANCE] if random is None else random
        # Leaving out a goal that depends on the policy could cost it dearly, however unsure its best still is.
        affected = _differ(np.vstack([self.samples, self.retired])[:, int(episodic)])
        scale = Scale.of(
            np.maximum(found, random + noise * affected), random, preferences, _SURE * noise * ~affected
        ).divisor
        return Standings(members, self.whims[members], returns, errors, champions, found, random, scale, preferences)

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name).copy() for name in ("table", "retired", *_BY_MEMBER)}
        return arrays | {f"table{number}": table for number, table in enumerate(self.tables)}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        for name in "table", "retired", *_BY_MEMBER:
            setattr(self, name, snapshot[name].copy())
        self.tables = [snapshot[f"table{number}"] for number in range(self.table.max() + 1)]


def _differ(samples: np.ndarray) -> np.ndarray:
    """[goal]: whether the members' means differ by more than luck, by an analysis of variance."""
    from scipy.special import fdtri

    counts, means, squares = samples[samples[:, 0, 0] > 0].swapaxes(0, 1)
    between = (counts * (means - np.average(means, 0, counts)) ** 2).sum(axis=0)
    groups, freedom = max(len(means) - 1, 1), (counts - 1).clip(0).sum(axis=0).clip(1)
    return between / groups > fdtri(groups, freedom, 0.99) * squares.sum(axis=0) / freedom
