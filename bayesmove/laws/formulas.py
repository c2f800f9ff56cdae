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


# Enough for a relative error of 0.1% out to 100,000 steps, whatever the exponent.
_NODES = np.arange(-27.0, 5)


def power_law_as_exponentials(mu: Tensor, lower: Tensor, rate: Tensor) -> tuple[Tensor, Tensor]:
    """Rates and unnormalised log weights that give x^-mu exp(-rate x) above `lower`.

    x^-mu is ∫ s^(mu − 1) exp(-s x) ds, which the trapezoid rule in log s turns into a sum. Its
    nodes close in as mu grows, and the slowest also stands for all that are slower.
    """
    step = 0.7 / (1 + (mu / 3) ** 2) ** 0.25
    s = (mu + 0.5) / lower * pt.exp(step * _NODES)
    logs = mu * pt.log(s * lower) - s * lower - pt.log(s + rate)
    slope = pt.maximum(mu - s / (s + rate), 1e-9)
    is_slowest, first_share = _NODES[0] == _NODES, -pt.expm1(-step * slope)
    mean = s * pt.switch(is_slowest, first_share / -pt.expm1(-step * (slope + 1)), 1.0)
    return mean + rate, logs - is_slowest * pt.log(first_share)
