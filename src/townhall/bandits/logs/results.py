"""What the estimates from a log have in common."""

from typing import Any

import numpy as np

from ...io.tables.text import printable, table_text
from ..intervals import Interval


class LogResult:
    def sources(self) -> dict[str, dict[str, Interval]]:
        """The mean reward per choice, by how it was found and then by goal."""
        raise NotImplementedError

    def sentences(self) -> list[str]:
        raise NotImplementedError

    def cells(self) -> list[list[str]]:
        """The table as text, header first."""
        sources = self.sources()
        rows = [["per choice", *(f"{goal} (95% interval)" for goal in sources["logged"])]]
        for source, by_goal in sources.items():
            rows.append(
                [source, *("cannot tell" if np.isnan(each.estimate) else str(each) for each in by_goal.values())]
            )
        return rows

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        return {
            name: {goal: each._asdict() for goal, each in value.items()} if isinstance(value, dict) else value
            for name, value in vars(self).items()
        }

    def to_frame(self) -> Any:
        """A row for each goal and source."""
        import pandas

        sources = self.sources()
        rows = [[goal, source, *each[goal]] for goal in sources["logged"] for source, each in sources.items()]
        return pandas.DataFrame(rows, columns=["goal", "source", *Interval._fields])

    def __repr__(self) -> str:
        header, *rows = self.cells()
        return "\n".join([table_text(header, rows), "", *map(printable, self.sentences())])
