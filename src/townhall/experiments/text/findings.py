"""What the compromise expects, in words and a table."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from ...core.findings import Findings
from .cells import Cells, captioned, figure

_NOTHING = 0.005  # would be printed as 0.00


def findings_text(found: Findings, goals: Sequence[str], lottery: bool | None) -> str:
    return "\n\n".join([captioned(findings_table(found, goals)), "\n".join(findings_notes(found, goals, lottery))])


def findings_table(found: Findings, goals: Sequence[str]) -> Cells:
    sizes = np.maximum(abs(found.best), abs(found.random))

    def row(name: str, returns: np.ndarray, judged: bool = True) -> list[str]:
        cells = [
            figure(value, size) + f" ({'undetermined' if np.isnan(u) else figure(u, 1)})" * judged
            for value, size, u in zip(returns, sizes, found.unhappiness(returns), strict=True)
        ]
        worst = found.measure.reported_worst(returns)
        return [name, *cells, figure(worst, 1) * (judged and not np.isnan(worst))]

    rows = [row("best", found.best, False), row("random", found.random, False), row("the compromise", found.achieved)]
    if found.interval is not None and not found.proved:
        ends = zip(*found.interval, sizes, strict=True)
        rows.append(
            ["  95% interval", *(f"{figure(low, size)} to {figure(high, size)}" for low, high, size in ends), ""]
        )
    if len(found.shares) > 1:
        members = zip(found.shares, found.member_returns, strict=True)
        rows += [row(f"  {share:.1%} of the time", returns) for share, returns in members]
    if found.baseline is not None:
        rows.append(row("your baseline", found.baseline))
    if len(found.shares) > 1 or found.stepwise:
        rows.append(row("best plain policy" + " found" * (not found.plain_exact), found.plain_returns))
    rows.append(["implied weights", *(figure(weight, 1) for weight in found.weights), ""])
    return "Expected from what was learned, with unhappiness in brackets", ["", *goals, "worst"], rows


def findings_notes(found: Findings, goals: Sequence[str], lottery: bool | None) -> list[str]:
    notes = [_standing(found, lottery)]
    if found.stepwise:
        notes.append("It draws its action anew at each step.")
    if not lottery and found.lottery_gain is not None:
        gain = (
            f"{found.lottery_gain:.2f} of worst unhappiness, on average"
            if found.lottery_gain >= _NOTHING
            else "nothing"
        )
        notes.append(f"lottery=True {'would' if found.proved else 'is expected to'} gain {gain}.")
    if found.whims is not None and found.whims.any():
        whims = ", ".join(f"{whim:.0%}" for whim in found.whims)
        notes.append(f"Share of steps taken at random{', by member from the top' * (len(found.whims) > 1)}: {whims}.")
    if found.unexplored:
        notes.append(f"Never tried: {found.unexplored:.1%} of the actions in the states that were reached.")
    if found.undetermined is not None and found.undetermined.any():
        names = ", ".join(compress(goals, found.undetermined))
        notes.append(
            f"Undetermined while learning, and so given at least what chance gives by the best estimates: {names}."
        )
    if short := [f"{goal} by {gap:.4g}" for goal, gap in zip(goals, found.shortfall, strict=True) if gap > 0]:
        notes.append(f"The floors cannot all be met. The nearest that one can get misses {', '.join(short)}.")
    return notes


def _standing(found: Findings, lottery: bool | None) -> str:
    kind = "policy" if lottery or len(found.shares) > 1 or found.stepwise else "plain policy"
    if found.exact and kind == "policy" and found.bound is not None:
        return (
            f"This is the best policy for the model: the worst of priority × unhappiness is at least {found.bound:.3f}."
        )
    if found.exact:
        return f"This is the best {kind} for the model."
    unchecked = found.interval is None and not found.proved
    return (
        f"This is the best {kind} found, and a better one may exist."
        + " No fresh episode has checked these figures, so they may flatter." * unchecked
    )
