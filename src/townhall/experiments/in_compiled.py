"""Running jobs in a compiled world."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..control.designing import design_for, signs_of
from ..control.observations import ObservationReader
from ..control.outcome import Findings, Outcome
from ..control.policy import Policy
from ..envs.compiled import CompiledWorld, no_mask
from ..learning import snapshots
from ..learning.design import Design
from ..learning.lives import Lives
from ..learning.mind import MIXED
from ..learning.population import Population
from ..learning.scores import Score
from ..learning.scripted import live_by_hand
from ..learning.settings import Settings
from ..learning.tiles import Feature, plain_grid
from .jobs import Job, RunResult, Watch
from .problem import Problem

if TYPE_CHECKING:
    from ..compromise.model import Model
    from ..control.planned import Planned


class CompiledArena:
    def __init__(self, problem: Problem, gpu: bool = False) -> None:
        assert isinstance(problem.world, CompiledWorld)
        self.problem, self.world, self.scoring_loop = problem, problem.world, "cuda" if gpu else "general"
        features = [Feature(name, index) for index, name in enumerate(self.world.senses)]
        self.sizes = list(self.world.senses.values())
        self.seeing, self.grid = ObservationReader(problem.goals, features, {}), plain_grid(features, self.sizes)

    def design(self, gamma: float) -> Design:
        masked = self.world.mask is not no_mask
        return design_for(self.seeing, self.grid, self.problem.actions, gamma, self.world.scored, self.sizes, masked)

    def population(self, settings: Settings, seed: int, runs: Sequence[int]) -> Population:
        return self._with_masks(Population(self.design(settings.gamma), settings, seed, runs))

    def run(self, job: Job, watch: Watch) -> list[RunResult]:
        if job.settings.method.family == MIXED:
            return [self._compromise_result(job, outcome, watch) for outcome in self.compromises(job, watch)]
        population = self.population(job.settings, job.seed, job.runs)
        population.tallying = job.curves
        lives = Lives(self.world, population, job.loop)
        results = [RunResult(episodic=self.world.episodic) for _ in job.runs]
        if job.slot and (saved := job.slot.load()):
            results = saved["results"]
            snapshots.restore_lives(lives, saved["lives"])
        done, stride = int(population.minds.run["step"][0, 0]), min(job.steps // 10 + 1, 10**7 // len(job.runs) + 1)
        watch(done * len(job.runs))
        for stop in job.stops(job.steps)[len(results[0].curve) :]:
            while done < stop:
                if job.slot and done and job.slot.due(done / job.steps):
                    job.slot.save({"lives": snapshots.snapshot_lives(lives), "results": results}, done / job.steps)
                steps = min(stop - done, stride) if job.slot else stop - done
                lives.live(steps, watch)
                done += steps
            for run, result in enumerate(results if job.curves else ()):
                result.curve.append(Score.of(population, run))
            population.clear_tally()
        for run, result in enumerate(results):
            if job.keeps_policy(job.runs[run]):
                result.policy = self.policy(population.copy(slice(run, run + 1)))
        for result, score in zip(results, self.scores(population, job.eval_steps, watch), strict=False):
            result.score = score
        return results

    def scores(self, population: Population, steps: int, watch: Watch | None, *stream: int) -> list[Score]:
        """On fresh episodes, leaving `population` as it is."""
        if not steps:
            return []
        lives = self._scoring(population, *stream)
        lives.live(steps, watch, overtime=lives.bodies.max_steps)
        return [Score.of(lives.population, run) for run in range(len(population.runs))]

    def score_policy(self, policy: Policy, seed: int, steps: int, watch: Watch | None) -> Score:
        population = policy.population.copy(tables=False)
        population.seed = seed
        return self.scores(population, steps, watch)[0]

    def random_scores(self, gamma: float, seed: int, runs: Sequence[int], steps: int, episodic: bool) -> list[Score]:
        return self.scores(self._blind(gamma, seed, runs), steps, None)

    def hand_written_scores(self, gamma: float, seed: int, runs: Sequence[int], steps: int) -> list[Score]:
        lives = self._scoring(self._blind(gamma, seed, runs))
        live_by_hand(lives, steps)
        return [Score.of(lives.population, run) for run in range(len(runs))]

    def policy(self, population: Population, findings: Findings | None = None) -> Policy:
        return Policy(population, self.seeing, self.grid, self.problem.actions, findings)

    def compromises(self, job: Job, watch: Watch) -> Iterator[Outcome]:
        """A table is solved directly, once for all runs. Other worlds hold a contest in each."""
        design, preferences = self.design(job.settings.gamma), self.problem.preferences
        design.check(job.settings.method, shared=False)
        if self.problem.table is None or len({seat.gamma for seat in design.seats}) > 1:
            yield from (self._contest(job, run, watch) for run in job.runs)
            return
        solved = self.planned(job.settings, job.seed).compromise(preferences, job.best, job.random)
        for run in job.runs:
            watch(job.steps)
            population = solved.population.copy(tables=False)
            population.runs = (run,)
            yield replace(solved, population=population)

    def _contest(self, job: Job, run: int, watch: Watch) -> Outcome:
        from ..control.contest import Contest

        design, preferences = self.design(job.settings.gamma), self.problem.preferences
        contest = Contest(self.world, design, job.settings, job.seed, run, preferences, job.loop, job.best, job.random)
        slot, referee = job.slot if len(job.runs) == 1 else None, contest.referee
        if slot and (saved := slot.load()):
            snapshots.restore_lives(contest.lives, saved["lives"])
            referee.restore(saved["referee"])
            contest.curve = saved["curve"]
            watch(referee.step)
        while contest.advance(watch):
            if slot and slot.due(share := referee.step / job.steps):
                state = {"lives": snapshots.snapshot_lives(contest.lives), "referee": referee.snapshot()}
                slot.save(state | {"curve": contest.curve}, share)
        return contest.outcome()

    def planned(self, settings: Settings, seed: int) -> "Planned":
        from ..control.planned import Planned, numbering

        return Planned(
            self._with_masks(numbering(self.design(settings.gamma), settings, seed, 0)), true_model(self.problem)
        )

    def _compromise_result(self, job: Job, outcome: Outcome, watch: Watch) -> RunResult:
        result = RunResult(episodic=self.world.episodic, findings=outcome.findings)
        result.curve = list(outcome.curve if job.curves else ())
        if job.keeps_policy(outcome.population.runs[0]):
            result.policy = self.policy(outcome.population, outcome.findings)
        if job.eval_steps:
            result.score = self.scores(outcome.population, job.eval_steps, watch)[0]
        for specialist in outcome.specialists if job.specialists else ():
            first, second = (self.scores(specialist, max(job.eval_steps // 2, 1), watch, n)[0] for n in (1, 2))
            result.specialists.append((first, second))
        return result

    def _scoring(self, population: Population, *stream: int) -> Lives:
        lives = Lives(self.world, population.copy(tables=False), self.scoring_loop)
        lives.begin_scoring(self.problem.horizon(population.settings.gamma), *stream)
        return lives

    def _blind(self, gamma: float, seed: int, runs: Sequence[int]) -> Population:
        design = self.design(gamma)
        seats = tuple(replace(seat, view=(), actions=None) for seat in design.seats)
        return Population(replace(design, seats=seats, whole=()), Settings.of("random", gamma), seed, runs)

    def _with_masks(self, population: Population) -> Population:
        if self.problem.table is not None and self.problem.table.legal is not None:
            legal = self.problem.table.legal
            population.minds.masks[:, : legal.size] = legal.ravel()
        return population


def true_model(problem: Problem) -> "Model":
    from ..compromise.model import Model

    table = problem.table
    assert table is not None
    rewards = table.rewards * signs_of(problem.goals)
    return Model.from_table(
        table.next_states, table.probabilities, rewards, table.start, table.terminal, table.legal, table.max_steps
    )
