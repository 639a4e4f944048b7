"""What `compare`, `train` and `evaluate` return."""

import functools
from typing import Any

import numpy as np

from ...core.intervals import Estimate
from ...errors import InputError, unknown
from ...experiments.measure import Measure
from ...experiments.method_results import MethodResult
from ...experiments.results import Comparison, Run
from ...experiments.text import summary
from ...experiments.text.cells import interval
from ...experiments.text.findings import findings_notes, findings_table
from ...experiments.text.ranking import full_table, ranked
from ...experiments.text.summary import tuning_tables
from .. import charts, trade_offs
from ..parts import Chart, Section, TextTable, View
from ..player import player
from ..style import label, squeeze, unhappiness_axis
from ..trade_offs import Layer
from .front import cheap_front

UNHAPPINESS = "0 is all that a goal could want, and 1 is no better than acting at random."
_FAR = 3  # unhappiness
_MOST_BANDS = 4  # more intervals would hide the curves
_MOST_CURVES = 360  # methods × goals


class ComparisonView(View[Comparison]):
    def __init__(self, result: Comparison) -> None:
        super().__init__(result)
        self.subject, self.goals, self.settings = result.world, result.goals, result.settings
        self.ranked = ranked(result)
        self.learned = [each for each in self.ranked if each.name not in summary.REFERENCES]

    @property
    def measure(self) -> Measure:
        if self.result.measure is None:
            raise InputError("Nothing was scored, so there is nothing to plot. Leave eval_steps=0 out.")
        return self.result.measure

    @property
    def caring(self) -> dict[int, str]:
        """The goals that are neither indifferent nor undetermined, by place."""
        return {place: goal for place, goal in enumerate(self.result.goals) if self.measure.counted[place]}

    def finding(self) -> list[str]:
        return summary.sentences(self.result) + (
            summary.missed_floors(self.result) + summary.discount_notes(self.result) if self.ranked else []
        )

    def tables(self) -> list[TextTable]:
        return self._figures() + self._tuning_tables()

    def _figures(self) -> list[TextTable]:
        if not self.ranked:
            return []
        key, header, rows = full_table(self.result)
        return [TextTable(key, header, rows, goals_from=len(header) - len(self.goals))]

    def _figures_section(self, tables: list[TextTable]) -> Section:
        [table] = tables
        return Section("The figures", table.caption, tables=[table._replace(caption="")])

    def _tuning_tables(self) -> list[TextTable]:
        return [TextTable(*table, goals_from=None if at else 1) for at, table in enumerate(tuning_tables(self.result))]

    def _tuning(self) -> list[Section]:
        return [Section("Tuning", tables=self._tuning_tables())] if self.result.tuned else []

    def draw(self, ax: Any, kind: str = "unhappiness", method: str | None = None) -> None:
        kinds = {"unhappiness": self._draw_unhappiness, "curves": self._draw_curves, "front": self._draw_front}
        if kind not in kinds:
            raise unknown("kind of plot", kind, kinds)
        if self.measure and method is not None and method not in self.result.results:
            raise unknown("method", method, self.result.results)
        kinds[kind](ax, self.learned[0] if method is None else self.result[method])

    def sections(self) -> list[Section]:
        over, judged = summary.samples_of(self.result), bool(self.ranked and self.caring)
        first, later = ([self._unhappiness(over)], [self._front(), self._curves()]) if judged else ([], [])
        figures = [self._figures_section(tables)] if (tables := self._figures()) else []
        return [*first, *figures, *self._tuning(), *filter(None, later), *self._obeyed(), *self._player()]

    def _estimates(self) -> Estimate:
        """Unhappiness by method and goal."""
        parts = [[*vars(each.unhappiness).values()] for each in self.ranked]
        return Estimate(*np.nan_to_num(parts).swapaxes(0, 1))

    def _draw_unhappiness(self, ax: Any, _: MethodResult) -> None:
        found = self._estimates()
        charts.dots(ax, [each.name for each in self.ranked], self.caring, found.mean, found.bounds())
        charts.scale_unhappiness(ax, "x", found.mean)
        ax.set_xlabel("unhappiness (0: all it could want, 1: chance)")

    def _unhappiness(self, over: str) -> Section:
        found = self._estimates()
        low, high, ticks = unhappiness_axis([found.mean, *(end.clip(-0.05, 1.2) for end in found.bounds())])

        def at(unhappiness: float) -> float:
            return round(float(np.interp(squeeze(unhappiness), squeeze([low, high]), [0, 100])), 2)

        def dot(each: MethodResult, place: int) -> dict[str, Any]:
            start, end = (at(bound[place]) for bound in each.unhappiness.bounds())
            title = f"{self.goals[place]}: {interval(each.unhappiness, place)}"
            return {"place": place, "at": at(each.unhappiness.mean[place]), "ends": (start, end), "title": title}

        rows = [
            {
                "name": each.name,
                "kind": "reference" if each.name in summary.REFERENCES else "top" if each is self.learned[0] else "",
                "worst": interval(each.worst).partition(" "),
                "dots": [dot(each, place) for place in self.caring],
            }
            for each in self.ranked
        ]
        note = f"{UNHAPPINESS} Lines are 95% intervals over {over}." + " Past 1, the scale is logarithmic." * (
            high > 1.3
        )
        axis = {"ticks": [(at(tick), f"{tick:g}") for tick in ticks], "zero": at(0), "chance": at(1)}
        return Section("Who gave up what", note, widget=("ranking", {"rows": rows} | axis), keyed=True)

    def _curve(self, each: MethodResult) -> tuple[np.ndarray, Estimate] | None:
        """The steps, and the unhappiness by step and goal."""
        runs = [run for run in each.runs if run.curve_steps]
        if not runs:
            return None
        episodic, points = self.measure.episodic, min(len(run.curve) for run in runs)
        returns = np.array([[score.mean(episodic)[:-1] for score in run.curve[-points:]] for run in runs])
        steps, unhappiness = np.array(runs[0].curve_steps[-points:]), self.measure.unhappiness(returns)
        return steps, Estimate.of(unhappiness)

    def _draw_curve(self, ax: Any, curve: tuple[np.ndarray, Estimate], span: Any) -> None:
        charts.lines(
            ax, curve[0], self.caring, curve[1].mean, curve[1].margin if len(self.caring) <= _MOST_BANDS else None
        )
        charts.scale_unhappiness(ax, "y", span)
        charts.count_steps(ax)
        ax.set_xlim(0, curve[0][-1])

    def _draw_curves(self, ax: Any, each: MethodResult) -> None:
        if (curve := self._curve(each)) is None:
            raise InputError(f"{each.name} has no learning curve. Give curves=True, and a method that takes steps.")
        self._draw_curve(ax, curve, curve[1].mean)
        ax.set(xlabel=f"steps of learning by {label(each.name)}", ylabel="unhappiness")
        charts.legend(ax)

    def _curves(self) -> Section | None:
        kept = {each.name: curve for each in self.learned if (curve := self._curve(each))}
        shown = dict(list(kept.items())[: max(_MOST_CURVES // len(self.goals), 1)])
        if not shown:
            asked = any(each.runs[0].policy for each in self.learned)
            hint = "None were kept. Give curves=True to keep them, and an episode to play."
            return None if asked else Section("Learning curves", hint)
        span = np.concatenate([curve[1].mean.ravel() for curve in shown.values()])
        small = len(shown) > 2
        draws = [functools.partial(self._draw_curve, curve=curve, span=span) for curve in shown.values()]
        drawn = [*map(Chart, charts.svgs(draws, (2.3, 1.6) if small else (4.6, 2.8)), shown)]
        note = "Each goal's unhappiness under the policy of that moment, scored afresh, against steps of learning."
        if missing := [each.name for each in self.learned if each.name not in kept]:
            note += f" There is no curve for {', '.join(missing)}."
        return Section("Learning curves", note, drawn, keyed=True, small=small)

    @functools.cached_property
    def _front_points(self) -> np.ndarray:
        models = (each.runs[0].model for each in self.learned if each.runs[0].model)
        return cheap_front(self.result.problem, next(models, None), self.settings["gamma"])

    @property
    def _near(self) -> list[MethodResult]:
        """The methods that would not squeeze the others into a corner of a scatter."""
        return [
            each for each in self.learned if len(self.goals) > 2 or np.nan_to_num(each.unhappiness.mean).max() <= _FAR
        ]

    def _draw_front(self, ax: Any, pick: MethodResult) -> None:
        others = np.array([each.returns.mean for each in self._near if each is not pick])
        baseline = self.result.results.get("baseline")
        layers = [
            Layer("the front", self._front_points, trade_offs.FRONT),
            Layer("other methods", others, trade_offs.OTHERS),
            Layer("your baseline", np.array([baseline.returns.mean] if baseline else []), trade_offs.BASELINE),
            Layer(pick.name, pick.returns.mean[None], trade_offs.PICK),
        ]
        trade_offs.draw(ax, self.result.goals, self.measure, layers)

    def _front(self) -> Section | None:
        if len(self.caring) < 2:
            return None
        pick = self.result.results.get("compromise", self.learned[0])
        note = trade_offs.note(len(self.goals), self.measure.episodic, pick.name)
        if not len(self._front_points):
            note += " Only what was run is shown: townhall front searches for the front itself."
        else:
            note += " The front is worked out on a model of the world; the methods were scored on fresh episodes."
        if set(self.learned) - {pick, *self._near}:
            note += f" Other methods with an unhappiness past {_FAR} are left out."
        return Section("The trade-offs", note, [Chart(charts.svg(lambda ax: self._draw_front(ax, pick)))])

    def _obeyed(self) -> list[Section]:
        rows = [(each.name, each.obeyed.tolist()) for each in self.learned if each.obeyed is not None]
        note = (
            "The share of steps on which each goal led. Under a method without a leader, it is the share on which the "
            "goal got its wish; several can at once."
        )
        return [Section("Who led how often", note, widget=("shares", rows))] if rows and len(self.goals) > 1 else []

    def _player(self) -> list[Section]:
        # A method in which the goals have a voice has more to show.
        for each in sorted(self.learned, key=lambda each: each.obeyed is None):
            if (policy := each.runs[0].policy) and self.result.problem:
                return [player(policy, self.result.problem, self.settings["seed"], each.name)]
        return []


class RunView(ComparisonView):
    def __init__(self, run: Run) -> None:
        super().__init__(run.comparison)
        self.run, self.method = run, run.policy.about["method"]
        self.row = run.result.name if run.result else self.method
        self.settings = {"method": self.method, **self.settings}

    def _figures(self) -> list[TextTable]:
        tables = [*summary.tables(self.result, self.ranked)] if self.ranked else []
        tables += [findings_table(self.run.findings, self.run.goals)] if self.run.findings else []
        return [TextTable(*table, goals_from=1) for table in tables]

    def _figures_section(self, tables: list[TextTable]) -> Section:
        note = f"± is a 95% interval over {summary.samples_of(self.result)}." * bool(self.ranked)
        return Section("The figures", note, tables=tables)

    def finding(self) -> list[str]:
        found = self.run.findings
        notes = findings_notes(found, self.run.goals, self.run.policy.about.get("lottery")) if found else []
        return super().finding() + notes

    def _player(self) -> list[Section]:
        assert self.result.problem
        return [player(self.run.policy, self.result.problem, self.settings["seed"], self.row)]
