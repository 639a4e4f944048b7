"""The search for strengths: CMA-ES (Hansen, 2016) over their logarithms, on seeds of its own."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.settings import Settings
from ...errors import InputError, WrongType, whole
from ...learners.tabular.methods import WEIGHTED, method_of
from ...rules.streams import new_stream
from ..jobs import Job, RunResult
from ..measure import Measure
from ..results import Comparison
from ..scheduling import GPU_BATCH_BYTES, Progress
from ..study import Study
from ..tuning_results import WORST, Found, tuned_name
from .objectives import Aim, Objective
from .trials import EVERYTHING, W_ONLY, Candidates, relearned_by, try_candidates, with_strengths

FEWEST_TRIALS, MOST_TRIALS = 16, 1_000_000
SEVERAL = 3  # methods, as `Scheduler.loop` is told: a loop that is compiled for one search alone seldom pays

_SEARCH = 2**40  # names the search's streams; no run has such a number
_SPREAD = 1.5  # of the first generation, in natural logarithms
_WIDE = 14.0  # of the survey: strengths up to a million times higher or lower
_FINALISTS = 4
_TRIALS_PER_GOAL, _MOST_USUAL_IF_COMPILED, _MOST_USUAL = 32, 192, 48  # the defaults, which keep a search to seconds
_MOST_ROUNDS = 64  # beyond which rounds grow wider, and can fill a GPU
_W_SHARE, _SCORING_SHARE = 16, 4  # with Q kept, a trial learns W and is scored for one in so many of the usual steps
_TIE_BREAK = 1e-6
_BATCH_BYTES, _BATCH_STEPS = 16e6, 1e6


def why_not_tuned(job: Job) -> str | None:
    method = method_of(job.settings.method)
    if len(job.problem.goals) == 1:
        return "there is only one goal"
    if method.family == WEIGHTED or method.name == "random":
        return "it ignores strengths"
    if method.needs_overall and job.settings.score is not None:
        return "it learns from the world's score, and ignores strengths"
    return None


def methods_to_tune(tune: Any, jobs: Mapping[str, Job]) -> list[str]:
    """From `compare`'s `tune`: True for all that strengths can change, or a list."""
    if isinstance(tune, bool):
        fitting = [name for name, job in jobs.items() if not why_not_tuned(job)]
        return fitting or list(jobs)  # which are then refused, with the reason
    if not isinstance(tune, Iterable):
        raise WrongType(f"tune must be True, False or a list of methods, not {tune!r}.")
    names = [method_of(method).name for method in ([tune] if isinstance(tune, str) else tune)]
    if absent := [name for name in names if name not in jobs]:
        raise InputError(f"{absent[0]} cannot be tuned, as it is not among the methods: {', '.join(jobs)}.")
    return [name for name in jobs if name in names]


class Search:
    """Finds strengths for the methods of `study`, and never sees that study's seeds."""

    def __init__(self, study: Study, objective: Aim = None, trials: int | None = None) -> None:
        self.study, self.problem = study, study.problem
        self.objective = Objective.of(objective, self.problem, study.settings.score is not None)
        self.trials = None if trials is None else whole("trials", trials, FEWEST_TRIALS, MOST_TRIALS)
        self.compiled = bool(self.problem.compiled)
        self.seed = int(new_stream(study.settings.seed or 0, _SEARCH)[0] >> 33)
        self.eval_steps = study.eval_steps or study.usual_eval_steps
        self.scheduler = replace(study.scheduler, progress=None)

    def compare(
        self, jobs: Mapping[str, Job], names: Sequence[str], hand_written: bool = False
    ) -> tuple[Comparison, dict[str, list[RunResult]]]:
        """Run `jobs`, with a tuned one after each that is in `names`."""
        for name in names:
            if reason := why_not_tuned(jobs[name]):
                raise InputError(f"There is nothing to tune for {name}: {reason}.")
        study, stages = self.study, len(names) + 1

        def stage(done: int) -> Progress | None:
            progress = study.scheduler.progress
            return (lambda share: progress((done + share) / stages)) if progress else None

        found = {name: self.find(jobs[name].settings, stage(done)) for done, name in enumerate(names)}
        every = {}
        for name, job in jobs.items():
            every[name] = replace(job, keep_policy=False)
            if name in found:
                tuned = with_strengths(job.problem, [*found[name].strengths.values()])
                every[tuned_name(name)] = replace(job, problem=tuned)
        learned, others = replace(study, scheduler=replace(study.scheduler, progress=stage(len(names)))).run(every)
        comparison = study.comparison(learned, others, hand_written)
        if measure := comparison.measure:
            for name, each in found.items():
                found[name] = self.objective.judged(each, learned[name], learned[tuned_name(name)], measure)
        return replace(comparison, tuned=found), learned

    def find(self, settings: Settings, progress: Progress | None = None) -> Found:
        from cmaes import CMA

        given = np.log([goal.strength for goal in self.problem.goals])
        usual = min(_TRIALS_PER_GOAL * len(given), _MOST_USUAL_IF_COMPILED if self.compiled else _MOST_USUAL)
        trials = self.trials or (usual // 2 if settings.bootstrap == "shared" else usual)
        size = max(int(np.clip(math.isqrt(trials), 4, 4 + len(given))), trials // _MOST_ROUNDS)
        record = _Trials(self, settings, trials, progress)
        start = self._starting_point(record, given, max(min(len(given), trials // 4), 2))
        strategy = CMA(start, _SPREAD, seed=self.seed, population_size=size)
        while (left := trials - len(record.tried) - _FINALISTS) > 0:
            points = np.array([strategy.ask() for _ in range(min(size, left))])
            merits = record.judge(points)
            if len(points) == size:
                strategy.tell(list(zip(points, -merits, strict=True)))
        # The top of many noisy trials flatters, so the best meet again. A tie goes to the strengths that were given.
        finalists = np.array([given, strategy.mean, *record.leaders(_FINALISTS - 2)])
        winner = _strengths(finalists[record.judge(finalists, final=True).argmax()])
        strengths = dict(zip(self.problem.names, winner.tolist(), strict=True))
        tried, values = np.array(record.tried), np.array(record.values)
        return Found(strengths, self.objective.name, relearned_by(settings), self.seed, tried, values)

    @cached_property
    def measure(self) -> Measure | None:
        if self.objective.name != WORST:
            return None
        runs = 3 if self.compiled else 1
        settings = replace(self.study.settings, seed=self.seed, eval_steps=self.eval_steps, curves=False)
        study = Study(self.problem, settings, runs, self.scheduler)
        jobs = {"untuned": study.job(settings.method, SEVERAL)}  # which also shows whether the world has episodes
        return study.comparison(*study.run(jobs)).measure

    def _starting_point(self, record: "_Trials", given: np.ndarray, count: int) -> np.ndarray:
        """The given strengths or, if they do better, ones that undo the goals' units, which may be far apart."""
        survey = given + np.random.default_rng(self.seed).uniform(-_WIDE, _WIDE, (count, len(given)))
        survey[np.arange(count), np.arange(count)] += 3 * _WIDE  # each goal has its way in turn
        record.judge(survey)
        spans = np.ptp(record.returns, axis=0)
        moved, levelled = spans > 0, given.copy()
        if moved.any():
            levelled[moved] = given[moved].mean() + np.log(spans[moved]).mean() - np.log(spans[moved])
        pair = np.array([levelled, given])
        return pair[record.judge(pair).argmax()]


class _Trials:
    """Runs one method's trials, a round at a time, and keeps the record."""

    def __init__(self, search: Search, settings: Settings, trials: int, progress: Progress | None) -> None:
        self.search, self.trials, self.progress = search, trials, progress
        self.settings = settings = replace(settings, seed=search.seed, eval_steps=0, curves=False)
        self.tried: list[np.ndarray] = []
        self.values: list[float] = []
        self._leaders: list[tuple[float, np.ndarray]] = []  # of each round
        self._kept: list[Any] = [None]
        if relearned_by(settings) != EVERYTHING:
            runs = tuple(range(4 if search.compiled else 1))
            job = Job(search.problem, settings, runs, keep_policy=True)
            self._kept = [result.policy for result in search.scheduler.run_jobs([job])[0]]

    def judge(self, points: np.ndarray, final: bool = False) -> np.ndarray:
        """Each point's merit, on streams that no other round has.

        The final learns anew, as the user will: what a goal with a partial view learns depends on what the agent does.
        """
        search, candidates, objective = self.search, _strengths(points), self.search.objective
        kept = [None] * (4 if search.compiled else 2) if final else self._kept
        batches = [batch for run, each in enumerate(kept) for batch in self._batches(candidates, each, run, len(kept))]
        figures = np.concatenate(search.scheduler.map(try_candidates, batches)).reshape(len(kept), len(points), -1)
        values = objective.value(figures[..., :-1], figures[..., -1], search.measure).mean(axis=0)
        self.returns = figures[..., :-2].mean(axis=0)
        merits = objective.sign * values
        if search.measure:  # the sum breaks ties, so that no goal loses for nothing
            merits -= _TIE_BREAK * search.measure.unhappiness(self.returns).sum(axis=1)
        self.tried.extend(candidates)
        self.values.extend(values)
        self._leaders.append((merits.max(), points[merits.argmax()]))
        if self.progress:
            self.progress(len(self.tried) / self.trials)
        return merits

    def leaders(self, count: int) -> list[np.ndarray]:
        return [point for _, point in sorted(self._leaders, key=lambda leader: -leader[0])[:count]]

    def _batches(self, candidates: np.ndarray, kept: Any, run: int, runs: int) -> list[Candidates]:
        search, settings, learning = self.search, self.settings, self.settings.steps or 0
        eval_steps = max(search.eval_steps // _SCORING_SHARE, 1) if kept else search.eval_steps
        steps = max(learning // _W_SHARE, 1) * (relearned_by(settings) == W_ONLY) if kept else learning
        size = 1
        if search.compiled:
            tables = sum(table.nbytes for table in kept.batch.learners) if kept else _BATCH_BYTES / 4
            size = max(int(min(_BATCH_BYTES / tables, max(_BATCH_STEPS / (steps + eval_steps), 2))), 1)
            size = max(int(GPU_BATCH_BYTES / 4 / tables), 1) if search.scheduler.device == "cuda" else size
        seed = int(new_stream(search.seed, len(self._leaders), run)[0] >> 1)
        loop = search.scheduler.loop(search.problem, steps + eval_steps, runs * len(candidates), SEVERAL)
        settings = replace(settings, seed=seed, eval_steps=eval_steps)
        return [
            Candidates(search.problem, settings, candidates[start : start + size], kept, steps, loop)
            for start in range(0, len(candidates), size)
        ]


def _strengths(points: np.ndarray) -> np.ndarray:
    """Only ratios matter, so the highest is 1. Three digits make what is printed the very thing that was tried."""
    strengths = np.exp((points - points.max(axis=-1, keepdims=True)).clip(-100))
    return np.array([float(f"{each:.3g}") for each in strengths.flat]).reshape(points.shape)
