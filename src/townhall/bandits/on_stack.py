"""The CPU's counterpart of CUDA's local arrays."""

import functools
from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array


@intrinsic(prefer_literal=True)
def on_stack(typing_context: Any, like: Any, size: Any) -> Any:
    """An unfilled array of `like`'s type and a constant `size`, which lives as long as the calling kernel.

    The compiler knows that no other array overlaps it, and so keeps its entries in registers.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entry = context.get_data_type(like.dtype)
        width, array = context.get_abi_sizeof(entry), make_array(like)(context, builder)
        constant = functools.partial(context.get_constant, types.intp)
        room = cgutils.alloca_once(builder, entry, size=size.literal_value)
        return populate_array(
            array, room, [constant(size.literal_value)], [constant(width)], width, meminfo=None
        )._getvalue()

    return like(like, size), emit
