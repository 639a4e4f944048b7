"""Policies on disk: arrays in a safetensors file, with a JSON description and a checksum. See docs/formats.md."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Mapping
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..choice.arbiters import Arbiter
from ..errors import InputError, TownhallError
from ..learning.design import Design, Seat, Sense
from ..learning.goals import Goal
from ..learning.methods import BUILT_IN_ARBITERS
from ..learning.population import Population
from ..learning.settings import Settings
from ..learning.tables import restore_tables, stored_tables
from ..learning.tiles import Feature
from ..storing import write_atomically
from .actions import Actions
from .observations import ObservationReader
from .outcome import Findings
from .policy import Policy

FORMAT, VERSION = "townhall-policy", 1
_FUNCTION = {"function": True}


def save(policy: Policy, path: str | PathLike[str]) -> None:
    population, seeing, method = policy.population, policy.seeing, policy.population.settings.method
    libraries = {name: version(name) for name in ("townhall", "numpy", "numba", "scipy", "gymnasium", "mo-gymnasium")}
    description = {
        "about": {"versions": libraries} | policy.about,
        "method": {"name": method.name, "own": method.arbiter not in BUILT_IN_ARBITERS},
        "gamma": population.settings.gamma,
        "seed": population.seed,
        "run": population.runs[0],
        "banks": population.banks,
        "design": dataclasses.asdict(population.design),
        "goals": [{key: _FUNCTION if callable(part) else part for key, part in vars(g).items()} for g in policy.goals],
        "features": [vars(feature) for feature in seeing.own],
        "derived": {name: [vars(feature) for feature in features] for name, features in seeing.derived.items()},
        "keys": seeing.keys,
        "actions": dataclasses.asdict(policy.actions),
        "findings": policy.findings and vars(policy.findings),
    }
    arrays = stored_tables(population) | {"grid": policy.grid}
    text = json.dumps(description, default=_plain)
    metadata = {"format": FORMAT, "version": str(VERSION), "description": text, "sha256": _checksum(text, arrays)}
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def load(path: str | PathLike[str], functions: Mapping[str, Callable[..., Any] | Arbiter] | None = None) -> Policy:
    """Open a policy that `Policy.save` wrote. Nothing in the file is run as code.

    A policy that uses your own functions asks for them by name: `functions={"price.view": ..., "old.values": ...}`,
    and `"method"` for an `Arbiter`. A goal's `"NAME.reward"` function is needed only by `evaluate`.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no policy file at {path}.")
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata, arrays = file.metadata() or {}, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata.get("format") != FORMAT:
            raise InputError(f"{path} is not a townhall policy.")
        if int(metadata["version"]) > VERSION:
            raise InputError(
                f"{path} is in format {metadata['version']}, from a newer townhall; this one reads up to {VERSION}. "
                "Upgrade townhall to open it."
            )
        if int(metadata["version"]) < 1 or metadata["sha256"] != _checksum(metadata["description"], arrays):
            raise ValueError("its checksum does not match")
        return _rebuilt(json.loads(metadata["description"]), arrays, dict(functions or {}))
    except TownhallError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"{path} is damaged, or is not a townhall policy: {error}.") from None


def _rebuilt(stored: dict[str, Any], arrays: dict[str, np.ndarray], functions: dict[str, Any]) -> Policy:
    needed = [
        f"{goal['name']}.{part}" for goal in stored["goals"] for part in ("view", "values") if goal[part] == _FUNCTION
    ]
    if missing := [name for name in needed + ["method"] * stored["method"]["own"] if name not in functions]:
        example = ", ".join(f"{name!r}: ..." for name in missing)
        raise InputError(
            f"This policy uses functions of yours. Give them by name: load(path, functions={{{example}}})."
        )
    goals = [
        Goal(
            **{
                key: _function(functions, f"{goal['name']}.{key}") if part == _FUNCTION else part
                for key, part in goal.items()
            }
        )
        for goal in map(_with_tuples, stored["goals"])
    ]
    plan = _with_tuples(stored["design"])
    senses, seats = (Sense(**sense) for sense in plan["senses"]), (Seat(**seat) for seat in plan["seats"])
    design = Design(**plan | {"senses": tuple(senses), "seats": tuple(seats)})
    settings = Settings.of(
        functions["method"] if stored["method"]["own"] else stored["method"]["name"], stored["gamma"]
    )
    population = Population(design, settings, stored["seed"], [stored["run"]], stored["banks"])
    restore_tables(population, arrays)
    derived = {name: [Feature(**feature) for feature in features] for name, features in stored["derived"].items()}
    seeing = ObservationReader(goals, [Feature(**feature) for feature in stored["features"]], derived, stored["keys"])
    actions = Actions(**_with_tuples(stored["actions"]))
    count = len(seeing.features)
    if arrays["grid"].shape != (count, 5) or len(design.senses) != count or actions.count != design.actions:
        raise ValueError("its parts do not fit together")
    found: dict[str, Any] = {
        k: np.array(v) if isinstance(v, list) else v for k, v in (stored["findings"] or {}).items()
    }
    findings = Findings(**found) if found else None
    return Policy(population, seeing, arrays["grid"], actions, findings, stored["about"])


def _function(functions: dict[str, Any], name: str) -> Any:
    def absent(step: Any) -> float:
        raise InputError(f"Scoring this policy needs a function of yours: load(path, functions={{{name!r}: ...}}).")

    return functions.get(name, absent)


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(part) for key, part in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"{value!r} cannot be saved. To save a policy, give actions as numbers, text or tuples of those.")


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
