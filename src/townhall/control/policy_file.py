"""Policies on disk. docs/formats.md describes the file."""

import dataclasses
from collections.abc import Callable, Mapping
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np

from ..core.goals import Goal
from ..errors import InputError
from ..io.archives import Arrays, Format
from ..learning.design import Design, Seat, Sense
from ..learning.methods import BUILT_IN_ARBITERS
from ..learning.population import Population
from ..learning.settings import Settings
from ..learning.tables import restore_tables, stored_tables
from ..rules.arbiters import Arbiter
from ..rules.streams import settle_seed
from .actions import Actions
from .observations import ObservationReader
from .outcome import Findings
from .policy import Policy

POLICY = Format("policy", 1)
_FUNCTION = {"function": True}
_LIBRARIES = "townhall", "numpy", "numba", "scipy", "gymnasium", "mo-gymnasium"


def save(policy: Policy, path: str | PathLike[str]) -> None:
    POLICY.write(path, *taken_apart(policy))


def load(
    path: str | PathLike[str],
    functions: Mapping[str, Callable[..., Any] | Arbiter] | None = None,
    seed: int | None = None,
) -> Policy:
    """Open a policy that `Policy.save` wrote. Nothing in the file is run as code.

    A policy that uses your own functions asks for them by name: `functions={"price.view": ..., "old.values": ...}`,
    and `"method"` for an `Arbiter`. A goal's `"NAME.reward"` function is needed only by `evaluate`.

    A lottery's draws start from `seed`, by default a fresh one, so that programs that each run one episode still get
    its mix.
    """
    with POLICY.read(path) as (description, arrays):
        policy = put_together(description, arrays, functions or {})
    if seed is not None or policy.population.minds.lottery.shares.size > 1:
        policy.population.seed = settle_seed(seed)
    return policy


def taken_apart(policy: Policy) -> tuple[dict[str, Any], Arrays]:
    population, method = policy.population, policy.population.settings.method
    description = {
        "about": {"versions": {name: version(name) for name in _LIBRARIES}} | policy.about,
        "method": {"name": method.name, "own": method.arbiter not in BUILT_IN_ARBITERS},
        "gamma": population.settings.gamma,
        "seed": population.seed,
        "run": population.runs[0],
        "banks": population.banks,
        "design": dataclasses.asdict(population.design),
        "goals": [described_goal(goal) for goal in policy.goals],
        "observation": policy.seeing.layout(),
        "actions": dataclasses.asdict(policy.actions),
        "findings": policy.findings and vars(policy.findings),
    }
    return description, stored_tables(population) | {"grid": policy.grid}


def described_goal(goal: Goal) -> dict[str, Any]:
    return {key: _FUNCTION if callable(part) else part for key, part in vars(goal).items()}


def put_together(stored: dict[str, Any], arrays: Arrays, functions: Mapping[str, Any]) -> Policy:
    goals, own_method = [_with_tuples(goal) for goal in stored["goals"]], stored["method"]["own"]
    needed = [f"{goal['name']}.{part}" for goal in goals for part in ("view", "values") if goal[part] == _FUNCTION]
    if missing := [name for name in needed + ["method"] * own_method if name not in functions]:
        example = ", ".join(f"{name!r}: ..." for name in missing)
        raise InputError(f"This policy uses functions of yours. Name them: load(path, functions={{{example}}}).")
    for goal in goals:
        goal |= {key: _function(functions, f"{goal['name']}.{key}") for key in goal if goal[key] == _FUNCTION}
    plan = _with_tuples(stored["design"])
    plan["senses"] = tuple(Sense(**sense) for sense in plan["senses"])
    design = Design(**plan | {"seats": tuple(Seat(**seat) for seat in plan["seats"])})
    settings = Settings.of(functions["method"] if own_method else stored["method"]["name"], stored["gamma"])
    population = Population(design, settings, stored["seed"], [stored["run"]], stored["banks"])
    restore_tables(population, arrays)
    seeing = ObservationReader.with_layout([Goal(**goal) for goal in goals], stored["observation"])
    actions, senses = Actions(**_with_tuples(stored["actions"])), len(design.senses)
    sizes = arrays["grid"].shape, len(seeing.features), actions.count, len(goals)
    if sizes != ((senses, 5), senses, design.actions, len(design.seats)):
        raise ValueError("its parts do not fit together")
    findings = findings_from(stored["findings"]) if stored["findings"] else None
    return Policy(population, seeing, arrays["grid"], actions, findings, stored["about"])


def findings_from(stored: Mapping[str, Any]) -> Findings:
    parts: dict[str, Any] = {key: np.array(part) if isinstance(part, list) else part for key, part in stored.items()}
    return Findings(**parts)


def _function(functions: Mapping[str, Any], name: str) -> Any:
    def absent(step: Any) -> float:
        raise InputError(f"Scoring this policy needs a function of yours: load(path, functions={{{name!r}: ...}}).")

    return functions.get(name, absent)


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(part) for key, part in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
