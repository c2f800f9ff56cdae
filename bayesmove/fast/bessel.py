"""SciPy's exponentially scaled Bessel functions of order 0 and 1, as PyTensor operations."""

from collections.abc import Sequence

from pytensor.scalar import UnaryScalarOp, sign
from pytensor.scalar.math import I1
from pytensor.tensor.elemwise import Elemwise
from scipy.special import i0e, i1e

from bayesmove.symbolic import Tensor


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


scaled_bessel_i0 = Elemwise(_ScaledI0())
