"""Small matrix products and transposes over tiles, blocked to stay in registers.

An operand is a tuple of its address and the step along each of its axes. So a row-major tile
[A, B] at `start` is (start, B * LANES, LANES), and its transpose is (start, LANES, B * LANES).
"""

import contextlib
import functools
import itertools

from llvmlite import ir
from numba import types
from numba.core import cgutils

from capstext.nn.kernels.cpu import lanes
from capstext.nn.kernels.cpu.job import LANES

# What a product does with the values that its `out` holds.
OVERWRITE = False
ADD = True

_PAIR = types.UniTuple(types.int64, 2)
_TRIPLE = types.UniTuple(types.int64, 3)
_QUADRUPLE = types.UniTuple(types.int64, 4)
# The rows and columns of a block of sums.
# Sums and operands must fit the register file: 32 vectors with AVX-512, otherwise 16.
_WIDE = (4, 4 if LANES == 16 else 2)
_TALL = (8, 1)


def _out_of_line(emit):
    """Emit the code once, as a function of its own, however many places use it."""

    @functools.wraps(emit)
    def call(builder, *values):
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, f"capstext_{emit.__name__}")
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            for attribute in ("noinline", "nounwind", "optsize"):
                function.attributes.add(attribute)
            body = ir.IRBuilder(function.append_basic_block())
            emit(body, *function.args)
            body.ret_void()
        builder.call(function, values)

    return call


@lanes.operation(types.void(_PAIR, _TRIPLE, _TRIPLE, _TRIPLE, types.boolean))
@_out_of_line
def multiply(builder, out, left, right, sizes, add):
    """Set out[m, n] = sum_k left[m, k] right[k, n], lane by lane, for sizes (M, N, K).

    With `add`, the sum is added to what `out` holds. Its m axis has no gaps, and so no step.
    """
    _emit_product(builder, out, left, right, sizes, add, _WIDE)


@lanes.operation(types.void(_PAIR, _QUADRUPLE, _TRIPLE, _TRIPLE, types.boolean))
@_out_of_line
def apply_matrices(builder, out, matrices, right, sizes, add):
    """Set out[m, n] = sum_k matrices[m, k, n] right[k, n], where `matrices` holds plain floats."""
    rows, row_step = builder.extract_value(sizes, 0), builder.extract_value(matrices, 1)
    whole = builder.icmp_signed("==", builder.and_(rows, lanes.INDEX(_TALL[0] - 1)), lanes.INDEX(0))
    # With whole blocks and a constant step, a block's addresses need one register in place of 8.
    for usual_step in (1, 8, 16):
        usual = builder.icmp_signed("==", row_step, lanes.INDEX(usual_step))
        with builder.if_then(builder.and_(whole, usual)):
            fixed = builder.insert_value(matrices, lanes.INDEX(usual_step), 1)
            _emit_product(builder, out, fixed, right, sizes, add, _TALL, whole_rows=True)
            builder.ret_void()
    _emit_product(builder, out, matrices, right, sizes, add, _TALL)


@lanes.operation(types.void(types.int64, types.int64, types.int64, types.int64))
@_out_of_line
def transpose_square(builder, target, target_step, source, source_step):
    """Transpose LANES × LANES floats; the steps lead from one vector to the next."""
    source, target = lanes.pointer_to(builder, source), lanes.pointer_to(builder, target)
    vectors = [
        lanes.emit_load(builder, _advance(builder, source, lanes.INDEX(n), source_step))
        for n in range(LANES)
    ]
    half = LANES // 2
    interleaved = [lane + side for lane in range(LANES) for side in (0, LANES)]
    for _ in range(LANES.bit_length() - 1):
        vectors = [
            lanes.emit_shuffle(builder, first, second, order)
            for first, second in zip(vectors[:half], vectors[half:], strict=True)
            for order in (interleaved[:LANES], interleaved[LANES:])
        ]
    for n, vector in enumerate(vectors):
        lanes.emit_store(builder, _advance(builder, target, lanes.INDEX(n), target_step), vector)


def _emit_product(builder, out, left, right, sizes, add, block, whole_rows=False):
    out, left, right = (_Operand(builder, operand) for operand in (out, left, right))
    rows, columns, depth = cgutils.unpack_tuple(builder, sizes)
    block_rows, block_columns = block
    cells = list(itertools.product(range(block_rows), range(block_columns)))
    sums = {cell: cgutils.alloca_once(builder, lanes.VECTOR) for cell in cells}
    out.steps.insert(0, lanes.INDEX(LANES))
    with contextlib.ExitStack() as loops:
        # Rows go inside to read memory in order, unless their addresses are costly to work out.
        if whole_rows:
            n = loops.enter_context(_blocks(builder, columns, block_columns))
            m = loops.enter_context(_blocks(builder, rows, block_rows, whole=True))
        else:
            m = loops.enter_context(_blocks(builder, rows, block_rows))
            n = loops.enter_context(_blocks(builder, columns, block_columns))
        for total in sums.values():
            builder.store(lanes.VECTOR(None), total)
        with cgutils.for_range(builder, depth) as loop:
            k = loop.index
            rights = [lanes.emit_load(builder, right.at(k, column)) for column in n]
            for row in range(block_rows):
                if len(left.steps) == 3:  # `apply_matrices`, whose left operand holds plain floats
                    factor = lanes.emit_spread(builder, builder.load(left.at(m[row], k, n[0])))
                else:
                    factor = lanes.emit_load(builder, left.at(m[row], k))
                for column, vector in enumerate(rights):
                    product = builder.fmul(factor, vector, flags=lanes.FUSE)
                    _accumulate(builder, sums[row, column], product)
        targets = {(row, column): out.at(m[row], n[column]) for row, column in cells}
        with builder.if_then(add):
            for cell in cells:
                _accumulate(builder, sums[cell], lanes.emit_load(builder, targets[cell]))
        for cell in cells:
            lanes.emit_store(builder, targets[cell], builder.load(sums[cell]))


@contextlib.contextmanager
def _blocks(builder, count, size, whole=False):
    """Loop over blocks of indices. The last block repeats the last index to fill itself.

    A repeated cell is computed and stored twice with the same value, so edges need no code.
    """
    last = builder.sub(count, lanes.INDEX(1))
    with cgutils.for_range_slice(builder, lanes.INDEX(0), count, lanes.INDEX(size)) as (start, _):
        later = [builder.add(start, lanes.INDEX(offset)) for offset in range(1, size)]
        if not whole:
            later = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in later]
        yield [start, *later]


class _Operand:
    def __init__(self, builder, operand):
        self.builder = builder
        address, *self.steps = cgutils.unpack_tuple(builder, operand)
        self.start = lanes.pointer_to(builder, address)

    def at(self, *indices):
        pointer = self.start
        for index, step in zip(indices, self.steps, strict=True):
            pointer = _advance(self.builder, pointer, index, step)
        return pointer


def _advance(builder, pointer, count, step):
    return builder.gep(pointer, [builder.mul(count, step)])


def _accumulate(builder, slot, vector):
    builder.store(builder.fadd(builder.load(slot), vector, flags=lanes.FUSE), slot)
