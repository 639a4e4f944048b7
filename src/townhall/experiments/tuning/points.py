"""What a point of the search stands for: the logarithms of the strengths, and then the options that are searched."""

from collections.abc import Sequence

import numpy as np

from ...core.settings import Settings

# Each option is 0 from a coordinate of 0 down, so that the search can drop it. One unit is this random rate, and its
# square this share of the goals' stakes as indifference.
_OPTIONS, _UNIT = ("random_rate", "indifference"), 0.1


def searched_options(settings: Settings) -> list[str]:
    return [name for name in _OPTIONS if getattr(settings, name) is None and settings.lottery is not False]


def meaning_of(
    points: np.ndarray, options: Sequence[str], spans: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The strengths, of which the highest is 1, and each of `options`. `spans[goal]` is how far its return can vary."""
    logarithms, coordinates = np.split(points, [len(spans)], axis=1)
    strengths = _rounded(np.exp((logarithms - logarithms.max(axis=1, keepdims=True)).clip(-100)))
    acting = dict(zip(options, (_UNIT * coordinates.T).clip(0, 1).round(2), strict=True))
    if "indifference" in acting:
        acting["indifference"] = _rounded(acting["indifference"] ** 2 * (strengths * spans).max(axis=1))
    return strengths, acting


def _rounded(numbers: np.ndarray) -> np.ndarray:
    """Three digits make what is printed the very thing that was tried."""
    return np.array([float(f"{each:.3g}") for each in numbers.flat]).reshape(numbers.shape)
