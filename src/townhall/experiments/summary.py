"""Results in words and plain tables."""

import math
from collections.abc import Sequence

import numpy as np

from ..control.outcome import Findings
from ..io.tables.text import table_text
from .results import Comparison, Estimate, MethodResult, Run
from .tuning_results import tuning_tables

YARDSTICKS = ("random", "hand-written")
Cells = tuple[str, list[str], list[list[str]]]  # a caption, a header and rows
_WIDEST = 120


def figure(value: float, size: float | None = None) -> str:
    """With the decimals that suit numbers as large as `size`, so that a column lines up."""
    size = abs(value if size is None else size)
    if not math.isfinite(size) or (size and not 1e-4 <= size < 1e9):
        return f"{value:.3g}"
    decimals = max(2 - math.floor(math.log10(size or 1)), 0) + (size >= 10)
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def interval(estimate: Estimate, goal: int | None = None, size: float = 1) -> str:
    mean, margin = estimate if goal is None else (estimate.mean[goal], estimate.margin[goal])
    return f"{figure(mean, size)} ± {figure(margin, size)}"


def sentences(comparison: Comparison) -> list[str]:
    """The result in a sentence, and then what qualifies it."""
    methods = [result for name, result in comparison.results.items() if name not in YARDSTICKS]
    if not (methods and comparison.measure):
        return ["Nothing was scored."]
    if np.isinf(comparison.measure.scale).all():
        return ["No goal's best could be told from chance: either actions do not matter, or learning needs more steps."]
    top = min(methods, key=lambda result: result.worst.mean)
    cares = np.isfinite(comparison.measure.scale)
    sufferer = comparison.goals[
        np.where(cares, top.unhappiness.mean * comparison.measure.preferences.priorities, -np.inf).argmax()
    ]
    left = "left the worst-off goal least unhappy:" if len(methods) > 1 else "left a worst unhappiness of"
    said, others = [f"{top.name} {left} {interval(top.worst)} ({sufferer}), {top.verdict}."], set(methods) - {top}
    close = {
        each for each in others if each.worst.mean - top.worst.mean <= np.hypot(each.worst.margin, top.worst.margin)
    }
    worse = {each for each in others if each.verdict.startswith("worse")}
    for remark, group in ("Too close to tell from it", close - worse), ("Worse than acting at random", worse):
        if group:
            said.append(f"{remark}: {', '.join(each.name for each in methods if each in group)}.")
    if left_out := [goal for goal, counts in zip(comparison.goals, cares, strict=True) if not counts]:
        said.append(f"Left out, because their best cannot be told from chance: {', '.join(left_out)}.")
    scores, chance = {each.name: each.score for each in methods if each.score}, comparison["random"].score
    if chance and len(scores) > 1:
        name = max(scores, key=lambda name: scores[name].mean)
        said.append(
            f"That is for the worst-off goal. By the overall score, {name} is highest of the methods that learn: "
            f"{interval(scores[name], size=9)}, where acting at random gets {figure(chance.mean, 9)}."
        )
    return said


def finding(comparison: Comparison) -> str:
    return " ".join(sentences(comparison))


def tables(comparison: Comparison, results: Sequence[MethodResult]) -> tuple[Cells, Cells]:
    """The returns of `results`, and their unhappiness."""
    measure, goals, places = comparison.measure, comparison.goals, range(len(comparison.goals))
    assert measure
    sizes = np.maximum(abs(measure.best), abs(measure.random))
    got = [[result.name, *(interval(result.returns, goal, sizes[goal]) for goal in places)] for result in results]
    got.append([" / ".join(sorted({k if k == "best found" else f"best ({k})" for k in measure.kinds}))])
    got[-1] += [figure(best, size) for best, size in zip(measure.best, sizes, strict=True)]
    unhappy = [
        [
            result.name,
            *(interval(result.unhappiness, g) if np.isfinite(measure.scale[g]) else "indifferent" for g in places),
            *_overall(result),
        ]
        for result in results
    ]
    scored = ["score" if measure.episodic else "score/100 steps"] if results[0].score else []
    meaning = "Unhappiness: 0 is all that a goal could want, 1 is no better than chance"
    return (
        ("Discounted return" if measure.episodic else "Reward per step", ["method", *goals], got),
        (meaning, ["method", *goals, "worst", *scored, ""], unhappy),
    )


def comparison_text(comparison: Comparison) -> str:
    settings = comparison.settings
    seeds = f"{settings['seeds']} seeds × " if settings["seeds"] > 1 else ""
    title = (
        f"{comparison.world}: {seeds}{settings['steps']:,} steps, gamma {settings['gamma']}, seed {settings['seed']}"
    )
    tuning = [_captioned(table) for table in tuning_tables(comparison)]
    if comparison.measure is None:
        return "\n\n".join([f"{title}\nLearned in {comparison.seconds:.1f} s; nothing was scored.", *tuning])
    got, unhappy = tables(comparison, list(comparison.results.values()))
    figures = _captioned(got), _captioned(unhappy, kept=len(unhappy[1]) - len(got[1]))
    margins = f"± is a 95% interval over {'seeds' if seeds else 'episodes'}."
    return "\n\n".join([title, *figures, margins, *missed_floors(comparison), *tuning, finding(comparison)])


def _captioned(table: Cells, kept: int = 0) -> str:
    caption, header, rows = table
    return f"{caption}\n\n{_in_parts(header, rows, kept)}"


def _overall(result: MethodResult) -> list[str]:
    flagged = result.verdict.startswith("worse") and result.name != "random"
    score = [interval(result.score, size=9)] if result.score else []
    return [interval(result.worst), *score, result.verdict if flagged else ""]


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


def missed_floors(comparison: Comparison) -> list[str]:
    measure = comparison.measure
    assert measure
    signs, lines = np.sign(measure.scale), []
    for place, (goal, floor) in enumerate(zip(comparison.goals, measure.preferences.floors, strict=True)):
        means = {
            name: (result.returns.mean[place], result.returns.margin[place])
            for name, result in comparison.results.items()
        }
        short = [
            name for name, (mean, margin) in means.items() if signs[place] * mean + margin < floor - 1e-6 * abs(floor)
        ]
        if short := [name for name in short if name != "random"]:
            lines.append(f"The floor of {signs[place] * floor:g} for {goal} is missed by: {', '.join(short)}.")
    return lines


def run_text(run: Run) -> str:
    expected = [findings_text(run.findings, run.goals, run.policy.about["lottery"])] if run.findings else []
    scored = comparison_text(run.comparison).split("\n\n")
    return "\n\n".join(
        [scored[0], *expected, *(["On fresh episodes:"] if run.result and expected else []), *scored[1:]]
    )


def findings_text(found: Findings, goals: Sequence[str], lottery: bool) -> str:
    return "\n\n".join([_captioned(findings_table(found, goals)), "\n".join(findings_notes(found, goals, lottery))])


def findings_table(found: Findings, goals: Sequence[str]) -> Cells:
    sizes = np.maximum(abs(found.best), abs(found.random))

    def row(name: str, returns: np.ndarray, judged: bool = True) -> list[str]:
        unhappiness = found.unhappiness(returns)
        cells = [
            figure(value, size) + f" ({figure(u, 1)})" * judged
            for value, size, u in zip(returns, sizes, unhappiness, strict=True)
        ]
        return [name, *cells, figure(unhappiness.max(), 1) * judged]

    rows = [row("best", found.best, False), row("random", found.random, False), row("the compromise", found.achieved)]
    if len(found.shares) > 1:
        rows += [
            row(f"  {share:.1%} of the time", each)
            for share, each in zip(found.shares, found.member_returns, strict=True)
        ]
        rows.append(row("best plain policy" + " found" * (not found.plain_exact), found.plain_returns))
    rows.append(["implied weights", *(figure(weight, 1) for weight in found.weights), ""])
    return "Expected from what was learned, with unhappiness in brackets", ["", *goals, "worst"], rows


def findings_notes(found: Findings, goals: Sequence[str], lottery: bool) -> list[str]:
    kind = "policy" if lottery else "plain policy"
    if found.exact:
        proof = f"This is the best {kind} for the model"
        notes = [
            proof
            + (
                f": none has a worst unhappiness below {found.bound:.3f}."
                if lottery and found.bound is not None
                else "."
            )
        ]
    else:
        notes = [f"This is the best {kind} found; it is not proved optimal."]
    if found.whims is not None and found.whims.any():
        whims = ", ".join(f"{whim:.0%}" for whim in found.whims)
        notes.append(f"Share of steps taken at random{', by member from the top' * (len(found.whims) > 1)}: {whims}.")
    if found.unexplored is not None:
        notes.append(f"Never tried: {found.unexplored:.1%} of the actions in the states that were reached.")
    if short := [f"{goal} by {gap:.4g}" for goal, gap in zip(goals, found.shortfall, strict=True) if gap > 0]:
        notes.append(f"The floors cannot all be met. The nearest that one can get misses {', '.join(short)}.")
    return notes
