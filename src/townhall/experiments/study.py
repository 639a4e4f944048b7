"""The course of every experiment: learn with each method, score, find the measure, and gather the results."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from ..control.policy import Policy
from ..envs.compiled import CompiledWorld
from ..errors import whole
from ..learning.mind import MIXED
from ..learning.settings import MOST_STEPS, Settings
from ..rules.streams import settle_seed
from .checkpoints import Folder
from .identity import identity_of, plain
from .in_compiled import CompiledArena
from .jobs import Job, RunResult
from .measure import given_figures, measure_of
from .problem import Problem
from .results import Comparison, MethodResult
from .running import Venue, arena_for

Finished = TypeVar("Finished")
MOST_SEEDS = 1_000_000


@dataclass
class Study:
    problem: Problem
    common: Settings  # what the methods share
    seed: Any  # None for a fresh one
    seeds: int
    eval_steps: int | None
    best: Any = None
    random: Any = None
    venue: Venue = field(default_factory=Venue)

    def __post_init__(self) -> None:
        self.began, self.runs = time.perf_counter(), tuple(range(whole("seeds", self.seeds, 1, MOST_SEEDS)))
        self._seed_given, self.seed = self.seed is not None, settle_seed(self.seed)
        self.given = given_figures("best", self.best, self.problem), given_figures("random", self.random, self.problem)
        least = 50_000 if isinstance(self.problem.world, CompiledWorld) else 5_000 if self.seeds > 1 else 20_000
        default = max(min((self.common.steps or 0) // 4, 10 * least), least)
        self.scoring_steps = default if self.eval_steps is None else whole("eval_steps", self.eval_steps, 0, MOST_STEPS)

    def keep_in(self, out: str | PathLike[str] | None, **details: Any) -> None:
        """Save to the folder `out`, and resume from it. `details` are whatever else the results depend on."""
        if out is not None:
            counts = {"seeds": len(self.runs), "eval_steps": self.scoring_steps, "best and random": self.given}
            study = identity_of(self.problem) | plain(details | vars(self.common) | counts | {"method": None})
            folder = Folder(out, study, self.seed if self._seed_given else None, self.venue.cores)
            self.seed, self.venue = folder.seed, replace(self.venue, folder=folder)

    def finish(self, result: Finished) -> Finished:
        if self.venue.folder:
            self.venue.folder.finish(result)
        return result

    def label(self, policy: Policy | None) -> Policy:
        """Note on a policy which world it is for."""
        assert policy
        arguments = {} if isinstance(self.problem.world, CompiledWorld) else self.problem.world.given_arguments
        policy.about |= {"world": self.problem.name, "env_args": {name: repr(v) for name, v in arguments.items()}}
        return policy

    def job(self, settings: Settings, among: int = 1, **options: Any) -> Job:
        """`among` is the number of methods in the study."""
        arena = arena_for(self.problem)  # a method that cannot work here is refused before any other has run
        if isinstance(arena, CompiledArena):
            arena.design(settings.gamma).check(settings.method, settings.bootstrap == "shared")
        else:
            arena.agent(settings, self.seed, 0)
        best, random = (None if np.isnan(figures).any() else figures for figures in self.given)
        loop = self.venue.loop(self.problem, settings.steps or 0, len(self.runs), among)
        job = Job(self.problem, settings, self.seed, self.runs, self.scoring_steps, loop=loop)
        return replace(job, best=best, random=random, **options)

    def run(self, jobs: Mapping[str, Job]) -> tuple[dict[str, list[RunResult]], list[RunResult]]:
        """The jobs' results by name, and those of any runs that served only to find each goal's best."""
        wanted, helpers = dict(jobs), []
        if self.scoring_steps and self.problem.table is None and np.isnan(self.given[0]).any():
            if mixed := next((name for name, job in jobs.items() if job.settings.method.family == MIXED), None):
                wanted[mixed] = replace(jobs[mixed], specialists=True)
            else:
                helpers = [self._best_finder()]
        results = self.venue.run_jobs([*wanted.values(), *helpers])
        return dict(zip(wanted, results, strict=False)), results[-1] if helpers else []

    def comparison(
        self, learned: Mapping[str, Sequence[RunResult]], others: Sequence[RunResult] = (), hand_written: bool = False
    ) -> Comparison:
        problem, gamma, steps = self.problem, self.common.gamma, self.scoring_steps
        settings = self.common.described() | {"seed": self.seed, "seeds": len(self.runs), "eval_steps": steps}
        del settings["method"]
        measure, results = None, {}
        if steps:
            arena, rows = arena_for(problem, self.venue.device == "cuda"), dict(learned)
            every = [result for results in (*rows.values(), others) for result in results]
            episodic = any(result.episodic or (result.score and result.score.episodes) for result in every)
            if hand_written and isinstance(arena, CompiledArena) and arena.world.controller:
                rows["hand-written"] = [*map(RunResult, arena.hand_written_scores(gamma, self.seed, self.runs, steps))]
            # Every figure is measured against chance, so it gets more episodes than a method does.
            chance = arena.random_scores(
                gamma, self.seed, self.runs, steps * (4 if len(self.runs) < 10 else 1), episodic
            )
            measure = measure_of(problem, gamma, self.given, [*rows.values(), others], chance, episodic)
            for name, runs in (rows | {"random": [*map(RunResult, chance)]}).items():
                voiced = (
                    name in learned and runs[0].score is not None and len(runs[0].score.obeyed) == len(problem.goals)
                )
                results[name] = MethodResult.of(name, runs, measure, problem.scored, voiced)
        seconds, played = time.perf_counter() - self.began, any(runs[0].policy for runs in learned.values())
        return Comparison(problem.name, problem.names, results, measure, settings, seconds, problem if played else None)

    def _best_finder(self) -> Job:
        """The compromise finds each goal's own best policy on its way, with no limit on whose actions it uses."""
        goals = tuple(replace(goal, actions=None, values=None) if goal.actions else goal for goal in self.problem.goals)
        settings = Settings.of("compromise", self.common.gamma, self.common.steps, bins=self.common.bins)
        return Job(
            replace(self.problem, goals=goals), settings, self.seed, self.runs[:3], self.scoring_steps, specialists=True
        )
