"""Versioned, checksummed files of arrays with a JSON description. Nothing in one is ever run as code."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InputError, TownhallError
from .storing import write_atomically

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Format:
    kind: str
    version: int

    def write(self, path: str | PathLike[str], description: Any, arrays: Arrays) -> None:
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        text = json.dumps(description, default=_plain)
        metadata = {"format": f"townhall-{self.kind}", "version": str(self.version), "description": text}
        write_atomically(path, safetensors.numpy.save(arrays, metadata | {"sha256": _checksum(text, arrays)}))

    @contextmanager
    def read(self, path: str | PathLike[str]) -> Iterator[tuple[Any, Arrays]]:
        """The description and the arrays. If the caller finds parts missing or unfit, the file counts as damaged."""
        if not Path(path).is_file():
            raise InputError(f"There is no {self.kind} file at {path}.")
        try:
            with safetensors.safe_open(path, "np") as file:
                metadata, names = file.metadata() or {}, file.keys()
                arrays = {name: file.get_tensor(name) for name in names}
            if metadata.get("format") != f"townhall-{self.kind}":
                raise InputError(f"{path} is not a townhall {self.kind}.")
            if int(metadata["version"]) > self.version:
                raise InputError(
                    f"{path} is in format {metadata['version']}, from a newer townhall; this one reads up to "
                    f"{self.version}. Upgrade townhall to open it."
                )
            if int(metadata["version"]) < 1 or metadata["sha256"] != _checksum(metadata["description"], arrays):
                raise ValueError("its checksum does not match")
            yield json.loads(metadata["description"]), arrays
        except TownhallError:
            raise
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError, IndexError) as error:
            raise InputError(f"{path} is damaged, or is not a townhall {self.kind}: {error}.") from None


def within(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part_of(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"{value!r} cannot be saved. Give actions and views as numbers, text or tuples of those.")


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()
