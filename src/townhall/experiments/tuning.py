"""`tune`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from ..core.showing import recorded
from ..envs.compiled import CompiledWorld
from ..learning.methods import method_of
from ..learning.settings import Settings
from ..rules.arbiters import Arbiter
from ..rules.explorers import Explorer
from ..rules.step_sizes import StepSize
from .api import pose
from .results import Estimate, MethodResult, Run
from .running import Progress, Venue
from .study import Study
from .tuning_results import Found, tuned_name
from .tuning_search import SEVERAL, Search


@dataclass(frozen=True, eq=False)
class Tuning(Run):
    """The `strengths` found, and a `policy` that was learned with them. Its figures come from seeds of their own.

    `before` and `after` are the objective at the strengths that were given and at those found, and `gain` is the
    improvement, seed by seed. They are None with `eval_steps=0`. `search` has every trial.
    """

    @property
    def method(self) -> str:
        return next(iter(self.comparison.tuned))

    @property
    def search(self) -> Found:
        return self.comparison.tuned[self.method]

    @property
    def strengths(self) -> dict[str, float]:
        return self.search.strengths

    @property
    def result(self) -> MethodResult | None:
        return self.comparison.results.get(tuned_name(self.method))

    @property
    def before(self) -> Estimate | None:
        return self.search.before

    @property
    def after(self) -> Estimate | None:
        return self.search.after

    @property
    def gain(self) -> Estimate | None:
        return self.search.gain

    def to_dict(self) -> dict[str, Any]:
        trials = [
            {"strengths": strengths, "value": value}
            for strengths, value in zip(self.search.tried, self.search.values, strict=True)
        ]
        return {"method": self.method} | self.search.to_dict() | self.comparison.to_dict() | {"history": trials}

    def __repr__(self) -> str:
        return f"<Tuning of {self.method} in {self.comparison.world}: {self.strengths}>"

    def __str__(self) -> str:
        return str(self.comparison)


@recorded
def tune(
    world: Any,
    method: str | Arbiter = "worst-unhappiness",
    *,
    objective: str | Callable[[dict[str, float]], float] | None = None,
    trials: int | None = None,
    seeds: int | None = None,
    steps: int | None = None,
    gamma: float | None = None,
    seed: int | None = None,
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
) -> Tuning:
    """Search for the goals' strengths that suit `method`, and score them on seeds that the search never saw.

    - `objective`: the world's `"score"`, the least `"worst-unhappiness"`, or your own function of each goal's return
      by name, where higher is better. By default, the score if there is one.
    - `trials`: how many sets of strengths to try. `seeds`: how many runs score the winner.
    - `strengths`: what the winner has to beat; equal by default.

    See `compare` for `workers`, `device` and `cluster`, and `train` for the rest.
    """
    chosen = method_of(method)
    venue, posed = Venue(workers, progress, device, cluster, executor), pose(world, problem)
    compiled = isinstance(posed.world, CompiledWorld)
    if steps is None:  # many runs in Python would take long
        steps = posed.steps if compiled else max(posed.steps // 4, 20_000)
    gamma, seeds = posed.gamma if gamma is None else gamma, (10 if compiled else 3) if seeds is None else seeds
    settings = Settings.of(chosen, gamma, steps, explorer, step_size, bootstrap, w_after, bins)
    study = Study(posed, settings, seed, seeds, eval_steps, best, random, venue)
    study.keep_in(out, work="tune", methods=[chosen], curves=curves, objective=objective, trials=trials)
    job = study.job(settings, SEVERAL, curves=curves)
    job = replace(job, keep_policy=True, runs=job.runs if study.scoring_steps else job.runs[:1])
    comparison, learned = Search(study, objective, trials).compare({chosen.name: job}, [chosen.name])
    return study.finish(Tuning(study.label(learned[tuned_name(chosen.name)][0].policy), comparison))
