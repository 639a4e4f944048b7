"""Figures as text, and tables of them for a terminal."""

import math
from collections.abc import Sequence

from ...core.intervals import Estimate
from ...io.tables.text import table_text

Cells = tuple[str, list[str], list[list[str]]]  # a caption, a header and rows
_WIDEST = 120
_LOPSIDED = 2  # an interval that reaches so many times further to one side is shown by its ends


def figure(value: float, size: float | None = None) -> str:
    """With the decimals that suit numbers as large as `size`, so that a column lines up."""
    size = abs(value if size is None else size)
    if not math.isfinite(size) or (size and not 1e-4 <= size < 1e9):
        return f"{value:.3g}"
    decimals = max(2 - math.floor(math.log10(size or 1)), 0) + (size >= 10)
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def interval(estimate: Estimate, goal: int | None = None, size: float = 1) -> str:
    mean, below, above = (
        part if goal is None else part[goal] for part in (estimate.mean, estimate.below, estimate.above)
    )
    if math.isnan(mean):
        return "undetermined"
    if max(below, above) > _LOPSIDED * min(below, above) + size / 50:
        return f"{figure(mean, size)} ({figure(mean - below, size)} to {figure(mean + above, size)})"
    return f"{figure(mean, size)} ± {figure(max(below, above), size)}"


def captioned(table: Cells, kept: int = 0) -> str:
    caption, header, rows = table
    return f"{caption}\n\n{_in_parts(header, rows, kept)}"


def _in_parts(header: Sequence[str], rows: Sequence[Sequence[str]], kept: int = 0) -> str:
    """A table too wide for a terminal continues below. The last `kept` columns stay together."""
    widths = [max(map(len, column)) + 2 for column in zip(header, *rows, strict=True)]
    groups = [[column] for column in range(1, len(header) - kept)] + [list(range(len(header) - kept, len(header)))]
    parts = [[0]]
    for group in filter(None, groups):
        if sum(widths[column] for column in parts[-1] + group) > _WIDEST and len(parts[-1]) > 1:
            parts.append([0])
        parts[-1] += group
    return "\n\n".join(
        table_text([header[c] for c in part], [[row[c] for c in part] for row in rows]) for part in parts
    )
