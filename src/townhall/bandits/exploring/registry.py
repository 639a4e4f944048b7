"""Which rules an explorer plays a bandit by, and what it is called."""

import dataclasses

import numpy as np

from ...errors import WrongType
from ...rules.explorers import EpsilonGreedy, Explorer, Greedy, Softmax, softmax
from ...rules.step_sizes import StepSize, step_size_terms
from .estimates import FROM_FIRST, PROCESS_NOISE, SETTINGS, STEP_POWER, STEP_SCALE
from .greedy import rules_around
from .rules import BanditRules
from .softmax import SOFTMAX_RULES, GradientBandit
from .thompson import BetaThompson, Thompson
from .ucb import UCB1

# A step size α is the best gain for a random walk of variance α² per reward. Idle arms are taken to drift by this part
# of that: at the full rate, retrying them costs several times what it finds.
IDLE_DRIFT = 0.05
BUILT_IN: dict[str, type[Explorer]] = {
    kind.__name__: kind for kind in (Greedy, EpsilonGreedy, Softmax, UCB1, GradientBandit, Thompson, BetaThompson)
}


def rules_of(explorer: Explorer) -> BanditRules:
    if not isinstance(explorer, Explorer):
        raise WrongType(f"explorer must be an explorer such as th.EpsilonGreedy(0.1), not {explorer!r}.")
    if explorer.explore is None:
        return explorer.bandit_rules
    return SOFTMAX_RULES if explorer.explore is softmax else rules_around(explorer.explore)


def configure(head: np.ndarray, explorer: Explorer, step_size: StepSize, steps: int | None) -> None:
    """Write the settings to `head[..., entry]`."""
    head[..., STEP_SCALE], head[..., STEP_POWER] = scale, power = step_size_terms(step_size)
    drifts = power == 0 and isinstance(explorer, Thompson | BetaThompson)
    head[..., PROCESS_NOISE] = drifts * IDLE_DRIFT * scale**2
    head[..., FROM_FIRST] = explorer.explore is None
    head[..., SETTINGS : SETTINGS + 4] = explorer.settings(steps)


def label(explorer: Explorer) -> str:
    """As it would be written in Python, with its first setting and those that were changed."""
    fields = sorted(dataclasses.fields(explorer), key=lambda field: bool(field.kw_only))
    shown = []
    for at, field in enumerate(fields):
        value = getattr(explorer, field.name)
        text = f"{value:g}" if isinstance(value, float) else repr(value)
        if at == 0 and not field.kw_only and value is not None:
            shown.append(text)
        elif value != field.default:
            shown.append(f"{field.name}={text}")
    return f"{type(explorer).__name__}({', '.join(shown)})"
