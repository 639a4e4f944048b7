"""How to call an exported policy."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..io.tables.text import printable

_MOST_LISTED = 12  # of an observation's numbers, or of a number's words
_CODE = "the first 52 bits of the 8-byte BLAKE2b hash of its UTF-8 text, read as a whole number"


@dataclass(frozen=True)
class Port:
    """An input or an output. A word in its `shape` stands for any length."""

    name: str
    dtype: str
    shape: tuple[int | str, ...]
    meaning: str
    optional: bool = False

    def __str__(self) -> str:
        shape = ", ".join(map(str, self.shape))
        return f"{self.name}  {self.dtype} [{shape}]{', optional' * self.optional}: {self.meaning}"


@dataclass(frozen=True)
class Signature:
    """A file's `inputs` and `outputs`, the names of an observation's `numbers` in order, and `notes` on how it acts.

    `words` has, for each number that stands for text, the code to give for each word that is known.
    """

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    numbers: tuple[str, ...]
    notes: tuple[str, ...]
    words: dict[str, dict[str, int]]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [*(f"input   {port}" for port in self.inputs), *(f"output  {port}" for port in self.outputs)]
        if self.numbers != tuple(f"observation[{place}]" for place in range(len(self.numbers))):
            lines.append(f"A row holds {_listed(self.numbers)}.")
        for name, codes in self.words.items():
            if given := [f"{code} for {word!r}" for word, code in codes.items()]:
                lines.append(f"As {name}, give {_listed(given, ' in the metadata')}.")
        if self.words:
            lines.append(f"The code of any word in {_listed([*self.words])} is {_CODE}.")
        return printable("\n".join([*lines, *self.notes]))


def _listed(entries: Sequence[str], where: str = "") -> str:
    more = [f"and {len(entries) - _MOST_LISTED:,} more{where}"] * (len(entries) > _MOST_LISTED)
    return ", ".join([*entries[:_MOST_LISTED], *more])
