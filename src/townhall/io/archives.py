"""Versioned, checksummed files of plain data and arrays. Nothing in one is ever run as code."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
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
_ARRAY, _RECORDS = "__array__", "__records__"


@dataclass(frozen=True)
class Format:
    """A file holds dicts and lists of numbers, text and arrays. Equal arrays are kept once, and read as one."""

    kind: str
    version: int

    def write(self, path: str | PathLike[str], content: Any) -> None:
        arrays: Arrays = {}
        names: dict[str, str] = {}

        def reference(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.tolist()
            if not isinstance(value, np.ndarray):
                raise InputError(
                    f"{value!r} cannot be saved. Give actions and views as numbers, text or tuples of those."
                )
            if value.dtype.names:  # by field, so that a later version can add or move some
                return {_RECORDS: {name: value[name] for name in value.dtype.names}}
            array = np.asarray(value, order="C")
            name = names.setdefault(_checksum("", {"": array}), str(len(names)))
            arrays[name] = array
            return {_ARRAY: name}

        text = json.dumps(content, default=reference)
        metadata = {"format": f"townhall-{self.kind}", "version": str(self.version), "description": text}
        write_atomically(path, safetensors.numpy.save(arrays, metadata | {"sha256": _checksum(text, arrays)}))

    @contextmanager
    def read(self, path: str | PathLike[str], migrate: Callable[[Any, Arrays], Any]) -> Iterator[Any]:
        """What was written, with an array of records as a dict by field.

        A file of version 1, a description and named arrays, goes through `migrate`. If the caller finds parts missing
        or unfit, the file counts as damaged.
        """
        if not Path(path).is_file():
            raise InputError(f"There is no {self.kind} file at {path}.")
        try:
            with safetensors.safe_open(path, "np") as file:
                metadata, names = file.metadata() or {}, file.keys()
                arrays = {name: file.get_tensor(name) for name in names}
            if metadata.get("format") != f"townhall-{self.kind}":
                raise InputError(f"{path} is not a townhall {self.kind}.")
            version = int(metadata["version"])
            if version > self.version:
                raise InputError(
                    f"{path} is in format {version}, from a newer townhall; this one reads up to {self.version}. "
                    "Upgrade townhall to open it."
                )
            if version < 1 or metadata["sha256"] != _checksum(text := metadata["description"], arrays):
                raise ValueError("its checksum does not match")
            if version == 1:
                yield migrate(json.loads(text), arrays)
            else:
                yield json.loads(text, object_hook=lambda d: arrays[d[_ARRAY]] if _ARRAY in d else d.get(_RECORDS, d))
        except TownhallError:
            raise
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError, IndexError) as error:
            raise InputError(f"{path} is damaged, or is not a townhall {self.kind}: {error}.") from None


def fill(records: np.ndarray, stored: Mapping[str, np.ndarray] | np.ndarray) -> None:
    """Copy into `records` those of its fields that were stored."""
    for name in stored.dtype.names or () if isinstance(stored, np.ndarray) else stored:
        if name in (records.dtype.names or ()):
            records[name] = stored[name]


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()
