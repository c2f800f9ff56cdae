"""Where a parameter lives: its range, its unit and its link."""

from dataclasses import dataclass

import numpy as np

from bayesmove.observations.observations import Extent
from bayesmove.problem.links import Asinh, Link, Log, Logit, Simplex, Softmax
from bayesmove.symbolic import Tensor


@dataclass(frozen=True)
class Domain:
    """An interval of values, by default the whole line.

    Attributes:
        closed: Whether `low` is itself a valid value.
        unit: The power of length in the unit. Priors apply to value / scale^unit.
        collapses: For the low and the high end, whether running to it makes a spike of a density.
        reach: How far the search for a maximum goes, in units of scale^unit.
    """

    low: float = -np.inf
    high: float = np.inf
    closed: bool = False
    unit: int = 0
    collapses: tuple[bool, bool] = (False, False)
    reach: tuple[float, float] = (-1e6, 1e6)

    @property
    def link(self) -> Link:
        """The scale on which terms add up. A default prior is sampled on it too."""
        return Link()

    @property
    def search_link(self) -> Link:
        """The scale on which an optimiser moves, with one coordinate for each value."""
        return self.link

    @property
    def entry_link(self) -> Link:
        """The scale of one value by itself, for its profile."""
        return self.search_link

    @property
    def ends(self) -> tuple[float, float]:
        """What is reported for an estimate or a limit that runs out of the search's range."""
        return self.low, self.high

    def search_range(self, extent: Extent) -> tuple[float, float]:
        """Finite values, as good as the domain's ends for these data."""
        return max(self.low, self.reach[0]), min(self.high, self.reach[1])

    def scaled(self, value: Tensor, scale: Tensor) -> Tensor:
        """The value in units of the reference length, in which priors are stated."""
        return value / scale ** float(self.unit) if self.unit else value

    def unscaled(self, value: Tensor, scale: Tensor) -> Tensor:
        return value * scale ** float(self.unit) if self.unit else value * 1.0

    def scaled_name(self, name: str) -> str:
        return name + {-1: " × scale", 0: "", 1: " / scale"}[self.unit]

    def holds(self, value: Tensor) -> Tensor:
        above = value >= self.low if self.closed else value > self.low
        return above & (value <= self.high) & (value < np.inf)

    def __str__(self) -> str:
        if np.isfinite(self.high):
            return f"between {self.low:g} and {self.high:g}"
        if np.isfinite(self.low):
            return f"{'at least' if self.closed else 'above'} {self.low:g}"
        return "finite"


@dataclass(frozen=True)
class Above(Domain):
    """Values above `low`. `reach` is the distance from it."""

    low: float = 0.0
    reach: tuple[float, float] = (1e-12, 1e12)

    @property
    def link(self) -> Link:
        return Log(self.low)

    def search_range(self, extent: Extent) -> tuple[float, float]:
        least = max(self.reach[0] * extent.scale**self.unit, 1e-9 * abs(self.low))
        return self.low + least, self.low + self.reach[1] * extent.scale**self.unit


class Below(Domain):
    @property
    def link(self) -> Link:
        return Log(self.high, sign=-1.0)

    @property
    def search_link(self) -> Link:
        return Link()


class NonNegative(Above):
    """A maximum may lie at 0 itself, which a search on the log scale would never reach."""

    @property
    def search_link(self) -> Link:
        return Link()

    def search_range(self, extent: Extent) -> tuple[float, float]:
        return 0.0, 1e6


class Rate(Above):
    def search_range(self, extent: Extent) -> tuple[float, float]:
        # At the top, a component has no mass left at any value above the lower bound's own.
        return 1e-12 / extent.widest, 50 / extent.finest


class Signed(Domain):
    """Values of either sign and of any size."""

    @property
    def link(self) -> Link:
        return Asinh()


class Between(Domain):
    @property
    def link(self) -> Link:
        return Logit(self.low, self.high)

    def search_range(self, extent: Extent) -> tuple[float, float]:
        margin = 1e-12 * max(self.high - self.low, abs(self.low), abs(self.high))
        return self.low + margin, self.high - margin


class Shares(Between):
    """Probabilities that sum to one along the last axis."""

    @property
    def link(self) -> Link:
        return Simplex()

    @property
    def search_link(self) -> Link:
        return Softmax()

    @property
    def entry_link(self) -> Link:
        return Logit()


RATE = Rate(unit=-1, collapses=(False, True))
NON_NEGATIVE = NonNegative(closed=True)
PROBABILITY = Between(low=0, high=1)
SHARES = Shares(low=0, high=1)


def domain_between(low: float, high: float, unit: int = 0) -> Domain:
    if np.isfinite(low):
        return Between(low, high) if np.isfinite(high) else Above(low, unit=unit)
    return Below(high=high) if np.isfinite(high) else Domain()
