"""Running jobs in a Gymnasium environment, through the step API."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..control.actor import Actor
from ..control.brains import Recipe
from ..control.designing import design_for
from ..control.learner import LearningActor
from ..control.observations import ObservationReader
from ..control.policy import Policy
from ..control.rewards import RewardReader
from ..core.goals import Goal
from ..envs.environment import Environment
from ..learning.population import SCORING_WORLD, WORLD, Population
from ..learning.scores import Score
from ..learning.settings import Settings
from ..learning.tiles import plain_grid
from ..rules.streams import new_stream
from .curves import Tallied
from .jobs import Job, RunResult, Watch
from .problem import Problem

RESEED_EVERY = 500  # steps; an episode that starts from a fresh seed is a point from which a run can resume
_NEVER = 2**62


class Episodes:
    """An actor's life in an environment. `path` names the random stream that its seeds come from."""

    def __init__(self, env: Any, actor: Actor | Tallied, path: Sequence[int], cut: int = _NEVER) -> None:
        self.env, self.actor, self.path, self.cut = env, actor, path, cut
        self.steps = self.age = self.ends = self.reseed_at = 0
        self._observation = self._legal = None
        self.at_fresh_start: Callable[[int], None] | None = None  # told the steps done, before each reseeding

    def live(self, steps: int, watch: Watch | None = None, finish_episode: bool = False) -> None:
        end = self.steps + steps
        while self.steps < end or (finish_episode and self.age):
            before = self.steps
            # Short stretches keep progress moving even in a slow simulator.
            self._stretch(min(end - before, 250) if before < end else 1)
            if watch and before < end:
                watch(self.steps - before)

    def _stretch(self, steps: int) -> None:
        act, observe, step, cut = self.actor.act, self.actor.observe, self.env.step, self.cut
        observation, legal, age = self._observation, self._legal, self.age
        for done in range(self.steps, self.steps + steps):
            if not age:
                observation, info = self._reset(done)
                legal = info.get("action_mask")
            observation, reward, terminated, truncated, info = step(act(observation, legal))
            age += 1
            legal = info.get("action_mask")
            observe(reward, observation, terminated, truncated or age >= cut, info, legal=legal)
            if terminated or truncated or age >= cut:
                age = 0
                self.ends += 1
        self._observation, self._legal, self.age = observation, legal, age
        self.steps += steps

    def _reset(self, done: int) -> tuple[Any, Any]:
        if done < self.reseed_at:
            return self.env.reset()
        if self.at_fresh_start:
            self.at_fresh_start(done)
        self.reseed_at = done + RESEED_EVERY
        return self.env.reset(seed=int(new_stream(*self.path, done)[0] >> 33))


class GymnasiumArena:
    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.world, Environment)
        self.problem, self.world = problem, problem.world

    def agent(self, settings: Settings, seed: int, run: int) -> LearningActor:
        problem, world = self.problem, self.world
        space, limit = world.observation_space, world.max_steps
        return LearningActor(
            problem.goals,
            problem.actions,
            Recipe(settings, problem.preferences, seed, run, space, limit, problem.score),
        )

    def run(self, job: Job, watch: Watch) -> list[RunResult]:
        return [self._run(job, run, watch) for run in job.runs]

    def learn(self, job: Job, run: int, watch: Watch) -> tuple[LearningActor, RunResult]:
        agent, result = self.agent(job.settings, job.seed, run), RunResult()
        gammas = [job.settings.gamma if goal.gamma is None else goal.gamma for goal in job.problem.goals]
        agent.undisturbed = True
        tallied = Tallied(agent, [*gammas, job.settings.gamma]) if job.curves else None
        life = Episodes(self.world.env, tallied or agent, (job.seed, run, WORLD))
        steps, slot = max(job.steps - (run == 0), 1), job.slot

        def save(done: int) -> None:
            if slot and not agent.warming_up and slot.due(done / steps):
                state = {"agent": agent.snapshot(), "tallied": tallied and tallied.snapshot(), "curve": result.curve}
                slot.save(state | {"steps": done, "ends": life.ends}, done / steps)

        def watch_and_save(more: int) -> None:
            watch(more)
            if not life.ends and self.world.max_steps is None:  # there may never be an episode's start to wait for
                save(life.steps)

        if slot and (saved := slot.load()):
            agent.resume(*saved["agent"])
            life.steps, life.ends, result.curve = saved["steps"], saved["ends"], saved["curve"]
            if tallied:
                tallied.restore(saved["tallied"])
            watch(life.steps)
        life.at_fresh_start = save
        for stop in job.stops(steps)[len(result.curve) :]:
            life.live(stop - life.steps, watch_and_save)
            if tallied:
                result.curve.append(tallied.take_score())
        result.episodic = life.ends > 0 or self.world.max_steps is not None
        return agent, result

    def _run(self, job: Job, run: int, watch: Watch) -> RunResult:
        agent, result = self.learn(job, run, watch)
        if not (job.eval_steps or job.keep_policy):
            return result
        outcome = agent.outcome(job.best, job.random)
        policy, result.findings = agent.policy_of(outcome), outcome.findings
        if job.keeps_policy(run):
            result.policy = policy
        if job.curves and run == 0 and hasattr(agent._brain, "planned"):
            result.model = agent._brain.planned().model
        if job.eval_steps:
            result.score = self._score(policy, job.eval_steps, result.episodic, watch)
        for population in outcome.specialists if job.specialists else ():
            specialist, steps = agent.policy_of(replace(outcome, population=population)), max(job.eval_steps // 2, 1)
            first, second = (self._score(specialist, steps, result.episodic, watch, None, n) for n in (1, 2))
            result.specialists.append((first, second))
        return result

    def score_policy(self, policy: Policy, seed: int, steps: int, watch: Watch | None) -> Score:
        episodic = self.world.max_steps is not None or policy.population.minds.run["ends_seen"].any()
        return self._score(policy, steps, bool(episodic), watch, seed)

    def random_scores(self, gamma: float, seed: int, runs: Sequence[int], steps: int, episodic: bool) -> list[Score]:
        problem, grid = self.problem, plain_grid([])
        blind = ObservationReader([Goal(goal.name, gamma=goal.gamma) for goal in problem.goals], (), {})
        design = design_for(blind, grid, problem.actions, gamma, problem.scored)
        populations = (Population(design, Settings.of("random", gamma), seed, [run]) for run in runs)
        return [self._score(Policy(each, blind, grid, problem.actions), steps, episodic, None) for each in populations]

    def _score(
        self, policy: Policy, steps: int, episodic: bool, watch: Watch | None, seed: int | None = None, *stream: int
    ) -> Score:
        problem, settings = self.problem, policy.population.settings
        goals = [replace(paid, values=acting.values) for paid, acting in zip(problem.goals, policy.goals, strict=True)]
        actor = policy.frozen(RewardReader(goals, problem.score), seed, *stream)
        actor.undisturbed, population = True, actor.stepper.population
        cut = problem.horizon(settings.gamma) if episodic and self.world.max_steps is None else _NEVER
        life = Episodes(self.world.env, actor, (population.seed, population.runs[0], SCORING_WORLD, *stream), cut)
        life.live(steps, watch, finish_episode=episodic)
        return Score.of(population)
