"""`train` and `evaluate` on a log, with no simulator."""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ..agent.saving import labelled
from ..compromise.by_log import MOST_MODELLED, LogChoice, choose_from
from ..core.actions import ContinuousActions
from ..core.baseline import Baseline
from ..core.findings import Findings
from ..core.goals import goals_of
from ..core.intervals import Estimate, extremes_of, margins_of
from ..core.mixture import Mixture
from ..core.policy import Policy
from ..core.scale import Scale
from ..core.settings import BASELINE, Settings
from ..envs.logs.episodes import LoggedEpisodes
from ..envs.logs.log import Log
from ..errors import InputError
from ..off_policy.counted import CountedEstimator
from ..off_policy.estimator import Estimator, Judged
from .jobs import RunResult
from .log_results import LogComparison, LogEvidence, LogRun
from .measure import Measure
from .method_results import MethodResult

_FEWEST_EPISODES = 20
_HELD_OUT = 0.25  # of the episodes, to choose by; and as many again for the final estimates
_CALLS = 60_000  # to a policy, for its final estimate
_LEARNING = 0.85  # of the time
_SPLIT, _CHOOSING, _JUDGING = range(3)  # name random streams
_ANY = 1e30  # a bound on a function's continuous action
_USED = {"minimize", "priorities", "tolerances", "floors", "steps", "seed", "gamma", "lottery", "best", "random"}
_HARMLESS = {"method", "curves", "device", "progress", "workers"}


class LogStudy:
    """The log's episodes are shuffled. The first are kept for the final estimates, and the next to choose by."""

    def __init__(self, log: Log, given: Settings) -> None:
        _check(log, given)
        self.log, self.began, self.progress = log, time.perf_counter(), given.progress or (lambda share: None)
        self.settings = replace(given.settled(log.episodes.steps), baseline=log)
        goals = goals_of(log.goals, minimize=given.minimize)
        assert self.settings.gamma is not None and self.settings.seed is not None
        self.spec, self.episodes, self.seed = (
            log.spec(goals, self.settings.gamma),
            log.signed(goals),
            self.settings.seed,
        )
        if self.settings.preferences(goals).limited.any():
            raise InputError("A log gives estimates of mean returns only, so a floor on episodes needs a simulator.")
        self.settings.given(goals)
        self.held_out = self._as_many_as(_HELD_OUT * self.episodes.steps)

    def order(self, seed: int) -> np.ndarray:
        return np.random.default_rng([seed, _SPLIT]).permutation(len(self.episodes))

    def choose(self) -> LogChoice:
        choosing, learning = np.split(self.order(self.seed)[self.held_out :], [self.held_out])
        kept = max(int((self.episodes.lengths[learning].cumsum() <= (self.settings.steps or 0)).sum()), 1)
        estimator = self.estimator(self.episodes.picked(choosing), _CHOOSING)
        return choose_from(
            self.episodes.picked(learning[:kept]),
            estimator,
            self.settings,
            lambda done: self.progress(_LEARNING * done),
        )

    def estimator(self, episodes: LoggedEpisodes, purpose: int) -> Estimator:
        if self.log.countable:
            return CountedEstimator(self.log, episodes, self.spec, (self.seed, purpose))
        from ..off_policy.replayed import ReplayEstimator  # which brings JAX

        return ReplayEstimator(self.log, episodes, self.spec, (self.seed, purpose))

    def judging(self, policy: Policy) -> Estimator:
        """On the episodes that had no part in making `policy`."""
        made_from = policy.about.get("log", {})
        if made_from.get("digest") == self.log.digest:
            unused = self.order(policy.about["seed"])[: made_from["held_out"]]
        else:
            unused = self.order(self.seed)[: self._as_many_as(self.episodes.steps)]
        return self.estimator(self.episodes.picked(unused), _JUDGING)

    def comparison(
        self, name: str, policy: Policy, judged: Judged, estimator: Estimator, choice: LogChoice, trained: bool
    ) -> LogComparison:
        spec, settings, found = self.spec, self.settings, choice.outcome.findings
        assert found and found.undetermined is not None
        scores = {name: judged.score, BASELINE: estimator.logged(), "random": choice.chance}
        given = ~np.isnan(settings.given(spec.goals))
        best = np.where(given[0], found.best, np.max([found.best, *(s.discounted[:-1] for s in scores.values())], 0))
        scale = Scale.of(best, found.random, settings.preferences(spec.goals), np.where(found.undetermined, np.inf, 0))
        scores = {row: score.in_own_units(spec.signs) for row, score in scores.items()}
        extremes = extremes_of(scores.values(), True)
        measure = Measure(
            **vars(scale.in_own_units(spec.signs)) | {"undetermined": ~scale.counted & ~given.all(axis=0)},
            kinds=tuple("given" if flag else "best found" for flag in given[0]),
            episodic=True,
            lower_limit=np.zeros(len(best), bool),  # every best is one, which the notes say
            chance=Estimate(
                spec.signs * found.random, *margins_of(scores["random"], True, extremes)[:, :-1] * ~given[1]
            ),
            extremes=extremes,
        )
        runs = {row: [RunResult(score, policy=policy)] for row, score in scores.items()}
        results = {row: MethodResult.of(row, each, measure, False, False) for row, each in runs.items()}
        if estimator.horizon < self.episodes.horizon:  # the plain totals would lack the rest
            length = float(self.episodes.lengths.mean())
            results = {row: replace(result, totals=None, length=length) for row, result in results.items()}
        described = {key: getattr(settings, key) for key in ("gamma", "steps", "lottery", "seed")} | {"seeds": 1}
        described["learner"] = "model-based" if self.log.countable else "neural"
        if floored := [*compress(spec.names, settings.floored(spec.names))]:
            described["baseline_floors"] = floored
        evidence = LogEvidence(
            {"learning": choice.learned, "choosing": self.held_out, "estimates": len(estimator.episodes)},
            estimator.variety,
            estimator.varied and choice.varied,
            judged.unsupported,
            choice.changes if trained else None,
        )
        seconds = time.perf_counter() - self.began
        return LogComparison(self.log.name, spec.names, results, measure, described, seconds, evidence=evidence)

    def _as_many_as(self, rows: float) -> int:
        """The episodes that hold about so many rows, or as many as an estimate can use."""
        rows = rows if self.log.countable else min(rows, MOST_MODELLED)
        return max(round(rows / self.episodes.lengths.mean()), int(_HELD_OUT * _FEWEST_EPISODES))


def train_on_log(log: Log, given: Settings) -> LogRun:
    study = LogStudy(log, given)
    choice = study.choose()
    policy = labelled(choice.outcome.policy(study.spec), study.settings, 0, True)
    policy.about |= {"world": log.name, "log": {"digest": log.digest, "held_out": study.held_out}}
    estimator = study.judging(policy)
    comparison = study.comparison("compromise", policy, estimator.score(policy, _CALLS), estimator, choice, True)
    policy.about["learner"] = comparison.settings["learner"]
    assert policy.findings
    policy.findings = _with_final_estimates(policy.findings, comparison, policy, estimator)
    study.progress(1.0)
    return LogRun(policy, comparison)


def evaluate_on_log(policy: Policy | Callable[[Any], Any], log: Log, options: dict[str, Any], name: str) -> LogRun:
    """`name` is that of a function's row."""
    if isinstance(policy, Policy):
        options = {"gamma": policy.spec.gamma} | options
        if options.get("minimize") is None:
            named = set(policy.spec.names) == set(log.goals) or len(policy.goals) != len(log.goals)
            goals = zip(policy.spec.names if named else log.goals, policy.goals, strict=True)
            options["minimize"] = [name for name, goal in goals if goal.minimize and name in log.goals]
        name = policy.about.get("method", policy.kind)
    study = LogStudy(log, Settings(**options))
    if not isinstance(policy, Policy):
        actions = log.actions
        if isinstance(actions, ContinuousActions):  # the log's bounds are only those of what it happens to hold
            actions = replace(actions, low=(-_ANY,) * len(actions.low), high=(_ANY,) * len(actions.low))
        spec = replace(study.spec, baseline=policy, actions=actions)
        policy = labelled(Baseline(spec, {}), replace(study.settings, method=name), 0, True)
    if hasattr(policy.spec.baseline, "reset") and not isinstance(policy.spec.baseline, Policy):
        raise InputError("A controller that keeps state cannot be scored on a log. Put that state in the observation.")
    estimator = study.judging(policy)
    judged = estimator.score(policy, _CALLS)
    comparison = study.comparison(name, policy, judged, estimator, study.choose(), False)
    study.progress(1.0)
    return LogRun(policy, comparison)


def _with_final_estimates(found: Findings, comparison: LogComparison, policy: Policy, estimator: Estimator) -> Findings:
    """In place of those that it was chosen by, which flatter."""
    returns, measure, signs = comparison["compromise"].returns, comparison.measure, policy.spec.signs
    assert measure
    members = policy.members if isinstance(policy, Mixture) else []
    by_member = [signs * estimator.score(member, _CALLS).score.discounted[:-1] for member in members]
    hoped = (signs * returns.bounds()).max(axis=0)
    scale = Scale(found.best, found.random, found.scale, measure.preferences)
    return replace(
        found,
        best=measure.best,
        scale=measure.divisor,
        undetermined=np.asarray(measure.undetermined),
        achieved=returns.mean,
        interval=np.array(returns.bounds()),
        member_returns=np.array(by_member or [returns.mean]),
        plain_returns=found.plain_returns if members or policy.stepwise else returns.mean,
        baseline=comparison[BASELINE].returns.mean,
        shortfall=scale.shortfall(signs * returns.mean) * (scale.shortfall(hoped) > 0),
    )


def _check(log: Log, given: Settings) -> None:
    if given.method != "compromise":
        raise InputError(f"Only the compromise learns from a log, and {given.method_name} needs a simulator.")
    if given.baseline is not None:
        raise InputError("A log's own behaviour is the baseline. To score your rule on the log, use evaluate.")
    if given.goals is not None:
        raise InputError("A log's goals are the columns that Log(goals=...) names. Leave goals out here.")
    given = replace(given, eval_steps=given.eval_steps or None)  # 0 asks for no steps, and none are taken
    for field in dataclasses.fields(given):
        if field.name not in _USED | _HARMLESS and getattr(given, field.name) not in (field.default, {}):
            raise InputError(f"{field.name} is for a simulator, and means nothing for a log. Leave it out.")
    if len(log.episodes) < _FEWEST_EPISODES:
        raise InputError(
            f"The log has {len(log.episodes)} episode{'s' * (len(log.episodes) > 1)}, and {_FEWEST_EPISODES} are "
            "needed, since some must be held out. Cut a long one into stretches, such as days."
        )
