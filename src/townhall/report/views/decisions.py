"""Single decisions, batches of them, and the minutes of a policy's steps."""

from typing import Any

import numpy as np

from ...core.explanation import Explanation
from ...decisions.results import LEADING, Decision, Decisions, figure, listed
from ...experiments.episode import Episode
from .. import charts
from ..parts import Chart, Section, TextTable, View
from ..player import player
from ..style import MUTED, colour, label

_MOST_ROWS = 30


class DecisionView(View[Decision]):
    subject = "decision"

    def __init__(self, result: Decision) -> None:
        super().__init__(result)
        self.goals = result.goals
        self.settings = {"method": result.method, "units": result.units, "seed": result.seed}

    def finding(self) -> list[str]:
        decision = self.result
        drawn = f", drawn from {len(decision.tied):,} that tie" * (len(decision.tied) > 1)
        losing = f"Loses most: {listed(decision.sufferers)}." if decision.sufferers else "No goal loses anything."
        return [f"{decision.method} picks {decision.action}{drawn}.", losing]

    def tables(self) -> list[TextTable]:
        rows = [[action, *map(figure, losses)] for action, losses in self.result.leading()]
        caption = f"Losses of the leading {len(rows)} of {len(self.result.actions):,} actions"
        return [TextTable(caption, ["action", *self.goals], rows, goals_from=1)]

    def draw(self, ax: Any) -> None:
        actions, losses = zip(*self.result.leading(), strict=True)
        charts.dots(ax, actions, dict(enumerate(self.goals)), np.array(losses))
        ax.set_xlabel("loss")


class DecisionsView(View[Decisions]):
    subject = "decisions"

    def __init__(self, result: Decisions) -> None:
        super().__init__(result)
        self.settings = {"method": result.method, "seed": result.seed}
        counts = np.bincount(result.action)
        self.counts = {action: counts[action] for action in np.argsort(-counts, kind="stable")[:LEADING].tolist()}

    def finding(self) -> list[str]:
        ties = (self.result.tied.sum(axis=1) > 1).sum()
        return [f"{self.result.method} decided {len(self.result):,} tables, {ties:,} of them by a draw among ties."]

    def tables(self) -> list[TextTable]:
        rows = [[action, f"{count:,}"] for action, count in self.counts.items()]
        return [TextTable("The actions picked most often", ["action", "tables"], rows)]

    def draw(self, ax: Any) -> None:
        ax.bar([*map(str, self.counts)], list(self.counts.values()), color=MUTED)
        ax.set(xlabel="action", ylabel="tables in which it was picked")


class ExplanationView(View[Explanation]):
    subject = "one step"

    def finding(self) -> list[str]:
        return [f"The policy {self.result.headline}."]

    def tables(self) -> list[TextTable]:
        rows = [[goal, self.result.wanted(goal), figure(loss)] for goal, loss in self.result.losses.items()]
        return [TextTable("Losses are in each goal's own units", ["goal", "wanted", "lost"], rows, left=2)]

    def draw(self, ax: Any) -> None:
        why, places = self.result, range(len(self.result.losses))
        ax.barh(places, list(why.losses.values()), color=[*map(colour, places)])
        ax.set_yticks(places, [f"{label(goal)}\nwanted {label(why.wanted(goal))}" for goal in why.losses])
        ax.set(xlabel=f"loss by {label(why.did)}", xlim=(0, None), ylim=(len(places) - 0.5, -0.5))


class EpisodeView(View[Episode]):
    def __init__(self, result: Episode) -> None:
        super().__init__(result)
        self.subject, self.goals = result.problem.name, result.goals
        self.settings = {"method": result.policy.about["method"], "seed": result.seed}

    def finding(self) -> list[str]:
        return [self.result.headline]

    def tables(self) -> list[TextTable]:
        header, *rows = self.result.cells(_MOST_ROWS)
        caption = (
            f"The first {len(rows)} of {len(self.result):,} steps" if len(self.result) > len(rows) else "Each step"
        )
        return [TextTable(caption, header, rows, len(header))]

    def draw(self, ax: Any) -> None:
        episode = self.result
        charts.lines(ax, np.arange(1, len(episode) + 1), dict(enumerate(episode.voices)), episode.losses.cumsum(axis=0))
        charts.count_steps(ax)
        charts.legend(ax)
        ax.set(xlabel="step", ylabel="losses so far, in each goal's own units")

    def sections(self) -> list[Section]:
        episode = self.result
        return [
            player(episode.policy, episode.problem, episode.seed, self.settings["method"], len(episode)),
            Section("The minutes", charts=[Chart(charts.svg(self.draw))], tables=self.tables()),
        ]
