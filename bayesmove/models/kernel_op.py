"""A numba kernel that returns a log-likelihood and its own gradients, as a PyTensor operation."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from bayesmove.models import forward_backward
from bayesmove.models.symbolic import Tensor

# PyTensor's disk cache does not look at source, so its key must.
_SOURCES = [
    Path(__file__).with_name(f"{name}.py")
    for name in ("kernel_op", "forward_backward", "vector_math")
]
_VERSION = int(hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12], 16)


class KernelLikelihood(Op):
    """The log-likelihood, then its gradient for each input but the first and the last.

    `kernel` names a function of `forward_backward`. The first input says whether the gradients are
    wanted, and the second is a matrix of log emissions (states, rows).
    """

    __props__ = ("kernel", "states")

    def __init__(self, kernel: str, n_states: int) -> None:
        self.kernel, self.states = kernel, tuple(range(n_states))

    def make_node(self, *inputs: Tensor) -> Apply:
        tensors = [pt.as_tensor(each) for each in inputs]
        return Apply(self, tensors, [pt.dscalar(), *(each.type() for each in tensors[1:-1])])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        results = getattr(forward_backward, self.kernel)(self.states, bool(inputs[0]), *inputs[1:])
        for output, result in zip(outputs, results, strict=True):
            output[0] = np.asarray(result)

    def infer_shape(self, node: Apply, shapes: Sequence[Any]) -> list[Any]:
        return [(), *shapes[1:-1]]

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        if any(not isinstance(each.type, DisconnectedType) for each in cotangents[1:]):
            raise NotImplementedError("This likelihood has no second derivative.")
        gradients = [cotangents[0] * gradient for gradient in outputs[1:]]
        return [DisconnectedType()(), *gradients, DisconnectedType()()]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        last = len(node.inputs) - 1
        return [[0 < i < last] * len(node.outputs) for i in range(last + 1)]


@register_funcify_default_op_cache_key(KernelLikelihood)
def _compile(op: KernelLikelihood, node: Apply, **kwargs: Any) -> tuple[Callable[..., Any], int]:
    run, states = getattr(forward_backward, op.kernel), op.states

    @numba_njit
    def kernel_likelihood(*inputs: Any) -> Any:
        results = run(states, inputs[0].item(), *inputs[1:])
        return (np.array(results[0]),) + results[1:]  # noqa: RUF005

    return kernel_likelihood, _VERSION
