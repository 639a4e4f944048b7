"""This process's id, at the cost of reading a number: asking the system would take a third of a choice's time.

Linux wipes the page that holds it in a forked child, whether or not Python's hooks run.
"""

import mmap
import os
import sys
from typing import Any

_MADV_WIPEONFORK = 18


class _Asking:
    """Stands in for the page on other systems."""

    def __getitem__(self, _: int) -> int:
        return os.getpid()

    def __setitem__(self, _: int, id: int) -> None:
        pass


def _page() -> Any:
    if sys.platform != "linux":
        return _Asking()
    try:
        page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
        page.madvise(_MADV_WIPEONFORK)
    except OSError:
        return _Asking()
    return memoryview(page).cast("q")


LAST_SEEN = _page()
"""`LAST_SEEN[0]` is this process's id or 0, and never its parent's."""


def process_id() -> int:
    LAST_SEEN[0] = id = os.getpid()
    return id
