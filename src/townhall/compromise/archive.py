"""The policies that have been tried in real episodes, and what each was measured to get."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.baseline import Baseline
from ..core.learner import Learner
from ..core.mixture import Constant
from ..core.policy import Policy
from ..core.preferences import Preferences
from ..core.scale import Scale
from ..core.scores import Score
from ..core.scoring import Evaluation
from ..core.spec import Spec
from ..core.statistics import KEPT_EPISODES
from ..io.archives import fill
from ..learners.registry import policy_from
from .limits import Lapses, with_mean_floors
from .master import Mix, best_mix
from .pairing import paired

CHANCE = 0  # the first candidate acts at random
BASELINE, PERTURBED = 1, 2  # come next, if the user has a controller: itself, and with some random actions
_PERTURBING = 0.2  # the share of those: they show a learner what lies beside the controller's own way
_SURE = 3  # standard errors that a difference needs, to be more than luck
_BORROWED = 2  # samples' worth of all candidates' variance that each one's starts from
_FALSE_ALARM = 0.01  # of the test whether policies differ
_FEW_SAMPLES = 10  # a best that rests on fewer is only a lower limit


class Archive:
    """Candidates keep their numbers. A retired one gives up its policy, but what it got still counts."""

    def __init__(self, spec: Spec, batch: int, stream: tuple[int, ...]) -> None:
        """`stream` is a seed, a run, and what else tells the candidates' random streams from all others."""
        self.spec, self.batch, self.stream = spec, batch, stream
        self.candidates: list[Evaluation] = []
        self.rounds: list[int] = []  # in which each entered
        self.requests: dict[int, np.ndarray] = {}  # the weights that each best response was for
        self.firsts: dict[int, int] = {}  # the baseline's episode from which a candidate meets them, if not the first
        self.retired: set[int] = set()
        self.starts: list[list[np.ndarray]] = []  # the observation at which each of its turns began, without episodes
        self.enter(Constant(spec, {"action": -1}), 0)
        for rate in (0.0, _PERTURBING) if spec.baseline else ():
            self.enter(Baseline(spec, {"random_rate": rate}), 0)

    def enter(self, policy: Policy, round: int, least_batch: int = 0) -> int:
        batch = max(self.batch, least_batch)
        self.candidates.append(Evaluation(policy.fork(*self.stream, len(self.candidates)), batch, KEPT_EPISODES))
        self.rounds.append(round)
        self.starts.append([])
        return len(self.candidates) - 1

    def enter_response(self, learner: Learner, weights: np.ndarray, round: int) -> int:
        number = self.enter(learner.best_response(weights), round)
        self.requests[number] = weights
        return number

    def policy(self, candidate: int) -> Policy:
        return self.candidates[candidate].policy

    def score(self, candidate: int) -> Score:
        return Score.of(self.candidates[candidate].statistics)

    def episodes(self, candidate: int) -> np.ndarray:
        """`[episode, goal]`, as far as they were kept."""
        return self.candidates[candidate].statistics.episodes[:, :-1]

    def learned(self) -> list[int]:
        """The live candidates, apart from chance, the constant actions and the baseline."""
        return [n for n, each in enumerate(self.candidates) if not isinstance(each.policy, Constant | Baseline)]

    def keep(self, wanted: Iterable[int]) -> None:
        """Retire the rest, apart from the constant actions and the baseline, which take no room."""
        for number in set(self.learned()) - set(wanted):
            self.candidates[number].policy = self.policy(CHANCE)
            self.retired.add(number)
            self.starts[number].clear()

    def measurements(self, episodic: bool, preferences: Preferences, best: Any, random: Any) -> "Measurements | None":
        """None until chance has been measured. `best` and `random` replace what was found, where they are not NaN."""
        scores = {
            number: score for number in range(len(self.candidates)) if (score := self.score(number)).samples(episodic)
        }
        if CHANCE not in scores:
            return None
        counts = np.array([[score.samples(episodic)] for score in scores.values()])
        returns, errors = (
            np.array([get(score, episodic)[:-1] for score in scores.values()]) for get in (Score.mean, Score.error)
        )
        if pairing := self.spec.baseline and episodic:
            for row, number in enumerate(scores):
                reference = np.roll(self.episodes(BASELINE), -self.firsts.get(number, 0), axis=0)
                luck, left = paired(self.episodes(number), reference, counts[row, 0])
                returns[row], errors[row] = returns[row] - luck, errors[row] * np.sqrt(left)
        freedom, squares = counts - 1, errors**2 * counts * (counts - 1)
        usual = squares.sum(axis=0) / max(freedom.sum(), 1)
        # Beside a baseline, the variance of wild candidates would hide the small differences that pairing shows.
        borrowed = np.median(errors**2 * counts, axis=0) if pairing and np.median(counts) > 1 else usual
        errors = np.sqrt((squares + _BORROWED * borrowed) / (freedom + _BORROWED) / counts)

        numbers = np.array(list(scores))
        draws = np.array([self.policy(number).random_rate + self.policy(number).stepwise for number in numbers])
        live = np.flatnonzero([number not in self.retired for number in scores])
        steadiest = live[np.argsort(draws[live], kind="stable")]  # of equals, one that draws was only lucky
        optima, goals = steadiest[(returns - errors)[steadiest].argmax(axis=0)], np.arange(returns.shape[1])
        found = np.maximum(returns[optima, goals], (returns - _SURE * errors).max(axis=0))
        noise = np.hypot(errors[optima, goals] * np.isnan(best), errors[CHANCE] * np.isnan(random))
        scale = Scale.of(
            np.where(np.isnan(best), found, best), np.where(np.isnan(random), returns[CHANCE], random), preferences
        )
        undetermined = (np.isnan(best) | np.isnan(random)) & ~(
            scale.counted & (scale.best - scale.random > _SURE * noise)
        )
        # Where policies clearly differ, the goal has something at stake, however unsure its best still is.
        doubt = noise * np.where(_differ(counts, returns, usual), 1, _SURE)
        place = {int(row): at for at, row in enumerate(live)}
        earlier = np.array(self.rounds)[numbers] < max(self.rounds) - 1
        rising = ~earlier.any() | (found > (returns + errors)[earlier].max(axis=0, initial=-np.inf) + noise)
        return Measurements(
            numbers[live],
            returns[live],
            errors[live],
            draws[live] > 0,
            np.array([place[row] for row in optima]),
            scale.doubting(undetermined, doubt),
            preferences,
            np.isnan(best) & (rising | (counts[optima, 0] < _FEW_SAMPLES)),
            Lapses.of([*map(self.episodes, numbers[live])], preferences),
            self._ages(numbers[live]),
        )

    def _ages(self, numbers: np.ndarray) -> np.ndarray:
        rounds = np.array(self.rounds)
        return (1 - rounds[numbers] / max(rounds.max(), 1)) * np.isin(numbers, self.learned())

    def steering(self, preferences: Preferences) -> Preferences:
        """With floors on the mean under which responses should keep to the limits, by all that was ever tried."""
        tried = [each for each in map(self.episodes, range(len(self.candidates))) if len(each)]
        if not (tried and preferences.limited.any()):
            return preferences
        means = np.array([each.mean(axis=0) for each in tried])
        return with_mean_floors(preferences, means, Lapses.of(tried, preferences))

    def state(self) -> dict[str, Any]:
        candidates = [
            {"policy": each.policy.contents(), "stream": each.policy.stream, "age": each.age}
            | each.statistics._replace(returns=each.statistics.episodes)._asdict()
            for each in self.candidates
        ]
        starts = [np.array(each) for each in self.starts]
        notes = {
            "rounds": self.rounds,
            "retired": sorted(self.retired),
        }
        notes |= {name: [*getattr(self, name).items()] for name in ("requests", "firsts")}
        return {"candidates": candidates, "starts": starts} | notes

    def restore(self, state: Mapping[str, Any]) -> None:
        self.candidates = []
        for stored in state["candidates"]:
            each = self.candidates[self.enter(policy_from(self.spec, stored["policy"], {}), 0)]
            each.policy.stream, each.age = stored["stream"].copy(), stored["age"]
            each.statistics.returns[: len(stored["returns"])] = stored["returns"]
            fill(each.statistics.counts, stored["counts"])
            fill(each.statistics.sums, stored["sums"])
        self.rounds, self.retired = list(state["rounds"]), set(state["retired"])
        self.requests, self.firsts = dict(state["requests"]), dict(state["firsts"])
        self.starts = [list(each) for each in state["starts"]]


@dataclass(frozen=True, eq=False)
class Measurements:
    """The live candidates that have been measured, by `numbers`, with `returns[place, goal]` and standard `errors`."""

    numbers: np.ndarray
    returns: np.ndarray
    errors: np.ndarray
    draws: np.ndarray  # [place]: whether it acts at random at all
    optima: np.ndarray  # [goal]: the place of the candidate that serves it best
    scale: Scale
    preferences: Preferences  # the user's own, without the floors that `scale` adds
    lower_limit: np.ndarray  # as in `Findings`
    lapses: Lapses | None = None  # of the limits on single episodes
    ages: Any = 0.0  # [place]: the share of the rounds that have passed since it was learned

    @property
    def units(self) -> np.ndarray:
        return self.scale.units(self.returns)

    def within_limits(self, hope: float) -> np.ndarray:
        """By place. With any `hope`, it is enough that more episodes could still show it."""
        return np.ones(len(self.numbers), bool) if self.lapses is None else self.lapses.cleared(hope > 0)

    def hoped(self, hope: float) -> np.ndarray:
        """Each return, `hope` standard errors higher. An undetermined goal goes by the best estimates.

        Caution counts up to double against an early response, since of two that seem alike the later knows more.
        """
        hopes = hope * (1 + np.reshape(self.ages, (-1, 1)) * (hope < 0))
        return self.returns + hopes * self.errors * ~np.asarray(self.scale.undetermined)

    def mix(self, hope: float = 0.0, among: np.ndarray | None = None) -> Mix:
        """The best mix of the places `among`, by default of all."""
        among = np.ones(len(self.numbers), bool) if among is None else among
        own = replace(self.scale, preferences=self.preferences)
        mix = best_mix(self.hoped(hope)[among], self.scale)
        if np.any(self.scale.undetermined) and own.shortfall(mix.returns).any():  # the user's own floors come first
            mix = best_mix(self.hoped(hope)[among], own)
        shares = np.zeros(len(among))
        shares[among] = mix.shares
        return replace(mix, shares=shares)

    def ranking(self, hope: float = 0.0) -> np.ndarray:
        """Places, from the best deterministic policy that is within the limits down."""
        order = self.scale.ranking(self.hoped(hope))
        return order[np.lexsort([self.draws[order], ~self.within_limits(hope)[order]])]


def _differ(counts: np.ndarray, means: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """[goal]: whether the candidates' means differ by more than luck, by an analysis of variance."""
    from scipy.special import fdtri

    between = (counts * (means - np.average(means, 0, counts[:, 0])) ** 2).sum(axis=0)
    groups, freedom = max(len(means) - 1, 1), max((counts - 1).sum(), 1)
    return between / groups > fdtri(groups, freedom, 1 - _FALSE_ALARM) * variance
