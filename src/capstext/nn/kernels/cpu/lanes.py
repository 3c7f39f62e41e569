"""A Numba type for one vector register of floats, with its arithmetic and memory access.

Spelling the vectors out gives full-width code for sizes known only at run time, and compiles
much faster than loops that LLVM has to vectorise.
"""

import math
import operator

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin, models, register_model, type_callable

from capstext.nn.kernels.cpu.job import FLOAT_BYTES, LANES

FLOAT = ir.FloatType()
INDEX = ir.IntType(64)
VECTOR = ir.VectorType(FLOAT, LANES)
_BITS = ir.VectorType(ir.IntType(32), LANES)
# Lets a product and a sum become one fused instruction, and changes nothing else.
FUSE = ("contract",)

# For functions that only other compiled code calls.
compiled = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")


class LanesType(types.Type):
    def __init__(self):
        super().__init__(name=f"capstext.Lanes{LANES}")


lanes = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager, numba_type):
        super().__init__(manager, numba_type, VECTOR)


def pointer_to(builder, address):
    in_bytes = builder.mul(address, INDEX(FLOAT_BYTES))
    return builder.inttoptr(in_bytes, FLOAT.as_pointer())


def emit_load(builder, pointer):
    return builder.load(builder.bitcast(pointer, VECTOR.as_pointer()), align=FLOAT_BYTES)


def emit_store(builder, pointer, vector):
    builder.store(vector, builder.bitcast(pointer, VECTOR.as_pointer()), align=FLOAT_BYTES)


def emit_shuffle(builder, first, second, order):
    return builder.shuffle_vector(first, second, _BITS(order))


def emit_spread(builder, scalar):
    first = builder.insert_element(VECTOR(ir.Undefined), scalar, INDEX(0))
    return emit_shuffle(builder, first, first, [0] * LANES)


def operation(signature):
    """Turn `emit(builder, *values)` into an operation that compiled code can call."""

    def define(emit):
        def generate(context, builder, _signature, values):
            result = emit(builder, *values)
            return context.get_dummy_value() if result is None else result

        def marker(*_values):
            raise TypeError(f"{emit.__name__} exists only in compiled code")

        template = make_concrete_template(emit.__name__, marker, [signature])
        infer_global(marker, types.Function(template))
        lower_builtin(marker, *signature.args)(generate)
        return marker

    return define


def _define_operator(instruction, *symbols):
    def typer(_context):
        return lambda left, right: lanes if left == right == lanes else None

    def generate(_context, builder, _signature, values):
        return getattr(builder, instruction)(*values, flags=FUSE)

    for symbol in symbols:
        type_callable(symbol)(typer)
        lower_builtin(symbol, lanes, lanes)(generate)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)


@operation(types.void())
def keep_small(builder):
    """Stop LLVM unrolling and inlining the calling function, which only slows compilation."""
    builder.function.attributes.add("optsize")
    builder.function.attributes.add("noinline")


@operation(lanes(types.int64))
def load(builder, address):
    return emit_load(builder, pointer_to(builder, address))


@operation(types.void(types.int64, lanes))
def store(builder, address, vector):
    emit_store(builder, pointer_to(builder, address), vector)


@operation(types.float32(types.int64))
def load_float(builder, address):
    return builder.load(pointer_to(builder, address))


@operation(types.void(types.int64, types.float32))
def store_float(builder, address, value):
    builder.store(value, pointer_to(builder, address))


@operation(lanes(types.float32))
def spread(builder, scalar):
    """Put one number in every lane."""
    return emit_spread(builder, scalar)


@operation(types.void(types.int64, types.int64))
def clear(builder, address, floats):
    """Set so many floats to zero."""
    cgutils.memset(
        builder, pointer_to(builder, address), builder.mul(floats, INDEX(FLOAT_BYTES)), 0
    )


@operation(lanes(lanes, lanes))
def zero_unless(builder, condition, vector):
    """Keep the lanes in which the condition is not zero. Unlike a product, this drops NaN."""
    zero = _constant(0)
    return builder.select(builder.fcmp_unordered("!=", condition, zero), vector, zero)


@operation(lanes(lanes, lanes))
def larger(builder, left, right):
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@operation(lanes(lanes))
def sqrt(builder, vector):
    kind = ir.FunctionType(VECTOR, [VECTOR])
    root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
    return builder.call(root, [vector])


@operation(lanes(lanes))
def exp_of_nonpositive(builder, x):
    """Compute e^x as 2^n 2^r, with n whole and |r| <= 1/2, to float32 accuracy."""
    # Below this a coupling is lost in rounding anyway, and denormal numbers are slow.
    floor = _constant(-40)
    x = builder.select(builder.fcmp_ordered("<", x, floor), floor, x)
    power = builder.fmul(x, _constant(math.log2(math.e)), flags=FUSE)
    # Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
    rounder = _constant(1.5 * 2**23)
    shifted = builder.fadd(power, rounder, flags=FUSE)
    rest = builder.fsub(power, builder.fsub(shifted, rounder), flags=FUSE)
    # The Taylor series of 2^r, by Horner's rule.
    series, *terms = [_constant(math.log(2) ** n / math.factorial(n)) for n in range(6, -1, -1)]
    for term in terms:
        series = builder.fadd(builder.fmul(series, rest, flags=FUSE), term, flags=FUSE)
    # Adding n to a float's exponent bits multiplies it by 2^n.
    exponent = builder.shl(builder.bitcast(shifted, _BITS), _BITS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(series, _BITS), exponent), VECTOR)


@operation(types.int64(types.voidptr))
def fetch_and_increment(builder, counter):
    """Atomically add one to an int64, and give its earlier value."""
    counter = builder.bitcast(counter, INDEX.as_pointer())
    return builder.atomic_rmw("add", counter, INDEX(1), "monotonic")


def _constant(value):
    return VECTOR([FLOAT(float(value))] * LANES)
