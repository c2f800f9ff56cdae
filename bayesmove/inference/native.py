"""Calling a compiled density from compiled code, with no Python and no GIL in between.

Every model compiles to one signature, (arguments, numbers, rows) → results, and is called by its
address. So the loops here and the sampler's callback are compiled once, for all models.

    arguments: what is wanted (0 for the likelihood), a position, values
    results: the log density, its gradients for the position and the values, the values used

A *program* is one vector that holds a signed sum of such calls, each with its own data.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import carray, cfunc, njit, types
from numba.extending import intrinsic

from bayesmove.arrays import FloatArray

_VECTOR, _MATRIX = types.float64[::1], types.float64[:, ::1]
# PyTensor's compiled functions take *args, which numba sees as one tuple.
_ARGUMENTS = (types.StarArgTuple((_VECTOR, _VECTOR, _MATRIX)),)
_RESULT = types.UniTuple(_VECTOR, 1)
POSTERIOR, HEIGHT_ONLY = 1.0, 2.0
_POINTER = types.CPointer(types.float64)
_kernel = njit(cache=True, nogil=True, error_model="numpy")


def address_of(function: Any) -> int:
    """Compile a numba function for the common signature. The caller must keep it alive."""
    function.compile(_ARGUMENTS)
    compiled = function.overloads[_ARGUMENTS]
    if compiled.signature.return_type != _RESULT:
        raise TypeError(f"A density must return one vector, not {compiled.signature.return_type}.")
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def program(
    address: int, n_values: int, parts: Sequence[tuple[float, FloatArray, FloatArray]]
) -> FloatArray:
    """Each part is a sign, numbers and rows. An address fits exactly in a float."""
    pieces: list[Any] = [[address, n_values]]
    for sign, numbers, rows in parts:
        pieces += [[sign, len(numbers), *rows.shape], numbers, rows.ravel()]
    return np.concatenate(pieces, dtype=np.float64)


@intrinsic
def _call(typing: Any, address: Any, inputs: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        pointer = convention.get_function_type(_RESULT, _ARGUMENTS).as_pointer()
        function = builder.inttoptr(values[0], pointer)
        status, result = convention.call_function(
            builder, function, _RESULT, _ARGUMENTS, values[1:]
        )
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return _RESULT(types.int64, types.Tuple((_VECTOR, _VECTOR, _MATRIX))), generate


@_kernel
def run(program: FloatArray, arguments: FloatArray) -> FloatArray:
    total = np.zeros(len(arguments) + int(program[1]))
    at = 2
    while at < len(program):
        sign, n_numbers = program[at], int(program[at + 1])
        height, width = int(program[at + 2]), int(program[at + 3])
        start = at + 4 + n_numbers
        rows = program[start : start + height * width].reshape(height, width)
        results = _call(int(program[0]), (arguments, program[at + 4 : start], rows))[0]
        for i in range(len(total)):
            total[i] += sign * results[i]
        at = start + height * width
    return total


@_kernel
def run_at_positions(program: FloatArray, positions: FloatArray, wanted: float) -> FloatArray:
    """The posterior's results, a row for each position."""
    n_draws, size = positions.shape
    arguments = np.full(1 + size + int(program[1]), wanted)
    results = np.empty((n_draws, len(arguments) + int(program[1])))
    for draw in range(n_draws):
        for i in range(size):
            arguments[1 + i] = positions[draw, i]
        found = run(program, arguments)
        for i in range(len(found)):
            results[draw, i] = found[i]
    return results


def whitened(program: FloatArray, centre: FloatArray, root: FloatArray) -> FloatArray:
    """The data for `whitened_density`, whose position is centre + root @ shift."""
    length = 1 + centre.size + root.size + program.size
    return np.concatenate([[length], centre, root.ravel(), program])


@cfunc(types.int64(types.uint64, _POINTER, _POINTER, _POINTER, _POINTER), cache=True)
def whitened_density(n_dimensions: int, shift: Any, gradient: Any, logp: Any, data: Any) -> int:
    """nutpie's callback. A positive return tells it to treat the point as a divergence."""
    size = np.int64(n_dimensions)
    everything = carray(data, int(data[0]))
    root, program = everything[1 + size :], everything[1 + size + size * size :]
    arguments = np.full(1 + size + int(program[1]), POSTERIOR)
    for i in range(size):
        arguments[1 + i] = everything[1 + i]
        for j in range(size):
            arguments[1 + i] += root[i * size + j] * shift[j]
    results = run(program, arguments)
    logp[0] = total = results[0]
    for j in range(size):
        gradient[j] = 0.0
        for i in range(size):
            gradient[j] += results[1 + i] * root[i * size + j]
        total += gradient[j]
    return 0 if np.isfinite(total) else 3


@cfunc(types.int64(types.uint64, types.uint64, _POINTER, _POINTER, _POINTER), cache=True)
def record_draw(n_dimensions: int, n_recorded: int, shift: Any, recorded: Any, data: Any) -> int:
    for i in range(n_dimensions):
        recorded[i] = shift[i]
    return 0
