"""Sums that are fast, and have the same last bit on every processor.

A compiler may only vectorise a sum if it is allowed to reorder it, and then the order follows the
width of the processor's registers. Here the order is fixed: term i goes to running sum i mod 8,
and the eight running sums are added at the end. Any processor can do that, a wide one in one step.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from eesp._core.jit import Floats, inlined

_LANES = 8


def _whole_rounds(columns: tuple[Floats, ...], n_rounds: int) -> float:
    """The sum of the columns' products over their first ``8 * n_rounds`` entries."""
    products = np.prod(columns, axis=0)[: _LANES * n_rounds]
    lanes = np.zeros(_LANES)
    for terms in products.reshape(n_rounds, _LANES):
        lanes += terms
    while len(lanes) > 1:
        lanes = lanes[0::2] + lanes[1::2]
    return lanes[0]


@intrinsic
def _vector_rounds(typing_context: Any, addresses: Any, n_rounds: Any) -> Any:
    """`_whole_rounds` in vector instructions, for one or more rounds and the columns' addresses."""
    vector = ir.VectorType(ir.DoubleType(), _LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        starts, count = values
        entry = builder.block
        loop = builder.append_basic_block()
        end = builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        index = builder.phi(count.type)
        lanes = builder.phi(vector)
        product = None
        for column in range(len(addresses)):
            start = builder.inttoptr(builder.extract_value(starts, column), vector.as_pointer())
            entries = builder.load(builder.gep(start, [index]), align=8)
            product = entries if product is None else builder.fmul(product, entries)
        next_lanes = builder.fadd(lanes, product)
        next_index = builder.add(index, count.type(1))
        index.add_incoming(count.type(0), entry)
        index.add_incoming(next_index, loop)
        lanes.add_incoming(vector([0.0] * _LANES), entry)
        lanes.add_incoming(next_lanes, loop)
        builder.cbranch(builder.icmp_signed("<", next_index, count), loop, end)
        builder.position_at_end(end)
        sums = [builder.extract_element(next_lanes, ir.IntType(32)(j)) for j in range(_LANES)]
        while len(sums) > 1:
            sums = [builder.fadd(a, b) for a, b in zip(sums[0::2], sums[1::2], strict=True)]
        return sums[0]

    return types.float64(addresses, types.int64), generate


@overload(_whole_rounds, jit_options={"forceinline": True})
def _compiled_rounds(columns: Any, n_rounds: Any) -> Any:
    if any(column.layout != "C" or column.dtype != types.float64 for column in columns):
        return None  # numba then refuses the call

    def of_one(columns: Any, n_rounds: Any) -> Any:
        return _vector_rounds((columns[0].ctypes.data,), n_rounds)  # type: ignore[call-arg]

    def of_two(columns: Any, n_rounds: Any) -> Any:
        addresses = (columns[0].ctypes.data, columns[1].ctypes.data)
        return _vector_rounds(addresses, n_rounds)  # type: ignore[call-arg]

    return of_one if len(columns) == 1 else of_two


@inlined
def total(values: Floats) -> float:
    """The sum of a contiguous array."""
    n_rounds = len(values) // _LANES
    result = _whole_rounds((values,), n_rounds) if n_rounds else 0.0
    for i in range(_LANES * n_rounds, len(values)):
        result += values[i]
    return result


@inlined
def dot(left: Floats, right: Floats) -> float:
    """The inner product of two contiguous arrays, over the length of the first."""
    n_rounds = len(left) // _LANES
    result = _whole_rounds((left, right[: len(left)]), n_rounds) if n_rounds else 0.0
    for i in range(_LANES * n_rounds, len(left)):
        result += left[i] * right[i]
    return result
