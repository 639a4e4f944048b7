"""The testbed's curves, a live bandit's status, and estimates from a log."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...bandits.curves import MEASURES, Curves, CurveSet
from ...bandits.intervals import Interval
from ...bandits.live.status import Status
from ...bandits.logs.results import LogResult
from ...errors import unknown
from .. import charts
from ..parts import Chart, Section, TextTable, View
from ..style import label

_MOST_ARMS = 30
_CAPTIONS = {"reward": "Reward", "optimal": "Choices of a best arm", "regret": "Expected reward lost"}


class TestbedView(View[CurveSet]):
    subject = "bandit testbed"

    def __init__(self, result: CurveSet | Curves) -> None:
        super().__init__(CurveSet([result]) if isinstance(result, Curves) else result)
        first = self.result[0]
        self.settings = {"runs": first.runs, "steps": len(first.reward), "seed": first.seed}

    def finding(self) -> list[str]:
        results = self.result
        swept = [f"{results.parameter} = {value}" for value in results.values]
        names, figures = swept or [each.label for each in results], [each.summary for each in results]
        top = int(np.argmax([each["mean_reward"] for each in figures]))
        mean, margin = figures[top]["mean_reward"], figures[top]["mean_reward_margin"]
        earned = f"{mean:.3f}" + f" ± {margin:.3f}" * (results[0].runs > 1)
        said = [
            f"{names[top]} earned {'the most: ' * (len(results) > 1)}{earned} a step.",
            f"In the last tenth of the steps it chose a best arm {figures[top]['final_optimal']:.1%} of the time.",
        ]
        close = [
            name
            for at, (name, each) in enumerate(zip(names, figures, strict=True))
            if at != top and not mean - each["mean_reward"] > np.hypot(margin, each["mean_reward_margin"])
        ]
        return said + [f"Too close to tell from it: {', '.join(close)}."] * bool(close)

    def tables(self) -> list[TextTable]:
        header, *rows = self.result.cells()
        return [TextTable("Means over runs, with 95% intervals", header, rows)]

    def draw(self, ax: Any, measure: str = "reward") -> None:
        from ..testbed_plots import plot

        plot(self.result, ax, measure)

    def sections(self) -> list[Section]:
        def chart(measure: str) -> Chart:
            return Chart(charts.svg(lambda ax: self.draw(ax, measure), (4.8, 3.4)), _CAPTIONS[measure])

        title = f"The effect of {self.result.parameter}" if self.result.parameter else "Learning curves"
        note = f"Means of {self.settings['runs']:,} runs, with 95% intervals."
        return [Section(title, note, [*map(chart, MEASURES)]), Section("All the figures", tables=self.tables())]


class StatusView(View[Status]):
    subject = "bandit"

    def __init__(self, result: Status) -> None:
        super().__init__(result)
        self.goals = list(result.arms[0]["goals"])
        leading = np.argsort([-arm["share"] for arm in result.arms], kind="stable")[:_MOST_ARMS]
        self.shown = replace(result, arms=[result.arms[at] for at in leading])

    def finding(self) -> list[str]:
        status, top = self.result, self.shown.arms[0]
        rewards = sum(arm["count"] for arm in status.arms)
        return [
            f"After {rewards:,} rewards, {status.explorer} gives {top['arm']} {top['share']:.1%} of the choices.",
            status.answer,
            *status.notes,
        ]

    def tables(self) -> list[TextTable]:
        header, *rows = self.shown.cells()
        tables = [TextTable(f"The leading {len(rows)} of {len(self.result.arms):,} arms", header, rows, goals_from=3)]
        shown = {arm["arm"] for arm in self.shown.arms}
        differences = [
            [f"{each['arm']} − {each['minus']}", each["goal"], str(Interval(*(each[end] for end in Interval._fields)))]
            for each in self.result.differences
            if each["minus"] in shown
        ]
        if differences:
            caption = "Differences, with 95% intervals that hold however often one looks"
            tables.append(TextTable(caption, ["arms", "goal", "difference"], differences, left=2))
        return tables

    def draw(self, ax: Any, goal: str | None = None) -> None:
        place = _place_of(goal, list(self.goals))
        figures = np.array([[list(each.values()) for each in arm["goals"].values()] for arm in self.shown.arms])
        _draw_estimates(ax, [arm["arm"] for arm in self.shown.arms], {place: self.goals[place]}, figures)


class LogResultView(View[LogResult]):
    subject = "estimate from a log"

    def __init__(self, result: LogResult) -> None:
        super().__init__(result)
        self.goals = list(result.sources()["logged"])
        self.settings = {name: value for name, value in vars(result).items() if name in ("explorer", "seed")}

    def finding(self) -> list[str]:
        return self.result.sentences()

    def tables(self) -> list[TextTable]:
        header, *rows = self.result.cells()
        return [TextTable("Mean reward per choice", header, rows, goals_from=1)]

    def draw(self, ax: Any, goal: str | None = None) -> None:
        place, sources = _place_of(goal, list(self.goals)), self.result.sources()
        figures = np.array([list(source.values()) for source in sources.values()])
        _draw_estimates(ax, list(sources), {place: self.goals[place]}, figures)


def _place_of(goal: str | None, goals: list[object]) -> int:
    if goal is not None and goal not in goals:
        raise unknown("goal", goal, goals)
    return 0 if goal is None else goals.index(goal)


def _draw_estimates(ax: Any, rows: list[Any], goal: dict[int, object], figures: np.ndarray) -> None:
    """`figures[row, goal]` holds an estimate and its two ends."""
    drawn = figures[:, list(goal)]
    if np.isfinite(drawn).any():  # an interval without a limit runs past all the others
        low, high = drawn[np.isfinite(drawn)].min(), drawn[np.isfinite(drawn)].max()
        figures = np.nan_to_num(figures, nan=np.nan, neginf=2 * low - high, posinf=2 * high - low)
        if np.isinf(drawn).any() and high > low:
            ax.set_xlim(low - (high - low) / 10, high + (high - low) / 10)
    means, *ends = figures.transpose(2, 0, 1)
    charts.dots(ax, rows, goal, means, ends)
    ax.set_xlabel(f"mean {label(*goal.values())}, with its 95% interval")
