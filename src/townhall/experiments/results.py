"""What experiments return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..control.outcome import Findings
from ..control.policy import Policy
from ..core.showing import Shown
from ..io.tables.writing import write_csv
from .jobs import RunResult
from .measure import Measure
from .problem import Problem

if TYPE_CHECKING:
    from .tuning_results import Found

CSV_HEADER = (
    *("method", "goal", "return", "return_low", "return_high", "unhappiness", "unhappiness_low", "unhappiness_high"),
    *("worst", "worst_low", "worst_high", "verdict"),
)


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% interval."""

    mean: Any
    margin: Any

    @classmethod
    def of(cls, samples: np.ndarray, errors: np.ndarray) -> "Estimate":
        """Over seeds, along the first axis. One seed's interval comes from its `errors` over episodes instead."""
        from scipy.special import stdtrit

        count = len(samples)
        if count == 1:
            return cls(samples[0], 1.96 * errors[0])
        spread = (samples - samples[0]).std(axis=0, ddof=1)
        return cls(samples.mean(axis=0), stdtrit(count - 1, 0.975) * spread / np.sqrt(count))

    def bounds(self) -> tuple[Any, Any]:
        return self.mean - self.margin, self.mean + self.margin


@dataclass(frozen=True, eq=False)
class MethodResult:
    """One method over its seeds. `returns` and `unhappiness` are by goal; `by_seed[seed, goal]` has each run's.

    `worst` is the mean of each run's own worst unhappiness. `score` is the world's overall score, if it has one: per
    episode, or per 100 steps. `obeyed` is the share of steps on which each goal led, or got its wish.
    """

    name: str
    returns: Estimate
    unhappiness: Estimate
    worst: Estimate
    verdict: str
    score: Estimate | None
    obeyed: np.ndarray | None
    by_seed: np.ndarray
    runs: Sequence[RunResult]

    @classmethod
    def of(cls, name: str, runs: Sequence[RunResult], measure: Measure, scored: bool, voiced: bool) -> "MethodResult":
        scores = [run.score for run in runs if run.score]
        means = np.array([score.mean(measure.episodic) for score in scores])
        errors = np.array([score.error(measure.episodic) for score in scores])
        returns, per = means[:, :-1], 1 if measure.episodic else 100
        unhappiness, unsure = measure.unhappiness(returns), errors[:, :-1] / abs(measure.scale)
        priorities = measure.preferences.priorities
        worst = Estimate.of(measure.worst(returns), (unsure * priorities)[:, (unhappiness[0] * priorities).argmax()])
        (low, high), chance = worst.bounds(), measure.worst(measure.random)
        verdict = "worse than chance" if low > chance + 1e-9 else "better than chance" if high < chance - 1e-9 else ""
        return cls(
            name,
            Estimate.of(returns, errors[:, :-1]),
            Estimate.of(unhappiness, unsure),
            worst,
            verdict or ("worse than chance on average" if worst.mean > 1.25 * chance > 0 else "not told from chance"),
            Estimate.of(per * means[:, -1], per * errors[:, -1]) if scored else None,
            np.mean([score.obeyed for score in scores], axis=0) if voiced else None,
            returns,
            runs,
        )

    def to_dict(self) -> dict[str, Any]:
        figures = {"returns": self.returns, "unhappiness": self.unhappiness, "worst": self.worst, "score": self.score}
        described: dict[str, Any] = {"verdict": self.verdict}
        for name, figure in figures.items():
            if figure is not None:
                described |= {name: figure.mean, f"{name}_margin": figure.margin}
        findings = [run.findings.to_dict() for run in self.runs if run.findings]
        return (
            described | {"obeyed": self.obeyed, "by_seed": self.by_seed} | ({"findings": findings} if findings else {})
        )


@dataclass(frozen=True, eq=False)
class Comparison(Shown):
    """`results` by method, beside "random". With `eval_steps=0` there are none, and no `measure`."""

    world: str
    goals: tuple[str, ...]
    results: Mapping[str, MethodResult]
    measure: Measure | None
    settings: Mapping[str, Any]
    seconds: float
    problem: Problem | None = None  # kept beside policies, for a report to play them in
    tuned: Mapping[str, "Found"] = field(default_factory=dict)  # by method; its results are under "NAME (tuned)"

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.results) or 'nothing scored'} in {self.world}>"

    def __getitem__(self, method: str) -> MethodResult:
        return self.results[method]

    def to_dict(self) -> dict[str, Any]:
        described = {"world": self.world, "goals": self.goals, "settings": dict(self.settings)}
        if measure := self.measure:
            described |= {
                "measure": "discounted return" if measure.episodic else "reward per step",
                "best": measure.best,
                "best_is": measure.kinds,
                "random": measure.random,
                "indifferent": [goal for goal, scale in zip(self.goals, measure.scale, strict=True) if np.isinf(scale)],
            }
        if self.tuned:
            described["tuned"] = {name: found.to_dict() for name, found in self.tuned.items()}
        results = {name: result.to_dict() for name, result in self.results.items()}
        return described | {"results": results, "seconds": self.seconds}

    def rows(self) -> list[list[Any]]:
        """One for each method and goal, under CSV_HEADER."""
        rows = []
        for name, result in self.results.items():
            columns = np.array([[e.mean, *e.bounds()] for e in (result.returns, result.unhappiness)]).reshape(6, -1)
            overall = [float(figure) for figure in (result.worst.mean, *result.worst.bounds())]
            for goal, figures in zip(self.goals, columns.T.tolist(), strict=True):
                rows.append([name, goal, *figures, *overall, result.verdict])
        return rows

    def to_csv(self, path: str | PathLike[str]) -> None:
        write_csv(path, CSV_HEADER, self.rows())

    def to_frame(self) -> Any:
        import pandas

        return pandas.DataFrame(self.rows(), columns=list(CSV_HEADER))

    def __str__(self) -> str:
        from .summary import comparison_text

        return comparison_text(self)


@dataclass(frozen=True, eq=False)
class Run(Shown):
    """A `policy`, and how it scored on fresh episodes. The figures are by goal, and None with `eval_steps=0`."""

    policy: Policy
    comparison: Comparison

    @property
    def result(self) -> MethodResult | None:
        return next(iter(self.comparison.results.values()), None)

    @property
    def goals(self) -> tuple[str, ...]:
        return self.comparison.goals

    @property
    def returns(self) -> np.ndarray | None:
        return self.result.returns.mean if self.result else None

    @property
    def unhappiness(self) -> np.ndarray | None:
        return self.result.unhappiness.mean if self.result else None

    @property
    def worst(self) -> float | None:
        return float(self.result.worst.mean) if self.result else None

    @property
    def findings(self) -> Findings | None:
        return self.policy.findings

    def to_dict(self) -> dict[str, Any]:
        return self.comparison.to_dict() | {"findings": self.findings and self.findings.to_dict()}

    def to_frame(self) -> Any:
        return self.comparison.to_frame()

    def __str__(self) -> str:
        from .summary import run_text

        return run_text(self)
