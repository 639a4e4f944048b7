"""One method's runs, summed up against the measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.intervals import Estimate
from ..core.scores import Score
from ..core.statistics import BAD_EPISODES
from .jobs import RunResult
from .measure import Measure

BETTER, WORSE, WORSE_ON_AVERAGE = "better than chance", "worse than chance", "worse than chance on average"
UNDETERMINED, NOT_TOLD = "undetermined", "not told from chance"
SCORE_STEPS = 100  # without episodes, the overall score is given for so many steps
_FAR_WORSE = 1.25  # a mean worst unhappiness that deserves a word, even where the seeds vary too much to be sure
_ROUNDING = 1e-6  # of a goal's range: the precision of an exact solution


@dataclass(frozen=True, eq=False)
class MethodResult:
    """One method over its seeds. `returns` and `unhappiness` are by goal; `by_seed[seed, goal]` has each run's.

    An undetermined goal's unhappiness is NaN. `worst` is the mean of each run's own worst unhappiness, among the goals
    that are determined. `totals` are each goal's plain sum in an episode, which lasts `length` steps. `score` is the
    world's overall score, if it has one: per episode, or per 100 steps. `obeyed` is the share of steps on which each
    goal led, or got its wish. Each goal gets its `bad_episode` or worse one time in twenty, and keeps to a `Floor` in
    the share `held`. Both rest on so many `episodes`, and are None if there were too few.
    """

    name: str
    returns: Estimate
    unhappiness: Estimate
    worst: Estimate
    verdict: str
    below_chance: np.ndarray  # by goal
    totals: np.ndarray | None
    length: float | None
    score: Estimate | None
    obeyed: np.ndarray | None
    by_seed: np.ndarray
    runs: Sequence[RunResult]
    bad_episode: np.ndarray | None = None
    held: np.ndarray | None = None
    episodes: int = 0

    @classmethod
    def of(cls, name: str, runs: Sequence[RunResult], measure: Measure, scored: bool, voiced: bool) -> "MethodResult":
        scores, episodic = [run.score for run in runs if run.score], measure.episodic
        means, margins = np.array([score.mean(episodic) for score in scores]), np.array([*map(measure.margins, scores)])
        by_seed, per = means[:, :-1], 1 if episodic else SCORE_STEPS
        returns = Estimate.of(by_seed, margins[:, :, :-1])
        unhappiness = _unhappiness(returns, measure)
        worst = _worst(by_seed, returns, measure)

        costs, chance = measure.divisor < 0, measure.chance
        lead = np.where(costs, -1, 1) * (returns.mean - chance.mean)
        up, down = np.hypot(returns.above, chance.below), np.hypot(returns.below, chance.above)
        rounding = _ROUNDING * np.where(measure.counted, np.abs(measure.divisor), np.abs(chance.mean))
        below = ~measure.indifferent & (-lead > np.where(costs, down, up) + rounding) & (name != "random")
        above = measure.indifferent | (lead > np.where(costs, up, down) + rounding)
        totals, lengths = zip(*(score.totals() for score in scores), strict=True)
        return cls(
            name,
            returns,
            unhappiness,
            worst,
            _verdict(worst, float(measure.reported_worst(measure.random)), below, above, measure, len(scores)),
            below,
            np.mean(totals, axis=0)[:-1] if episodic else None,
            float(np.mean(lengths)) if episodic else None,
            Estimate.of(per * means[:, -1], per * margins[:, :, -1]) if scored else None,
            np.mean([score.obeyed for score in scores], axis=0) if voiced else None,
            by_seed,
            runs,
            *_single_episodes(scores, measure),
        )

    @property
    def surprised(self) -> np.ndarray:
        """By goal: whether some run's score belies what it expected."""
        flags = [run.surprised for run in self.runs if run.surprised is not None]
        return np.any(flags, axis=0) if flags else np.zeros(len(self.below_chance), bool)

    @property
    def unfamiliar(self) -> float | None:
        """The share of the scored steps that were in states which the policy did not know; None on a log."""
        shares = [run.score.unfamiliar for run in self.runs if run.score and run.score.unfamiliar is not None]
        return float(np.mean(shares)) if shares else None

    @property
    def asked_baseline(self) -> bool:
        """Whether it followed your baseline there."""
        return any(run.score.asked_baseline for run in self.runs if run.score)

    def to_dict(self) -> dict[str, Any]:
        figures = {"returns": self.returns, "unhappiness": self.unhappiness, "worst": self.worst, "score": self.score}
        described: dict[str, Any] = {"verdict": self.verdict}
        for name, figure in figures.items():
            if figure is not None:
                described |= {name: figure.mean, f"{name}_margin": figure.margin, f"{name}_interval": figure.bounds()}
        names = "totals", "bad_episode", "held", "below_chance", "surprised", "unfamiliar", "obeyed", "by_seed"
        findings = [run.findings.to_dict() for run in self.runs if run.findings]
        return described | {name: getattr(self, name) for name in names} | ({"findings": findings} if findings else {})


def _single_episodes(scores: Sequence[Score], measure: Measure) -> tuple[Any, ...]:
    """Of all the runs' episodes together. A lottery's count for fewer, since its members were scored unevenly."""
    if not (measure.episodic and (kept := [part for score in scores for part in score.kept()])):
        return ()
    returns, chances = map(np.concatenate, zip(*kept, strict=True))
    signs, count = np.sign(measure.divisor), round(chances.sum() ** 2 / (chances**2).sum())
    bad = signs * np.quantile(signs * returns, BAD_EPISODES, axis=0, weights=chances, method="inverted_cdf") + 0.0
    held = np.average(measure.preferences.holds(signs * returns), axis=0, weights=chances).clip(0, 1)
    return bad if count * BAD_EPISODES >= 1 else None, held if measure.preferences.limited.any() else None, count


def _unhappiness(returns: Estimate, measure: Measure) -> Estimate:
    mean, ends = measure.reported(returns.mean), measure.reported(np.array(returns.bounds()))
    return Estimate(mean, mean - ends.min(axis=0), ends.max(axis=0) - mean)


def _worst(by_seed: np.ndarray, returns: Estimate, measure: Measure) -> Estimate:
    """Over seeds, but no narrower than the goals' own intervals allow."""
    over_seeds = Estimate.of(measure.reported_worst(by_seed))
    low, high = returns.bounds()
    costs = measure.divisor < 0
    least, middle, most = measure.reported_worst(
        np.array([np.where(costs, low, high), returns.mean, np.where(costs, high, low)])
    )
    return Estimate(
        over_seeds.mean, np.maximum(over_seeds.below, middle - least), np.maximum(over_seeds.above, most - middle)
    )


def _verdict(worst: Estimate, chance: float, below: np.ndarray, above: np.ndarray, measure: Measure, seeds: int) -> str:
    low, high = worst.bounds()
    if below.any() or (low > chance + _ROUNDING and not measure.chance.margin.any()):
        return WORSE
    if seeds > 1 and worst.mean > _FAR_WORSE * chance > 0:
        return WORSE if low > _FAR_WORSE * chance else WORSE_ON_AVERAGE
    if np.any(measure.undetermined):
        return UNDETERMINED
    return BETTER if above.all() and high < chance - _ROUNDING else NOT_TOLD
