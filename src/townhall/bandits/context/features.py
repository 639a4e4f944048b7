"""From a context as the user gives it to a row of numbers."""

import functools
import math
import numbers
import reprlib
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import InputError, WrongType, unknown

LARGEST_FEATURE = 1e100  # products with rewards must stay finite
_NUMBERS = (float, int, np.bool_, numbers.Real)


@functools.cache
def _packer(count: int) -> Any:
    """Writes numbers into an array in half the time that np.array takes."""
    return struct.Struct(f"{count}d").pack_into


class ContextEncoder:
    """Numbers get a column each. A named feature whose first value is text gets a 0/1 column for each category.

    `columns` maps (the feature's position, its category or None) to a column, in the order in which they were met.
    """

    def __init__(self, features: int | tuple[str, ...], columns: Any = ()) -> None:
        self.names = () if isinstance(features, int) else features
        self.count = features if isinstance(features, int) else len(features)
        self.columns: dict[tuple[int, str | None], int] = {(at, kind): n for n, (at, kind) in enumerate(columns)}

    @property
    def width(self) -> int:
        return len(self.columns) if self.names else self.count

    def is_category(self, at: int) -> bool:
        return bool(self.columns) and (at, None) not in self.columns

    def kinds(self) -> dict[Any, str | None]:
        if not self.names:
            return dict.fromkeys(range(self.count), "number")
        known = ["category" if self.is_category(at) else "number" for at in range(self.count)]
        return dict(zip(self.names, known, strict=True)) if self.columns else dict.fromkeys(self.names)

    def checked(self, context: Any) -> Any:
        """The features' values in order, as a copy that later edits by the caller cannot reach."""
        kind = type(context)
        values = (
            context
            if kind is list
            else context.tolist()
            if kind is np.ndarray and context.ndim
            else self._listed(context)
        )
        if len(values) != self.count:
            raise InputError(f"The context has {len(values)} values, but this bandit needs {self._wanted()}.")
        if self.names:
            return [self._value(at, value) for at, value in enumerate(values)]
        try:
            if math.hypot(*values) <= LARGEST_FEATURE:  # checks them all at once
                _packer(self.count)(row := np.empty(self.count), 0, *values)
                return row
        except (TypeError, OverflowError):
            pass
        return np.array([self._value(at, value) for at, value in enumerate(values)])

    def admit(self, values: Any) -> bool:
        """Give columns to whatever is new in checked `values`. Returns whether there was anything."""
        width = len(self.columns)
        for at, value in enumerate(values):
            key = at, value if type(value) is str else None
            if key not in self.columns:
                self.columns[key] = len(self.columns)
        return len(self.columns) > width

    def row(self, values: Any) -> np.ndarray:
        """A category without a column leaves all of its feature's columns at 0."""
        if not self.names:
            return np.asarray(values, float)
        row = np.zeros(len(self.columns))
        for at, value in enumerate(values):
            category = value if type(value) is str else None
            if (column := self.columns.get((at, category))) is not None:
                row[column] = value if category is None else 1.0
        return row

    def _listed(self, context: Any) -> Sequence[Any]:
        if self.names and hasattr(context, "keys"):
            return self._in_order(context)
        values = context.tolist() if hasattr(context, "tolist") else context
        if not isinstance(values, (list, tuple)):
            raise WrongType(f"This bandit needs context=, {self._wanted()}, not {reprlib.repr(context)}.")
        return values

    def _in_order(self, context: Mapping[str, Any]) -> list[Any]:
        if len(context) != self.count or not all(name in context for name in self.names):
            for name in context.keys():  # noqa: SIM118 (a pandas Series would give its values)
                if name not in self.names:
                    raise unknown("feature", name, self.names)
            raise InputError(f"The context lacks {', '.join(name for name in self.names if name not in context)}.")
        return [context[name] for name in self.names]

    def _value(self, at: int, value: Any) -> float | str:
        name = self.names[at] if self.names else at
        if self.names and isinstance(value, str) and (at, None) not in self.columns:
            return str(value)
        if self.is_category(at):
            raise WrongType(f"Feature {name!r} is a category, so it must be text, not {reprlib.repr(value)}.")
        if not isinstance(value, _NUMBERS):
            advice = "" if self.names else " For categories, name the features: context=[...]."
            raise WrongType(f"Feature {name!r} must be a number, not {reprlib.repr(value)}.{advice}")
        if not abs(value if isinstance(value, int) else float(value)) <= LARGEST_FEATURE:
            raise InputError(f"Feature {name!r} must be finite, and within ±{LARGEST_FEATURE:g}, not {value}.")
        return float(value)

    def _wanted(self) -> str:
        return f"the features {', '.join(self.names)}" if self.names else f"a list of {self.count} numbers"
