"""What every result can do for people. This is the one place where a lower layer reaches up, lazily, to `report`."""

import functools
import inspect
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from .calls import Call

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Shown:
    """A result that plots, writes a report, and displays in a notebook."""

    _call: Call | None = None

    def plot(self, ax: Any = None, *options: Any, **named: Any) -> Any:
        """Draw on the Matplotlib axes `ax`, or on new ones, and return them. docs/reports.md lists the options."""
        from .report.views import view_of

        return view_of(self).plot(ax, *options, **named)

    def report(self, path: str | PathLike[str], *, command: str | None = None) -> Path:
        """Write one self-contained HTML page. It shows `command`, or else the Python call, as the way to repeat it."""
        from .report.page import write_page
        from .report.views import view_of

        return write_page(view_of(self), path, command, self._call)

    def _repr_html_(self) -> str:
        from .report.page import notebook_html
        from .report.views import view_of

        return notebook_html(view_of(self))


def recorded(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Leave a note of the call on its result, for a report to show."""
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        result = function(*given, **named)
        vars(result)["_call"] = Call.of(function.__name__, dict(zip(names, given, strict=False)) | named)
        return result

    return call
