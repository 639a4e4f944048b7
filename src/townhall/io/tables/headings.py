"""What the name of a row or column says about it."""

import re
from collections.abc import Sequence

_NAMES = re.compile("(action|alternative|choice|criterion|goal|id|index|item|name|option)s?|", re.IGNORECASE)
_REMARKS = re.compile(
    "(note|comment|remark|description|commentaire|remarque|nota|comentario)s?|(notiz|bemerkung|anmerkung)(en)?"
    "|kommentare?|beschreibung",
    re.IGNORECASE,
)
# A lone "priority" is missing, since it is as often the name of a plan or a kind of shipping.
_WEIGHTS = re.compile(
    r"((criteri(a|on)|goal|relative)[ _])?"
    r"(weight(ing)?s?|importance|priorities|strengths|gewicht(e|ung)?|poids|pondération|pes(os?|i)|weging)"
    r"\W*",
    re.IGNORECASE,
)
_EDGE = 3  # rows at the top and the bottom, where people keep their weights


def heads_names(heading: str) -> bool:
    """Whether a column holds names, even if those are numbers."""
    return bool(_NAMES.fullmatch(heading))


def heads_remarks(heading: str) -> bool:
    return bool(_REMARKS.fullmatch(heading))


def outer_rows(count: int) -> list[int]:
    return sorted({*range(count)[:_EDGE], *range(count)[-_EDGE:]})


def row_of_weights(names: Sequence[object]) -> int | None:
    """The position of a row that is named as the goals' weights."""
    return next((at for at in outer_rows(len(names)) if _WEIGHTS.fullmatch(str(names[at]))), None)
