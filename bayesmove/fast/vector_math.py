"""What numba lacks for quick inner loops: an exponential that vectorises, and stack arrays."""

import math
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from bayesmove.fast.jit import kernel

_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
# log 2 in two parts, the first so short that its multiples are exact.
_LOG_2_HIGH = 0.693359375
_LOG_2_LOW = -2.1219444005469058277e-4
_SMALLEST_LOG = -708.0


@kernel
def exp_of_negative(x: float) -> float:
    """exp(x) for x ≤ 0, to rounding error. The C library's would stop a loop vectorising."""
    bounded = _SMALLEST_LOG if x < _SMALLEST_LOG else x
    twos = np.floor(bounded / math.log(2) + 0.5)
    rest = bounded - twos * _LOG_2_HIGH - twos * _LOG_2_LOW
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    # Adding 2^52 puts the biased exponent in the low bits, whence it is shifted into place.
    bits = np.float64(twos + (2.0**52 + 1023)).view(np.int64) << 52
    return 0.0 if x < _SMALLEST_LOG else series * np.int64(bits).view(np.float64)


@intrinsic
def stack_space(typing: Any, items: Any) -> Any:
    """Room for len(items)² floats in the caller's frame, which can then live in registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(types.float64), len(items) ** 2)

    return types.CPointer(types.float64)(items), generate
