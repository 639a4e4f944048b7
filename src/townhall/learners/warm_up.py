"""The first steps, which show what the observations are like. They are random, and are kept to be learned from."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.grid import SCALE, fitted_grid
from ..core.layout import FEW_STATES
from ..core.learner import Learner
from ..core.mixture import Constant
from ..core.policy import Policy
from ..core.settings import Settings
from ..core.spec import Spec
from ..core.transitions import Transitions
from ..errors import InputError
from ..rules.streams import LEARNER_STREAM, below, run_streams

_MOST_STEPS, _SHARE = 2_000, 0.1  # of the budget
_USUAL_STEPS, _USUAL_BUDGET = 1_000, 100_000  # taken for a run of no set length
_OWN_STREAM = 2**20  # so that the learner does not draw the same numbers again
_FEWEST_COMPARED = 40  # observations: fewer show nothing
_CHANCE_MEETINGS = 0.02  # the share of observations that may recur although a table is of no use


def needs_warm_up(spec: Spec, settings: Settings) -> bool:
    """Real numbers need their ranges. The compromise must also know whether a table can serve, before it picks one."""
    if spec.actions.continuous:  # no table can
        return False
    choosing = settings.method_name == "compromise" and settings.learner is None and spec.sizes is None
    return any(feature.real for feature in spec.layout.features) or (choosing and not _is_small(spec, settings))


def _is_small(spec: Spec, settings: Settings) -> bool:
    return 0 < spec.declared_states <= max((settings.steps or _USUAL_BUDGET) * _SHARE, FEW_STATES)


class WarmUp(Learner):
    """Once it is `done`, `warm` gives the learner that `build` makes for what was seen, taught those steps.

    `build` is told whether observations recur often enough for a table.
    """

    def __init__(
        self, spec: Spec, settings: Settings, run: int, build: Callable[[Spec, Settings, int, bool], Learner]
    ) -> None:
        super().__init__(spec, settings, run)
        self.stream = run_streams(self.seed, [run], LEARNER_STREAM, _OWN_STREAM)[0]
        self.build, self.kept, self.steps = build, list[Transitions](), 0
        self.length = min(_MOST_STEPS, max(int(settings.steps * _SHARE), 1)) if settings.steps else _USUAL_STEPS
        self.ends: list[int] = []  # how many of `kept` there were at each episode's end
        self.logged = False  # whether they come from a log

    @property
    def done(self) -> bool:
        return self.steps >= self.length

    def explore(self, observation: np.ndarray, legal: np.ndarray | None) -> int:
        options = range(self.spec.actions.count) if legal is None else np.flatnonzero(legal)
        with np.errstate(over="ignore"):  # the stream wraps around
            return int(options[below(self.stream, len(options))])

    def exploring_policy(self) -> Policy | None:
        """Only where a network is likely to follow, so that tables learn the same however their world is given."""
        return Constant(self.spec, {"action": -1}) if any(each.real for each in self.spec.layout.features) else None

    def update(self, transitions: Transitions) -> None:
        self.kept.append(transitions.copy())
        self.steps += transitions.steps

    def start_from(self, logged: Transitions) -> None:
        """A log serves as the whole warm-up."""
        self.kept, self.logged = [logged], True

    def end_episode(self) -> None:
        self.ends.append(len(self.kept))

    def policy(self) -> Policy:
        return self.warm().policy()

    def warm(self) -> Learner:
        if not self.kept:
            raise InputError("Nothing has been learned yet: call act() and observe() first.")
        steps, features = Transitions.joined(self.kept), self.spec.layout.features
        samples = np.vstack([steps.observation, steps.next_observation[~steps.terminated]])[:, : len(features)]
        spec = self.spec.with_grid(fitted_grid(features, samples, self.settings.bins))
        recur = spec.tilings > 1 or self._observations_recur(steps, spec)
        if not recur:  # whole numbers over a wide range are then tiled, as real ones are
            features = [replace(feature, real=True) for feature in features]
            spec = self.spec.with_grid(fitted_grid(features, samples, self.settings.bins))
        learner, ends = self.build(spec, self.settings, self.run, recur), set(self.ends)
        for count, transitions in enumerate(self.kept, 1):
            (learner.start_from if self.logged else learner.update)(transitions)
            if count in ends:
                learner.end_episode()
        return learner

    def state(self) -> dict[str, Any]:
        return {
            "steps": Transitions.joined(self.kept)._asdict() if self.kept else None,
            "ends": self.ends,
            "stream": self.stream,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        steps = Transitions(**state["steps"]) if state["steps"] else Transitions.zeros(self.spec, 0)
        self.kept = [steps.rows(slice(step, step + 1)) for step in range(steps.steps)]
        self.steps, self.ends, self.stream = steps.steps, list(state["ends"]), state["stream"].copy()

    def _observations_recur(self, steps: Transitions, spec: Spec) -> bool:
        """Whether enough late observations were seen in early episodes that, over the budget, most would be met again.

        That fails with an id, or a counter over a wide range. Episodes' first steps are left out: they are often alike.
        """
        budget, ended = self.settings.steps or _USUAL_BUDGET, steps.terminated | steps.truncated
        if _is_small(spec, self.settings) or (spec.grid[:, SCALE] != 1).any():
            return True
        episodes, places = np.cumsum(ended) - ended, np.arange(steps.steps)
        later = np.r_[False, ~ended[:-1]] if ended.mean() < 0.5 else places >= 0
        early, late = later & (places < 0.4 * steps.steps), later & (places >= 0.6 * steps.steps)
        if ended.any() and early.any():
            late &= episodes > episodes[early][-1]
        if min(early.sum(), late.sum()) < _FEWEST_COMPARED:
            return True
        met = {row.tobytes() for row in steps.observation[early]}
        share = np.mean([row.tobytes() in met for row in steps.observation[late]])
        return bool(share >= max(early.sum() / budget, _CHANCE_MEETINGS))
