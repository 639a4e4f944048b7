"""Which arbiters and explorers a loop is built with, and how its failures reach the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core.errors import NumbaError

from ..errors import InputError
from .engine import Rule
from .methods import BUILT_IN_ARBITERS
from .population import BUILT_IN_EXPLORERS
from .settings import Settings


def alternatives(settings: Settings, only: bool = False) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
    """All the built-in ones, so that one compiled loop serves them all, unless the settings have a user's own."""
    arbiter, explore = settings.method.arbiter, settings.explorer.explore
    every_arbiter = arbiter in BUILT_IN_ARBITERS and not only
    return (
        tuple(each.rule for each in BUILT_IN_ARBITERS) if every_arbiter else (arbiter.rule,),
        BUILT_IN_EXPLORERS if explore in BUILT_IN_EXPLORERS and not only else (explore,),
    )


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
