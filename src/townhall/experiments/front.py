"""`front`: every trade-off between the goals that is worth having, with a policy for each."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..control.designing import signs_of
from ..control.outcome import Findings, Outcome, Points
from ..control.policy import Policy
from ..core.showing import Shown, recorded
from ..errors import InputError
from ..io.tables.text import table_text
from ..io.tables.writing import write_csv
from ..learning.population import Population
from ..learning.settings import Settings
from ..rules.streams import settle_seed
from .api import pose
from .in_compiled import CompiledArena
from .jobs import Job, Watch
from .measure import given_figures
from .problem import Problem
from .running import Progress, Venue, arena_for
from .summary import Cells, figure

if TYPE_CHECKING:
    from ..compromise.contest import Referee

_MARGIN = 0.1  # of each goal's range, so that the extreme points add volume too
_MOST_SHOWN = 100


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
    def unhappiness(self) -> np.ndarray:
        """By point and goal."""
        return self.findings.unhappiness(self.returns)

    @property
    def kind(self) -> str:
        return "complete" if self.complete else "convex part" if self.exact else "best found"

    def __len__(self) -> int:
        return len(self.policies)

    def to_dict(self) -> dict[str, Any]:
        names = "world", "goals", "kind", "complete", "exact", "returns", "unhappiness", "best", "random", "compromise"
        return {name: getattr(self, name) for name in (*names, "hypervolume", "reference")} | {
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
        figures = np.column_stack([self.returns, self.unhappiness.max(axis=1)]).tolist()
        return ["point", *self.goals, "worst unhappiness"], [[point, *row] for point, row in enumerate(figures)]

    def cells(self) -> Cells:
        sizes = np.abs([*self.returns, self.random]).max(axis=0)

        def row(name: object, returns: np.ndarray, judged: bool = True) -> list[str]:
            worst = figure(self.findings.unhappiness(returns).max(), 1) * judged
            return [str(name), *map(figure, returns, sizes), worst]

        shown = np.sort(self.unhappiness.max(axis=1).argsort(kind="stable")[:_MOST_SHOWN])
        rows = [row(point, self.returns[point]) for point in shown]
        rows += [row("the compromise", self.compromise), row("best", self.best, False), row("random", self.random)]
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
def front(
    world: Any,
    *,
    steps: int | None = None,
    gamma: float | None = None,
    seed: int | None = None,
    reference: Any = None,
    bins: int | None = None,
    progress: Progress | None = None,
    **problem: Any,
) -> Front:
    """The Pareto front of `world`: the plain policies that no other beats on every goal.

    `reference` is the point, by goal, from which the hypervolume is measured. By default it is the worst of the points
    and of random, less a tenth of the way from there to the best. See `train` for the rest.

    >>> found = front("deep-sea-treasure-v0", steps=5000, seed=0)
    >>> len(found.policies), found.complete
    (10, True)
    """
    from ..compromise.front import hypervolume

    began, posed, seed = time.perf_counter(), pose(world, problem), settle_seed(seed)
    gamma, steps = posed.gamma if gamma is None else gamma, posed.steps if steps is None else steps
    settings, given = Settings.of("compromise", gamma, steps, bins=bins), given_figures("reference", reference, posed)
    venue = Venue(progress=progress)
    job = Job(posed, settings, seed, (0,), 0, loop=venue.loop(posed, steps, 1, 1))
    [(points, policy_of)] = venue.map(_learn, [job])

    policies = [policy_of(population) for population in points.populations]
    for policy in policies:
        policy.about |= {"world": posed.name, "lottery": False}
    signs = signs_of(posed.goals)
    gains = signs * np.vstack([points.returns, points.findings.random])
    spans = np.ptp(gains, axis=0)
    spans[spans <= 1e-9 * np.abs(gains).max(axis=0)] = (
        1 / _MARGIN
    )  # a goal that never varies leaves the volume as it is
    reference = np.where(np.isnan(given), signs * (gains.min(axis=0) - _MARGIN * spans), given)
    return Front(
        posed.name,
        posed.names,
        points.returns + 0.0,
        policies,
        points.complete,
        points.exact,
        hypervolume(gains[:-1], signs * reference),
        reference,
        points.findings,
        points.episodic,
        {"steps": settings.steps, "gamma": settings.gamma, "seed": seed},
        time.perf_counter() - began,
        posed,
    )


def _learn(job: Job, watch: Watch) -> tuple[Points, Callable[[Population], Policy]]:
    problem, arena = job.problem, arena_for(job.problem)
    if not isinstance(arena, CompiledArena):
        agent, _ = arena.learn(job, 0, watch)
        brain: Any = agent.learned()
        points = _measured(brain.referee) if hasattr(brain, "referee") else brain.planned().front(problem.preferences)
        return points, lambda population: agent.policy_of(Outcome(population))
    design = arena.design(job.settings.gamma)
    design.check(job.settings.method, shared=False)
    if problem.table is not None and len({seat.gamma for seat in design.seats}) == 1:
        return arena.planned(job.settings, job.seed).front(problem.preferences), arena.policy
    from ..control.contest import Contest

    contest = Contest(arena.world, design, job.settings, job.seed, 0, problem.preferences, job.loop)
    while contest.advance(watch):
        pass
    return _measured(contest.referee), arena.policy


def _measured(referee: "Referee") -> Points:
    """Without a model: the undominated among the policies that a contest has measured."""
    from ..compromise.paths import undominated
    from ..control.contest import mixing, outcome_of

    standings, findings, roster = referee.standings(), outcome_of(referee).findings, referee.roster
    if standings is None or findings is None:
        raise InputError("There were too few steps to measure any policy. Give more steps.")
    places = np.flatnonzero(undominated(standings.returns / standings.units))
    places = places[np.lexsort(standings.returns[places].T[::-1])]
    populations = tuple(mixing(referee.population, roster, each[None], [1.0]) for each in standings.members[places])
    return Points(populations, np.sign(findings.scale) * standings.returns[places], findings, referee.episodic)
