"""`front`: every trade-off between the goals that is worth having, with a policy for each."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..agent.saving import labelled
from ..core.findings import Findings
from ..core.policy import Policy
from ..core.progress import Watch
from ..core.settings import BUDGET, CORES, DEVICE, GOALS, LEARNING, PROGRESS, WORLD, Settings, given_figures, takes
from ..core.showing import Shown, recorded
from ..errors import InputError
from ..io.tables.text import table_text
from ..io.tables.writing import write_csv
from .jobs import Job
from .problem import Problem
from .runner import is_solved, learn_one, solved_table
from .scheduling import Scheduler
from .scoring import score_baseline
from .study import Study
from .text.cells import Cells, figure

if TYPE_CHECKING:
    from ..compromise.outcome import Points

_MARGIN = 0.1  # of each goal's range, so that the extreme points add volume too
_MOST_SHOWN = 100
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Front(Shown):
    """`policies[point]` is expected to get `returns[point, goal]`. All figures are in the goals' own units.

    It is `complete` if it holds every undominated plain policy's returns, and `exact` if it holds at least all that
    some weighting favours. Otherwise it is the best found. `compromise` is what the default method gets, as a mixture
    of these points. `hypervolume` is the volume between the points and `reference`.
    """

    world: str
    goals: tuple[str, ...]
    returns: np.ndarray
    policies: list[Policy]
    complete: bool
    exact: bool
    hypervolume: float
    reference: np.ndarray
    findings: Findings
    episodic: bool
    settings: Mapping[str, Any]
    seconds: float
    problem: Problem

    @property
    def best(self) -> np.ndarray:
        return self.findings.best

    @property
    def random(self) -> np.ndarray:
        return self.findings.random

    @property
    def compromise(self) -> np.ndarray:
        return self.findings.achieved

    @property
    def baseline(self) -> np.ndarray | None:
        return self.findings.baseline

    @property
    def unhappiness(self) -> np.ndarray:
        """By point and goal."""
        return self.findings.unhappiness(self.returns)

    @property
    def worst(self) -> np.ndarray:
        """By point, among the goals that are determined."""
        return self.findings.measure.reported_worst(self.returns)

    @property
    def kind(self) -> str:
        return "complete" if self.complete else "convex part" if self.exact else "best found"

    def __len__(self) -> int:
        return len(self.policies)

    def to_dict(self) -> dict[str, Any]:
        names = "world", "goals", "kind", "complete", "exact", "returns", "unhappiness", "best", "random", "compromise"
        return {name: getattr(self, name) for name in (*names, "baseline", "hypervolume", "reference")} | {
            "measure": "discounted return" if self.episodic else "reward per step",
            "unexplored": self.findings.unexplored,
            "settings": dict(self.settings),
            "seconds": self.seconds,
        }

    def to_csv(self, path: str | PathLike[str]) -> None:
        write_csv(path, *self._table())

    def to_frame(self) -> Any:
        import pandas

        header, rows = self._table()
        return pandas.DataFrame(rows, columns=header)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write each point's policy to `point-N.policy` in `folder`, for `townhall.load`."""
        paths = [Path(folder) / f"point-{point}.policy" for point in range(len(self))]
        for policy, path in zip(self.policies, paths, strict=True):
            policy.save(path)
        return paths

    def _table(self) -> tuple[list[str], list[list[Any]]]:
        figures = np.column_stack([self.returns, self.worst]).tolist()
        return ["point", *self.goals, "worst unhappiness"], [[point, *row] for point, row in enumerate(figures)]

    def cells(self) -> Cells:
        sizes = np.abs([*self.returns, self.random]).max(axis=0)

        def row(name: object, returns: np.ndarray, judged: bool = True) -> list[str]:
            worst = figure(self.findings.measure.reported_worst(returns), 1) * judged
            return [str(name), *map(figure, returns, sizes), worst]

        shown = np.sort(self.worst.argsort(kind="stable")[:_MOST_SHOWN])
        rows = [row(point, self.returns[point]) for point in shown]
        rows += [row("the compromise", self.compromise), row("best", self.best, False), row("random", self.random)]
        if self.baseline is not None:
            rows.append(row("your baseline", self.baseline))
        return "Expected discounted return" if self.episodic else "Expected reward per step", self._table()[0], rows

    def notes(self) -> list[str]:
        verdict = {
            "complete": "The front is complete for the model: no undominated policy is missing.",
            "convex part": "This is the exact convex part of the model's front: all that some weighting favours.",
            "best found": "These are the best found: the front is not proved complete.",
        }[self.kind]
        count = f"{len(self):,} point{'s' * (len(self) > 1)}"
        count += f", of which the {_MOST_SHOWN} least unhappy are shown" * (len(self) > _MOST_SHOWN)
        notes = [
            f"{count}. {verdict}",
            f"Hypervolume {self.hypervolume:.6g}, from the point ({', '.join(f'{r:.6g}' for r in self.reference)}).",
        ]
        if unexplored := self.findings.unexplored:
            notes.append(f"Never tried: {unexplored:.1%} of the actions in the states that were reached.")
        return notes

    def __str__(self) -> str:
        caption, header, rows = self.cells()
        title = "{}: {steps:,} steps, gamma {gamma}, seed {seed}".format(self.world, **self.settings)
        return "\n\n".join([title, caption, table_text(header, rows), "\n".join(self.notes())])


@recorded
@takes(WORLD, GOALS, BUDGET, LEARNING, DEVICE, CORES, PROGRESS)
def front(world: Any, *, reference: Any = None, **options: Any) -> Front:
    """The Pareto front of `world`: the plain policies that no other beats on every goal.

    `reference` is the point, by goal, from which the hypervolume is measured. By default it is the worst of the points
    and of random, less a tenth of the way from there to the best. See `train` for the rest.

    >>> found = front("deep-sea-treasure-v0", steps=5000, seed=0)
    >>> len(found.policies), found.complete
    (10, True)
    """
    from ..compromise.front import hypervolume

    options.setdefault("lottery", True)
    began, given = time.perf_counter(), Settings(**options)
    with Problem.of(world, given) as problem:
        study = Study(problem, problem.settle(given), 1, Scheduler.of(given))
        study.suit(["compromise"], given)
        corner, job = np.array(given_figures("reference", reference, problem.names)), study.job("compromise")
        [points] = study.scheduler.map(_find_points, [replace(job, settings=replace(job.settings, eval_steps=0))])
        if given.baseline:
            [score] = score_baseline(problem, study.settings, [0], points.episodic)
            found = replace(points.findings, baseline=problem.signs * score.mean(points.episodic)[:-1])
            points = replace(points, findings=found)
    settings, signs = replace(study.settings, lottery=False), problem.signs
    gains = np.vstack([points.returns, points.findings.random])
    spans = np.ptp(gains, axis=0)
    spans[spans <= _ROUNDING * np.abs(gains).max(axis=0)] = (
        1 / _MARGIN
    )  # a goal that never varies leaves the volume as it is
    corner = np.where(np.isnan(corner), gains.min(axis=0) - _MARGIN * spans, signs * corner)
    if given.progress:
        given.progress(1.0)
    return Front(
        problem.name,
        problem.names,
        signs * points.returns + 0.0,
        [study.label(labelled(policy, settings, 0, points.episodic)) for policy in points.policies],
        points.complete,
        points.exact,
        hypervolume(points.returns, corner),
        signs * corner,
        points.findings.in_own_units(signs),
        points.episodic,
        {name: getattr(settings, name) for name in ("steps", "gamma", "seed")},
        time.perf_counter() - began,
        problem,
    )


def _find_points(job: Job, watch: Watch) -> "Points":
    from ..compromise.front import points_in

    if is_solved(job.problem, job.settings):
        model, solved, policies = solved_table(job.problem, job.settings)
        return points_in(model, policies.spec.gammas[0], solved, policies)
    if points := learn_one(job, 0, watch)[0].learner.points():
        return points
    raise InputError("There were too few steps to measure any policy. Give more steps.")
