"""Drawing on Matplotlib axes. Every function takes the axes first."""

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .style import FAINT, MUTED, colour, label, marker, squeeze, unhappiness_axis, unsqueeze

Draw = Callable[[Any], Any]

_MOST_NAMED, _LINE = 16, 56  # entries in a legend, and characters across it
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_IN_PAGE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "townhall",
    "font.size": 9,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


def new_axes() -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def tidy(ax: Any) -> Any:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def svg(draw: Draw, size: tuple[float, float] = (4.6, 3.4)) -> str:
    """An element for a page."""
    return svgs([draw], size)[0]


def svgs(draws: Sequence[Draw], size: tuple[float, float]) -> list[str]:
    """Line charts that differ only in their data. They share one set of axes, which is slow to make."""
    import matplotlib.style
    from matplotlib.figure import Figure

    elements = []
    with matplotlib.style.context(["default", _IN_PAGE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        figure = Figure(figsize=size, layout="constrained")
        ax = tidy(figure.subplots())
        for draw in draws:
            draw(ax)
            figure.savefig(text := io.StringIO(), format="svg", transparent=True, metadata=_NO_METADATA)
            figure.set_layout_engine(None)
            for artist in (*ax.lines, *ax.collections):
                artist.remove()
            body = text.getvalue().split("<svg", 1)[1].split(">", 1)[1]
            body = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", body)  # these would reach the rest of the page
            elements.append(f'<svg role="img" viewBox="0 0 {72 * size[0]:g} {72 * size[1]:g}">{body}')
    return elements


def legend(ax: Any, columns: int = 4, side: str = "left") -> None:
    """Above the axes, where it hides nothing."""
    handles, labels = (each[:_MOST_NAMED] for each in ax.get_legend_handles_labels())
    if handles:
        columns = min(columns, max(_LINE // (max(map(len, labels)) + 5), 1))
        place = {"loc": f"lower {side}", "bbox_to_anchor": (int(side == "right"), 1), "borderaxespad": 0}
        ax.legend(handles, labels, ncols=columns, frameon=False, **place)


def scale_unhappiness(ax: Any, axis: str, figures: Any) -> None:
    low, high, ticks = unhappiness_axis(figures)
    getattr(ax, f"set_{axis}scale")("function", functions=(squeeze, unsqueeze))
    getattr(ax, f"set_{axis}ticks")(ticks, [f"{tick:g}" for tick in ticks])
    ax.set(**{f"{axis}lim": (low, high)})
    (ax.axvline if axis == "x" else ax.axhline)(1, color=MUTED, linewidth=0.8, linestyle=(0, (3, 3)), zorder=0)


def dots(ax: Any, rows: Sequence[object], series: Mapping[int, object], means: Any, ends: Any = None) -> None:
    """`means[row, place]` for the `series` named at those places, with intervals from `ends[0]` to `ends[1]`."""
    for lane, (place, name) in enumerate(series.items()):
        heights = np.arange(len(rows)) + 0.7 * ((lane + 0.5) / len(series) - 0.5)
        if ends is not None:
            ax.hlines(heights, ends[0][:, place], ends[1][:, place], color=colour(place), alpha=0.5)
        ax.plot(means[:, place], heights, marker(place), color=colour(place), markersize=5, label=label(name))
    for row in range(0, len(rows), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=FAINT, alpha=0.25, linewidth=0, zorder=0)
    ax.set_yticks(range(len(rows)), [label(row) for row in rows])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    legend(ax, side="right")


def lines(ax: Any, steps: Any, series: Mapping[int, object], means: Any, margins: Any = None, **style: Any) -> None:
    """`means[step, place]` for the `series` named at those places."""
    for place, name in series.items():
        if margins is not None:
            low, high = means[:, place] - margins[:, place], means[:, place] + margins[:, place]
            ax.fill_between(steps, low, high, color=colour(place), alpha=0.15, linewidth=0)
        shapes = {"marker": marker(place), "markersize": 3.5, "markevery": max(len(steps) // 4, 1)}
        ax.plot(steps, means[:, place], color=colour(place), linewidth=1.3, label=label(name), **shapes | style)


def count_steps(ax: Any) -> None:
    from matplotlib.ticker import EngFormatter, MaxNLocator

    ax.xaxis.set(
        major_locator=MaxNLocator(4, integer=True, steps=[1, 2, 2.5, 5, 10]), major_formatter=EngFormatter(sep="")
    )
