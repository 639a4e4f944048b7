"""`train`, `evaluate` and `compare`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from ..control.policy import Policy
from ..control.policy_file import load
from ..core.showing import recorded
from ..envs.compiled import CompiledWorld
from ..errors import InputError, WrongType
from ..learning.methods import METHODS, Method, method_of
from ..learning.settings import Settings
from ..rules.arbiters import Arbiter
from ..rules.explorers import Explorer
from ..rules.step_sizes import StepSize
from .jobs import RunResult
from .problem import Problem, as_environment
from .results import Comparison, Run
from .running import Progress, Venue, arena_for
from .study import Study
from .tuning_objectives import Aim
from .tuning_search import Search, methods_to_tune


@recorded
def train(
    world: Any,
    method: str | Arbiter = "compromise",
    *,
    steps: int | None = None,
    gamma: float | None = None,
    seed: int | None = None,
    lottery: bool = True,
    eval_steps: int | None = None,
    explorer: Explorer | None = None,
    step_size: StepSize | None = None,
    bootstrap: str = "own",
    w_after: int | None = None,
    bins: int | None = None,
    best: Any = None,
    random: Any = None,
    curves: bool = False,
    out: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **problem: Any,
) -> Run:
    """Learn a policy for `world`, and score it on fresh episodes.

    `world` is a Gymnasium environment, its id, `"module:factory"`, a built-in's name, a `TableWorld` or a
    `CompiledWorld`. Everything else has a default that suits it.

    - `steps`: all that learning may take from the world. `eval_steps`: for the scoring afterwards; 0 skips it.
    - `gamma`: the discount. `seed`: the same one gives the same result; without one, the result says which was used.
    - `lottery=False`: make `compromise` give the best single plain policy, not a mix that is best on average.
    - `explorer`, `step_size`: how the goals learn. By default ε falls from 1 to 0.1 over the first half, and the step
      size is 1/√visits. `compromise` explores by itself.
    - `bootstrap`: on each goal's `"own"` best next action, or on the `"shared"` one that the method would take.
    - `w_after`: the step at which W starts to learn; by default, half way.
    - `bins`: cut real-valued observations into this many bins, in place of tile coding.
    - `best`, `random`: your own figures for the measure of unhappiness, by goal.
    - `curves`: keep learning curves, and all else that a report shows.
    - `out`: a folder to save to as it goes, and for the results. The same call again resumes from it.
    - `progress`: a function that is told the share done.

    These describe the problem, here and in `compare`, `front` and `tune`:

    - `goals`: names or `Goal`s. `minimize`: the names of those that are costs. `strengths`: by goal.
    - `priorities`, `tolerances`, `floors`: preferences by goal, which `compromise` follows.
    - `score`: where the world's overall score is, as a key of `info` or a function of the `Step`.
    - `env_args`: options for making the environment.

    >>> run = train("deep-sea-treasure-v0", steps=5000, seed=0)
    >>> round(run.worst, 1)
    0.5
    """
    if method_of(method).name == "compromise" and problem.get("strengths") is not None:
        raise InputError("The compromise needs no strengths, and would ignore them. To favour a goal, give priorities.")
    posed = pose(world, problem)
    gamma, steps = posed.gamma if gamma is None else gamma, posed.steps if steps is None else steps
    settings = Settings.of(method, gamma, steps, explorer, step_size, bootstrap, w_after, bins, lottery)
    study = Study(posed, settings, seed, 1, eval_steps, best, random, Venue(progress=progress))
    study.keep_in(out, work="train", methods=[settings.method], curves=curves)
    learned, others = study.run({settings.method.name: study.job(settings, keep_policy=True, curves=curves)})
    return study.finish(Run(study.label(learned[settings.method.name][0].policy), study.comparison(learned, others)))


@recorded
def compare(
    world: Any,
    methods: Sequence[str | Arbiter] | None = None,
    *,
    seeds: int = 5,
    tune: bool | Sequence[str | Arbiter] = False,
    objective: Aim = None,
    trials: int | None = None,
    steps: int | None = None,
    gamma: float | None = None,
    seed: int | None = None,
    lottery: bool = True,
    eval_steps: int | None = None,
    explorer: Explorer | None = None,
    step_size: StepSize | None = None,
    bootstrap: str = "own",
    w_after: int | None = None,
    bins: int | None = None,
    best: Any = None,
    random: Any = None,
    curves: bool = False,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    device: str = "cpu",
    cluster: Any = None,
    executor: Any = None,
    progress: Progress | None = None,
    **problem: Any,
) -> Comparison:
    """Learn with each of `methods`, `seeds` times, and show what each goal got. By default, every method that fits.

    `tune`, True or a list of methods, adds a tuned row for each; see `tune` for `objective` and `trials`.
    `workers` is the number of cores to use, by default all; results do not depend on it. `device="cuda"` runs
    compiled worlds on a GPU. `cluster`, or `executor`, is a Dask address or client, or any `Executor`, to run on.
    See `train` for the rest.
    """
    chosen = None if methods is None else _distinct(methods)
    venue, posed = Venue(workers, progress, device, cluster, executor), pose(world, problem)
    chosen = chosen or _fitting(posed)
    if steps is None:  # many runs in Python would take long
        steps = (
            posed.steps if isinstance(posed.world, CompiledWorld) or len(chosen) <= 3 else max(posed.steps // 4, 20_000)
        )
    gamma = posed.gamma if gamma is None else gamma
    common = Settings.of(chosen[0], gamma, steps, explorer, step_size, bootstrap, w_after, bins, lottery)
    study = Study(posed, common, seed, seeds, eval_steps, best, random, venue)
    tuning = {"tune": tune, "objective": objective, "trials": trials}
    study.keep_in(out, work="compare", methods=chosen, curves=curves, **tuning)
    jobs = {method.name: study.job(replace(common, method=method), len(chosen), curves=curves) for method in chosen}
    if tune:
        search = Search(study, objective, trials)
        return study.finish(search.compare(jobs, methods_to_tune(tune, jobs), hand_written=True)[0])
    if objective is not None or trials is not None:
        raise InputError("objective and trials are for tuning: add tune=True, or --tune.")
    return study.finish(study.comparison(*study.run(jobs), hand_written=True))


@recorded
def evaluate(
    policy: Policy | str | PathLike[str],
    world: Any,
    *,
    eval_steps: int | None = None,
    seed: int | None = None,
    steps: int | None = None,
    best: Any = None,
    random: Any = None,
    progress: Progress | None = None,
    **problem: Any,
) -> Run:
    """Score a policy, or its file, on fresh episodes of `world`.

    Unless the world is a table or you give `best`, each goal's best is found by learning for `steps`.
    """
    if isinstance(policy, str | PathLike):
        policy = load(policy)
    if not isinstance(policy, Policy):
        raise WrongType(f"evaluate takes a policy or its file, and then the world, not {policy!r}.")
    posed = pose(world, {"goals": policy.goals} | problem)
    design, method = policy.population.design, policy.population.settings.method
    posed.check_fits(policy)
    settings = Settings.of(method, policy.about["gamma"], steps or policy.about["steps"] or posed.steps)
    study = Study(posed, settings, seed, 1, eval_steps, best, random, Venue(progress=progress))
    if not study.scoring_steps:
        raise InputError("eval_steps must be at least 1, or there is nothing to evaluate.")
    stage = posed
    if isinstance(posed.world, CompiledWorld) and [s.size for s in design.senses] != list(posed.world.senses.values()):
        stage = replace(posed, world=as_environment(posed.world), score="score" if posed.scored else None)
    score = arena_for(stage).score_policy(policy, study.seed, study.scoring_steps, None)
    return Run(policy, study.comparison({method.name: [RunResult(score, policy=policy)]}, study.run({})[1]))


def pose(world: Any, options: Mapping[str, Any]) -> Problem:
    known = "goals", "env_args", "strengths", "minimize", "priorities", "tolerances", "floors", "score"
    for name in options:
        if name not in known:
            raise WrongType(f"There is no option {name!r}. See help(townhall.train) for those that there are.")
    return Problem.of(world, **options)


def _distinct(methods: Iterable[str | Arbiter]) -> list[Method]:
    listed = [methods] if isinstance(methods, str | Arbiter) else methods
    chosen = {method.name: method for method in map(method_of, listed) if method.name != "random"}
    if not chosen:
        raise InputError("Name at least one method besides random, which is always shown.")
    return list(chosen.values())


def _fitting(problem: Problem) -> list[Method]:
    if len(problem.goals) == 1:  # every arbiter would do the same
        return [METHODS["compromise"], METHODS["monolithic"]]
    fits = (method for method in METHODS.values() if not (method.needs_shared_actions and problem.has_own_actions))
    one_view = all(goal.view is None for goal in problem.goals) or problem.table is not None
    left_out = {"random", "w-learning-full"} if one_view else {"random"}  # it would repeat w-learning
    return [method for method in fits if method.name not in left_out]
