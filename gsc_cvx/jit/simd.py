"""Vector arithmetic for the kernels, eight numbers at a time.

The kernels' loops run over a few dozen numbers, where the compiler's own vectorised loops spend
longer on overlap tests and remainders than on arithmetic. Rows are padded to a multiple of STRIDE.
A vector takes +, −, * and /, with another vector or with a number on its right.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from gsc_cvx.jit.decorators import helper
from gsc_cvx.problem.validation import Array

STRIDE = 8
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), STRIDE)
_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


_VECTOR = _VectorType("gsc_cvx_vector")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the vector at [row, column] of a C-ordered matrix of doubles."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    row_start = builder.mul(arguments[1], builder.extract_value(matrix.shape, 1))
    first = builder.gep(matrix.data, [builder.add(row_start, arguments[2])])
    return builder.bitcast(first, _LLVM_VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, STRIDE)(order))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _LLVM_VECTOR:
        return value
    first = builder.insert_element(_LLVM_VECTOR(ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, first, [0] * STRIDE)


def _entrywise(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
            return combine(builder, pair[0], _spread(builder, pair[1]))

        return _VECTOR(_VECTOR, _VECTOR if right == _VECTOR else types.float64), generate

    return operation


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            (value,) = arguments
            for distance in (4, 2, 1):
                partners = _shuffle(builder, value, [i ^ distance for i in range(STRIDE)])
                value = combine(builder, value, partners)
            return builder.extract_element(value, _INDEX(0))

        return types.float64(_VECTOR), generate

    return operation


def _overload_operator(symbol: Any, instruction: str) -> None:
    operation = _entrywise(
        lambda builder, *pair: getattr(builder, instruction)(*pair, flags=("contract",))
    )
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if a == _VECTOR else None)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _above(builder: Any, left: Any, right: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered(">", left, right), _LLVM_VECTOR)


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")
larger = _entrywise(_larger)
above = _entrywise(_above)  # 1 where the left entry is greater, else 0
spread = intrinsic(
    lambda _, number: (_VECTOR(types.float64), lambda _, builder, __, one: _spread(builder, *one))
)
total = _reduction(lambda builder, left, right: builder.fadd(left, right))
largest = _reduction(_larger)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + STRIDE]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _VECTOR(matrix, types.intp, types.intp), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """matrix[row, column : column + STRIDE] = vector"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return types.void(matrix, types.intp, types.intp, _VECTOR), generate


@intrinsic
def load_bytes(_: Any, array: Any, first: Any) -> Any:
    """array[first : first + STRIDE], from signed bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = ir.VectorType(ir.IntType(8), STRIDE).as_pointer()
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        return builder.sitofp(builder.load(address, align=1), _LLVM_VECTOR)

    return _VECTOR(array, types.intp), generate


@intrinsic
def first_at_least(_: Any, vector: Any, number: Any) -> Any:
    """The position of the first entry that is at least `number`, or STRIDE."""

    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        matches = builder.fcmp_ordered(">=", pair[0], _spread(builder, pair[1]))
        position = builder.cttz(builder.bitcast(matches, ir.IntType(STRIDE)), ir.IntType(1)(0))
        return builder.zext(position, ir.IntType(64))

    return types.int64(_VECTOR, types.float64), generate


@intrinsic
def borrow(_: Any, value: Any) -> Any:
    """The same array, or tuple of arrays, with no reference count. Its owner must outlive it.

    Counting references, with atomic instructions, would take a third of a kernel's time.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _without_owner(context, builder, value, arguments[0])

    return value(value), generate


def _without_owner(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    if isinstance(numba_type, types.Array):
        position = context.data_model_manager[numba_type].get_field_position("meminfo")
        return builder.insert_value(value, value.type.elements[position](None), position)
    for position, member in enumerate(
        numba_type if isinstance(numba_type, types.BaseTuple) else ()
    ):
        part = _without_owner(context, builder, member, builder.extract_value(value, position))
        value = builder.insert_value(value, part, position)
    return value


@helper
def dot(left: Array, i: int, right: Array, j: int) -> float:
    """left[i]·right[j]"""
    sums = spread(0.0)
    for column in range(0, left.shape[1], STRIDE):
        sums = sums + load(left, i, column) * load(right, j, column)
    return total(sums)


@helper
def add(target: Array, i: int, factor: float, source: Array, j: int) -> None:
    """target[i] += factor·source[j]"""
    for column in range(0, target.shape[1], STRIDE):
        store(target, i, column, load(target, i, column) + load(source, j, column) * factor)


@helper
def assign(target: Array, i: int, factor: float, source: Array, j: int) -> None:
    """target[i] = factor·source[j]"""
    for column in range(0, target.shape[1], STRIDE):
        store(target, i, column, load(source, j, column) * factor)


@helper
def multiply(target: Array, i: int, source: Array, j: int, factors: Array) -> None:
    """target[i] = source[j]·factors[0], entry by entry"""
    for column in range(0, target.shape[1], STRIDE):
        store(target, i, column, load(source, j, column) * load(factors, 0, column))


@helper
def find(matrix: Array, row: int, number: float) -> int:
    """The first column of a row that holds at least `number`, or 0."""
    for column in range(0, matrix.shape[1], STRIDE):
        position = first_at_least(load(matrix, row, column), number)
        if position < STRIDE:
            return column + position
    return 0
