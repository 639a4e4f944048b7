"""Lists of arms, and of other names, as users give them."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from ..errors import InputError, WrongType

Arm = Any
MOST_ARMS = 1_000_000


def bounded(what: str, given: Iterable[Any]) -> tuple[Any, ...]:
    """`given` as a tuple. A huge range or an endless iterator is refused before it can fill the memory."""
    if not (isinstance(given, range) and given[MOST_ARMS:]):
        listed = tuple(islice(given, MOST_ARMS + 1))
        if len(listed) <= MOST_ARMS:
            return listed
    raise InputError(f"{what} can have at most {MOST_ARMS:,} entries.")


def names(what: str, given: Any) -> tuple[Any, ...]:
    """Distinct names, as plain Python values. A set is sorted, as its order would vary from process to process."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise WrongType(f"{what} must be a list of names, not {given!r}.")
    given = sorted(given, key=repr) if isinstance(given, set | frozenset) else given
    listed = tuple(name.item() if isinstance(name, np.generic) else name for name in bounded(what, given))
    for name in listed:
        if name is None or not isinstance(name, Hashable) or name != name:
            raise WrongType(f"{name!r} cannot be a name in {what}.")
    if len(set(listed)) < len(listed):
        raise InputError(f"{Counter(listed).most_common(1)[0][0]!r} is in {what} twice.")
    return listed
