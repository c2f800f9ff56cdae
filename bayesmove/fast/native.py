"""Calling a compiled density from compiled code, with no Python and no GIL in between.

Every model compiles to one signature, (arguments, packed data) → results, and is called by its
address. So the loops here and the sampler's callback are compiled once, for all models.

The arguments start with `N_FLAGS` flags. The results are the log density, its gradient for the
other arguments, and then the parameters' values.

A *program* is one vector that holds a signed sum of such calls, each with its own data.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import carray
from numba.core import types
from numba.extending import intrinsic

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.fast.jit import callback, exact_kernel

N_FLAGS = 3
_VECTOR = types.float64[::1]
ARGUMENTS = (_VECTOR, _VECTOR)
_RESULT = types.UniTuple(_VECTOR, 1)
_POINTER = types.CPointer(types.float64)
# What nutpie takes for a divergence.
_DIVERGED = 1


def address_of(function: Any) -> int:
    """Of a numba function with the common signature. The caller must keep it alive."""
    function.compile(ARGUMENTS)
    compiled = function.overloads[ARGUMENTS]
    if compiled.signature.return_type != _RESULT:
        raise TypeError(f"A density must return one vector, not {compiled.signature.return_type}.")
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def program(address: int, parts: Sequence[tuple[int, FloatArray]]) -> FloatArray:
    """Each part is a sign and packed data. An address fits exactly in a float."""
    pieces = [piece for sign, block in parts for piece in ([sign, len(block)], block)]
    return np.concatenate([[address], *pieces], dtype=np.float64)


@intrinsic
def _call(typing: Any, address: Any, arguments: Any, data: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        pointer = convention.get_function_type(_RESULT, ARGUMENTS).as_pointer()
        function = builder.inttoptr(values[0], pointer)
        status, result = convention.call_function(builder, function, _RESULT, ARGUMENTS, values[1:])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return _RESULT(types.int64, *ARGUMENTS), generate


@exact_kernel
def run(program: FloatArray, arguments: FloatArray) -> FloatArray:
    """The first part, whose sign is positive, gives the values."""
    address, end = int(program[0]), 3 + int(program[2])
    total = _call(address, arguments, program[3:end])[0]
    while end < len(program):
        sign, start = program[end], end + 2
        end = start + int(program[end + 1])
        results = _call(address, arguments, program[start:end])[0]
        for i in range(1 + len(arguments) - N_FLAGS):
            total[i] += sign * results[i]
    return total


@exact_kernel
def run_many(program: FloatArray, arguments: FloatArray) -> FloatArray:
    """A row of results for each row of arguments."""
    results = np.empty((0, 0))
    for draw in range(len(arguments)):
        row = run(program, arguments[draw])
        if draw == 0:
            results = np.empty((len(arguments), len(row)))
        for i in range(len(row)):
            results[draw, i] = row[i]
    return results


def group_programs(template: FloatArray, programs: Sequence[FloatArray]) -> FloatArray:
    """The data for `sum_over_groups`: arguments to fill in, and a program for each group."""
    sized = [piece for vector in (template, *programs) for piece in ([len(vector)], vector)]
    return np.concatenate(sized, dtype=np.float64)


@exact_kernel
def sum_over_groups(
    coordinates: tuple[int, ...],
    with_gradients: BoolArray,
    positions: FloatArray,
    groups: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """The sum of each group's density at its row of positions, and the gradient."""
    end = 1 + int(groups[0])
    arguments, total, gradient = groups[1:end].copy(), 0.0, np.empty(positions.shape)
    for group in range(len(positions)):
        start, end = end + 1, end + 1 + int(groups[end])
        for i in range(len(coordinates)):
            arguments[N_FLAGS + i] = positions[group, i]
        results = run(groups[start:end], arguments)
        total += results[0]
        for i in range(len(coordinates)):
            gradient[group, i] = results[1 + i]
    return np.array(total), gradient


def whitened(
    program: FloatArray, template: FloatArray, centre: FloatArray, root: FloatArray
) -> FloatArray:
    """The data for `whitened_density`, which runs at the position centre + root @ shift."""
    arguments = template.copy()
    arguments[N_FLAGS : N_FLAGS + len(centre)] = centre
    length = 2 + arguments.size + root.size + program.size
    return np.concatenate([[length, len(arguments)], arguments, root.ravel(), program])


@exact_kernel
def _whitened(size: int, shift: Any, gradient: Any, logp: Any, data: FloatArray) -> bool:
    start = 2 + int(data[1])
    arguments, root, program = data[2:start].copy(), data[start:], data[start + size * size :]
    for i in range(size):
        for j in range(size):
            arguments[N_FLAGS + i] += root[i * size + j] * shift[j]
    results = run(program, arguments)
    logp[0] = total = results[0]
    for j in range(size):
        gradient[j] = 0.0
    for i in range(size):
        for j in range(size):
            gradient[j] += results[1 + i] * root[i * size + j]
        total += results[1 + i]
    return np.isfinite(total)


@callback(types.int64(types.uint64, _POINTER, _POINTER, _POINTER, _POINTER))
def whitened_density(n_dimensions: int, shift: Any, gradient: Any, logp: Any, data: Any) -> int:
    """nutpie's callback. Uncaught, an exception would return 0, which means success."""
    try:
        everything = carray(data, int(data[0]))
        is_finite = _whitened(np.int64(n_dimensions), shift, gradient, logp, everything)
    except Exception:
        return _DIVERGED
    return 0 if is_finite else _DIVERGED


@callback(types.int64(types.uint64, types.uint64, _POINTER, _POINTER, _POINTER))
def record_draw(n_dimensions: int, n_recorded: int, shift: Any, recorded: Any, data: Any) -> int:
    for i in range(n_dimensions):
        recorded[i] = shift[i]
    return 0
