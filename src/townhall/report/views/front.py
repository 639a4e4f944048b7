"""The front, on its own page or behind a comparison's methods."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...experiments.front import Front
from ...experiments.problem import Problem
from ...experiments.text.cells import figure
from .. import charts, trade_offs
from ..parts import Chart, Section, TextTable, View
from ..player import player
from ..trade_offs import Layer

if TYPE_CHECKING:
    from ...learners.model_based.model import Model

_CHEAP_STATES, _CHEAP_GOALS = 300, 3


def cheap_front(problem: Problem | None, learned: "Model | None", gamma: float) -> np.ndarray:
    """The front's returns, where a model is at hand and small enough to be solved in a moment; else none."""
    from ...compromise.front import find_front

    if problem is None or any(goal.gamma is not None for goal in problem.goals):
        return np.empty(0)
    model = problem.true_model() if problem.table is not None and problem.table.states <= _CHEAP_STATES else learned
    if model is None or model.states > _CHEAP_STATES:
        return np.empty(0)
    if len(problem.goals) > _CHEAP_GOALS and not (model.deterministic and model.episodic):
        return np.empty(0)
    return problem.signs * find_front(model, gamma).returns


class FrontView(View[Front]):
    def __init__(self, result: Front) -> None:
        super().__init__(result)
        self.subject, self.goals, self.settings = result.world, result.goals, result.settings
        self.worst = np.nan_to_num(result.worst)

    def finding(self) -> list[str]:
        front, mixed = self.result, self.result.findings.measure.reported_worst(self.result.compromise)
        count = f"{len(front):,} trade-offs are" if len(front) > 1 else "One policy is"
        main = f"{count} worth having, and the compromise leaves no goal more unhappy than {figure(mixed, 1)}."
        plain = f"The least unhappy single point is number {self.worst.argmin()}, at {figure(self.worst.min(), 1)}."
        return [main, plain, front.notes()[0]]

    def tables(self) -> list[TextTable]:
        return [TextTable(*self.result.cells(), goals_from=1)]

    def draw(self, ax: Any) -> None:
        front = self.result
        pick = Layer("the compromise", front.compromise[None], trade_offs.PICK)
        trade_offs.draw(
            ax, front.goals, front.findings.measure, [Layer("the front", front.returns, trade_offs.FRONT), pick]
        )

    def sections(self) -> list[Section]:
        front, point = self.result, int(self.worst.argmin())
        note = trade_offs.note(len(front.goals), front.episodic, "the compromise, which may mix several")
        unhappiness = (
            "Unhappiness is 0 where a goal gets all that it could want, and 1 where it does no better than chance."
        )
        return [
            Section("The trade-offs", note, [Chart(charts.svg(self.draw))]),
            player(front.policies[point], front.problem, self.settings["seed"], f"point {point}"),
            Section("All the figures", " ".join([unhappiness, *front.notes()[1:]]), tables=self.tables()),
        ]
