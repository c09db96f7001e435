"""Comparing many floats at once, with one bit for each. Numba finds no such code by itself."""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

LANES = 32


def _below(typing: Any, values: Any, start: Any, limit: Any) -> Any:
    """Bit n says whether `values[start + n] < limit`. All `LANES` values must exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset, bound = arguments
        vector = ir.VectorType(ir.FloatType(), LANES)
        first = builder.gep(context.make_array(values)(context, builder, array).data, [offset])
        loaded = builder.load(builder.bitcast(first, vector.as_pointer()), align=4)
        one = builder.insert_element(vector(None), bound, ir.IntType(32)(0))
        bounds = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))
        bits = builder.bitcast(builder.fcmp_ordered("<", loaded, bounds), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(values, types.int64, types.float32), generate


def _count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, given: builder.ctpop(*given)


def _lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(*arguments, ir.IntType(1)(0))

    return types.int64(types.int64), generate


below: Any = intrinsic(_below)
count_bits: Any = intrinsic(_count_bits)
lowest_bit: Any = intrinsic(_lowest_bit)
