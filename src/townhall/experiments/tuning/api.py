"""`tune`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ...core.intervals import Estimate
from ...core.settings import (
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
from ...core.showing import recorded
from ...learners.tabular.methods import method_of
from ...rules.arbiters import Arbiter
from ..method_results import MethodResult
from ..problem import Problem
from ..results import Run
from ..study import Study
from ..tuning_results import Found, tuned_name
from .search import SEVERAL, Search

_SEEDS_IF_COMPILED, _SEEDS = 10, 3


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
    def options(self) -> dict[str, Any]:
        """All that was found, as in `train(world, method, **tuned.options)`."""
        return self.search.options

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
            | {name: each[at] for name, each in self.search.tried_acting.items()}
            for at, (strengths, value) in enumerate(zip(self.search.tried, self.search.values, strict=True))
        ]
        return {"method": self.method} | self.search.to_dict() | self.comparison.to_dict() | {"history": trials}

    def __repr__(self) -> str:
        return f"<Tuning of {self.method} in {self.comparison.world}: {self.strengths}>"

    def __str__(self) -> str:
        return str(self.comparison)


@recorded
@takes(WORLD, GOALS, BUDGET, LEARNING, TABLES, SCORING, KEEPING, DEVICE, CORES, MACHINES, PROGRESS)
def tune(
    world: Any,
    method: str | Arbiter = "worst-unhappiness",
    *,
    objective: str | Callable[[dict[str, float]], float] | None = None,
    trials: int | None = None,
    seeds: int | None = None,
    **options: Any,
) -> Tuning:
    """Search for the goals' strengths that suit `method`, and score them on seeds that the search never saw.

    - `objective`: the world's `"score"`, the least `"worst-unhappiness"`, or your own function of each goal's return
      by name, where higher is better. By default, the score if there is one.
    - `trials`: how many sets of strengths to try. `seeds`: how many runs score the winner.
    - `strengths`: what the winner has to beat; equal by default.
    - `random_rate` and `indifference` are searched too, unless you give them. `lottery=False` keeps both at 0.

    See `train` for `world`, and `Settings` for the other options.
    """
    settings, name = Settings(method, **options), method_of(method).name
    details = {"work": "tune", "methods": [method], "objective": objective, "trials": trials}
    with Problem.of(world, settings) as problem:
        seeds = (_SEEDS_IF_COMPILED if problem.compiled else _SEEDS) if seeds is None else seeds
        with Study.open(problem, settings, seeds, many_runs=True, **details) as study:
            job = study.job(method, SEVERAL, keep_policy=True)
            job = replace(job, runs=job.runs if study.eval_steps else job.runs[:1])
            comparison, learned = Search(study, objective, trials).compare({name: job}, [name])
            return study.finish(Tuning(study.label(learned[tuned_name(name)][0].policy), comparison))
