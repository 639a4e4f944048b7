"""A goal's colour and shape, and the axis of unhappiness, which plots and pages share."""

from typing import Any

import numpy as np

from ..io.tables.text import printable

# Okabe and Ito's colours, with their yellow darkened to show on white. There are seven shapes, so pairs rarely repeat.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8F8500", "#3B3B3B")
MARKERS = ("o", "s", "D", "^", "v", "P", "X")
INK, MUTED, FAINT = "#1F2328", "#626A73", "#D8DCE0"
_DECADE = 0.6  # the length of a factor of ten past 1, where the way from 0 to 1 is 1
_LONGEST_LABEL = 40


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def marker(place: int) -> str:
    return MARKERS[place % len(MARKERS)]


def label(name: object) -> str:
    """A name that Matplotlib shows as it is: not as mathematics, and not hidden for a leading underscore."""
    text = printable(str(name)).replace("\n", " ")
    text = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def squeeze(unhappiness: Any) -> Any:
    """Linear up to 1 and logarithmic past it, so that one disaster does not flatten all else."""
    size = np.abs(unhappiness)
    return np.sign(unhappiness) * (np.minimum(size, 1) + _DECADE * np.log10(np.maximum(size, 1)))


def unsqueeze(position: Any) -> Any:
    size = np.abs(position)
    return np.sign(position) * np.minimum(size, 1) * 10 ** (np.maximum(size - 1, 0) / _DECADE)


def unhappiness_axis(figures: Any) -> tuple[float, float, list[float]]:
    """The ends of an axis that holds `figures`, 0 and 1, and its ticks."""
    known = np.append(np.ravel(figures), [0, 1])
    places = squeeze(known[np.isfinite(known)])
    margin = 0.04 * np.ptp(places)
    low, high = unsqueeze(np.array([places.min() - margin, places.max() + margin])).tolist()
    decades = [10.0**power for power in range(1, 13, 1 if max(-low, high) < 1e3 else 3)]
    far = decades if high > 30 else [3, 10]
    return low, high, [tick for tick in (*(-each for each in far[::-1]), -1, 0, 0.5, 1, *far) if low <= tick <= high]
