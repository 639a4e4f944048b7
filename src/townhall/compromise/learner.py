"""The compromise as a `Learner`: what it gives out, and what it keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.baseline import advised
from ..core.intervals import extremes_of, margins_of
from ..core.policy import Policy
from ..core.scale import Scale
from ..core.scores import Score
from ..core.settings import Settings
from ..core.spec import Spec
from ..core.transitions import Transitions
from ..errors import InputError
from ..learners.model_based.learner import ModelBasedLearner
from ..learners.model_based.model import Model
from ..learners.registry import learner_class, name_of, new_learner
from ..learners.warm_up import WarmUp
from .against_baseline import no_worse, with_floors
from .archive import BASELINE
from .by_episodes import measured_points
from .front import points_in
from .outcome import Outcome, Points
from .pairing import gain_over
from .rounds import Rounds
from .solving import solve

_KEPT = "start", "budget", "phase", "round", "solved_at", "model_failed", "leaning", "leaned"
_WARM_UP = "warm-up"


class Compromise(Rounds):
    """The policy whose worst unhappiness over a whole run is least, from any learner's best responses.

    Responses are evaluated in the learner's model while it has one that real episodes bear out, and otherwise in
    episodes. The last tenth of the budget only measures the result, so that its findings do not flatter.
    """

    def start_from(self, logged: Transitions) -> None:
        self.learner.start_from(logged)
        self.warm()

    def best_response(self, weights: np.ndarray) -> Policy:
        return self.learner.warm().best_response(weights)

    def policy(self) -> Policy:
        return self.finish()[0]

    def finish(self) -> tuple[Policy, list[Policy]]:
        """The result, and each goal's own optimum. Asking changes nothing."""
        learner = self.learner.warm()
        if self.stated.limited.any() and not self.episodic:
            raise InputError("A floor that holds in a share of episodes needs episodes, and none has ended.")
        model, choice = self.trusted_model(learner), self.choice
        judged = choice if choice and choice.findings and (model or choice.findings.unexplored is None) else None
        # Until fresh episodes have borne a result out, it is not proved.
        outcome = self._judged(judged, model) if judged else self.choose(learner, model).unproved()
        if (bounds := self.baseline_bounds()) is not None and outcome.findings:
            gain = self._gain() if judged and not model else None
            outcome = no_worse(outcome, self.archive.policy(BASELINE), bounds, self.preferences, self.floored, gain)
        elif self.spec.baseline:  # nothing has been shown to be as good
            outcome = Outcome(
                [advised(self.archive.policy(BASELINE), outcome.members[0])], np.ones(1), None, outcome.optima
            )
        if self.settings.log:  # nothing shows that it came from this very world
            outcome = outcome.unproved()
        policy = outcome.policy(replace(learner.spec, episodic=self.episodic))
        policy.about["learner"] = name_of(learner)
        return policy, outcome.optima

    def model(self) -> Model | None:
        return self.trusted_model(self.learner.warm())

    def points(self) -> Points | None:
        """The Pareto front, or None if too little has been measured."""
        learner = self.learner.warm()
        if isinstance(learner, ModelBasedLearner) and (model := self.trusted_model(learner)):
            solved = solve(model, learner.spec.gammas[0], self.preferences, True, *self.given)
            return points_in(model, learner.spec.gammas[0], solved, learner.policies(model, solved.optima.q))
        measured = self.measurements()
        return (
            measured_points(self.archive, measured, self.episodic) if measured and len(measured.numbers) > 1 else None
        )

    def change_goals(self, spec: Spec, settings: Settings, kept: Sequence[int | None]) -> None:
        """The learner keeps what it knows, and the rounds start anew."""
        self.learner.change_goals(spec, settings, kept)
        self.spec, self.settings = spec, settings
        self.start_over()

    def state(self) -> dict[str, Any]:
        return (
            super().state()
            | {name: getattr(self, name) for name in _KEPT}
            | {
                "learner_name": _WARM_UP if isinstance(self.learner, WarmUp) else name_of(self.learner),
                "learner": self.learner.state(),
                "incumbents": [*self.incumbents.items()],
                "choice": self.choice and self.choice.described(),
                "candidate_stream": self.archive.stream,
                "batch": self.archive.batch,
                "floors": self.preferences.floors,
            }
        )

    def restore(self, state: Mapping[str, Any]) -> None:
        """Into one that was made with the spec as it was then."""
        name, own = state["learner_name"], self.settings.learner
        if name == _WARM_UP:
            self.learner = WarmUp(self.spec, self.settings, self.run, new_learner)
        else:
            kind = learner_class(own if own and name_of(learner_class(own)) == name else name)
            self.learner = kind(self.spec, self.settings, self.run)
        self.learner.restore(state["learner"])
        vars(self).update({name: state[name] for name in _KEPT})
        self.archive.stream, self.archive.batch = tuple(state["candidate_stream"]), state["batch"]
        self.preferences = with_floors(self.stated, self.floored, state.get("floors", self.stated.floors))
        self.incumbents = dict(state["incumbents"])
        self.choice = state["choice"] and Outcome.from_description(state["choice"], self.spec)
        super().restore(state)

    def _gain(self) -> np.ndarray | None:
        """Of the result over the baseline, in the episodes that judged it."""
        archive, reference = self.archive, self.archive.episodes(BASELINE)
        if not all(len(archive.episodes(number)) for number in (BASELINE, *self.incumbents)):
            return None
        gains = [gain_over(archive.episodes(n), reference, archive.firsts.get(n, 0)) for n in self.incumbents]
        return np.array([*self.incumbents.values()]) @ gains

    def _judged(self, choice: Outcome, model: Model | None) -> Outcome:
        """With what its members got since it was made, in place of what was expected, unless that is proved."""
        found, scores, episodic = choice.findings, [*map(self.archive.score, self.incumbents)], self.episodic
        assert found
        samples = min(score.samples(episodic) for score in scores)
        if samples and model and model.complete and (found.exact or found.bound is not None):
            return choice.with_findings(interval=np.array([found.achieved] * 2))
        choice = choice.unproved()
        if samples < 2:
            return choice
        members = np.array([score.mean(episodic)[:-1] for score in scores])
        achieved, extremes = (
            choice.shares @ members,
            extremes_of(map(self.archive.score, range(len(self.archive.rounds))), episodic),
        )
        interval = achieved + margins_of(Score.mixed(choice.shares, scores), episodic, extremes)[:, :-1] * [[-1], [1]]
        scale = Scale(found.best, found.random, found.scale, self.preferences)
        missed = (found.shortfall > 0) | (scale.shortfall(interval[1]) > 0)
        return choice.with_findings(
            achieved=achieved, member_returns=members, interval=interval, shortfall=scale.shortfall(achieved) * missed
        )
