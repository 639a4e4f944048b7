"""How far an estimate moves toward each new sample."""

import math
from dataclasses import dataclass

from ..errors import number, unknown
from ..jit.compiling import compiled


@dataclass(frozen=True)
class Polynomial:
    """A step size of 1 / visits ** power. A power of 1 is the sample average; lower ones forget early guesses."""

    power: float = 0.5

    def __post_init__(self) -> None:
        number("power", self.power, 0, 1, above=True)


@dataclass(frozen=True)
class Harmonic:
    """A step size of h / (h + visits − 1), for h = `scale` (George and Powell, 2006). 1 is the sample average."""

    scale: float = 1.0

    def __post_init__(self) -> None:
        number("scale", self.scale, 1)


StepSize = float | str | Polynomial | Harmonic


def step_size_terms(step_size: StepSize) -> tuple[float, float]:
    """The scale and the power of a constant, a `Polynomial` or "sample-average"."""
    if isinstance(step_size, Polynomial):
        return 1.0, float(step_size.power)
    if isinstance(step_size, Harmonic):
        return float(step_size.scale), 1.0
    if step_size == "sample-average":
        return 1.0, 1.0
    if isinstance(step_size, str):
        raise unknown("step size", step_size, ["sample-average", "a number in (0, 1]", "Polynomial(power)"])
    return number("step_size", step_size, 0, 1, above=True), 0.0


@compiled
def step_size_at(scale: float, power: float, visits: float) -> float:
    """`visits` counts this one."""
    if power == 0:
        return scale
    if power == 0.5:
        return scale / math.sqrt(visits)
    return scale / (visits + (scale - 1)) if power == 1 else scale * visits**-power
