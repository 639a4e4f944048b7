"""Trying several sets of strengths on one run, with as little learning as the method allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..control.designing import signs_of
from ..control.learner import reward_reader
from ..control.policy import Frozen, Policy
from ..envs.compiled import CompiledWorld
from ..learning.lives import Lives
from ..learning.mind import LED, Lottery, Mind
from ..learning.population import AGENT, WORLD, Population
from ..learning.scores import Score
from ..learning.settings import Settings
from .in_compiled import CompiledArena
from .in_gymnasium import Episodes, GymnasiumArena
from .jobs import Job, Watch
from .problem import Problem

# What a change of strengths makes a method learn again.
NOTHING, W_ONLY, EVERYTHING = "nothing", "W", "everything"


def relearned_by(settings: Settings) -> str:
    """A goal that bootstraps on its own best action learns values that strengths only multiply."""
    if settings.bootstrap == "shared" or settings.method.needs_overall:
        return EVERYTHING
    return W_ONLY if settings.method.family == LED else NOTHING


def with_strengths(problem: Problem, strengths: Sequence[float]) -> Problem:
    goals = (replace(goal, strength=float(each)) for goal, each in zip(problem.goals, strengths, strict=True))
    return replace(problem, goals=tuple(goals))


@dataclass(frozen=True, eq=False)
class Trials:
    """All `candidates[trial, goal]` meet the same random streams, so that luck favours none of them."""

    problem: Problem
    settings: Settings
    seed: int
    candidates: np.ndarray
    kept: Policy | None  # whose Q serves every candidate
    steps: int  # of learning, for each candidate
    eval_steps: int
    loop: str

    @property
    def work(self) -> int:
        return len(self.candidates) * (self.steps + self.eval_steps)


def run_trials(trials: Trials, watch: Watch) -> np.ndarray:
    """A row per trial: each goal's return, the overall score, and whether these are per episode, not per step."""
    compiled = isinstance(trials.problem.world, CompiledWorld)
    scores = _side_by_side(trials, watch) if compiled else [_alone(trials, each, watch) for each in trials.candidates]
    return np.array([[*score.mean(score.episodes > 0), score.episodes > 0] for score in scores])


def _side_by_side(trials: Trials, watch: Watch) -> list[Score]:
    arena, count = CompiledArena(trials.problem), len(trials.candidates)
    if trials.kept:
        population = _rescaled(trials, trials.kept, trials.candidates)
    else:
        population = arena.population(trials.settings, trials.seed, [0] * count)
        _set_strengths(population, trials.problem, trials.candidates)
    lives = Lives(arena.world, population, trials.loop)
    if trials.steps:
        lives.live(trials.steps, watch)
    lives.begin_scoring(trials.problem.horizon(trials.settings.gamma))
    lives.live(trials.eval_steps, watch, overtime=lives.bodies.max_steps)
    return [Score.of(population, trial) for trial in range(count)]


def _alone(trials: Trials, strengths: np.ndarray, watch: Watch) -> Score:
    problem, kept = with_strengths(trials.problem, strengths.tolist()), trials.kept
    arena = GymnasiumArena(problem)
    if not kept:
        score = arena.run(Job(problem, trials.settings, trials.seed, (0,), trials.eval_steps), watch)[0].score
        assert score
        return score
    population = _rescaled(trials, kept, strengths[None])
    if trials.steps:
        paying = reward_reader(problem.goals, trials.settings, problem.score)
        actor = Frozen(population, kept.seeing, kept.grid, kept.actions, paying)  # the population still learns
        Episodes(arena.world.env, actor, (trials.seed, population.runs[0], WORLD)).live(trials.steps, watch)
    policy = Policy(population, kept.seeing, kept.grid, kept.actions)
    return arena.score_policy(policy, trials.seed, trials.eval_steps, watch)


def _rescaled(trials: Trials, kept: Policy, candidates: np.ndarray) -> Population:
    """A copy of what was learned for each candidate, about to start a new life, with W forgotten."""
    population, count = kept.population.copy(tables=False), len(candidates)
    *tables, lottery = population.minds
    population.minds = Mind._make(
        [*(table.repeat(count, axis=0) for table in tables), Lottery(*(part.repeat(count, axis=0) for part in lottery))]
    )
    population.seed, population.runs = trials.seed, population.runs * count
    minds = population.minds
    minds.stream[:], minds.w[:] = population.streams(AGENT), 0
    minds.run["age"] = minds.run["under_way"] = 0
    minds.run["w_after"], minds.run["w_cooling"] = minds.run["step"], max(trials.steps, 1)
    _set_strengths(population, trials.problem, candidates)
    return population


def _set_strengths(population: Population, problem: Problem, candidates: np.ndarray) -> None:
    population.minds.tally["weight"][:, :-1] = candidates * signs_of(problem.goals)
    if not population.settings.method.sole:
        population.minds.voices["strength"][:, :-1] = candidates
