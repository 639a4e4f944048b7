"""What experiments return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from ..core.findings import Findings
from ..core.policy import Policy
from ..core.showing import Shown
from ..io.tables.writing import write_csv
from .measure import Measure
from .method_results import MethodResult
from .problem import Problem
from .text import summary
from .text.baseline import below_baseline, change_from_baseline
from .text.ranking import ranking_text
from .tuning_results import Found

CSV_HEADER = (
    *("method", "goal", "return", "return_low", "return_high", "unhappiness", "unhappiness_low", "unhappiness_high"),
    *("worst", "worst_low", "worst_high", "verdict", "bad_episode"),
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
    tuned: Mapping[str, Found] = field(default_factory=dict)  # by method; its results are under "NAME (tuned)"

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.results) or 'nothing scored'} in {self.world}>"

    def __getitem__(self, method: str) -> MethodResult:
        return self.results[method]

    def named(self, flags: Any) -> list[str]:
        # The goals whose flag is set.
        return [goal for goal, flag in zip(self.goals, flags, strict=True) if flag]

    def to_dict(self) -> dict[str, Any]:
        described = {"world": self.world, "goals": self.goals, "settings": dict(self.settings)}
        if measure := self.measure:
            described |= {
                "measure": "discounted return" if measure.episodic else "reward per step",
                "best": measure.best,
                "best_is": measure.kinds,
                "random": measure.random,
                "indifferent": self.named(measure.indifferent),
                "undetermined": self.named(measure.undetermined),
                "lower_limit": self.named(measure.lower_limit),
            }
        if self.tuned:
            described["tuned"] = {name: found.to_dict() for name, found in self.tuned.items()}
        results = {name: result.to_dict() for name, result in self.results.items()}
        for name, result in self.results.items() if "baseline" in self.results else ():
            change = change_from_baseline(self, result)
            results[name] |= {
                "change_from_baseline": change.mean,
                "change_from_baseline_interval": change.bounds(),
                "below_baseline": below_baseline(self, result),
            }
        return described | {"results": results, "seconds": self.seconds}

    def rows(self) -> list[list[Any]]:
        """One for each method and goal, under CSV_HEADER."""
        rows = []
        for name, result in self.results.items():
            columns = np.array([[e.mean, *e.bounds()] for e in (result.returns, result.unhappiness)]).reshape(6, -1)
            overall = [float(figure) for figure in (result.worst.mean, *result.worst.bounds())]
            bad = [None] * len(self.goals) if result.bad_episode is None else result.bad_episode.tolist()
            for goal, figures, episode in zip(self.goals, columns.T.tolist(), bad, strict=True):
                rows.append([name, goal, *figures, *overall, result.verdict, episode])
        return rows

    def to_csv(self, path: str | PathLike[str]) -> None:
        write_csv(path, CSV_HEADER, self.rows())

    def to_frame(self) -> Any:
        import pandas

        return pandas.DataFrame(self.rows(), columns=list(CSV_HEADER))

    def __str__(self) -> str:
        return ranking_text(self)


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
        return summary.run_text(self)
