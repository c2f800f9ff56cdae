"""The likelihood in coordinates that suit an optimiser: logs of rates, logits of probabilities."""

from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import FitError
from bayesmove.inference.compiled import Compiled, Density
from bayesmove.models.data import Data
from bayesmove.models.parameters import Concentration, Parameter, Shares
from bayesmove.observations.observations import Observations

# A spike on the first bin is a feature of the data, not an accident of which value was
# smallest, once that bin holds this many values.
_CROWDED_BIN = 5


class Surface:
    """A model's log-likelihood over a box, with one coordinate for each reported number.

    Shares have a coordinate each too, the log of an unnormalised weight.
    """

    def __init__(
        self, compiled: Compiled, observations: Observations, replicate: Observations | None = None
    ) -> None:
        """A `replicate` is fitted in place of the observations, within their box."""
        self.compiled = compiled
        self.observations = observations
        self._likelihood = compiled.likelihood(
            Data.of(observations) if replicate is None else Data.of(replicate, like=observations)
        )
        self.domains = [each.domain for each in compiled.parameters for _ in each.labels]
        self._blocks: list[tuple[Parameter, slice]] = []
        start = 0
        for each in compiled.parameters:
            # Each row of shares sums to one by itself.
            size = each.shape[-1] if isinstance(each.domain, Shares) else len(each.labels)
            firsts = range(start, start := start + len(each.labels), size)
            self._blocks += [(each, slice(first, first + size)) for first in firsts]
        ranges = [d.to_coordinate(np.array(d.search_range(observations))) for d in self.domains]
        self.box: FloatArray = np.array(ranges)
        self.ordered = compiled.falling

    def to_values(self, coordinates: FloatArray) -> FloatArray:
        values = np.empty(len(coordinates))
        for each, block in self._blocks:
            if isinstance(each.domain, Shares):
                weights = np.exp(coordinates[block])
                values[block] = weights / weights.sum()
            else:
                values[block] = each.domain.to_value(coordinates[block])
        return values

    def to_coordinates(self, values: FloatArray) -> FloatArray:
        coordinates = np.empty(len(values))
        with np.errstate(divide="ignore"):
            for each, block in self._blocks:
                link = np.log if isinstance(each.domain, Shares) else each.domain.to_coordinate
                coordinates[block] = link(values[block])
        return np.clip(coordinates, *self.box.T)

    def __call__(self, coordinates: FloatArray) -> tuple[float, FloatArray]:
        values = self.to_values(coordinates)
        loglik, gradient = self._likelihood(values)
        for each, block in self._blocks:
            if isinstance(each.domain, Shares):
                gradient[block] = values[block] * (
                    gradient[block] - gradient[block] @ values[block]
                )
            else:
                gradient[block] *= each.domain.slope(values[block])
        return loglik, gradient

    def linked(self, coordinates: FloatArray, index: int) -> tuple[float, FloatArray]:
        """One reported number on its own link scale, and the gradient of that."""
        gradient = np.eye(len(coordinates))[index]
        others = self._other_shares(index)
        if not len(others):
            return coordinates[index], gradient
        rest = np.logaddexp.reduce(coordinates[others])
        gradient[others] = -np.exp(coordinates[others] - rest)
        return coordinates[index] - rest, gradient

    def moved(self, coordinates: FloatArray, index: int, linked: float) -> FloatArray:
        """The point with one reported number set on its link scale, and the components in order."""
        moved = coordinates.copy()
        if len(others := self._other_shares(index)):
            moved[others] += np.log(expit(-linked)) - np.logaddexp.reduce(moved[others])
            moved[index] = np.log(expit(linked))
        else:
            moved[index] = linked
        if index in self.ordered:
            place = self.ordered.tolist().index(index)
            before, after = self.ordered[:place], self.ordered[place + 1 :]
            moved[before] = np.maximum(moved[before], linked)
            moved[after] = np.minimum(moved[after], linked)
        return np.clip(moved, *self.box.T)

    def in_order(self, coordinates: FloatArray) -> FloatArray:
        return self.to_coordinates(self.compiled.relabel(self.to_values(coordinates)))

    def free_to_reach(self, coordinates: FloatArray, loglik: float, among: BoolArray) -> BoolArray:
        """Which of some ends of the box (coordinates × 2) can be reached at no cost."""
        reached = np.zeros_like(among)
        for index, side in zip(*np.nonzero(among), strict=True):
            moved = coordinates.copy()
            moved[index] = self.box[index, side]
            reached[index, side] = self(moved)[0] >= loglik - 1e-7 - 1e-13 * abs(loglik)
        return reached

    @cached_property
    def spikes(self) -> BoolArray:
        """The ends of the box at which a component has collapsed, and is no longer a fit."""
        spikes = np.array([domain.collapses for domain in self.domains])
        observations = self.observations
        width = observations.support.right(observations.support.xmin) - observations.support.lower
        in_first_bin = observations.count[observations.has_length][observations.excess < width]
        if in_first_bin.sum() >= _CROWDED_BIN:
            spikes[[domain.unit != 0 for domain in self.domains]] = False
        return spikes

    def has_collapsed(self, coordinates: FloatArray, loglik: float) -> bool:
        return bool(self.free_to_reach(coordinates, loglik, self.spikes).any())

    def refuse_collapsed(self, draws: FloatArray) -> None:
        typical = self.to_coordinates(np.median(draws, axis=0))
        if (at_spike := (typical[:, None] == self.box) & self.spikes).any():
            raise self.collapse(at_spike)

    def collapse(self, at_spike: BoolArray) -> FitError:
        """The error for a fit that has run to these ends of the box."""
        index = int(at_spike.any(axis=1).argmax())
        way_out = (
            "many turns are exactly straight or reversed, as on a grid of pixels: "
            "subsample, or set angles to none"
            if isinstance(self.domains[index], Concentration)
            else "values crowd at xmin or repeat: set a bin width, or leave xmin unset"
        )
        end = "infinity" if at_spike[index, 1] or self.domains[index].low < 0 else "zero"
        return FitError(f"{self.compiled.labels[index]} runs to {end} because {way_out}")

    def _other_shares(self, index: int) -> IntArray:
        for each, block in self._blocks:
            if isinstance(each.domain, Shares) and block.start <= index < block.stop:
                return np.setdiff1d(np.arange(block.start, block.stop), index)
        return np.array([], np.int64)


def climb(
    density: Density, start: FloatArray, box: FloatArray | None = None, tolerance: float = 1e-15
) -> tuple[FloatArray, float]:
    """The local maximum uphill from a start, and its height."""
    height, gradient = density(start)
    if not (np.isfinite(height) and np.isfinite(gradient).all()):
        return start, -np.inf
    # In a box, L-BFGS-B's first step is the gradient itself, which must not be huge.
    unit = max(np.abs(gradient).max(), 1.0)
    wall = 10 * (abs(height) + unit)

    def cost(x: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = density(x / np.sqrt(unit))
        if not (value > height - wall and np.isfinite(gradient).all()):
            # A finite wall, from which the line search can back away.
            return wall - height, np.zeros_like(x)
        return -value, -gradient / np.sqrt(unit)

    found = minimize(
        cost,
        start * np.sqrt(unit),
        jac=True,
        method="L-BFGS-B",
        bounds=None if box is None else box * np.sqrt(unit),
        options={"ftol": tolerance, "gtol": 1e-9 / np.sqrt(unit), "maxiter": 500, "maxcor": 20},
    )
    return found.x / np.sqrt(unit), -float(found.fun)


def curvature(density: Density, point: FloatArray) -> FloatArray:
    """Minus the Hessian, from differences of gradients."""
    step = 1e-5
    rows = [density(point - e)[1] - density(point + e)[1] for e in step * np.eye(len(point))]
    matrix = np.nan_to_num(np.array(rows) / (2 * step), posinf=0, neginf=0)
    return (matrix + matrix.T) / 2


def covariance_root(precision: FloatArray, widest: float) -> FloatArray:
    """The symmetric root of the inverse, with no standard deviation above `widest`."""
    eigenvalues, vectors = np.linalg.eigh(precision)
    return (vectors / np.sqrt(np.maximum(eigenvalues, widest**-2))) @ vectors.T
