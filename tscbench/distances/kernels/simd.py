"""A numba vector type of float64 lanes, with its arithmetic and memory primitives.

LLVM lowers the type to AVX-512, AVX2, NEON or scalar code. No operation is reordered, so each lane equals
the scalar result. A scalar operand is broadcast to all lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

# These types exist only in compiled code.
Lanes = Any
Pointer = Any
# A tuple with one element per lane. numba specialises on a tuple's length, but not on an integer's value.
Width = tuple[int, ...]

HAS_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]

# Inlined functions get no Python wrapper, which shortens compilation.
INLINE_OPTIONS = {
    "forceinline": True,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
inline = njit(**INLINE_OPTIONS)


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        self.vector = ir.VectorType(ir.DoubleType(), count)
        super().__init__(name=f"Lanes{count}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _emit_broadcast(builder: Any, vector: Any, value: Any) -> Any:
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def define_operation(emit: Callable[..., Any]) -> Any:
    """Create a lane-wise intrinsic from `emit(builder, *operands)`, which generates its LLVM IR."""

    def infer_signature(typing_context: Any, *operands: Any) -> Any:
        lanes = next(operand for operand in operands if isinstance(operand, _LanesType))

        def generate_code(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            vectors = [
                value if value.type == lanes.vector else _emit_broadcast(builder, lanes.vector, value)
                for value in cgutils.unpack_tuple(builder, packed[0])
            ]
            return emit(builder, *vectors)

        return lanes(types.StarArgTuple.from_types(operands)), generate_code

    return intrinsic(infer_signature)


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """Emit a call to the vector intrinsic `llvm.<name>`."""
    vector = values[0].type
    signature = ir.FunctionType(vector, [vector] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{vector.count}f64")
    return builder.call(function, values)


def _make_select_emitter(comparison: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), if_true, if_false)

    return emit


def _emit_select_by_sign_bit(builder: Any, value: Any, if_true: Any, if_false: Any) -> Any:
    integers = ir.VectorType(ir.IntType(64), value.type.count)
    is_negative = builder.icmp_signed("<", builder.bitcast(value, integers), integers(None))
    return builder.select(is_negative, if_true, if_false)


def _emit_shift_in(builder: Any, first: Any, lanes: Any) -> Any:
    """Move each value to the next lane, and fill lane 0 from `first`."""
    count = lanes.type.count
    order = ir.VectorType(ir.IntType(32), count)([count, *range(count - 1)])
    return builder.shuffle_vector(lanes, first, order)


def _make_fma_emitter(factor: float) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        # The fence stops LLVM from folding the constant factor, which would give a plain addition.
        opaque_factor = call_llvm(builder, "arithmetic.fence", a.type([factor] * a.type.count))
        return call_llvm(builder, "fmuladd", b, opaque_factor, a)

    return emit


select_less = define_operation(_make_select_emitter("<"))
select_less_equal = define_operation(_make_select_emitter("<="))
select_negative = define_operation(_emit_select_by_sign_bit)
minimum = define_operation(lambda builder, a, b: _make_select_emitter("<")(builder, a, b, a, b))
maximum = define_operation(lambda builder, a, b: _make_select_emitter(">")(builder, a, b, a, b))
absolute = define_operation(lambda builder, a: call_llvm(builder, "fabs", a))
sqrt = define_operation(lambda builder, a: call_llvm(builder, "sqrt", a))
add_square = define_operation(lambda builder, total, a: call_llvm(builder, "fmuladd", a, a, total))
add_product = define_operation(lambda builder, total, a, b: call_llvm(builder, "fmuladd", a, b, total))
shift_in = define_operation(_emit_shift_in)
# Exactly a + b and a − b, but executed by the FMA unit. On AMD processors, additions, comparisons and minima
# otherwise compete for the same two ports while that unit is idle.
fma_add = define_operation(_make_fma_emitter(1.0))
fma_subtract = define_operation(_make_fma_emitter(-1.0))


def _overload_operator(symbol: Callable[..., Any], instruction: str) -> None:
    operation = define_operation(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(symbol, jit_options=INLINE_OPTIONS, strict=False)
    def select_implementation(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if _LanesType in (type(a), type(b)) else None


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")


@intrinsic
def broadcast(typing_context: Any, value: Any, width: Any) -> Any:
    """Return a vector with `value` in every lane."""
    lanes = _LanesType(width.count)
    signature = lanes(types.float64, width)
    return signature, lambda _, builder, __, args: _emit_broadcast(builder, lanes.vector, args[0])


@intrinsic
def extract_lane(typing_context: Any, lanes: Any, index: Any) -> Any:
    return types.float64(lanes, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def sum_lanes(typing_context: Any, lanes: Any) -> Any:
    """Add the lanes in order, from first to last."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = ir.DoubleType()(0.0)
        for lane in range(lanes.count):
            total = builder.fadd(total, builder.extract_element(args[0], ir.IntType(32)(lane)))
        return total

    return types.float64(lanes), generate_code


def _make_no_op(*argument_types: Any) -> Any:
    """Return an intrinsic that yields None. The pointer functions use it to propagate None."""
    return types.none(*argument_types), lambda context, *_: context.get_dummy_value()


@intrinsic
def get_pointer(typing_context: Any, array: Any) -> Any:
    """Return a pointer to a C-contiguous array's data. Unlike a slice, it needs no reference counting."""
    if array == types.none:
        return _make_no_op(array)

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (types.CPointer(array.dtype)(array), generate_code) if array.layout == "C" else None


@intrinsic
def keep_alive(typing_context: Any, *arrays: Any) -> Any:
    """Keep `arrays` allocated up to this call. numba frees an array after its last use, ignoring pointers."""
    return _make_no_op(types.StarArgTuple.from_types(arrays))


@intrinsic
def cast_to_lanes(typing_context: Any, pointer: Any, width: Any) -> Any:
    """Reinterpret a pointer to scalars as a pointer to vectors."""
    if pointer == types.none:
        return _make_no_op(pointer, width)
    lanes = _LanesType(width.count)

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], lanes.vector.as_pointer())

    return types.CPointer(lanes)(pointer, width), generate_code


@inline
def get_lane_pointer(array: Any, width: Width) -> Pointer:
    return cast_to_lanes(get_pointer(array), width)


def _emit_element_pointer(builder: Any, args: Any) -> Any:
    return builder.gep(args[0], [args[1]])


@intrinsic
def advance(typing_context: Any, pointer: Any, count: Any) -> Any:
    """Return `pointer + count`, in elements."""
    if pointer == types.none:
        return _make_no_op(pointer, count)
    return pointer(pointer, types.intp), lambda _, builder, __, args: _emit_element_pointer(builder, args)


@intrinsic
def load(typing_context: Any, pointer: Any, index: Any) -> Any:
    """Return `pointer[index]`, assuming only 8-byte alignment."""
    signature = pointer.dtype(pointer, types.intp)
    return signature, lambda _, builder, __, args: builder.load(_emit_element_pointer(builder, args), align=8)


@intrinsic
def load_invariant(typing_context: Any, pointer: Any, index: Any) -> Any:
    """Load from memory that the enclosing loop does not write, so that LLVM can hoist the load."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_emit_element_pointer(builder, args), align=8)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    return pointer.dtype(pointer, types.intp), generate_code


@intrinsic
def store(typing_context: Any, pointer: Any, index: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _emit_element_pointer(builder, args), align=8)
        return context.get_dummy_value()

    return types.none(pointer, types.intp, pointer.dtype), generate_code


@intrinsic
def store_less_mask(typing_context: Any, pointer: Any, index: Any, a: Any, b: Any) -> Any:
    """Store one byte whose bit k is set if a < b in lane k."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args[2:]), ir.IntType(a.count))
        builder.store(builder.zext(bits, ir.IntType(8)), _emit_element_pointer(builder, args))
        return context.get_dummy_value()

    return types.none(pointer, types.intp, a, b), generate_code
