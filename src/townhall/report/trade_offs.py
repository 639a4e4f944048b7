"""Policies among the goals' returns: a scatter for two goals, and otherwise a line across the goals for each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.scale import Scale
from . import charts
from .style import INK, MUTED, colour, label

_MOST_POINTS, _MOST_LINES = 1000, 150
FRONT = {"marker": "o", "color": "#9AA3AD", "markersize": 5, "linewidth": 0.6, "alpha": 0.7}
OTHERS = {"marker": "+", "color": MUTED, "markersize": 9, "linewidth": 0.6}
BASELINE = {"marker": "D", "color": MUTED, "markersize": 6, "linewidth": 1.4, "fillstyle": "none"}
PICK = {"marker": "*", "color": INK, "markersize": 13, "linewidth": 2}


class Layer(NamedTuple):
    name: str
    returns: np.ndarray  # [policy, goal]
    style: dict[str, Any]


def draw(ax: Any, goals: Sequence[str], measure: Scale, layers: Sequence[Layer]) -> None:
    (_scatter if len(goals) == 2 else _lines)(ax, goals, measure, [layer for layer in layers if len(layer.returns)])
    charts.legend(ax, 2)


def note(goals: int, episodic: bool, pick: str) -> str:
    if goals == 2:
        measure = "discounted returns" if episodic else "rewards per step"
        return f"Each mark is a policy, at its {measure}. The star is {pick}."
    return f"Each line is a policy; lower is better, and the dashed line is chance. The starred one is {pick}."


def _scatter(ax: Any, goals: Sequence[str], measure: Scale, layers: Sequence[Layer]) -> None:
    for name, returns, style in layers:
        ax.plot(*_thinned(returns, _MOST_POINTS).T, linestyle="", label=label(name), **style)
    ax.plot(*measure.random, "x", color=INK, label="random")
    ax.set_xlabel(label(goals[0]), color=colour(0), fontweight="bold")
    ax.set_ylabel(label(goals[1]), color=colour(1), fontweight="bold")


def _lines(ax: Any, goals: Sequence[str], measure: Scale, layers: Sequence[Layer]) -> None:
    caring, drawn = (
        np.flatnonzero(measure.counted & ~np.asarray(measure.undetermined)).tolist() or list(range(len(goals))),
        [],
    )
    for name, returns, style in layers:
        unhappiness = measure.unhappiness(_thinned(returns, _MOST_LINES))[:, caring]
        drawn.append(np.pad(unhappiness, ((0, 0), (0, 1)), constant_values=np.nan).ravel())  # NaN lifts the pen
        ax.plot(np.tile(np.arange(len(caring) + 1), len(unhappiness)), drawn[-1], label=label(name), **style)
    charts.scale_unhappiness(ax, "y", np.concatenate(drawn))
    names = [label(goals[place]) for place in caring]
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 35 else {}
    ax.set_xticks(range(len(caring)), names, fontweight="bold", **slant)
    ax.set(xlim=(-0.3, len(caring) - 0.7), ylabel="unhappiness")
    for place, tick in zip(caring, ax.get_xticklabels(), strict=True):
        tick.set_color(colour(place))


def _thinned(points: np.ndarray, most: int) -> np.ndarray:
    return points[np.unique(np.linspace(0, len(points) - 1, most).astype(int))]
