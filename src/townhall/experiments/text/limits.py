"""How often each floor on single episodes held."""

from typing import Any

import numpy as np

from ...core.intervals import Z, wilson


def limits_notes(comparison: Any) -> list[str]:
    measure = comparison.measure
    preferences, notes = measure.preferences, []
    for goal in np.flatnonzero(preferences.limited):
        sign, asked = np.sign(measure.divisor[goal]), preferences.episodes[goal]
        shares = [
            f"{_share(result.held[goal], result.episodes, asked)} under {name}"
            for name, result in comparison.results.items()
            if name != "random" and result.held is not None
        ]
        floor = f"{comparison.goals[goal]} {'≥' if sign > 0 else '≤'} {sign * preferences.limits[goal] + 0:g}"
        notes += [f"{floor} was asked for in {100 * asked:g}% of episodes. It held in {'; '.join(shares)}."] * any(
            shares
        )
    return notes


def _share(held: float, episodes: int, asked: float) -> str:
    low, high = wilson(held, episodes, -Z), wilson(held, episodes, Z)
    return f"{held:.1%} ({low:.1%} to {high:.1%}{', too few' * bool(high < asked)})"
