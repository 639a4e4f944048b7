"""How often policies were scored in states that they did not know, in words."""

from collections.abc import Sequence

from ..method_results import MethodResult

_SMALLEST_SHOWN = 0.001


def unfamiliar_sentences(methods: Sequence[MethodResult]) -> list[str]:
    said = []
    for asked, instead in (True, ", which your baseline took"), (False, ""):
        shares = [
            f"{_percent(each.unfamiliar)} under {each.name}"
            for each in methods
            if each.unfamiliar and each.asked_baseline == asked
        ]
        if shares:
            said.append(f"Steps in unfamiliar states{instead}: {', '.join(shares)}.")
    return said


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= _SMALLEST_SHOWN else f"less than {_SMALLEST_SHOWN:.1%}"
