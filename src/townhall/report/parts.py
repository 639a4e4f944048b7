"""What a page is made of. All text in these parts is plain; the templates escape it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from . import charts

Result = TypeVar("Result")


class TextTable(NamedTuple):
    """The first `left` columns are text, the rest figures. Columns from `goals_from` on are the goals', in order."""

    caption: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    left: int = 1
    goals_from: int | None = None


class Chart(NamedTuple):
    svg: str
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """Its `widget` is the name of a macro in widgets.html, and what to give it. `keyed` shows the goals' colours."""

    title: str
    note: str = ""
    charts: Sequence[Chart] = ()
    tables: Sequence[TextTable] = ()
    widget: tuple[str, Any] | None = None
    keyed: bool = False
    small: bool = False  # many charts, side by side


class View(Generic[Result]):
    """How one kind of result is shown. A subclass gives at least a `finding`, `tables` and `draw`."""

    subject = "townhall"
    goals: Sequence[object] = ()
    settings: Mapping[str, Any] = {}

    def __init__(self, result: Result) -> None:
        self.result = result

    def finding(self) -> list[str]:
        """The main sentence, and any that qualify it."""
        raise NotImplementedError

    def tables(self) -> list[TextTable]:
        raise NotImplementedError

    def draw(self, ax: Any) -> None:
        raise NotImplementedError

    def plot(self, ax: Any = None, *options: Any, **named: Any) -> Any:
        ax = charts.tidy(charts.new_axes()) if ax is None else ax
        self.draw(ax, *options, **named)
        return ax

    def sections(self) -> list[Section]:
        return [Section("The figures", charts=[Chart(charts.svg(self.draw))], tables=self.tables())]
