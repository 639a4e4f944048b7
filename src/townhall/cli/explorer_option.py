"""An explorer, as it is written on the command line: `NAME` or `NAME:VALUE,SETTING=VALUE,...`."""

import dataclasses
from typing import TYPE_CHECKING, Any

from ..errors import InputError, unknown
from .options import items, literal

if TYPE_CHECKING:
    from ..rules.explorers import Explorer

EXPLORER_METAVAR = "NAME[:SETTINGS]"
_CLASSES = {
    "greedy": "Greedy",
    "epsilon-greedy": "EpsilonGreedy",
    "taking-turns": "TakingTurns",
    "softmax": "Softmax",
    "ucb1": "UCB1",
    "gradient": "GradientBandit",
    "thompson": "Thompson",
    "thompson-beta": "BetaThompson",
}


def parse_explorer(text: str) -> "Explorer":
    """Read texts such as `greedy:initial=5`, `softmax:0.5` or `epsilon-greedy:1,final=0.01,decay=exponential`."""
    import townhall

    name, _, rest = text.strip().partition(":")
    if name.lower() not in _CLASSES:
        raise unknown("explorer", name, _CLASSES)
    kind = getattr(townhall, _CLASSES[name.lower()])
    fields = dataclasses.fields(kind)
    by_position = [field.name for field in fields if not field.kw_only]
    known = [field.name for field in fields]
    settings: dict[str, Any] = {}
    for position, entry in enumerate(items([rest])):
        key, named, value = entry.rpartition("=")
        if not named and position >= len(by_position):
            raise InputError(f"Say which setting of {name} {entry!r} is, as in {name}:{known[0]}={entry}.")
        key = key.strip().replace("-", "_") if named else by_position[position]
        if key not in known:
            raise unknown(f"setting of {name}:", key, known)
        if key in settings:
            raise InputError(f"{text!r} sets {key} twice.")
        settings[key] = literal(value.strip())
    return kind(**settings)
