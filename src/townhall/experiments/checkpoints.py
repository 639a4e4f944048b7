"""An output folder, in which work is saved as it goes and from which it resumes."""

import dataclasses
import hashlib
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..archives import Arrays, Format, part_of, within
from ..control.outcome import Findings
from ..control.policy import Policy
from ..control.policy_file import put_together, taken_apart
from ..errors import InputError
from ..learning.scores import Score
from ..storing import write_atomically
from .jobs import RunResult, Watch

CHECKPOINT = Format("checkpoint", 1)
_RECORDS = {kind.__name__: kind for kind in (Score, RunResult, Findings)}
_STUDY = "study.json"


class Folder:
    """`study` describes the work. The folder must be new, empty, or hold that same work.

    `adopt` has values that a resumed run takes over if it was not given its own, such as the seed.
    """

    def __init__(self, path: str | PathLike[str], study: Mapping[str, Any], adopt: Mapping[str, Any]) -> None:
        self.path, self._maps = Path(path).resolve(), 0
        wanted = json.loads(json.dumps(study, default=repr))
        if (self.path / _STUDY).exists():
            self.adopted = self._resume(wanted)
        elif self.path.exists() and not (self.path.is_dir() and all(map(_is_leftover, self.path.iterdir()))):
            raise InputError(f"{path} holds other files. Give a new or empty folder, so that nothing is overwritten.")
        else:
            self.adopted = dict(adopt)
            described = {"version": CHECKPOINT.version, "study": wanted, "adopted": self.adopted}
            write_atomically(self.path / _STUDY, json.dumps(described, indent=2).encode())
        self._digest = hashlib.sha256(json.dumps([wanted, self.adopted], sort_keys=True).encode()).hexdigest()

    def slots(self, count: int) -> list["Slot"]:
        """For the tasks of one batch. Work is asked for in the same order each time, so numbers identify it."""
        self._maps += 1
        folder = self.path / "checkpoints"
        return [Slot(folder / f"{self._maps}-{task}.safetensors", self._digest) for task in range(count)]

    def _resume(self, wanted: dict[str, Any]) -> dict[str, Any]:
        try:
            found = json.loads((self.path / _STUDY).read_bytes())
            version, study, adopted = int(found["version"]), dict(found["study"]), dict(found["adopted"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path / _STUDY} is damaged: {error}.") from None
        if version > CHECKPOINT.version:
            raise InputError(f"{self.path} was written by a newer townhall. Upgrade townhall to resume it.")
        earlier = study | adopted
        if changed := [key for key, value in wanted.items() if value is not None and earlier.get(key, value) != value]:
            changes = "; ".join(f"{key} was {earlier[key]}, and is now {wanted[key]}" for key in changed)
            raise InputError(f"{self.path} holds the results of other work: {changes}. Give another folder.")
        wanted.clear()
        wanted.update(study)
        return adopted


def _is_leftover(path: Path) -> bool:
    return path.name.startswith(f".{_STUDY}.")


@dataclass
class Slot:
    """One task's file: first what it needs to go on from where it was, and at last its result."""

    path: Path
    study: str
    _saved_at: float = 0.0
    _saved_share: float = 0.0
    _cost: float = 0.0

    def due(self, share_done: float) -> bool:
        """Each second or tenth of the work, unless that would make saving more than a tenth of the time."""
        now = time.monotonic()
        self._saved_at = self._saved_at or now
        waited = now - self._saved_at
        return waited >= 10 * self._cost and (waited >= 1 or share_done >= self._saved_share + 0.1)

    def save(self, content: Any, share_done: float = 1.0, *, finished: bool = False) -> None:
        began, arrays = time.monotonic(), {}
        described = {"study": self.study, "finished": finished, "content": _packed(content, arrays)}
        CHECKPOINT.write(self.path, described, arrays)
        self._saved_at, self._saved_share = time.monotonic(), share_done
        self._cost = self._saved_at - began

    def load(self, *, finished: bool = False, functions: Mapping[str, Any] | None = None) -> Any:
        """What was saved, or None."""
        if not self.path.exists():
            return None
        with CHECKPOINT.read(self.path) as (described, arrays):
            if (described["study"], described["finished"]) != (self.study, finished):
                return None
            return _unpacked(described["content"], arrays, functions or {})


@dataclass(frozen=True)
class Kept:
    """A task whose result is saved, and is not worked out again."""

    function: Callable[[Any, Watch], Any]
    task: Any
    slot: Slot

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "task":
            raise AttributeError(name)
        return getattr(self.task, name)


def run_kept(kept: Kept, watch: Watch) -> Any:
    task = kept.task
    functions = {
        f"{g.name}.{part}": getattr(g, part) for g in task.problem.goals for part in ("view", "values", "reward")
    }
    if hasattr(task, "settings"):
        functions["method"] = task.settings.method
    result = kept.slot.load(finished=True, functions=functions)
    if result is not None:
        watch(task.work)
        return result
    result = kept.function(dataclasses.replace(task, slot=kept.slot) if hasattr(task, "slot") else task, watch)
    kept.slot.save(result, finished=True)
    return result


def _packed(value: Any, arrays: Arrays) -> Any:
    """`value` as plain data, with its arrays moved into `arrays`."""
    name = str(len(arrays))
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, Policy):
        description, tables = taken_apart(value)
        arrays.update(within(name, tables))
        return {"policy": description, "arrays": name}
    if dataclasses.is_dataclass(value):  # any other kind only spares work, and is left out
        return (
            {"record": type(value).__name__, **_packed(vars(value), arrays)}
            if type(value) in _RECORDS.values()
            else None
        )
    if isinstance(value, dict):
        return {"dict": {key: _packed(part, arrays) for key, part in value.items()}}
    return [_packed(part, arrays) for part in value] if isinstance(value, list | tuple) else value


def _unpacked(value: Any, arrays: Arrays, functions: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_unpacked(part, arrays, functions) for part in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "policy" in value:
        return put_together(value["policy"], part_of(value["arrays"], arrays), functions)
    parts = {key: _unpacked(part, arrays, functions) for key, part in value["dict"].items()}
    return _RECORDS[value["record"]](**parts) if "record" in value else parts
