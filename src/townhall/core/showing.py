"""What every result can do for people: plot, write a report, and display in a notebook."""

import functools
import inspect
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, ParamSpec, TypeVar

from .calls import Call

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Shown:
    """A result that plots, writes a report, and displays in a notebook."""

    _call: Call | None = None
    _renderer: ClassVar[Callable[[], Any]]  # loads what draws results; the package's `__init__` supplies it

    def plot(self, ax: Any = None, *options: Any, **named: Any) -> Any:
        """Draw on the Matplotlib axes `ax`, or on new ones, and return them. docs/reports.md lists the options."""
        return Shown._renderer().view_of(self).plot(ax, *options, **named)

    def report(self, path: str | PathLike[str], *, command: str | None = None) -> Path:
        """Write one self-contained HTML page. It shows `command`, or else the Python call, as the way to repeat it."""
        return Shown._renderer().write_page(self, path, command, self._call)

    def _repr_html_(self) -> str:
        return Shown._renderer().notebook_html(self)


def recorded(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Leave a note of the call on its result, for a report to show."""
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        result = function(*given, **named)
        vars(result)["_call"] = Call.of(function.__name__, dict(zip(names, given, strict=False)) | named)
        return result

    return call
