"""The compromise from a log: candidates are learned from some episodes, and chosen by estimates from others."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.policy import Policy
from ..core.scores import Score
from ..core.settings import Settings
from ..core.spec import Spec
from ..envs.logs.episodes import LoggedEpisodes
from ..learners.model_based.learner import ModelBasedLearner
from ..off_policy.estimator import Estimator, Judged
from . import by_episodes
from .against_baseline import SLACK, with_floors
from .archive import CHANCE, Archive, Measurements
from .drawing import is_better
from .outcome import Outcome
from .solving import solve

MOST_UNSUPPORTED = 0.05  # of a policy's steps: with more, the log cannot vouch for it
MOST_MODELLED = 100_000  # rows that a model of real numbers is fitted to, which bounds its memory
_CALLS = 8_000  # to a candidate, to estimate it
_LEAST_VISITS = 1, 4, 16, 64, 256  # that an action needs in a state, for each plan that is proposed
_STAGES, _ROUNDS = 12, 3  # of a network's updates, each with new steps from the model; and of asking it for responses
_IMAGINED = 10  # steps from the model, for each update
_LEANINGS = 4  # responses in a round, after each of which the weights lean toward the goals that suffered


class LogChoice(NamedTuple):
    """The `outcome`, which is a copy of the logged behaviour unless it `changes` it, and what `chance` would get.

    It cannot change it unless the log is `varied`, as in `Estimator`. It was `learned` from so many episodes.
    """

    outcome: Outcome
    changes: bool
    varied: bool
    learned: int
    chance: Score


class LogArchive(Archive):
    """Its candidates are estimated on held-out episodes. Chance keeps to the actions that those support."""

    def __init__(self, spec: Spec, settings: Settings, estimator: Estimator) -> None:
        self.estimator, self.judged = estimator, list[Judged]()
        super().__init__(spec, 1, estimator.seed)
        self.retired.add(CHANCE)  # as a policy it would not keep to them
        self.logged, self.given = estimator.logged().discounted[:-1], settings.given(spec.goals)
        self.stated, self.floored = settings.preferences(spec.goals), np.array(settings.floored(spec.names))
        self.preferences = with_floors(self.stated, self.floored, self.logged)

    def enter(self, policy: Policy, round: int, least_batch: int = 0) -> int:
        self.judged.append(self.estimator.score(policy if self.candidates else None, _CALLS))
        return super().enter(policy, round, least_batch)

    def score(self, candidate: int) -> Score:
        return self.judged[candidate].modelled

    def episodes(self, candidate: int) -> np.ndarray:
        """Only the log's own are known. They stand in for chance's, as the worst that a lottery may give away."""
        return self.estimator.returns[: None if candidate == CHANCE else 0] + self.estimator.rest

    def supported(self, always: int) -> Measurements:
        """Of the candidate `always` and all that keep to the log, on a scale that the others have a part in."""
        beyond = {number for number, each in enumerate(self.judged) if each.unsupported > MOST_UNSUPPORTED}
        self.retired = {CHANCE}
        everyone = self.measurements(True, self.stated, *self.given)
        assert everyone
        slack = SLACK * (everyone.scale.best - everyone.scale.random).clip(0)
        self.preferences = with_floors(self.stated, self.floored, self.logged - slack)
        everyone = self.measurements(True, self.preferences, *self.given)
        self.retired |= beyond - {always}
        measured = self.measurements(True, self.preferences, *self.given)
        assert everyone and measured
        return replace(measured, scale=everyone.scale)


def choose_from(
    episodes: LoggedEpisodes, held_out: Estimator, settings: Settings, progress: Callable[[float], None]
) -> LogChoice:
    """The best result if it beats the logged behaviour, and otherwise a copy of that."""
    spec = held_out.spec
    archive = LogArchive(spec, settings, held_out)
    copy = (_enter_plans if held_out.log.countable else _enter_networks)(archive, episodes, settings, progress)
    measured = archive.supported(copy)
    outcome = by_episodes.measured_outcome(archive, measured, settings.lottery, True)
    changes = held_out.varied and _beats_the_log(archive, measured, settings.lottery)
    if not changes:
        only = archive.policy(copy)
        outcome = replace(outcome, members=[only], shares=np.ones(1))
        outcome = outcome.with_findings(shares=np.ones(1), whims=None, stepwise=only.stepwise, lottery_gain=None)
    if not held_out.varied:
        outcome = outcome.with_findings(undetermined=np.isnan(archive.given).any(axis=0))
    return LogChoice(outcome, changes, held_out.varied, len(episodes), archive.score(CHANCE))


def _beats_the_log(archive: LogArchive, measured: Measurements, lottery: bool | None) -> bool:
    """By a standard error, among the goals that are determined; or by coming nearer a floor that the log misses."""
    shares = by_episodes.chosen_shares(archive, measured, lottery, True)
    divisor = np.where(measured.scale.undetermined, np.inf, measured.scale.divisor)
    scale, logged = replace(measured.scale, divisor=divisor, preferences=archive.preferences), archive.logged
    clearly = scale.shortfall(logged).any() or scale.worst(shares @ measured.hoped(-1)) < scale.worst(logged)
    return bool(clearly) and is_better(scale, shares @ measured.returns, logged, 0)


def _enter_plans(
    archive: LogArchive, episodes: LoggedEpisodes, settings: Settings, progress: Callable[[float], None]
) -> int:
    """Plans that keep to the actions taken often enough in each state, or to its usual one (Laroche et al., 2019).

    Returns the candidate that copies the logged behaviour.
    """
    learner = ModelBasedLearner(archive.spec, settings)
    learner.update(episodes.transitions())
    model, gamma, copy = learner.model(), archive.spec.gamma, CHANCE
    assert model.evidence
    visits, given = model.evidence.visits[:, :, 0], archive.given
    usual = visits.argmax(axis=1)
    masks = [
        model.usable & ((visits >= least) | (np.arange(model.actions) == usual[:, None])) for least in _LEAST_VISITS
    ]
    for count, usable in enumerate({mask.tobytes(): mask for mask in masks}.values()):
        solved = solve(replace(model, usable=usable), gamma, archive.preferences, settings.lottery, *given)
        policies = learner.policies(model, solved.optima.q)
        outcome = Outcome.of(solved, policies)
        if not count:
            given = [solved.scale.best, solved.scale.random]
            chances = visits / np.maximum(visits.sum(axis=1, keepdims=True), 1)
            drawn = None if settings.lottery is False or np.isin(chances, (0, 1)).all() else chances
            weights = outcome.members[0].parameters["weights"]
            copy = archive.enter(policies.of(usual[None], np.zeros(1, np.int32), weights, drawn), 0)
        for policy in *outcome.members, *outcome.optima:
            archive.enter(policy, 0)
        progress((count + 1) / len(_LEAST_VISITS))
    return copy


def _enter_networks(
    archive: LogArchive, episodes: LoggedEpisodes, settings: Settings, progress: Callable[[float], None]
) -> int:
    """Rounds of column generation, with more updates before each. Returns the candidate that copies the log.

    Values that are learned from a log alone go wild for actions that it seldom shows. So the networks also learn from
    their own play in a model of these episodes (Sutton, 1991; Yu et al., 2021), which is not the one that judges them.
    """
    from ..learners.neural.offline import OfflineLearner
    from ..off_policy.counterfactual import Counterfactuals

    learner, priorities = OfflineLearner(archive.spec, settings, episodes.transitions()), archive.stated.priorities
    if not archive.estimator.varied:
        for _ in range(_STAGES):
            learner.rehearse(1 / _STAGES)
        return archive.enter(learner.copy_of_log(), 0)
    some = learner.random.permutation(len(episodes))[: 1 + int(MOST_MODELLED / episodes.lengths.mean())]
    model = Counterfactuals(episodes.picked(some), archive.spec, learner.random)
    leaning, copy = priorities / priorities.sum(), CHANCE
    for stage in range(1, _STAGES + 1):
        learner.update(model.transitions(learner.explore_many, _IMAGINED * learner.updates // _STAGES, learner.random))
        learner.rehearse(1 / _STAGES)
        progress(stage / _STAGES)
        if stage % (_STAGES // _ROUNDS):
            continue
        copy = archive.enter(learner.copy_of_log(), stage)
        by_episodes.enter_responses(learner, archive, archive.supported(copy), leaning, stage)
        scale, units = (measured := archive.supported(copy)).scale, measured.units
        for _ in range(_LEANINGS if len(leaning) > 1 else 0):
            response = archive.enter(learner.best_response(leaning / units), stage)
            leaning = by_episodes.leaned(leaning, archive.score(response).discounted[:-1], scale)
        for policy in learner.near_the_log(leaning / units):
            archive.enter(policy, stage)
        learner.focus(by_episodes.focus_on(archive, archive.supported(copy), leaning))
    return copy
