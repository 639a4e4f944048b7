"""How a rule that cannot be compiled reaches the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core.errors import NumbaError

from ..errors import InputError


@contextmanager
def explained_compiling(on_gpu: bool = False) -> Iterator[None]:
    try:
        yield
    except NumbaError as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        innermost = max((n for n, line in enumerate(lines) if "Failed in nopython" in line), default=-1)
        raise InputError(
            f"A rule could not be compiled{' for the GPU' * on_gpu}. Rules may use numbers, tuples, the arrays that "
            "they are given, the math module and other functions marked @townhall.compiled.\n"
            + "\n".join(lines[innermost + 1 : innermost + 9])
        ) from None
