"""Calling a rule from Python at every step, with many arrays, for the price of one."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar


def bind(
    rule: Callable[..., Any], state: tuple[Any, ...], *examples: Any, version: str = "", nogil: bool = False
) -> Callable[..., Any]:
    """`rule`, with its first argument fixed to `state`: numbers and arrays, in tuples within tuples.

    The other arguments are not checked, and must have the types of `examples`; their arrays may be strided. Writing
    into the state's arrays is seen, but replacing one needs a new binding. `version` tells a user's edits apart.
    `nogil` suits long calls, which other threads can then run beside.
    """
    from .addresses import bind_by_address  # which brings Numba

    return bind_by_address(rule, state, examples, version, nogil)


class Rebinds:
    """For a class that keeps bindings and views in cached properties. A copy or a pickle makes its own.

    What is called at every step goes in the plain attributes that `hot` names, which Python looks up faster. They are
    None until the class sets them, and again after `unbind`.
    """

    hot: ClassVar[tuple[str, ...]] = ()

    def __getstate__(self) -> dict[str, Any]:
        cached = _cached(self.__class__.__mro__)
        return {name: None if name in self.hot else value for name, value in vars(self).items() if name not in cached}

    def unbind(self) -> None:
        for name in _cached(self.__class__.__mro__):
            vars(self).pop(name, None)
        for name in self.hot:
            setattr(self, name, None)


@functools.cache
def _cached(classes: tuple[type, ...]) -> set[str]:
    return {
        name for kind in classes for name, part in vars(kind).items() if isinstance(part, functools.cached_property)
    }
