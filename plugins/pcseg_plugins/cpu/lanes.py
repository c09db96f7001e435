"""Working on many floats at once, in ways that Numba does not find by itself."""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
SUM_LANES = 16


def _below(typing: Any, values: Any, start: Any, limit: Any) -> Any:
    """Bit n says whether `values[start + n] < limit`. All `LANES` values must exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset, bound = arguments
        vector = ir.VectorType(ir.FloatType(), LANES)
        first = builder.gep(context.make_array(values)(context, builder, array).data, [offset])
        loaded = builder.load(builder.bitcast(first, vector.as_pointer()), align=4)
        bounds = _splat(builder, bound, vector)
        bits = builder.bitcast(builder.fcmp_ordered("<", loaded, bounds), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(values, types.int64, types.float32), generate


def _sum_products(
    typing: Any,
    output: Any,
    left: Any,
    right: Any,
    left_rows: Any,
    right_rows: Any,
    factors: Any,
    row: Any,
    terms: Any,
    column: Any,
) -> Any:
    """For `SUM_LANES` columns, with the sum kept in registers:

    output[row] = sum(factors[row, n] * left[left_rows[row, n]] * right[right_rows[row, n]])
    """
    given = output, left, right, left_rows, right_rows, factors

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *arrays, row, terms, column = arguments
        vector = ir.VectorType(ir.FloatType(), SUM_LANES)

        def address(operand: int, *place: Any) -> Any:
            array = context.make_array(given[operand])(context, builder, arrays[operand])
            return cgutils.get_item_pointer(context, builder, given[operand], array, place)

        def lanes(operand: int, row: Any) -> Any:
            return builder.bitcast(address(operand, row, column), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, vector([0.0] * SUM_LANES))
        with cgutils.for_range(builder, terms) as term:
            j, k, factor = (builder.load(address(n, row, term.index)) for n in (3, 4, 5))
            first, second = (
                builder.load(lanes(operand, builder.sext(at, row.type)), align=4)
                for operand, at in ((1, j), (2, k))
            )
            product = builder.fmul(builder.fmul(first, second), _splat(builder, factor, vector))
            builder.store(builder.fadd(builder.load(total), product), total)
        builder.store(builder.load(total), lanes(0, row), align=4)
        return context.get_dummy_value()

    return types.none(*given, types.int64, types.int64, types.int64), generate


def _splat(builder: Any, value: Any, vector: Any) -> Any:
    one = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), vector.count)(None))


def _count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, given: builder.ctpop(*given)


def _lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(*arguments, ir.IntType(1)(0))

    return types.int64(types.int64), generate


below: Any = intrinsic(_below)
sum_products: Any = intrinsic(_sum_products)
count_bits: Any = intrinsic(_count_bits)
lowest_bit: Any = intrinsic(_lowest_bit)
