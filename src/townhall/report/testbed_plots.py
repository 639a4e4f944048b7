"""Figures of testbed results."""

import io
import numbers
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..bandits.curves import MEASURES, CurveSet
from ..errors import unknown
from ..io.storing import write_atomically
from .style import colour, label

FORMATS = ("png", "svg", "pdf")
_CURVE_TITLES = {"reward": "mean reward", "optimal": "optimal choices", "regret": "regret so far"}
_SUMMARIES = {
    "reward": ("mean_reward", "mean reward, all steps"),
    "optimal": ("final_optimal", "optimal choices, last tenth"),
    "regret": ("regret", "regret at the end"),
}
_MOST_POINTS, _ALL_POINTS = 1000, 8000  # of one curve, and of them all


def plot(results: CurveSet, ax: Any, measure: str) -> Any:
    if measure not in MEASURES:
        raise unknown("measure", measure, MEASURES)
    (_draw_sweep if results.parameter else _draw_curves)(results, ax, measure)
    if measure == "optimal":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set_ylim(0, 1.02)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure(results: CurveSet) -> Figure:
    """Reward, optimal choices and regret, one above the other."""
    drawn = Figure(figsize=(8, 9), layout="constrained")
    for ax, measure in zip(drawn.subplots(3, sharex=True), MEASURES, strict=True):
        plot(results, ax, measure).label_outer()
        if measure != "reward" and ax.get_legend():
            ax.get_legend().remove()
    drawn.suptitle(f"Means of {results[0].runs:,} runs, with 95% intervals")
    return drawn


def format_of(path: str | PathLike[str]) -> str:
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in FORMATS:
        raise unknown("figure format", suffix, FORMATS)
    return suffix


def save(results: CurveSet, path: str | PathLike[str]) -> None:
    content = io.BytesIO()
    figure(results).savefig(content, format=format_of(path), dpi=120)
    write_atomically(path, content.getvalue())


def _draw_curves(results: CurveSet, ax: Any, measure: str) -> None:
    for curves in results:
        shade = colour(len(ax.lines))
        mean, (low, high) = getattr(curves, measure), curves.interval(measure)
        shown = np.unique(np.linspace(0, len(mean) - 1, min(_MOST_POINTS, _ALL_POINTS // len(results) + 2)).astype(int))
        ax.fill_between(shown + 1, low[shown], high[shown], color=shade, alpha=0.2, linewidth=0)
        ax.plot(shown + 1, mean[shown], color=shade, linewidth=1, label=label(curves.label))
    ax.set(xlabel="step", ylabel=_CURVE_TITLES[measure])
    ax.legend(frameon=False)


def _draw_sweep(results: CurveSet, ax: Any, measure: str) -> None:
    key, title = _SUMMARIES[measure]
    numeric = all(isinstance(value, numbers.Real) for value in results.values)
    values: list[Any] = list(results.values) if numeric else [label(value) for value in results.values]
    order = np.argsort(values) if numeric else range(len(values))
    means, margins = ([results[at].summary[name] for at in order] for name in (key, f"{key}_margin"))
    ax.errorbar([values[at] for at in order], means, margins, color=colour(0), marker="o", capsize=3)
    ax.set(xlabel=results.parameter, ylabel=title)
    if numeric and min(values) > 0 and max(values) >= 20 * min(values):
        ax.set_xscale("log")
