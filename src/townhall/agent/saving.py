"""Policies and learners, to and from what a file holds. docs/formats.md describes the files."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

from ..core.findings import Findings
from ..core.learner import Learner
from ..core.mixture import Mixture
from ..core.policy import POLICY_FILE, Policy
from ..core.settings import Settings
from ..core.spec import Spec, functions_needed
from ..errors import InputError
from ..learners.registry import policy_from
from ..learners.warm_up import WarmUp
from ..rules.arbiters import Arbiter
from ..rules.streams import settle_seed


def load(
    path: str | PathLike[str],
    functions: Mapping[str, Callable[..., Any] | Arbiter | None] | None = None,
    seed: int | None = None,
) -> Policy:
    """Open a policy that `Policy.save` wrote. Nothing in the file is run as code.

    A policy that uses your own functions asks for them by name: `functions={"price.view": ..., "old.values": ...}`,
    and `"method"` for an `Arbiter`. A goal's `"NAME.reward"` function is needed only by `evaluate`.
    One that was learned with a baseline follows `"baseline"` in unfamiliar states. Without it, it generalises there,
    and loading warns of that unless you give `"baseline": None`.
    A policy that draws does so from `seed`, by default a fresh one, so that programs that each run one episode still
    get its mix.
    """
    with POLICY_FILE.read(path, _migrated) as stored:
        policy = policy_of(stored, functions or {})
    if policy.spec.lacks_baseline and "baseline" not in (functions or {}):
        warnings.warn(
            "This policy followed your baseline in unfamiliar states, and will now generalise there. Give "
            "functions={'baseline': your_rule} to follow it, or functions={'baseline': None} to accept that.",
            stacklevel=2,
        )
    if seed is not None or policy.stepwise or isinstance(policy, Mixture):
        policy.reseed(settle_seed(seed), policy.run)
    return policy


def load_to_export(path: str | PathLike[str]) -> Policy:
    """Without asking for the user's functions, so that `export` can say that they stand in its way."""
    with POLICY_FILE.read(path, _migrated) as stored:
        stand_ins = dict.fromkeys(["baseline", *functions_needed(stored["spec"])], _never_called)
        return policy_of(stored, stand_ins | {"method": Arbiter("yours", _never_called)})


def _migrated(stored: Mapping[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    from .version_1 import migrate_policy  # which brings Numba, as every policy of that version needs

    return migrate_policy(stored, arrays)


def _never_called(*arguments: Any) -> None:
    raise AssertionError


def policy_of(stored: Mapping[str, Any], functions: Mapping[str, Any]) -> Policy:
    """From what `Policy.described` gave."""
    needed = functions_needed(stored["spec"]) + ["method"] * bool(stored["parameters"].get("own_method"))
    if missing := [name for name in needed if name not in functions]:
        example = ", ".join(f"{name!r}: ..." for name in missing)
        raise InputError(f"This policy uses functions of yours. Name them: load(path, functions={{{example}}}).")
    policy = policy_from(Spec.from_description(stored["spec"], functions), stored, functions)
    policy.about, policy.findings = (
        stored["about"],
        stored["findings"] and Findings.from_description(stored["findings"]),
    )
    policy.reseed(stored["seed"], stored["run"])
    return policy


def labelled(policy: Policy, settings: Settings, run: int, episodic: bool) -> Policy:
    """A learner's policy, ready to hand out: with its own random stream, and a note of what made it."""
    policy = policy.fork(settings.seed, run)
    policy.about = settings.described() | policy.about
    policy.spec = replace(policy.spec, episodic=policy.spec.episodic or episodic)
    return policy


def learner_state(learner: Learner) -> dict[str, Any]:
    spec = learner.spec
    seen = {"layout": spec.layout.described(), "grid": spec.grid, "tilings": spec.tilings}
    return seen | {"warm": not isinstance(learner, WarmUp), "learner": learner.state()}


def learner_from(stored: Mapping[str, Any], spec: Spec, settings: Settings, run: int) -> Learner:
    """From what `learner_state` gave, for a `spec` with its layout."""
    from .methods import learner_for  # which brings Numba

    learner = learner_for(replace(spec, grid=stored["grid"], tilings=stored["tilings"]), settings, run, stored["warm"])
    learner.restore(stored["learner"])
    return learner
