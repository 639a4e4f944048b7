"""Numbers as people write them: either decimal mark, grouped digits, currency and per cent signs, True and False.

A column has many cells but few *shapes* (its cells with every digit made a 9), so only the shapes are parsed.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

MARKS = frozenset(".,")
_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_UNIT = r"%|(?:[A-Z]{1,2})?[$¢£¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł|Kč"
_NUMBER = re.compile(
    rf"""(?P<bracket>\()? \s* (?P<sign>[-+−–])? \s* (?P<before>{_UNIT})? \s* (?P<late_sign>[-−–])?
    (?P<digits>[9.,](?:[9.,'’]|\s(?=9))*) (?:[eE][-+]?9+)? \s* (?(bracket)\)) \s* (?P<after>{_UNIT})?""",  # noqa: RUF001
    re.VERBOSE,
)
_DIGITS = {
    mark: re.compile(rf"(?=.*9)(?:9*|9{{1,3}}(?:[{other}'’\s]999)+|9{{1,2}}(?:{other}99)+{other}999)(?:{mark}9*)?")  # noqa: RUF001
    for mark, other in ((r"\.", ","), (",", r"\."))
}
_TRUTHS = {"1": "true|wahr|vrai|verdadero|verdadeiro|vero|waar", "0": "false|falsch|faux|falso|onwaar"}
_TRUTH = re.compile("|".join(_TRUTHS.values()), re.IGNORECASE)
_POWERS = 10 ** np.arange(16, dtype=np.int64)
_NOT_NUMERIC = bytes(set(range(256)) - set(b"0123456789.,eE+-(\0"))


@dataclass(frozen=True)
class Spelling:
    marks: frozenset[str]
    """The decimal marks under which this is a number: both for 12 and for 1.234, one for 1.5."""
    marked: bool
    """Whether it has a point or a comma, so that its value depends on the mark."""
    unit: str
    truth: bool = False
    """Whether it is a spreadsheet's word for true or false."""


def shapes(joined: str) -> list[bytes]:
    """The shape of each cell of a column whose cells are joined by NUL."""
    return joined.encode().translate(_NINES).split(b"\0")


@lru_cache(4096)
def spelling(shape: bytes) -> Spelling | None:
    """How cells of this shape are written, or None if they are not numbers."""
    text = shape.decode().strip()
    if _TRUTH.fullmatch(text):
        return Spelling(MARKS, False, "", truth=True)
    text = re.sub(rf"^\((.*?)\s*({_UNIT})\)$", r"(\1)\2", re.sub(rf"^({_UNIT})\s*\(", r"(\1", text[:400]))
    found = _NUMBER.fullmatch(text) if len(text) < 400 else None
    if not found or (found["before"] and found["after"]):
        return None
    if sum(bool(found[sign]) for sign in ("bracket", "sign", "late_sign")) > 1:
        return None
    marks = frozenset(mark[-1] for mark, pattern in _DIGITS.items() if pattern.fullmatch(found["digits"]))
    unit = found["before"] or found["after"] or ""
    return Spelling(marks, not MARKS.isdisjoint(found["digits"]), unit) if marks else None


def is_number(cell: object) -> bool:
    return isinstance(cell, float) or spelling(shapes(str(cell))[0]) is not None


def marks_after_zero(joined: str) -> set[str]:
    """The marks that follow a lone zero, as in 0.125, which cannot be grouping digits."""
    return {mark for mark in MARKS if re.search(rf"0(?<![\d.,]0)[{mark}]", joined)}


def truths_as_digits(joined: str) -> str:
    for digit, words in _TRUTHS.items():
        joined = re.sub(rf"\b(?:{words})\b", digit, joined, flags=re.IGNORECASE)
    return joined


def convert(joined: str, mark: str, unit: str) -> np.ndarray:
    """The values of cells that are all numbers under `mark`. A per cent is a hundredth, as in a spreadsheet."""
    text = joined.replace("−", "-").replace("–", "-")
    text = text.replace(unit, "") if unit else text
    grouping = b"," if mark == "." else b"."
    values = _floats(text.encode().translate(bytes.maketrans(b",(E\0", b".-e "), _NOT_NUMERIC + grouping) + b" ")
    return values / 100 if unit == "%" else values


def _floats(plain: bytes) -> np.ndarray:
    """Plain numbers, each followed by a space. Python's own parser would take most of a large file's time."""
    letters = np.frombuffer(plain, np.uint8)
    ends, points = np.flatnonzero(letters == ord(" ")), np.flatnonzero(letters == ord("."))
    if b"e" in plain or np.diff(ends, prepend=-1).max() > 16:
        # Long doubles are parsed by the C library, which is quicker but rounds twice.
        with np.errstate(over="ignore"):
            return np.fromstring(plain, np.longdouble if len(plain) > 10**6 else float, sep=" ").astype(float)
    # Up to 15 digits, both the whole number and the power of ten are exact, so their ratio is rounded just once.
    places, cells = np.zeros(len(ends), int), np.searchsorted(ends, points)
    places[cells] = ends[cells] - points - 1
    return np.fromstring(plain.replace(b".", b""), np.int64, sep=" ") / _POWERS[places]
