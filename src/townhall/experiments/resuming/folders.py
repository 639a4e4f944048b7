"""An output folder, in which work is saved as it goes and from which it resumes."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from ...core.progress import Watch
from ...errors import InputError
from ...io.storing import json_text, write_atomically
from ...rules.streams import settle_seed
from .checkpoints import CHECKPOINT, Resumable, Slot
from .identity import behaves_alike

_STUDY, _LOCK = "study.json", ".lock"


def is_version_1(path: str | PathLike[str] | None) -> bool:
    """Whether `path` holds work of the first release, which goes on under the defaults that it began with."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # `Folder` says what is wrong with it
        return path is not None and json.loads((Path(path) / _STUDY).read_bytes())["version"] == 1
    return False


class Folder:
    """Must be new or empty, or hold the work that `study` describes. It stays locked until `close`.

    A `seed` of None is that of the earlier run. `cores` always is, since it decides how runs are cut into tasks.
    `trace` plays the world briefly, to tell it from another of the same name.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        study: Mapping[str, Any],
        seed: int | None,
        cores: int,
        trace: Callable[[], np.ndarray] | None,
    ) -> None:
        self.path, self._batches = Path(path).resolve(), 0
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{path} is a file. Give a folder for the output.")
        if self._names() and _STUDY not in self._names():
            raise InputError(f"{path} holds other files. Give a new or empty folder, so that nothing is overwritten.")
        self._lock = filelock.FileLock(self.path / _LOCK, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{path} is in use by another run. Wait for it to end, or give another folder.") from None
        try:
            if self._names() - {_STUDY}:
                described = self._earlier(dict(study) | ({} if seed is None else {"seed": seed}), trace)
            else:  # an attempt that saved nothing has no claim to the folder
                described = {
                    "version": CHECKPOINT.version,
                    "cores": cores,
                    "study": {**study, "seed": settle_seed(seed)},
                }
                described["traces"] = trace and [trace().tolist() for _ in range(2)]
                write_atomically(self.path / _STUDY, json.dumps(described).encode())
        except BaseException:
            self.close()
            raise
        self.study, self.cores = described["study"], described["cores"]
        self._digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()

    def keep(self, function: Callable[[Any, Watch], Any], tasks: Sequence[Any]) -> list[Resumable]:
        """One batch of tasks. Work is asked for in the same order each time, so numbers identify it."""
        self._batches += 1
        paths = (self.path / "checkpoints" / f"{self._batches}-{task}.safetensors" for task in range(len(tasks)))
        return [Resumable(function, task, Slot(path, self._digest)) for task, path in zip(tasks, paths, strict=True)]

    def finish(self, result: Any) -> None:
        """Write the figures of a comparison or a run, and its policy if it has one."""
        write_atomically(self.path / "results.json", json_text(result.to_dict()).encode())
        getattr(result, "comparison", result).to_csv(self.path / "results.csv")
        if hasattr(result, "policy"):
            result.policy.save(self.path / "policy.safetensors")

    def close(self) -> None:
        self._lock.release()

    def _names(self) -> set[str]:
        return {each.name for each in self.path.glob("*") if not each.name.endswith(".partial")} - {_LOCK}

    def _earlier(self, wanted: dict[str, Any], trace: Callable[[], np.ndarray] | None) -> dict[str, Any]:
        try:
            described = json.loads((self.path / _STUDY).read_bytes())
            version, earlier, _ = int(described["version"]), dict(described["study"]), int(described["cores"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path / _STUDY} is damaged: {error}.") from None
        if version > CHECKPOINT.version:
            raise InputError(f"{self.path} was written by a newer townhall. Upgrade townhall to resume it.")
        if version == 1:  # it had one learner, and its default was a lottery
            earlier["learner"] = None
            wanted["lottery"] = True if wanted["lottery"] is None else wanted["lottery"]
        changed = [key for key, value in wanted.items() if earlier.get(key, value) != value]
        changes = [f"{key} was {earlier[key]}, and is now {wanted[key]}" for key in changed[:3]]
        if not changes and trace and described.get("traces") and not behaves_alike(trace(), described["traces"]):
            changes = ["the world or its rewards behave differently now, under the same seed and actions"]
        if changes:
            raise InputError(
                f"{self.path} holds other work, which is left as it is: {'; '.join(changes)}. Give another folder."
            )
        return described
