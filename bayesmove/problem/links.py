"""Links: one-to-one maps from a parameter's values to a scale with no bounds.

Each takes arrays or tensors, so one formula serves NumPy code and compiled gradients alike.
"""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.transforms import simplex
from scipy.special import expit

from bayesmove.symbolic import Tensor, evaluate, namespace

# Log odds that settle a choice, and whose exponential can still be squared.
_DECISIVE = 300.0


@dataclass(frozen=True)
class Link:
    """The identity."""

    def forward(self, value: Tensor) -> Tensor:
        return value

    def backward(self, linked: Tensor) -> Tensor:
        return linked

    def shifted(self, value: Tensor, shifts: Tensor) -> Tensor:
        """The value in each row, given its shift on this scale along a last axis of rows."""
        return self.backward(self.forward(value)[..., None] + shifts)


@dataclass(frozen=True)
class Log(Link):
    """Of the distance above an origin or, with a sign of -1, below it."""

    origin: float = 0.0
    sign: float = 1.0

    def forward(self, value: Tensor) -> Tensor:
        return namespace(value).log(self.sign * (value - self.origin))

    def backward(self, linked: Tensor) -> Tensor:
        return self.origin + self.sign * namespace(linked).exp(linked)


@dataclass(frozen=True)
class Logit(Link):
    low: float = 0.0
    high: float = 1.0

    def forward(self, value: Tensor) -> Tensor:
        share = (value - self.low) / (self.high - self.low)
        return namespace(value).log(share / (1 - share))

    def backward(self, linked: Tensor) -> Tensor:
        sigmoid = expit if namespace(linked) is np else pt.sigmoid
        return self.low + (self.high - self.low) * sigmoid(linked)


class Asinh(Link):
    def forward(self, value: Tensor) -> Tensor:
        return namespace(value).arcsinh(value)

    def backward(self, linked: Tensor) -> Tensor:
        return namespace(linked).sinh(linked)


class Softmax(Link):
    """The log of each share. Adding a constant to all of them changes nothing."""

    def forward(self, value: Tensor) -> Tensor:
        return namespace(value).log(value)

    def backward(self, linked: Tensor) -> Tensor:
        odds = namespace(linked).exp(linked)
        return odds / odds.sum(axis=-1, keepdims=True)

    def shifted(self, value: Tensor, shifts: Tensor) -> Tensor:
        odds = value[..., None] * pt.exp(pt.minimum(shifts, _DECISIVE))
        return odds / odds.sum(axis=-2, keepdims=True)


class Simplex(Softmax):
    """The same with that constant taken out: all the logs but the last, less their mean."""

    def forward(self, value: Tensor) -> Tensor:
        return evaluate(self.forward, value) if namespace(value) is np else simplex.forward(value)

    def backward(self, linked: Tensor) -> Tensor:
        is_array = namespace(linked) is np
        return evaluate(self.backward, linked) if is_array else simplex.backward(linked)
