"""Writing a file so that it is either whole or untouched, and JSON that any program can read."""

import json
import math
import os
import secrets
import stat
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any


def write_atomically(path: str | PathLike[str], content: bytes) -> None:
    """A file that is there already keeps its permissions. A pipe or a device is written to, and not replaced."""
    if is_stream(Path(path)):
        Path(path).write_bytes(content)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    earlier = target.stat() if target.is_file() else None
    try:
        partial.touch(0o600 if earlier else 0o666)  # so that nobody opens it who may not read the earlier one
        with partial.open("wb") as file:
            if earlier:
                _copy_access(earlier, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(target.parent)


def is_stream(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def _copy_access(earlier: os.stat_result, path: Path) -> None:
    with suppress(OSError):  # only root may give a file away, and some file systems have no owners or modes
        if os.name == "posix":
            os.chown(path, earlier.st_uid if os.geteuid() == 0 else -1, earlier.st_gid)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(earlier.st_mode))


def _sync_folder(folder: Path) -> None:
    """Makes the renaming outlast a loss of power, where folders can be synced: on Windows they cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def json_text(document: Any) -> str:
    """Standard JSON: arrays become lists, and NaN and infinity null."""
    return json.dumps(_plain(document), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
