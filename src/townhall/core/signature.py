"""How to call an exported policy."""

from dataclasses import asdict, dataclass
from typing import Any

from ..io.tables.text import printable

_MOST_LISTED = 12  # of an observation's numbers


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
    """A file's `inputs` and `outputs`, the names of an observation's `numbers` in order, and `notes` on how it acts."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    numbers: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [*(f"input   {port}" for port in self.inputs), *(f"output  {port}" for port in self.outputs)]
        if self.numbers != tuple(f"observation[{place}]" for place in range(len(self.numbers))):
            more = [f"and {len(self.numbers) - _MOST_LISTED:,} more"] * (len(self.numbers) > _MOST_LISTED)
            lines.append(f"A row holds {', '.join([*self.numbers[:_MOST_LISTED], *more])}.")
        return printable("\n".join([*lines, *self.notes]))
