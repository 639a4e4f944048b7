"""Tables for a terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence

# Escape sequences in a name must not reach the terminal.
_CONTROLS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if chr(code) != "\n"}


def printable(text: str) -> str:
    return text.translate(_CONTROLS)


def table_text(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> str:
    """The first `left` columns are text, the rest figures. No cell is ever cut short."""
    from rich.cells import cell_len

    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, column: int) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < left else gap + cell

    lines = ["  ".join(map(padded, row, range(len(row)))).rstrip() for row in cells]
    return "\n".join([lines[0], "─" * max(map(cell_len, lines)), *lines[1:]])
