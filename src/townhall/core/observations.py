"""Reading an observation into a row of numbers."""

import functools
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..jit.binding import bind
from ..jit.compiling import numba_is_imported
from .features import TextCode, flatten
from .grid import HIGH, KIND, LARGEST, LOW, WHOLE, fits_grid, misfits
from .spec import Spec


def packer(row: np.ndarray) -> Callable[..., None]:
    """The quickest way to write numbers into `row`. It raises `struct.error` unless they are as many, and numbers."""
    return functools.partial(struct.Struct(f"{len(row)}d").pack_into, row.data, 0)


def _fits(grid: tuple[np.ndarray], row: np.ndarray) -> bool:
    return fits_grid(row, grid[0])


def _numpy_check(grid: np.ndarray) -> Callable[[np.ndarray], bool]:
    count = len(grid)
    if (grid[:, KIND] == WHOLE).any():
        return lambda row: not np.count_nonzero(misfits(row[:count], grid))
    return lambda row: np.count_nonzero(np.isfinite(row[:count])) == count


def _copy_and_check(own: tuple[np.ndarray, np.ndarray], observation: np.ndarray) -> bool:
    grid, row = own
    if len(observation) != len(row):
        return False
    for index in range(len(row)):
        row[index] = observation[index]
    return fits_grid(row, grid)


def array_reader(rule: Callable[..., bool], state: tuple[Any, ...], example: np.ndarray) -> tuple[Any, Any]:
    """The dtype of `example`, and `rule` bound for vectors of it: much quicker than reading them through a list."""
    usual = example.ndim == 1 and example.dtype in (np.float32, np.float64, np.int32, np.int64)
    return (example.dtype, bind(rule, state, np.zeros(0, example.dtype))) if usual else (None, None)


class ObservationReader:
    """Writes into its own `row`, and refuses an observation that does not fit the spec."""

    def __init__(self, spec: Spec, row: np.ndarray | None = None) -> None:
        self.spec, self.row = spec, np.zeros(spec.width) if row is None else row
        layout = spec.layout
        self._plain = bool(layout.own) and not layout.functions and not spec.supplied
        self._keys = layout.keys or ()
        self._pack = packer(self.row[: len(spec.grid)])
        self._cells: Any = self.row.data
        self._compiles = numba_is_imported()  # it saves a microsecond, which is not worth importing it for
        self._fits = bind(_fits, (spec.grid,), self.row) if self._compiles else _numpy_check(spec.grid)
        self._dtype: Any = None
        self._read_array: Any = None
        single = self._plain and len(spec.grid) == 1 and not layout.keys
        self._low, self._high = (
            (int(end) for end in spec.grid[0, [LOW, HIGH]].clip(-LARGEST, LARGEST)) if single else (1, 0)
        )

    def read(self, observation: Any) -> bool:
        """Says whether this object is sure to read the same later."""
        kind = type(observation)
        if kind is int and self._low <= observation <= self._high:
            self._cells[0] = observation
            return True
        if (
            kind is np.ndarray
            and observation.dtype is self._dtype
            and observation.ndim == 1
            and self._read_array(observation)
        ):
            return False
        if self._plain:  # most observations take one of these short ways
            try:
                if kind is np.ndarray:
                    self._pack(*observation.tolist())
                    if self._dtype is None and self._compiles:
                        self._dtype, self._read_array = array_reader(
                            _copy_and_check, (self.spec.grid, self.row), observation
                        )
                elif kind is tuple or kind is list:
                    self._pack(*observation)
                elif kind is dict and len(observation) == len(self._keys):
                    self._pack(*map(observation.__getitem__, self._keys))
                elif kind is np.int64 or kind is float:
                    self._pack(observation)
                else:
                    self._read_any(observation)
            except (struct.error, TypeError, KeyError):
                self._read_any(observation)
        elif not len(self.row):
            return True
        else:
            self._read_any(observation)
        if not self._fits(self.row):
            raise InputError(self._what_is_wrong_with(observation))
        return self._plain and (kind is tuple or kind is str or kind is np.int64)

    def _read_any(self, observation: Any) -> None:
        layout = self.spec.layout
        if layout.keys is None and isinstance(observation, Mapping):
            observation = self._in_order(observation)
        numbers = flatten(observation) if layout.own else []
        if layout.keys is not None and not (
            isinstance(observation, Mapping) and sorted(map(str, observation)) == layout.keys
        ):
            raise InputError(
                f"An observation must be a dict (in a shell, JSON) with the keys {layout.keys}, not {observation!r}."
            )
        for view in layout.functions:
            numbers += flatten(view(observation))
        if len(numbers) != len(layout.features):
            raise InputError(
                f"An observation{' and its views' if layout.functions else ''} must always hold as many values as at "
                f"first, {len(layout.features)}, but {observation!r} gives {len(numbers)}."
            )
        for feature, number in zip(layout.features, numbers, strict=True):
            if feature.real and type(number) is TextCode:
                raise InputError(f"{feature.name} must be a number, but is not in {observation!r}.")
        self._pack(*numbers)
        if len(self.row) > len(numbers):
            self._ask_for_values(observation)

    def _in_order(self, observation: Mapping[Any, Any]) -> Any:
        """A log's policy takes its columns in their order, and so a dict of them has to be put in it."""
        columns = self.spec.layout.columns
        if missing := [column for column in columns if column not in observation]:
            raise InputError(f"The observation {observation!r} lacks {missing[0]!r}.")
        return [observation[column] for column in columns] or observation

    def _ask_for_values(self, observation: Any) -> None:
        actions = self.spec.actions
        for place, start in self.spec.supplied.items():
            goal = self.spec.goals[place]
            assert goal.values
            given = goal.values(observation)
            values = np.ravel(given.tolist() if hasattr(given, "tolist") else given).astype(float)  # tensors too
            own = [*map(actions.number, goal.actions or ())] or range(actions.count)
            if len(values) != len(own) or not np.isfinite(values).all():
                raise InputError(f"The model of {goal.name!r} must give {len(own)} finite values, not {values}.")
            cells = self.row[start : start + actions.count]
            cells[:], cells[own] = -np.inf, -values if goal.minimize else values

    def _what_is_wrong_with(self, observation: Any) -> str:
        grid = self.spec.grid
        row = self.row[: len(grid)]
        index = int(misfits(row, grid).argmax())
        feature = self.spec.layout.features[index]
        found = f"{feature.name} is {row[index]:g} in {observation!r}"
        if feature.words:
            return f"{found}; it must be a word, such as {feature.words[0]!r}."
        if not np.isfinite(row[index]):
            return f"{found}; it must be finite."
        if row[index] % 1:
            return f"{found}, but was a whole number at first. Give it as a float from the start, or give its space."
        low, high = grid[index, [LOW, HIGH]]
        return f"{found}; it must be " + ("within ±2**53." if high == LARGEST else f"from {low:.0f} to {high:.0f}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return ObservationReader, (self.spec, self.row)
