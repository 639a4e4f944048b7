"""One task's file in an output folder."""

import dataclasses
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...agent.saving import policy_of
from ...core.findings import Findings
from ...core.policy import Policy
from ...core.progress import Watch
from ...core.scores import Score
from ...core.spec import functions_of
from ...io.archives import Format
from ..jobs import RunResult
from .version_1 import migrate_checkpoint

CHECKPOINT = Format("checkpoint", 2)
_RECORDS = {kind.__name__: kind for kind in (Score, RunResult, Findings)}
_SECONDS, _SHARE = 1.0, 0.1  # between saves
_MOST_COST = 0.1  # of the time


@dataclass
class Slot:
    """First what a task needs to go on from where it was, and at last its result."""

    path: Path
    study: str
    _saved_at: float = 0.0
    _saved_share: float = 0.0
    _cost: float = 0.0

    def due(self, share_done: float) -> bool:
        now = time.monotonic()
        self._saved_at = self._saved_at or now
        waited = now - self._saved_at
        return waited * _MOST_COST >= self._cost and (waited >= _SECONDS or share_done >= self._saved_share + _SHARE)

    def save(self, content: Any, share_done: float = 1.0, *, finished: bool = False) -> None:
        began = time.monotonic()
        CHECKPOINT.write(self.path, {"study": self.study, "finished": finished, "content": _packed(content)})
        self._saved_at, self._saved_share = time.monotonic(), share_done
        self._cost = self._saved_at - began

    def load(self, migrate: Callable[[Any], Any] | None = None, functions: Mapping[str, Any] | None = None) -> Any:
        """The finished result or, given how to `migrate` it from version 1, the work under way; or None."""
        if not self.path.exists():
            return None
        with CHECKPOINT.read(self.path, migrate_checkpoint) as stored:
            if (stored["study"], stored["finished"]) != (self.study, migrate is None):
                return None
            content = _unpacked(stored["content"], functions or {})
            return migrate(content) if migrate and stored.get("version") == 1 else content


@dataclass(frozen=True)
class Resumable:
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

    def run(self, watch: Watch) -> Any:
        task = self.task
        result = self.slot.load(functions=functions_in(task))
        if result is not None:
            watch(task.work)
            return result
        result = self.function(dataclasses.replace(task, slot=self.slot) if hasattr(task, "slot") else task, watch)
        self.slot.save(result, finished=True)
        return result


def functions_in(task: Any) -> dict[str, Any]:
    """The user's own, which a stored policy may need."""
    return functions_of(task.problem.goals) | {"method": task.settings.method, "baseline": task.settings.baseline}


def _packed(value: Any) -> Any:
    """`value` as plain data and arrays."""
    if isinstance(value, Policy):
        return {"__policy__": value.described()}
    if dataclasses.is_dataclass(value):  # any other kind only spares work, and is left out
        return (
            {"__record__": type(value).__name__, **_packed(vars(value))} if type(value) in _RECORDS.values() else None
        )
    if isinstance(value, dict):
        return {key: _packed(part) for key, part in value.items()}
    return [_packed(part) for part in value] if isinstance(value, list | tuple) else value


def _unpacked(value: Any, functions: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_unpacked(part, functions) for part in value]
    if not isinstance(value, dict):
        return value
    if "__policy__" in value:
        return policy_of(value["__policy__"], functions)
    parts = {key: _unpacked(part, functions) for key, part in value.items()}
    return _RECORDS[parts.pop("__record__")](**parts) if "__record__" in parts else parts
