"""Kernels and Python code as PyTensor operations."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import carray
from numba.core import cgutils, types
from numba.extending import intrinsic
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op, Variable
from pytensor.link.numba.dispatch import basic as dispatch

from bayesmove.fast.jit import fingerprint
from bayesmove.symbolic import Tensor


class KernelOp(Op):
    """Calls kernel(states, *inputs), which returns a tuple of arrays like the inputs at `like`.

    The last input has no gradient. PyTensor's disk cache does not look at source, so `version`
    puts the kernel's in its key.
    """

    __props__ = ("name", "states", "like", "version")

    def __init__(self, kernel: Any, n_states: int, like: tuple[int, ...] = ()) -> None:
        self.kernel, self.states, self.like = kernel, tuple(range(n_states)), like
        self.name, self.version = kernel.__name__, fingerprint(kernel)

    def output_types(self, inputs: list[Tensor]) -> list[Any]:
        return [inputs[i].type for i in self.like]

    def make_node(self, *inputs: Tensor) -> Apply:
        tensors = [x if isinstance(x, Variable) else pt.as_tensor(x) for x in inputs]
        return Apply(self, tensors, [kind() for kind in self.output_types(tensors)])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        for output, result in zip(outputs, self.kernel(self.states, *inputs), strict=True):
            output[0] = result


class KernelLikelihood(KernelOp):
    """A log-likelihood, then its gradient for each input but the first and the last.

    The first input says whether the gradients are wanted.
    """

    def output_types(self, inputs: list[Tensor]) -> list[Any]:
        return [pt.dscalar, *(x.type for x in inputs[1:-1])]

    def infer_shape(self, node: Apply, shapes: Sequence[Any]) -> list[Any]:
        return [(), *shapes[1:-1]]

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        if any(not isinstance(cotangent.type, DisconnectedType) for cotangent in cotangents[1:]):
            raise NotImplementedError("This likelihood has no second derivative.")
        gradients = [cotangents[0] * gradient for gradient in outputs[1:]]
        return [DisconnectedType()(), *gradients, DisconnectedType()()]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        last = len(node.inputs) - 1
        return [[0 < i < last] * len(node.outputs) for i in range(last + 1)]


class KernelMap(KernelOp):
    """One array like the first input. Its gradients come from adjoint(cotangent, it, *inputs)."""

    def __init__(self, kernel: Any, n_states: int, adjoint: Any) -> None:
        super().__init__(kernel, n_states, like=(0,))
        self.adjoint = adjoint

    def infer_shape(self, node: Apply, shapes: Sequence[Any]) -> list[Any]:
        return [shapes[0]]

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        adjoint = KernelOp(self.adjoint, len(self.states), tuple(range(2, len(inputs) + 1)))
        return [*adjoint(*cotangents, *outputs, *inputs), DisconnectedType()()]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[x is not node.inputs[-1]] for x in node.inputs]


@dispatch.register_funcify_default_op_cache_key(KernelOp)
def _compile_kernel(op: KernelOp, node: Apply, **_: Any) -> Callable[..., Any]:
    kernel, states = op.kernel, op.states

    def only_output(*inputs: Any) -> Any:
        return kernel(states, *inputs)[0]

    def outputs(*inputs: Any) -> Any:
        return kernel(states, *inputs)

    return dispatch.numba_njit(only_output if len(node.outputs) == 1 else outputs)


class Unpack(Op):
    """The arrays that `pack` put in one vector, as views of it."""

    __props__ = ("types",)

    def __init__(self, types: Sequence[Any]) -> None:
        self.types = tuple(types)
        self.view_map = {i: [0] for i in range(len(self.types))}

    def make_node(self, block: Tensor) -> Apply:
        return Apply(self, [block], [kind() for kind in self.types])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        raise NotImplementedError("Only compiled code unpacks.")


def pack(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Every size, and then the bytes of each array, padded to whole floats."""
    pieces = [np.array([size for array in arrays for size in array.shape], float)]
    for array in arrays:
        raw = np.ravel(array).view(np.uint8)
        pieces.append(
            (np.append(raw, np.zeros(-len(raw) % 8, np.uint8)) if len(raw) % 8 else raw).view(float)
        )
    return np.concatenate(pieces)


@intrinsic
def _pointer_into(typing: Any, block: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(block)(context, builder, values[0]).data
        return builder.bitcast(builder.gep(data, values[1:]), cgutils.voidptr_t)

    return types.voidptr(block, types.intp), generate


@dispatch.register_funcify_default_op_cache_key(Unpack)
def _compile_unpack(op: Unpack, node: Apply, **_: Any) -> tuple[Callable[..., Any], int]:
    """Arrays made from pointers compile several times as fast as reshaped slices."""
    n_sizes = sum(kind.ndim for kind in op.types)
    lines, place = ["def unpack(block):", f"at = {n_sizes}"], 0
    for i, kind in enumerate(op.types):
        shape = "".join(f"int(block[{place + axis}]), " for axis in range(kind.ndim))
        place, dtype = place + kind.ndim, np.dtype(kind.dtype)
        name = dtype.name.replace("bool", "bool_")
        lines += [
            f"x{i} = carray(pointer(block, at), ({shape}), np.{name})",
            f"at += (x{i}.size * {dtype.itemsize} + 7) // 8",
        ]
    lines.append("return " + ", ".join(f"x{i}" for i in range(len(op.types))))
    names = {"np": np, "carray": carray, "pointer": _pointer_into}
    function = dispatch.compile_numba_function_src("\n    ".join(lines), "unpack", names)
    return dispatch.numba_njit(function), int(fingerprint(function), 16)


class InPython(Op):
    """An operation that is meant to run as Python within compiled code, so needs no warning."""


@dispatch.numba_funcify.register(InPython)
def _call_python(op: InPython, node: Apply, **options: Any) -> Callable[..., Any]:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return dispatch.generate_fallback_impl(op, node, **options)
