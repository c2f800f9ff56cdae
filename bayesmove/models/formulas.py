"""Small numerical formulas that several models share."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.scalar import UnaryScalarOp, sign
from pytensor.scalar.math import I1
from pytensor.tensor.elemwise import Elemwise
from scipy.special import i0e, i1e

from bayesmove.arrays import FloatArray
from bayesmove.models.symbolic import Tensor


def log_exprel(t: Tensor) -> Tensor:
    """log((exp(t) - 1) / t), smooth through t = 0 and finite for any t."""
    is_small = pt.abs(t) < 1e-2
    size = pt.switch(is_small, 1.0, pt.abs(t))
    small = pt.switch(is_small, t, 0.0)
    series = small / 2 + small**2 / 24 - small**4 / 2880
    return pt.switch(is_small, series, pt.maximum(t, 0) + pt.log(-pt.expm1(-size)) - pt.log(size))


def log_sum_exp(terms: Sequence[Tensor]) -> Tensor:
    """log Σ exp(term), element by element, which compiles to a single loop."""
    largest = disconnected_grad(reduce(pt.maximum, terms))
    return largest + pt.log(reduce(pt.add, [pt.exp(term - largest) for term in terms]))


class _ScaledI1(UnaryScalarOp):
    """exp(-|x|) I1(x). PyTensor has only the general Bessel function, which is far slower."""

    nfunc_spec = ("scipy.special.i1e", 1, 1)
    resolve_dtypes = vars(I1)["resolve_dtypes"]

    def impl(self, x: float) -> float:
        return i1e(x)


class _ScaledI0(_ScaledI1):
    nfunc_spec = ("scipy.special.i0e", 1, 1)

    def impl(self, x: float) -> float:
        return i0e(x)

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        return [cotangents[0] * (_ScaledI1()(inputs[0]) - sign(inputs[0]) * outputs[0])]


def log_bessel_i0(size: Tensor) -> Tensor:
    """log I0(size), for size ≥ 0."""
    # I0 overflows near 700; its exponentially scaled form does not.
    return size + pt.log(Elemwise(_ScaledI0())(size))


def gauss_legendre(n_nodes: int) -> tuple[FloatArray, FloatArray]:
    """Nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(n_nodes)
    return (nodes + 1) / 2, weights / 2


def above_zero(x: Tensor) -> Tensor:
    """A bound of 0 as a number whose logarithm, and so whose gradient, is finite."""
    return pt.maximum(x, 1e-300)
