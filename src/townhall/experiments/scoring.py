"""Scoring on fresh episodes, with random streams that learning never used. Scores are in the goals' own units."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.baseline import Baseline
from ..core.mixture import Constant, Mixture, steps_by_member
from ..core.policy import Policy
from ..core.progress import Watch
from ..core.rewards import RewardReader
from ..core.scores import Score
from ..core.scoring import Evaluation
from ..core.settings import Settings
from ..core.spec import Spec
from ..core.statistics import BATCH, KEPT_EPISODES, horizon_of
from ..core.turns import NEVER, PolicyTurn
from ..envs.rollouts import HandWritten
from ..learners.tabular.batch import Batch
from ..learners.tabular.policy import TabularPolicy
from ..learners.tabular.rollout import BatchRollout
from ..rules.streams import SCORING_WORLD_STREAM
from .problem import Problem
from .rollouts import batch_rollout, new_batch, rollout_of, run_to

# An episode without a time limit is cut only when it seems not to end: it has taken _ENDLESS steps, and ten times
# the longest that was seen while learning. Later ones are cut sooner, once what is left of them counts for nothing.
_ENDLESS, _OUTLASTS = 10_000, 10
_NOTHING_LEFT, _SHORTEST_CUT, _LONGEST_CUT = 1e-5, 100, 100_000
_LIVES, _FEWEST_LIVES = 200, 4  # lives are as long as they can be, while enough layouts are met for an interval
_KEPT_IN_A_BATCH = 500  # episodes of each run, of which there can be thousands
_MEMBER = 2**22  # names the streams of a lottery's members
_SHORTEST_TURN, _LONGEST_TURN = 50, 500  # steps: worth sending to a worker, and not long for the others to wait for


class _EvaluationInTurns(Evaluation):
    """Of `steps` steps. See `TurnRollout`."""

    def __init__(self, policy: Policy, batch: int, steps: int) -> None:
        super().__init__(policy, batch, KEPT_EPISODES)
        self.steps = steps

    def hand_out(self, count: int, episode: float) -> list[PolicyTurn]:
        length = int(np.clip(self.steps // count, _SHORTEST_TURN, _LONGEST_TURN))
        left = self.steps - self.statistics.counts["steps"][0]
        return [PolicyTurn(self.policy, length)] * math.ceil(left / max(length, episode))

    def take_up(self, turn: PolicyTurn) -> bool:
        return True

    def advised(self, action: Any) -> None:
        """Who chose an action makes no difference to a score."""


def score_policy(
    problem: Problem, settings: Settings, policy: Policy, run: int, watch: Watch | None = None, *purpose: int
) -> Score:
    """For `settings.eval_steps` steps, and on to the end of the episode. A lottery's members are scored one by one."""
    steps, spec = settings.eval_steps, policy.spec
    assert steps and settings.seed is not None
    if isinstance(policy, Mixture) and spec.episodic and not policy.stepwise:
        scores = []
        for number, (member, share) in enumerate(zip(policy.members, steps_by_member(policy.shares), strict=True)):
            member, own = member.fork(), replace(settings, eval_steps=int(np.ceil(share * steps)))
            member.spec, member.about = spec, policy.about
            scores.append(score_policy(problem, own, member, run, watch, *purpose, _MEMBER + number))
        return Score.mixed(policy.shares, scores)
    senses = None if spec.baseline or not problem.compiled else tuple(problem.compiled.senses.values())
    if isinstance(policy, TabularPolicy) and senses and spec.sizes == senses:
        batch = policy.batch.copy(tables=False)
        batch.seed, batch.runs = settings.seed, (run,)
        return score_batch(problem, settings, batch, "general", watch, *purpose)[0]
    episodic = spec.episodic or problem.world.max_steps is not None
    life = 0 if episodic or not (spec.sizes and policy.fork().compiled()) else _life(problem, steps)
    evaluation = _EvaluationInTurns(policy.fork(settings.seed, run, *purpose), life or BATCH, steps)
    cuts = (
        _cuts(problem, spec, policy.about.get("longest_episode", 0))
        if episodic and not problem.world.max_steps
        else (NEVER, NEVER)
    )
    stream = settings.seed, run, SCORING_WORLD_STREAM, *purpose
    rewards = RewardReader(problem.goals, settings.score)
    rollout = rollout_of(problem, replace(spec, life=life), evaluation, rewards, stream, cuts, in_turns=episodic)
    run_to(rollout, steps, watch, finish_episode=episodic)
    return _without_lives(evaluation.score().in_own_units(problem.signs), life)


def score_batch(
    problem: Problem, settings: Settings, batch: Batch, loop: str, watch: Watch | None = None, *purpose: int
) -> list[Score]:
    """Each run's, leaving `batch` as it is."""
    rollout, life = _played(problem, settings, batch, loop, watch, _KEPT_IN_A_BATCH, *purpose)
    return [_without_lives(score, life) for score in rollout.take_scores()]


def batch_means(problem: Problem, settings: Settings, batch: Batch, loop: str, watch: Watch) -> np.ndarray:
    """A row per run: the means of its score, and whether they are per episode. A GPU outruns the making of `Score`s."""
    rollout, life = _played(problem, settings, batch, loop, watch, 0)
    statistics = rollout.worlds.statistics
    episodic = _met_an_end(statistics.counts["episodes"], statistics.counts["steps"], life)
    return np.hstack([np.where(episodic, *statistics.means()), episodic])


def _played(
    problem: Problem, settings: Settings, batch: Batch, loop: str, watch: Watch | None, kept: int, *purpose: int
) -> tuple[BatchRollout, int]:
    rollout = batch_rollout(problem, batch.copy(tables=False), loop)
    life = _life(problem, settings.eval_steps or 0)
    rollout.begin_scoring(_cuts(problem, batch.spec, 0)[0], life, kept, *purpose)
    rollout.run(settings.eval_steps or 0, watch, finish_episode=True)
    return rollout, life


def score_chance(
    problem: Problem,
    settings: Settings,
    runs: Sequence[int],
    loop: str,
    episodic: bool,
    longest: int,
    watch: Watch | None = None,
) -> list[Score]:
    settings = replace(settings, method="random", bootstrap="own", explorer=Settings().settled().explorer)
    if problem.compiled:
        return score_batch(problem, settings, new_batch(problem, settings, runs, blind=True), loop)
    chance = Constant(replace(problem.spec(settings, blind=True), episodic=episodic), {"action": -1})
    chance.about["longest_episode"] = longest
    return [score_policy(problem, settings, chance, run, watch) for run in runs]


def score_baseline(
    problem: Problem,
    settings: Settings,
    runs: Sequence[int],
    episodic: bool,
    longest: int = 0,
    watch: Watch | None = None,
) -> list[Score]:
    spec = replace(problem.spec(settings, blind=True), episodic=episodic, baseline=settings.baseline)
    baseline = Baseline(spec, {})
    baseline.about["longest_episode"] = longest
    return [score_policy(problem, settings, baseline, run, watch) for run in runs]


def score_hand_written(problem: Problem, settings: Settings, runs: Sequence[int]) -> list[Score]:
    """Of a compiled world's own controller."""
    controller = HandWritten(problem.spec(settings, blind=True), {"world": problem.world})
    return [score_policy(problem, settings, controller, run) for run in runs]


def _life(problem: Problem, steps: int) -> int:
    """The steps to score in each layout, which make one sample; 0 for a single life. A power of two."""
    if not problem.life or steps < _FEWEST_LIVES * problem.life:
        return 0
    return max(1 << (steps // _LIVES).bit_length() >> 1, problem.life)


def _without_lives(score: Score, life: int) -> Score:
    return score if _met_an_end(score.episodes, score.steps, life) else replace(score, episodes=0)


def _met_an_end(episodes: Any, steps: Any, life: int) -> Any:
    """The end of a life was counted as that of an episode, but is none."""
    return episodes > (steps // life if life else 0)


def _cuts(problem: Problem, spec: Spec, longest: int) -> tuple[int, int]:
    slowest = spec.gammas.max()
    short = _ENDLESS if slowest == 1 else int(np.clip(horizon_of(slowest, _NOTHING_LEFT), _SHORTEST_CUT, _LONGEST_CUT))
    return max(short, _ENDLESS, _OUTLASTS * longest, 2 * problem.table.states if problem.table else 0), short
