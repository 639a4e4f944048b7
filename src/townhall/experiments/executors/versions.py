"""What a worker must have in common with this program."""

import functools
import hashlib
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from ...errors import InputError


@functools.cache
def versions() -> dict[str, str]:
    """Python's counts because functions travel as bytecode. The hash tells two checkouts of one version apart."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix)
    source = "".join(file.read_text("utf-8") for file in files)
    return {
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "townhall version": metadata.version("townhall"),
        "townhall source": hashlib.sha256(source.encode()).hexdigest()[:8],
    }


def check_versions(worker: str, found: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    for part, version in found.items():
        if version != wanted[part]:
            raise InputError(
                f"{worker} has {part} {version}, but this program has {wanted[part]}. Install the same on both."
            )
