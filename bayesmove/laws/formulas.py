"""Small numerical formulas that several laws share."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesmove.arrays import FloatArray
from bayesmove.fast.bessel import scaled_bessel_i0
from bayesmove.symbolic import Tensor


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


def log_bessel_i0(size: Tensor) -> Tensor:
    """log I0(size), for size ≥ 0."""
    # I0 overflows near 700; its exponentially scaled form does not.
    return size + pt.log(scaled_bessel_i0(size))


def gauss_legendre(n_nodes: int) -> tuple[FloatArray, FloatArray]:
    """Nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(n_nodes)
    return (nodes + 1) / 2, weights / 2


def softplus_inverse(x: Tensor) -> Tensor:
    return x + pt.log(-pt.expm1(-x))


def above_zero(x: Tensor) -> Tensor:
    """A bound of 0 as a number whose logarithm, and so whose gradient, is finite."""
    return pt.maximum(x, 1e-300)
