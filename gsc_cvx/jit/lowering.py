"""The primitives of `simd.py` as LLVM instructions, for the functions of `jit.decorators`."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import float64, int64, intp, types, void
from numba.extending import lower_builtin, models, register_model, type_callable

from gsc_cvx.jit import simd
from gsc_cvx.jit.simd import STRIDE

_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), STRIDE)
_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


_VECTOR = _VectorType("gsc_cvx_vector")


def _define(function: Any, emit: Callable[..., Any], signature: Callable[..., Any]) -> None:
    """Compile calls of `function` by `emit`. `signature` maps the given types to the ones used."""

    def generate(context: Any, builder: Any, chosen: Any, values: Any) -> Any:
        arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(chosen.args, values, strict=True)
        ]
        return emit(builder, *arguments)

    type_callable(function)(lambda _: signature)
    # Operators serve other types too.
    first = _VECTOR if signature is _entrywise else types.Any
    lower_builtin(function, first, types.VarArg(types.Any))(generate)


def _entrywise(left: Any, right: Any) -> Any:
    return _VECTOR(left, right if right == _VECTOR else float64) if left == _VECTOR else None


def _address(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    row_start = builder.mul(row, builder.extract_value(matrix.shape, 1))
    first = builder.gep(matrix.data, [builder.add(row_start, column)])
    return builder.bitcast(first, _LLVM_VECTOR.as_pointer())


def _load(builder: Any, *place: Any) -> Any:
    return builder.load(_address(builder, *place), align=8)


def _store(builder: Any, matrix: Any, row: Any, column: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, matrix, row, column), align=8)


def _load_bytes(builder: Any, array: Any, first: Any) -> Any:
    pointer = ir.VectorType(ir.IntType(8), STRIDE).as_pointer()
    address = builder.bitcast(builder.gep(array.data, [first]), pointer)
    return builder.sitofp(builder.load(address, align=1), _LLVM_VECTOR)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, STRIDE)(order))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _LLVM_VECTOR:
        return value
    first = builder.insert_element(_LLVM_VECTOR(ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, first, [0] * STRIDE)


def _arithmetic(instruction: str, builder: Any, left: Any, right: Any) -> Any:
    return getattr(builder, instruction)(left, _spread(builder, right), flags=("contract",))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    right = _spread(builder, right)
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _above(builder: Any, left: Any, right: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered(">", left, _spread(builder, right)), _LLVM_VECTOR)


def _reduce(combine: Callable[..., Any], builder: Any, vector: Any) -> Any:
    for distance in (4, 2, 1):
        partners = _shuffle(builder, vector, [i ^ distance for i in range(STRIDE)])
        vector = combine(builder, vector, partners)
    return builder.extract_element(vector, _INDEX(0))


def _first_at_least(builder: Any, vector: Any, number: Any) -> Any:
    matches = builder.fcmp_ordered(">=", vector, _spread(builder, number))
    position = builder.cttz(builder.bitcast(matches, ir.IntType(STRIDE)), ir.IntType(1)(0))
    return builder.zext(position, ir.IntType(64))


_define(operator.add, partial(_arithmetic, "fadd"), _entrywise)
_define(operator.sub, partial(_arithmetic, "fsub"), _entrywise)
_define(operator.mul, partial(_arithmetic, "fmul"), _entrywise)
_define(operator.truediv, partial(_arithmetic, "fdiv"), _entrywise)
_define(simd.larger, _larger, _entrywise)
_define(simd.above, _above, _entrywise)
_define(simd.load, _load, lambda matrix, row, column: _VECTOR(matrix, intp, intp))
_define(simd.store, _store, lambda matrix, row, column, vector: void(matrix, intp, intp, _VECTOR))
_define(simd.load_bytes, _load_bytes, lambda array, first: _VECTOR(array, intp))
_define(simd.spread, _spread, lambda number: _VECTOR(float64))
_define(simd.total, partial(_reduce, ir.IRBuilder.fadd), lambda vector: float64(_VECTOR))
_define(simd.largest, partial(_reduce, _larger), lambda vector: float64(_VECTOR))
_define(simd.first_at_least, _first_at_least, lambda vector, number: int64(_VECTOR, float64))
