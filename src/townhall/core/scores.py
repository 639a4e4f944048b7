"""What a policy was measured to get."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .statistics import Statistics

Array = np.ndarray


@dataclass(frozen=True, eq=False)
class Score:
    """Means and their standard errors, for each goal and then the overall score, by both measures.

    A lottery's score is made of those of its `members`, each measured by itself, and their `shares`.
    """

    discounted: Array
    discounted_error: Array
    per_step: Array
    per_step_error: Array
    obeyed: Array  # [goal]: the share of steps on which it led, or got its wish; empty if that was not counted
    episodes: int
    steps: int
    batch: int = 1  # the steps in each sample of `per_step`
    extremes: Array | None = None  # [per step or discounted, column, either end]: of single samples
    members: Sequence["Score"] = ()
    shares: Array | None = None
    unfamiliar: float | None = None  # the share of steps in states that the policy did not know, if they were counted
    asked_baseline: bool = False  # whether it left those to the user's own controller
    returns: Array | None = None  # [episode, column] of the first episodes, if they were kept

    @classmethod
    def of(
        cls, statistics: Statistics, obeyed: Array | None = None, unfamiliar: int = 0, asked_baseline: bool = False
    ) -> "Score":
        counts, sums = statistics.counts[0], statistics.sums
        episodes, steps, batch = int(counts["episodes"]), max(int(counts["steps"]), 1), int(counts["batch"])
        discounted, per_step = statistics.means()
        ends = np.array(
            [[sums["batch_lowest"] / batch, sums["batch_highest"] / batch], [sums["lowest"], sums["highest"]]]
        )
        return cls(
            discounted,
            _standard_error(sums["total"], sums["squares"], episodes),
            per_step,
            _standard_error(sums["undiscounted"] - sums["batch"], sums["batch_squares"], steps // batch) / batch,
            np.zeros(0) if obeyed is None else obeyed / steps,
            episodes,
            steps,
            batch,
            np.where(np.isfinite(ends), ends, [[per_step], [discounted]]).swapaxes(1, 2),
            unfamiliar=int(unfamiliar) / steps,
            asked_baseline=asked_baseline,
            returns=statistics.episodes.copy() if len(statistics.returns) else None,
        )

    @classmethod
    def mixed(cls, shares: Array, members: Sequence["Score"]) -> "Score":
        """Of drawing one of `members` for each episode."""
        lengths = shares * [member.steps / max(member.episodes, 1) for member in members]
        time, voiced = lengths / lengths.sum(), all(len(member.obeyed) for member in members)

        def column(name: str) -> Array:
            return np.array([getattr(member, name) for member in members])

        unfamiliar = column("unfamiliar")
        return cls(
            shares @ column("discounted"),
            np.sqrt(shares**2 @ column("discounted_error") ** 2),
            time @ column("per_step"),
            np.sqrt(time**2 @ column("per_step_error") ** 2),
            time @ column("obeyed") if voiced else np.zeros(0),
            int(column("episodes").sum()),
            int(column("steps").sum()),
            members[0].batch,
            members=members,
            shares=shares,
            unfamiliar=None if None in unfamiliar else float(time @ unfamiliar),
            asked_baseline=members[0].asked_baseline,
        )

    def mean(self, episodic: bool) -> Array:
        return self.discounted if episodic else self.per_step

    def error(self, episodic: bool) -> Array:
        return self.discounted_error if episodic else self.per_step_error

    def samples(self, episodic: bool) -> int:
        return self.episodes if episodic else self.steps // self.batch

    def totals(self) -> tuple[Array, float]:
        """The plain total in an episode, and its length."""
        if self.shares is not None:
            totals, lengths = zip(*(member.totals() for member in self.members), strict=True)
            return self.shares @ np.array(totals), float(self.shares @ np.array(lengths))
        length = self.steps / max(self.episodes, 1)
        return self.per_step * length, length

    def kept(self) -> list[tuple[Array, Array]]:
        """`returns[episode, goal]` and each episode's chance, for each member; nothing unless all have some."""
        parts, shares = (self.members, self.shares) if self.shares is not None else ([self], np.ones(1))
        kept = [part.returns[:, :-1] for part in parts if part.returns is not None and len(part.returns)]
        if len(kept) < len(parts):
            return []
        return [(each, np.full(len(each), share / len(each))) for each, share in zip(kept, shares, strict=True)]

    def in_own_units(self, signs: Array) -> "Score":
        """From rewards in which each cost was negated."""
        signs = np.r_[signs, 1.0]
        extremes = None if self.extremes is None else self.extremes * signs[:, None]
        figures = {name: getattr(self, name) for name in ("discounted", "per_step", "returns")}
        signed: dict[str, Any] = {name: signs * figure + 0.0 for name, figure in figures.items() if figure is not None}
        return replace(self, **signed, extremes=extremes)


def _standard_error(total: Array, squares: Array, count: int) -> Array:
    if count < 2:
        return np.zeros_like(total)
    return np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1) / count)
