"""Turning a checkpoint of version 1 into one of version 2. Only reading a file comes here."""

from collections.abc import Mapping
from typing import Any

from ...agent.version_1 import (
    migrate_agent,
    migrate_batch,
    migrate_contest,
    migrate_policy,
    migrate_statistics,
    part_of,
)
from ...io.archives import Arrays
from ..jobs import Job

_RENAMED = {"stretch": "batch", "specialists": "optima"}


def migrate_checkpoint(described: Mapping[str, Any], arrays: Arrays) -> dict[str, Any]:
    """A finished result is then as version 2 packs it. Work under way needs `migrate_progress` too."""

    def repacked(value: Any) -> Any:
        if isinstance(value, list):
            return [repacked(part) for part in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        if "policy" in value:
            return {"__policy__": migrate_policy(value["policy"], part_of(value["arrays"], arrays))}
        parts = {key: repacked(part) for key, part in value["dict"].items()}
        if "record" not in value:
            return parts
        return {"__record__": value["record"]} | {_RENAMED.get(key, key): part for key, part in parts.items()}

    return {**described, "content": repacked(described["content"]), "version": 1}


def migrate_progress(job: Job, saved: Mapping[str, Any]) -> dict[str, Any]:
    """As `learn` saves it: from a batch, from a compromise in a compiled world, or from a run in an environment.

    Its curve was of what exploring got, so the new one starts where it goes on.
    """
    spec, settings, run, tables = job.problem.spec(job.settings), job.settings, job.runs[0], saved.get("lives", {})
    if "results" in saved:
        world = {"states": tables["world states"], "streams": tables["world streams"]}
        rollout = {"learner": migrate_batch(tables)} | world | migrate_statistics(tables)
        return {"rollout": rollout, "points": []}
    if "referee" in saved:
        learner = migrate_contest(spec, settings, run, tables, saved["referee"])
        world = {"state": tables["world states"][0], "stream": tables["world streams"][0], "age": tables["run.age"][0]}
        rollout = {"layout": spec.layout.described(), "grid": spec.grid, "tilings": 1, "warm": True, "learner": learner}
        rollout |= {"world": world | {"steps": learner["steps"], "episodes": 0}}
    else:
        rollout = migrate_agent(spec, settings, run, saved["agent"][1])
        rollout |= {"world": {"steps": saved["steps"], "episodes": saved["ends"]}}
    return {"rollout": rollout, "points": []}
