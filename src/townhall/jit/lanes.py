"""Adding whole rows of a float32 table with vector instructions.

Left alone, the compiler adds a short row of unknown length one number at a time. Here every array is contiguous, and a
row's length is a multiple of LANES. Nothing is checked.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8


def padded(count: int) -> int:
    """The length of a row that holds `count` numbers."""
    return -(-count // LANES) * LANES


def plain_sum_rows(table: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    total[:] = table[rows].sum(axis=0)


def plain_add_to_rows(table: np.ndarray, rows: np.ndarray, rates: np.ndarray, change: np.ndarray) -> None:
    np.add.at(table, rows, np.outer(rates, change))


@intrinsic
def _sum_rows(typing_context: Any, table: Any, rows: Any, total: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, rows, total = _arrays(context, builder, signature, arguments)
        vector = ir.VectorType(ir.FloatType(), LANES)
        width, running = builder.extract_value(table.shape, 1), cgutils.alloca_once(builder, vector)
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(LANES)) as (column, _):
            builder.store(vector(None), running)
            with cgutils.for_range(builder, rows.nitems) as loop:
                start = builder.mul(builder.load(builder.gep(rows.data, [loop.index])), width)
                cells = builder.load(_lanes_at(builder, table, builder.add(start, column)), align=4)
                builder.store(builder.fadd(builder.load(running), cells), running)
            builder.store(builder.load(running), _lanes_at(builder, total, column), align=4)
        return context.get_dummy_value()

    fits = (table, rows, total) == (types.float32[:, ::1], types.uint64[::1], types.float32[::1])
    return (types.none(table, rows, total), build) if fits else None


@intrinsic
def _add_to_rows(typing_context: Any, table: Any, rows: Any, rates: Any, change: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, rows, rates, change = _arrays(context, builder, signature, arguments)
        width = builder.extract_value(table.shape, 1)
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(LANES)) as (column, _):
            direction = builder.load(_lanes_at(builder, change, column), align=4)
            with cgutils.for_range(builder, rows.nitems) as loop:
                start = builder.mul(builder.load(builder.gep(rows.data, [loop.index])), width)
                rate, in_each_lane = builder.load(builder.gep(rates.data, [loop.index])), direction
                for lane in range(LANES):
                    in_each_lane = builder.insert_element(in_each_lane, rate, cgutils.int32_t(lane))
                cells = _lanes_at(builder, table, builder.add(start, column))
                moved = builder.fadd(builder.load(cells, align=4), builder.fmul(in_each_lane, direction))
                builder.store(moved, cells, align=4)
        return context.get_dummy_value()

    fits = (table, rows) == (types.float32[:, ::1], types.uint64[::1]) and rates == change == types.float32[::1]
    return (types.none(table, rows, rates, change), build) if fits else None


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [context.make_array(kind)(context, builder, a) for kind, a in zip(signature.args, arguments, strict=True)]


def _lanes_at(builder: Any, array: Any, place: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [place]), ir.VectorType(ir.FloatType(), LANES).as_pointer())


# Only compiled code can call the fast ones. The plain ones say what they do, and serve when compiling is switched off.
sum_rows: Any = plain_sum_rows if numba.config.DISABLE_JIT else _sum_rows
add_to_rows: Any = plain_add_to_rows if numba.config.DISABLE_JIT else _add_to_rows
