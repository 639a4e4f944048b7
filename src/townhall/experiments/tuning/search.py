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
from ...rules.explorers import TakingTurns
from ...rules.streams import new_stream
from ..jobs import Job, RunResult
from ..measure import Measure
from ..results import Comparison
from ..rollouts import runs_in_batches
from ..scheduling import GPU_BATCH_BYTES, Progress
from ..sharing import plain_job, shares_values
from ..study import Study
from ..tuning_results import WORST, Found, tuned_name
from .objectives import Aim, Objective
from .points import meaning_of, searched_options
from .trials import EVERYTHING, W_ONLY, Candidates, relearned_by, try_candidates, with_point

FEWEST_TRIALS, MOST_TRIALS = 16, 1_000_000
SEVERAL = 3  # methods, as `Scheduler.loop` is told: a loop that is compiled for one search alone seldom pays

_SEARCH = 2**40  # names the search's streams; no run has such a number
_SPREAD = 1.5  # of the first generation, in natural logarithms
_WIDE = 14.0  # of the survey: strengths up to a million times higher or lower
_FINALISTS = 4
_TRIALS_PER_GOAL, _MOST_GOALS_COUNTED, _MOST_USUAL = 32, 6, 48  # the defaults, which keep a search to seconds
_MOST_ROUNDS = 64  # beyond which rounds grow wider, and can fill a GPU
_W_SHARE, _SCORING_SHARE = 16, 4  # with Q kept, a trial learns W and is scored for one in so many of the usual steps
# Runs in a compiled world whose values serve the trials. Twice as many are kept where the goals take turns, as the best
# strengths then differ more between runs, unless each has a W for the whole state.
_KEPT_RUNS = 4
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
        self._shared: list[Any] = []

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
                acting = {option: value for option, value in found[name].acting.items() if value}
                every[tuned_name(name)] = with_point(job, [*found[name].strengths.values()], acting)
        learned, others = replace(study, scheduler=replace(study.scheduler, progress=stage(len(names)))).run(every)
        comparison = study.comparison(learned, others, hand_written)
        if measure := comparison.measure:
            for name, each in found.items():
                found[name] = self.objective.judged(each, learned[name], learned[tuned_name(name)], measure)
        return replace(comparison, tuned=found), learned

    def find(self, settings: Settings, progress: Progress | None = None) -> Found:
        from cmaes import CMA

        given = np.log([goal.strength for goal in self.problem.goals])
        usual = _TRIALS_PER_GOAL * (min(len(given), _MOST_GOALS_COUNTED) + len(searched_options(settings)))
        usual = usual if self.compiled else min(usual, _MOST_USUAL)
        trials = self.trials or (usual // 2 if settings.bootstrap == "shared" else usual)
        record = _Trials(self, settings, trials, progress)
        goals, given = len(given), np.r_[given, np.zeros(len(record.searched))]
        size = max(int(np.clip(math.isqrt(trials), 4, 4 + len(given))), trials // _MOST_ROUNDS)
        start = self._starting_point(record, given, max(min(goals, trials // 4), 2))
        start[goals:] = 1  # from 0, half of the first trials would say nothing about them
        strategy = CMA(start, _SPREAD, seed=self.seed, population_size=size)
        while (left := trials - len(record.tried) - _FINALISTS - bool(record.searched)) > 0:
            points = np.array([strategy.ask() for _ in range(min(size, left))])
            merits = record.judge(points)
            if len(points) == size:
                strategy.tell(list(zip(points, -merits, strict=True)))
        # The top of many noisy trials flatters, so the best meet again. A tie goes to the earlier, and plainer, one.
        plain = [np.r_[strategy.mean[:goals], given[goals:]]] * bool(record.searched)
        finalists = np.array([given, *plain, strategy.mean, *record.leaders(_FINALISTS - 2)])
        winner = len(record.tried) + int(record.judge(finalists, final=True).argmax())
        tried, tried_acting = np.array(record.tried), {name: np.array(each) for name, each in record.acting.items()}
        return Found(
            dict(zip(self.problem.names, tried[winner].tolist(), strict=True)),
            self.objective.name,
            relearned_by(settings),
            self.seed,
            tried,
            np.array(record.values),
            {name: float(each[winner]) for name, each in tried_acting.items()},
            tried_acting,
        )

    def learned(self, settings: Settings) -> list[Any]:
        """Policies whose values serve every trial. The rules that share values share these."""
        if self._shared and shares_values(settings):
            return self._shared
        twice = isinstance(settings.explorer, TakingTurns) and not method_of(settings.method).whole_w
        runs = _KEPT_RUNS * (1 + twice) if runs_in_batches(self.problem, settings) else 1
        job = Job(self.problem, settings, tuple(range(runs)), keep_policy=True)
        [results] = self.scheduler.run_jobs([plain_job(job) if shares_values(settings) else job])
        policies = [result.policy for result in results]
        self._shared = policies if shares_values(settings) else self._shared
        return policies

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
        goals = len(self.problem.goals)
        survey = np.tile(given, (count, 1))
        survey[:, :goals] += np.random.default_rng(self.seed).uniform(-_WIDE, _WIDE, (count, goals))
        survey[np.arange(count), np.arange(count)] += 3 * _WIDE  # each goal has its way in turn
        record.judge(survey)
        record.spans = np.ptp(record.returns, axis=0)
        moved, levelled = np.flatnonzero(record.spans > 0), given.copy()
        if len(moved):
            levelled[moved] = given[moved].mean() + np.log(record.spans[moved]).mean() - np.log(record.spans[moved])
        pair = np.array([levelled, given])
        return pair[record.judge(pair).argmax()]


class _Trials:
    """Runs one method's trials, a round at a time, and keeps the record."""

    def __init__(self, search: Search, settings: Settings, trials: int, progress: Progress | None) -> None:
        self.search, self.trials, self.progress = search, trials, progress
        self.eval_steps = settings.eval_steps or search.eval_steps
        self.settings = settings = replace(settings, seed=search.seed, eval_steps=0, curves=False)
        self.searched = searched_options(settings)
        self.tried: list[np.ndarray] = []
        self.acting: dict[str, list[float]] = {name: [] for name in self.searched}
        self.values: list[float] = []
        self.spans = np.zeros(len(search.problem.goals))  # how far each goal's return can vary
        self._leaders: list[tuple[float, np.ndarray]] = []  # of each round
        self._kept = [None] if relearned_by(settings) == EVERYTHING else search.learned(settings)

    def judge(self, points: np.ndarray, final: bool = False) -> np.ndarray:
        """Each point's merit, on streams that no other round has.

        The final learns anew, as the user will, unless the values depend on no strengths: what a goal with a partial
        view learns depends on who steers.
        """
        search, objective = self.search, self.search.objective
        candidates, acting = meaning_of(points, self.searched, self.spans)
        anew = final and not (shares_values(self.settings) or self.settings.learner == "neural")
        kept = [None] * (max(len(self._kept), _KEPT_RUNS) if search.compiled else 2) if anew else self._kept
        eval_steps = (
            self.eval_steps if final or not kept[0] else max(self.eval_steps // max(len(kept), _SCORING_SHARE), 1)
        )
        batches = [
            batch
            for run, each in enumerate(kept)
            for batch in self._batches(candidates, acting, each, run, len(kept), eval_steps)
        ]
        figures = np.concatenate(search.scheduler.map(try_candidates, batches)).reshape(len(kept), len(points), -1)
        values = objective.value(figures[..., :-1], figures[..., -1], search.measure).mean(axis=0)
        self.returns = figures[..., :-2].mean(axis=0)
        merits = objective.sign * values
        if search.measure:  # the sum breaks ties, so that no goal loses for nothing
            merits -= _TIE_BREAK * search.measure.unhappiness(self.returns).sum(axis=1)
        self.tried.extend(candidates)
        self.values.extend(values)
        for name, by_trial in acting.items():
            self.acting[name].extend(by_trial)
        self._leaders.append((merits.max(), points[merits.argmax()]))
        if self.progress:
            self.progress(len(self.tried) / self.trials)
        return merits

    def leaders(self, count: int) -> list[np.ndarray]:
        return [point for _, point in sorted(self._leaders, key=lambda leader: -leader[0])[:count]]

    def _batches(
        self, candidates: np.ndarray, acting: Mapping[str, np.ndarray], kept: Any, run: int, runs: int, eval_steps: int
    ) -> list[Candidates]:
        search, settings, learning = self.search, self.settings, self.settings.steps or 0
        w_steps = max(learning // (_W_SHARE * max(runs // _KEPT_RUNS, 1)), 1)
        steps = w_steps * (relearned_by(settings) == W_ONLY) if kept else learning
        size = 1
        if runs_in_batches(search.problem, settings):
            tables = sum(table.nbytes for table in kept.batch.learners) if kept else _BATCH_BYTES / 4
            size = max(int(min(_BATCH_BYTES / tables, max(_BATCH_STEPS / (steps + eval_steps), 2))), 1)
            size = max(int(GPU_BATCH_BYTES / 4 / tables), 1) if search.scheduler.device == "cuda" else size
        seed = int(new_stream(search.seed, len(self._leaders), run)[0] >> 1)
        served = runs * (self.trials if kept else len(candidates))  # by the loop that is compiled
        loop = search.scheduler.loop(search.problem, steps + eval_steps, served, SEVERAL)
        settings = replace(settings, seed=seed, eval_steps=eval_steps)
        whole = Candidates(search.problem, settings, candidates, kept, steps, loop, acting)
        return [whole.part(slice(start, start + size)) for start in range(0, len(candidates), size)]
