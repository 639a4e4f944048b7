"""A call to the library, as the Python source that would repeat it."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

# These say where work runs and what is kept on the way. Results do not depend on them.
INCIDENTAL = frozenset({"progress", "workers", "device", "cluster", "executor", "out"})
_LONGEST = 200  # entries of a list that are spelled out
_LINE = 70


class Call(NamedTuple):
    """`arguments` holds source text by name, or None for an object of the user's own that has none."""

    function: str
    arguments: dict[str, str | None]

    @classmethod
    def of(cls, function: str, given: Mapping[str, Any]) -> "Call":
        kept = {name: value for name, value in given.items() if value is not None and name not in INCIDENTAL}
        return cls(function, {name: _source_if_any(value) for name, value in kept.items()})

    def source(self, seed: int) -> str:
        arguments = [f"{name}={text or name}" for name, text in (self.arguments | {"seed": str(seed)}).items()]
        listed = ", ".join(arguments)
        if len(listed) > _LINE:
            listed = "\n" + "".join(f"    {argument},\n" for argument in arguments)
        own = [name for name, text in self.arguments.items() if text is None and name != "seed"]
        note = f"# Your own, as before: {', '.join(own)}\n" if own else ""
        return f"import townhall as th\n\n{note}result = th.{self.function}({listed})"


class _NoSource(Exception):
    pass


def _source_if_any(value: Any) -> str | None:
    try:
        return _source(value)
    except _NoSource:
        return None


def _source(value: Any) -> str:
    kind = type(value)
    if kind.__module__ == "numpy" and getattr(value, "size", math.inf) <= _LONGEST:
        return _source(value.tolist())
    if kind is float and not math.isfinite(value):
        return f"float('{value}')"
    if kind in (str, int, float, bool, range, type(None)):
        return repr(value)
    if kind in (list, tuple) and len(value) <= _LONGEST:
        listed = ", ".join(map(_source, value))
        return f"[{listed}]" if kind is list else f"({listed}{',' * (len(value) == 1)})"
    if kind is dict and len(value) <= _LONGEST:
        return "{" + ", ".join(f"{_source(key)}: {_source(part)}" for key, part in value.items()) + "}"
    if dataclasses.is_dataclass(kind) and kind.__module__.startswith("townhall."):
        fields = [(field, _source(getattr(value, field.name))) for field in dataclasses.fields(kind) if field.init]
        changed = (f"{field.name}={text}" for field, text in fields if text != _source_if_any(field.default))
        return f"th.{kind.__name__}({', '.join(changed)})"
    raise _NoSource
