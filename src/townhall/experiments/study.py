"""The course of every experiment: learn with each method, score, find the measure, and gather the results."""

import functools
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ..agent.methods import check_method
from ..core.policy import Policy
from ..core.progress import Watch
from ..core.settings import BASELINE, MOST_STEPS, Settings
from ..errors import whole
from ..learners.tabular.methods import method_of
from .jobs import Job, RunResult
from .measure import measure_of
from .method_results import MethodResult
from .own_defaults import own_defaults
from .problem import Problem
from .results import Comparison
from .resuming.folders import Folder, is_version_1
from .resuming.identity import identity_of, trace_of
from .scheduling import Scheduler
from .scoring import score_baseline, score_chance, score_hand_written
from .sharing import run_jobs

Finished = TypeVar("Finished")
MOST_SEEDS = 1_000_000
# Scoring takes a quarter of the steps of learning: at least these, and at most ten times as many.
_SCORING_IF_COMPILED, _SCORING_OF_MANY, _SCORING_OF_ONE = 50_000, 5_000, 20_000
_SCORING_IF_REAL = 2_000  # such worlds are given few steps only where steps are dear
_CHANCE_FACTOR, _MANY_SEEDS = 4, 10  # every figure is measured against chance, so few seeds give it more episodes
_BEST_FINDERS = 3
_LEFT_OPEN, _SUITED = "what was left to the defaults", ("steps", "eval_steps", "explorer", "step_size", "w_after")


@dataclass
class Study:
    """`settings` are settled, and are what the methods share."""

    problem: Problem
    settings: Settings
    seeds: int
    scheduler: Scheduler = field(default_factory=Scheduler)
    own: dict[str, dict[str, Any]] = field(default_factory=dict)  # by method: the options that it does not share

    def __post_init__(self) -> None:
        self.began, self.runs = time.perf_counter(), tuple(range(whole("seeds", self.seeds, 1, MOST_SEEDS)))
        self.settings.given(self.problem.goals)
        given = self.settings.eval_steps
        self.eval_steps = self.usual_eval_steps if given is None else whole("eval_steps", given, 0, MOST_STEPS)
        self.settings = replace(self.settings, eval_steps=self.eval_steps)
        self._watch: Watch | None = None  # of the steps that follow the runs

    @classmethod
    @contextmanager
    def open(
        cls, problem: Problem, given: Settings, seeds: int, many_runs: bool = False, **details: Any
    ) -> Iterator["Study"]:
        """With its output folder, if it has one. `details` are whatever else the results depend on."""
        study = cls(problem, problem.settle(given, many_runs), seeds, Scheduler.of(given))
        folder = None if given.out is None else study._open_folder(given, details)
        if folder and _LEFT_OPEN not in folder.study:  # one of version 1 goes on in the tables that it began with
            fixed = {"random_rate": given.random_rate or 0.0, "indifference": given.indifference or 0.0}  # not searched
            study.settings = replace(study.settings, **fixed)  # type: ignore[arg-type]
            if problem.compiled and not problem.table:
                study.settings = replace(study.settings, learner="tabular")
        else:
            # The search for strengths makes many short runs in tables, so a baseline that it tunes stays in those.
            searched = (details.get("tune") or details.get("work") == "tune") and study.settings.score is None
            study.suit(details.get("methods", ()), given, many_runs, ["monolithic"] if searched else [])
        with closing(folder) if folder else nullcontext():
            yield study

    def suit(self, methods: Sequence[Any], given: Settings, many_runs: bool = False, but: Sequence[str] = ()) -> None:
        """Give each method the defaults of its learner. Those of a method that is alone become the study's."""
        for method in methods:
            own = own_defaults(self.problem, replace(self.settings, method=method), given, many_runs)
            if own and method not in but:
                if "steps" in own and given.eval_steps is None:
                    own["eval_steps"] = self._eval_steps_after(own["steps"])
                self.own[method_of(method).name] = own
        if len(methods) == 1 and self.own:
            [own] = self.own.values()
            self.settings = replace(self.settings, **{name: own.pop(name) for name in [*own] if name != "learner"})
            self.eval_steps = self.settings.eval_steps or 0

    @property
    def usual_eval_steps(self) -> int:
        return self._eval_steps_after(self.settings.steps or 0)

    def finish(self, result: Finished) -> Finished:
        if self.scheduler.folder:
            self.scheduler.folder.finish(result)
        return result

    def label(self, policy: Policy | None) -> Policy:
        """Note on a policy which world it is for."""
        assert policy
        policy.about |= {
            "world": self.problem.name,
            "env_args": {name: repr(v) for name, v in self.problem.env_args.items()},
        }
        return policy

    def job(self, method: Any, among: int = 1, **options: Any) -> Job:
        """`among` is the number of methods in the study. One that cannot work here is refused before any has run."""
        problem, settings = (
            self.problem,
            replace(self.settings, method=method, **self.own.get(method_of(method).name, {})),
        )
        check_method(problem.goals, problem.actions, settings)
        return Job(
            problem,
            settings,
            self.runs,
            loop=self.scheduler.loop(problem, settings.steps or 0, len(self.runs), among),
            **options,
        )

    def run(self, jobs: Mapping[str, Job]) -> tuple[dict[str, list[RunResult]], list[RunResult]]:
        """The jobs' results by name, and those of any runs that served only to find each goal's best."""
        wanted, helpers = dict(jobs), []
        if (
            self.eval_steps
            and self.problem.table is None
            and np.isnan(self.settings.given(self.problem.goals)[0]).any()
        ):
            if mixed := next((name for name, job in jobs.items() if job.settings.method == "compromise"), None):
                wanted[mixed] = replace(jobs[mixed], optima=True)
            else:
                helpers = [self._best_finder()]
        every = [*wanted.values(), *helpers]
        # In Python, scoring chance and the baseline can take as long as all else.
        later = self._chance_steps * len(self.runs) * (1 + bool(self.settings.baseline)) * (not self.problem.compiled)
        results, done = run_jobs(self.scheduler, every, later), sum(job.work for job in every)
        self._watch = self.scheduler.watch(done + later, done) if later else None
        return dict(zip(wanted, results, strict=False)), results[-1] if helpers else []

    def comparison(
        self, learned: Mapping[str, Sequence[RunResult]], others: Sequence[RunResult] = (), hand_written: bool = False
    ) -> Comparison:
        problem, settings, steps = self.problem, self.settings, self.eval_steps
        described: dict[str, Any] = settings.described() | {"seeds": len(self.runs), "eval_steps": steps}
        del described["method"]
        every = [result for results in (*learned.values(), others) for result in results]
        if learner := next((result.learner for result in every if result.learner), None):
            described["learner"] = learner
        for name, own in self.own.items():
            shown = replace(settings, **own).described()
            for option, value in own.items():
                described.setdefault(f"own_{option}", {})[name] = shown.get(option, value)
        if floored := [*itertools.compress(problem.names, settings.floored(problem.names))]:
            described["baseline_floors"] = floored
        measure, results, rows = None, {}, dict(learned)
        if steps:
            episodic = any(result.episodic or (result.score and result.score.episodes) for result in every)
            if hand_written and problem.compiled and problem.compiled.controller:
                rows["hand-written"] = [*map(RunResult, score_hand_written(problem, settings, self.runs))]
            longer = replace(settings, eval_steps=self._chance_steps)
            loop, longest = (
                "cuda" if self.scheduler.device == "cuda" else "general",
                max(result.longest for result in every),
            )
            if settings.baseline and BASELINE not in rows:
                rows[BASELINE] = [
                    *map(RunResult, score_baseline(problem, longer, self.runs, episodic, longest, self._watch))
                ]
                for runs in learned.values():  # one controller should not show two sets of figures
                    for result, rule in zip(runs, rows[BASELINE], strict=False):
                        result.score = rule.score if result.is_baseline else result.score
            chance = score_chance(problem, longer, self.runs, loop, episodic, longest, self._watch)
            measure = measure_of(problem, settings, [*rows.values(), others], chance, episodic)
            for name, runs in (rows | {"random": [*map(RunResult, chance)]}).items():
                voiced = name in learned and all(
                    run.score and len(run.score.obeyed) == len(problem.goals) for run in runs
                )
                results[name] = MethodResult.of(name, runs, measure, settings.score is not None, voiced)
        if self.scheduler.progress:
            self.scheduler.progress(1.0)
        seconds, played = time.perf_counter() - self.began, any(runs[0].policy for runs in learned.values())
        return Comparison(
            problem.name, problem.names, results, measure, described, seconds, problem if played else None
        )

    @property
    def _chance_steps(self) -> int:
        return self.eval_steps * (_CHANCE_FACTOR if len(self.runs) < _MANY_SEEDS else 1)

    def _eval_steps_after(self, steps: int) -> int:
        least = (
            _SCORING_IF_COMPILED if self.problem.compiled else _SCORING_OF_MANY if self.seeds > 1 else _SCORING_OF_ONE
        )
        dear = self.problem.states_are_real and not is_version_1(self.settings.out)
        return max(min(steps // 4, 10 * least), _SCORING_IF_REAL if dear else least)

    def _open_folder(self, given: Settings, details: Mapping[str, Any]) -> Folder:
        problem = self.problem
        identity = identity_of(problem, self.settings, seeds=len(self.runs), **details)
        identity[_LEFT_OPEN] = [name for name in _SUITED if getattr(given, name) is None]
        trace = None if problem.compiled and not given.baseline else functools.partial(trace_of, problem, self.settings)
        folder = Folder(
            given.out, identity, None if given.seed is None else self.settings.seed, self.scheduler.cores, trace
        )
        self.settings = replace(self.settings, seed=folder.study["seed"], lottery=folder.study["lottery"])
        self.scheduler = replace(self.scheduler, folder=folder)
        return folder

    def _best_finder(self) -> Job:
        """The compromise finds each goal's own best policy on its way, with no limit on whose actions it uses."""
        goals = tuple(replace(goal, actions=None, values=None) if goal.actions else goal for goal in self.problem.goals)
        shared = {
            name: getattr(self.settings, name)
            for name in ("gamma", "steps", "bins", "seed", "score", "learner", "eval_steps", "baseline", "device")
        }
        return Job(
            replace(self.problem, goals=goals),
            Settings(lottery=True, **shared).settled(),
            self.runs[:_BEST_FINDERS],
            optima=True,
        )
