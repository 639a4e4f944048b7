"""An output folder, in which work is saved as it goes and from which it resumes."""

import dataclasses
import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..control.outcome import Findings
from ..control.policy import Policy
from ..control.policy_file import put_together, taken_apart
from ..errors import InputError
from ..io.archives import Arrays, Format, part_of, within
from ..io.storing import json_text, write_atomically
from ..learning.scores import Score
from ..rules.streams import settle_seed
from .jobs import RunResult, Watch

CHECKPOINT = Format("checkpoint", 1)
_RECORDS = {kind.__name__: kind for kind in (Score, RunResult, Findings)}
_STUDY = "study.json"


class Folder:
    """Must be new or empty, or hold the work that `study` describes.

    A `seed` of None is that of the earlier run. `cores` always is, since it decides how runs are cut into tasks.
    """

    def __init__(self, path: str | PathLike[str], study: Mapping[str, Any], seed: int | None, cores: int) -> None:
        self.path, self._batches = Path(path).resolve(), 0
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{path} is a file. Give a folder for the output.")
        names = {each.name for each in self.path.glob("*") if not each.name.endswith(".partial")}
        if names and _STUDY not in names:
            raise InputError(f"{path} holds other files. Give a new or empty folder, so that nothing is overwritten.")
        if names - {_STUDY}:
            described = self._earlier(dict(study) | ({} if seed is None else {"seed": seed}))
        else:  # an attempt that saved nothing has no claim to the folder
            described = {"version": CHECKPOINT.version, "cores": cores, "study": {**study, "seed": settle_seed(seed)}}
            write_atomically(self.path / _STUDY, json.dumps(described, indent=2).encode())
        self.seed, self.cores = described["study"]["seed"], described["cores"]
        self._digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()

    def keep(self, function: Callable[[Any, Watch], Any], tasks: Sequence[Any]) -> list["Kept"]:
        """One batch of tasks, for `run_kept`. Work is asked for in the same order each time, so numbers identify it."""
        self._batches += 1
        paths = (self.path / "checkpoints" / f"{self._batches}-{task}.safetensors" for task in range(len(tasks)))
        return [Kept(function, task, Slot(path, self._digest)) for task, path in zip(tasks, paths, strict=True)]

    def finish(self, result: Any) -> None:
        """Write the figures of a comparison or a run, and its policy if it has one."""
        write_atomically(self.path / "results.json", json_text(result.to_dict()).encode())
        getattr(result, "comparison", result).to_csv(self.path / "results.csv")
        if hasattr(result, "policy"):
            result.policy.save(self.path / "policy.safetensors")

    def _earlier(self, wanted: dict[str, Any]) -> dict[str, Any]:
        try:
            described = json.loads((self.path / _STUDY).read_bytes())
            version, earlier, _ = int(described["version"]), dict(described["study"]), int(described["cores"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path / _STUDY} is damaged: {error}.") from None
        if version > CHECKPOINT.version:
            raise InputError(f"{self.path} was written by a newer townhall. Upgrade townhall to resume it.")
        if changed := [key for key, value in wanted.items() if earlier.get(key, value) != value]:
            changes = "; ".join(f"{key} was {earlier[key]}, and is now {wanted[key]}" for key in changed[:3])
            raise InputError(f"{self.path} holds other work, which is left as it is: {changes}. Give another folder.")
        return described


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
        began, arrays = time.monotonic(), Arrays()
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

    @property
    def problem(self) -> Any:
        return self.task.problem

    @property
    def work(self) -> int:
        return self.task.work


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
