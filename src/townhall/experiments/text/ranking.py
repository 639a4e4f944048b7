"""A comparison for a terminal: the finding, and then one table with the best method first."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...io.tables.text import printable, table_text
from ..method_results import SCORE_STEPS, MethodResult
from . import summary
from .cells import Cells, figure, interval

WIDTH = 100


def ranked(comparison: Any) -> list[MethodResult]:
    """By worst unhappiness, with the undetermined last."""
    return sorted(comparison.results.values(), key=lambda each: np.nan_to_num(each.worst.mean, nan=np.inf))


def ranking_text(comparison: Any) -> str:
    title, tuning = _wrapped([summary.title_of(comparison)]), _wrapped(_tuning(comparison))
    if comparison.measure is None:
        return "\n\n".join(filter(None, [title, f"Learned in {comparison.seconds:.1f} s; nothing was scored.", tuning]))
    finding = [*summary.sentences(comparison), *summary.missed_floors(comparison)]
    for key, header, rows in _tables(comparison):
        table, notes = table_text(header, rows), [key, *summary.discount_notes(comparison)]
        if len(table.split("\n")[1]) <= WIDTH:  # the rule under the header is as long as the widest row
            break
    return "\n\n".join(filter(None, [_wrapped(finding), title, table, _wrapped(notes), tuning]))


def full_table(comparison: Any) -> Cells:
    """Every goal's return, for a page that draws their unhappiness. The caption is the key to it."""
    return _table(comparison, range(len(comparison.goals)), interval, unhappiness=False)


def _tables(comparison: Any) -> Iterator[Cells]:
    """Ever narrower tables. The goals that the best method makes least unhappy are the first to go."""
    goals = list(range(len(comparison.goals)))
    yield _table(comparison, goals, interval)
    yield _table(comparison, goals, lambda returns, goal, size: figure(returns.mean[goal], size))
    results = ranked(comparison)
    top = next((each for each in results if each.name not in summary.REFERENCES), results[0])
    unhappiest = np.argsort(-np.nan_to_num(top.unhappiness.mean, nan=np.inf), kind="stable").tolist()
    for count in range(min(len(goals), WIDTH), -1, -1):
        yield _table(comparison, sorted(unhappiest[:count]), None)


def _table(
    comparison: Any, goals: Sequence[int], returns: Callable[..., str] | None, unhappiness: bool = True
) -> Cells:
    """With a column for each of `goals`: its `unhappiness` and, given a way to write them, its `returns`."""
    measure, results = comparison.measure, ranked(comparison)
    sizes, scored = np.maximum(abs(measure.best), abs(measure.random)), results[0].score is not None

    def cell(result: MethodResult, goal: int) -> str:
        mean = result.unhappiness.mean[goal]
        text = "-" if measure.indifferent[goal] else "?" if np.isnan(mean) else figure(mean, 1)
        return returns(result.returns, goal, sizes[goal]) + f" ({text})" * unhappiness if returns else text

    rows = [
        [each.name, interval(each.worst), *([interval(each.score, size=99)] if each.score else [])]
        + [cell(each, goal) for goal in goals]
        for each in results
    ]
    key = ["Under each goal is its unhappiness."]
    if returns:
        best = [figure(measure.best[goal], sizes[goal]) + f" ({figure(0, 1)})" * unhappiness for goal in goals]
        rows.append([summary.best_label(measure), *[""] * (1 + scored), *best])
        what = "discounted return" if measure.episodic else "reward per step"
        key = [f"Under each goal is its {what}{', and in brackets its unhappiness' * unhappiness}."]
    if hidden := len(comparison.goals) - len(goals):
        key.append(f"There is no room for {hidden} of the goals; the report and the CSV file have them all.")
    if scored:
        key.append(f"The score is per {'episode' if measure.episodic else f'{SCORE_STEPS} steps'}.")
    header = ["method", "worst", *["score"] * scored, *(comparison.goals[goal] for goal in goals)]
    meaning = "Unhappiness: 0 is all that a goal could want, and 1 is what chance gives it."
    key = [
        meaning,
        "Worst is that of the worst-off goal.",
        *key,
        f"± is a 95% interval over {summary.samples_of(comparison)}.",
    ]
    return " ".join(key), header, rows


def _tuning(comparison: Any) -> list[str]:
    lines = []
    for name, found in comparison.tuned.items():
        strengths = ", ".join(f"{goal} {strength:g}" for goal, strength in found.strengths.items())
        said = f"Strengths found in {len(found.tried):,} trials for {name}: {strengths}"
        said += "".join(f"; {option} {value:g}" for option, value in found.acting.items() if value) + "."
        if found.gain:
            size = max(abs(found.before.mean), abs(found.after.mean))
            said += (
                f" {summary.aim_of(comparison)} went from {figure(found.before.mean, size)} to "
                f"{figure(found.after.mean, size)} on fresh seeds, a gain of {interval(found.gain, size=size)}: "
                f"{found.verdict}."
            )
        lines.append(said)
    return lines


def _wrapped(paragraphs: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(printable(each), WIDTH, break_on_hyphens=False) for each in paragraphs)
