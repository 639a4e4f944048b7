"""`train`, `evaluate` and `compare`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from ..agent.saving import labelled, load
from ..core.baseline import Baseline
from ..core.policy import Policy
from ..core.settings import (
    ARBITRATING,
    BUDGET,
    CORES,
    DEVICE,
    GOALS,
    KEEPING,
    LEARNING,
    MACHINES,
    PROGRESS,
    SCORING,
    TABLES,
    WORLD,
    Settings,
    takes,
)
from ..core.showing import recorded
from ..envs.logs.log import Log
from ..errors import InputError, WrongType
from ..learners.registry import ACTOR_CRITIC
from ..learners.tabular.methods import method_of
from ..rules.arbiters import Arbiter
from .choosing import ALL, methods_to_compare
from .jobs import RunResult
from .problem import Problem
from .results import Comparison, Run
from .resuming.folders import is_version_1
from .runner import surprised
from .scoring import score_baseline, score_policy
from .study import Study
from .tuning.objectives import Aim
from .tuning.search import Search, methods_to_tune

_FUNCTION = "your function"  # its row in the results
_FEW_METHODS = 3  # each of which can be given the steps of a run by itself


@recorded
@takes(WORLD, GOALS, BUDGET, LEARNING, TABLES, SCORING, KEEPING, DEVICE, CORES, PROGRESS)
def train(world: Any, method: str | Arbiter = "compromise", *, log: Log | None = None, **options: Any) -> Run:
    """Learn a policy for `world`, and score it on fresh episodes.

    `world` is a Gymnasium environment, its id, `"module:factory"`, a built-in's name, a `TableWorld` or a
    `CompiledWorld`. Every option has a default that suits it; `Settings` describes them. Without a `seed`, the result
    says which was used.

    `world` can also be a `Log`, to learn from past episodes alone. A `log` beside a simulator gives learning a start.

    >>> run = train("deep-sea-treasure-v0", steps=5000, seed=0)
    >>> round(run.worst, 2), run.findings.exact
    (0.57, True)
    """
    settings, name = Settings(method, log, **options), method_of(method).name
    if isinstance(world, Log):
        from .from_log import train_on_log  # which brings SciPy

        return train_on_log(world, settings)
    if log is not None and not (isinstance(log, Log) and method == "compromise"):
        raise WrongType(f"Only the compromise starts from a log, which must be a Log: not {name} from {log!r:.60}.")
    if method == "compromise" and settings.strengths is not None:
        raise InputError("The compromise needs no strengths, and would ignore them. To favour a goal, give priorities.")
    if method == "compromise" and (idle := [each for each in ARBITRATING if getattr(settings, each) is not None]):
        raise InputError(f"The compromise would ignore {idle[0]}, which is for the other methods. Leave it out.")
    own = ("tabular", "neural", *[ACTOR_CRITIC] * (method == "monolithic"))
    if method != "compromise" and settings.learner not in (None, *own):
        raise InputError(f"That learner serves the compromise. For {name}, leave it out or give {' or '.join(own)}.")
    details: dict[str, Any] = {"work": "train", "methods": [method]} | ({"log": log.digest} if log else {})
    with Problem.of(world, settings) as problem, Study.open(problem, settings, 1, **details) as study:
        if log and problem.compiled:
            raise InputError(f"The steps of {problem.name} cost next to nothing, so it takes no log. Leave log out.")
        learned, others = study.run({name: study.job(method, keep_policy=True)})
        return study.finish(Run(study.label(learned[name][0].policy), study.comparison(learned, others)))


@recorded
@takes(WORLD, GOALS, BUDGET, LEARNING, TABLES, SCORING, KEEPING, DEVICE, CORES, MACHINES, PROGRESS)
def compare(
    world: Any,
    methods: Sequence[str | Arbiter] | None = None,
    *,
    seeds: int = 5,
    tune: bool | Sequence[str | Arbiter] = False,
    objective: Aim = None,
    trials: int | None = None,
    **options: Any,
) -> Comparison:
    """Learn with each of `methods`, `seeds` times, and show what each goal got.

    By default it runs five methods that differ, and with `methods="all"` every one that fits. `tune`, True or a list of
    methods, adds a tuned row for each; see `tune` for `objective` and `trials`. See `train` for `world`, and `Settings`
    for the other options.
    """
    settings = Settings(**options)
    methods = ALL if methods is None and is_version_1(settings.out) else methods
    if not tune and (objective is not None or trials is not None):
        raise InputError("objective and trials are for tuning: add tune=True, or --tune.")
    with Problem.of(world, settings) as problem:
        chosen = methods_to_compare(problem, problem.settle(settings), methods, tune)
        details = {
            "work": "compare",
            "methods": [*chosen.values()],
            "tune": tune,
            "objective": objective,
            "trials": trials,
        }
        settings = replace(settings, method=next(iter(chosen.values())))
        with Study.open(problem, settings, seeds, len(chosen) > _FEW_METHODS, **details) as study:
            jobs = {name: study.job(method, len(chosen)) for name, method in chosen.items()}
            if not tune:
                return study.finish(study.comparison(*study.run(jobs), hand_written=True))
            search = Search(study, objective, trials)
            return study.finish(search.compare(jobs, methods_to_tune(tune, jobs), hand_written=True)[0])


@recorded
@takes(WORLD, GOALS, BUDGET, SCORING, CORES, PROGRESS)
def evaluate(policy: Policy | str | PathLike[str] | Callable[[Any], Any], world: Any, **options: Any) -> Run:
    """Score a policy, its file, or a function from an observation to an action, on fresh episodes of `world`.

    Unless the world is a table or you give `best`, each goal's best is found by learning for `steps`.
    If `world` is a `Log`, the scores are estimated from its episodes.
    """
    if isinstance(world, Log):
        from .from_log import evaluate_on_log  # which brings SciPy

        scored = policy if callable(policy) else policy_given(policy, "evaluate", options.pop("baseline", None))
        return evaluate_on_log(scored, world, options, _FUNCTION)
    if callable(policy):
        return _evaluate_function(policy, world, options)
    policy = policy_given(policy, "evaluate", options.get("baseline"))
    options.setdefault("goals", policy.goals)
    given = Settings(gamma=policy.spec.gamma, **options)
    with Problem.of(world, given) as problem:
        problem.check_fits(policy)
        with Study.open(problem, replace(given, steps=given.steps or policy.about.get("steps")), 1) as study:
            if not study.eval_steps:
                raise InputError("eval_steps must be at least 1, or there is nothing to evaluate.")
            score = score_policy(problem, study.settings, policy, policy.run)
            result = RunResult(score, policy=policy, longest=policy.about.get("longest_episode", 0))
            if policy.findings:
                result.surprised = surprised(policy.findings, score, policy.spec.episodic)
            return Run(policy, study.comparison({policy.about.get("method", policy.kind): [result]}, study.run({})[1]))


def _evaluate_function(function: Callable[[Any], Any], world: Any, options: dict[str, Any]) -> Run:
    given = replace(Settings(**options), baseline=options.get("baseline") or function)
    with Problem.of(world, given) as problem, Study.open(problem, given, 1) as study:
        if not study.eval_steps:
            raise InputError("eval_steps must be at least 1, or there is nothing to evaluate.")
        others, spec = study.run({})[1], problem.spec(study.settings)
        episodic, longest = (
            spec.episodic or any(run.episodic for run in others),
            max((run.longest for run in others), default=0),
        )
        [score] = score_baseline(problem, replace(study.settings, baseline=function), [0], episodic, longest)
        policy = labelled(
            Baseline(replace(spec, baseline=function), {}), replace(study.settings, method=_FUNCTION), 0, episodic
        )
        study.settings = replace(study.settings, baseline=options.get("baseline"))
        return Run(policy, study.comparison({_FUNCTION: [RunResult(score, policy=policy, longest=longest)]}, others))


def policy_given(policy: Any, function: str, baseline: Any = None) -> Policy:
    policy = load(policy, {"baseline": baseline}) if isinstance(policy, str | PathLike) else policy
    if not isinstance(policy, Policy):
        raise WrongType(f"{function} takes a policy or its file, and then the world, not {policy!r}.")
    return policy
