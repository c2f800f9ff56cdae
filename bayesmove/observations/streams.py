"""One quantity that is observed at each row, such as the length or the turn."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.observations.support import Support

LENGTH, ANGLE = "length", "angle"


@dataclass(frozen=True, eq=False)
class Stream:
    """All but the arrays is the kind of data, which any subset or replicate keeps.

    Attributes:
        values: A number for each row; NaN where it is not scored.
        law: The law that the table gives it, for a model that names none.
        support: Its bounds and bins, if it has any.
        censored: True where the value is only a lower limit. None if no value can be.
        has_zero_mass: Whether a 0 is scored by a probability of its own.
        errors: For turns on a grid, the variance that rounding adds to each.
    """

    values: FloatArray
    law: str | None = None
    support: Support | None = None
    censored: BoolArray | None = None
    has_zero_mass: bool = False
    errors: FloatArray | None = None

    @cached_property
    def is_scored(self) -> BoolArray:
        return np.isfinite(self.values)

    def rows(self, which: IntArray | slice) -> Stream:
        censored = None if self.censored is None else self.censored[which]
        errors = None if self.errors is None else self.errors[which]
        return replace(self, values=self.values[which], censored=censored, errors=errors)
