"""A column of times, dates or timestamps."""

import datetime
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from .numbers import is_number

# The year must lead, since 01/02/2025 is in January to some and in February to others.
_TIME = re.compile(
    r"(?P<date>\d{4}[-/]\d\d?[-/]\d\d?)?"
    r"(?:(?(date)[T ])\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)? ?(?P<zone>Z|[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_ANY_DAY = "2000-01-01 "
_SPELLINGS = "Write it as 08:00, 2025-01-31 or 2025-01-31 08:00, with the year first."


def may_be_time(cell: Any) -> bool:
    return isinstance(cell, datetime.date | datetime.time) or (isinstance(cell, str) and not is_number(cell))


def time_ranks(cells: Sequence[Any], place: Callable[[int], str]) -> np.ndarray:
    """Numbers in the same order as the times. `place` says where a row is.

    >>> time_ranks(["1:00 PM", "9:30", "10:00"], str).tolist()
    [3.0, 1.0, 2.0]
    """
    import pandas

    texts = [str(cell).strip() for cell in cells]
    first = _TIME.fullmatch(texts[0])
    for row, text in enumerate(texts):
        if not (first and (found := _TIME.fullmatch(text))):
            raise InputError(f"{place(row)}: {text!r} is no number, and no time that has one reading. {_SPELLINGS}")
        for part in (part for part in ("date", "zone") if bool(found[part]) != bool(first[part])):
            raise InputError(f"{place(row)}: only one of {text!r} and {texts[0]!r} has a {part}. Write them alike.")
    day = "" if first and first["date"] else _ANY_DAY
    times = pandas.to_datetime(pandas.Series([day + text for text in texts]), format="mixed", utc=True, errors="coerce")
    for row in np.flatnonzero(times.isna()).tolist():
        raise InputError(f"{place(row)}: there is no such time as {texts[row]!r}. {_SPELLINGS}")
    return times.rank(method="dense").to_numpy()
