"""The errors that bad input raises, and the checks that every part shares."""

import difflib
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


class TownhallError(Exception):
    """Something that the caller can put right; the message says what."""


class InputError(TownhallError, ValueError):
    """A value that cannot be used."""


class WrongType(TownhallError, TypeError):
    """An object of a kind that cannot be used."""


class UnknownName(InputError, KeyError):
    """A name that is not among the known ones."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes


def unknown(kind: str, name: object, known: Iterable[object], shown: int = 20) -> UnknownName:
    """An error for `name` that offers the nearest known name, and the rest if they are few."""
    names = [str(each) for each in known]
    message = f"Unknown {kind} {name!r}."
    if near := difflib.get_close_matches(str(name), names, n=1):
        message += f" Did you mean {near[0]!r}?"
    if 0 < len(names) <= shown:
        message += f" Choose from: {', '.join(names)}."
    return UnknownName(message)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> float:
    """`value` as a finite float from `low` (or `above` it) to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise WrongType(f"{name} must be a number, not {value!r}.")
    result = float(value)
    if not (math.isfinite(result) and low <= result <= high) or (above and result == low):
        limits = ["finite"] if not math.isfinite(high - low) else []
        limits += [f"{'above' if above else 'at least'} {low:g}"] if math.isfinite(low) else []
        limits += [f"at most {high:g}"] if math.isfinite(high) else []
        raise InputError(f"{name} must be {' and '.join(limits)}, not {value}.")
    return result


def whole(name: str, value: Any, low: int = 0, high: int = 2**62) -> int:
    """`value` as an int from `low` to `high`; 1e6 counts as one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise WrongType(f"{name} must be a whole number, not {value!r}.")
    if not low <= int(value) <= high:
        limit = f"at least {low:,}" if int(value) < low else f"at most {high:,}"
        raise InputError(f"{name} must be {limit}, not {int(value):,}.")
    return int(value)


def per_goal(name: str, given: Any, goals: Sequence[str], default: Any) -> list[Any]:
    """One entry per goal, from None, a mapping by name (which may leave goals out) or a full sequence."""
    if given is None:
        return [default] * len(goals)
    if isinstance(given, Mapping):
        for key in given:
            if key not in goals:
                raise unknown(f"goal in {name}:", key, goals)
        return [given.get(goal, default) for goal in goals]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise WrongType(f"{name} must be a list with an entry per goal, or a dict by goal name, not {given!r}.")
    entries = list(given)
    if len(entries) != len(goals):
        raise InputError(f"{name} has {len(entries)} entries, but there are {len(goals)} goals: {', '.join(goals)}.")
    return entries
