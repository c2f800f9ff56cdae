"""The log-likelihood over a box of coordinates: logs of rates, logits of probabilities."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import FitError
from bayesmove.inference.density import log_likelihood
from bayesmove.problem.domains import Shares
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.problem import Problem


class Objective:
    """It has one coordinate for each reported number. A share's is its unnormalised log."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.layout, self.domains = problem, problem.layout, problem.layout.domains
        self._likelihood = log_likelihood(problem)
        ranges = [
            d.entry_link.forward(np.array(d.search_range(problem.extent))) for d in self.domains
        ]
        self.box: FloatArray = np.array(ranges)

    def __call__(self, coordinates: FloatArray) -> tuple[float, FloatArray]:
        return self._likelihood(coordinates)

    def to_values(self, coordinates: FloatArray) -> FloatArray:
        linked, parameters = self.layout.as_point(coordinates), self.layout.parameters
        return self.layout.as_values(
            {p.name: p.domain.search_link.backward(linked[p.name]) for p in parameters}
        )

    def to_coordinates(self, values: FloatArray) -> FloatArray:
        point, parameters = self.layout.as_point(values), self.layout.parameters
        with np.errstate(divide="ignore"):
            linked = {p.name: p.domain.search_link.forward(point[p.name]) for p in parameters}
        return np.clip(self.layout.as_values(linked), *self.box.T)

    def linked(self, coordinates: FloatArray, index: int) -> tuple[float, FloatArray]:
        """One reported number on its domain's `entry_link`, and the gradient of that."""
        gradient = np.eye(len(coordinates))[index]
        if (others := self._other_shares.get(index)) is None:
            return coordinates[index], gradient
        rest = np.logaddexp.reduce(coordinates[others])
        gradient[others] = -np.exp(coordinates[others] - rest)
        return coordinates[index] - rest, gradient

    def moved(self, coordinates: FloatArray, index: int, linked: float) -> FloatArray:
        """The point with one reported number set on that scale."""
        moved = coordinates.copy()
        if (others := self._other_shares.get(index)) is None:
            moved[index] = linked
        else:
            moved[others] += np.log(expit(-linked)) - np.logaddexp.reduce(moved[others])
            moved[index] = np.log(expit(linked))
        return np.clip(moved, *self.box.T)

    def box_holding(self, coordinates: FloatArray, is_held: BoolArray) -> FloatArray:
        """A box in which some of the reported numbers cannot leave these coordinates."""
        is_fixed = is_held.copy()
        for index in np.flatnonzero(is_held):
            # Shares are relative, so a held one would grow again if all the others sank.
            if (others := self._other_shares.get(int(index))) is not None:
                is_fixed[others[coordinates[others].argmax()]] = True
        return np.where(is_fixed[:, None], coordinates[:, None], self.box)

    @cached_property
    def _other_shares(self) -> dict[int, IntArray]:
        """For each share, the places of the rest that sum to one with it."""
        places = self.layout.as_point(np.arange(len(self.domains)))
        return {
            int(index): row[row != index]
            for p in self.layout.parameters
            if isinstance(p.domain, Shares)
            for row in places[p.name].reshape(-1, p.shape[-1])
            for index in row
        }

    def in_order(self, coordinates: FloatArray, labelling: Labelling) -> FloatArray:
        return self.to_coordinates(labelling.relabel(self.to_values(coordinates)))

    def free_to_reach(
        self, coordinates: FloatArray, loglik: float, among: BoolArray, most_gain: float = np.inf
    ) -> BoolArray:
        """Which of some ends of the box (coordinates × 2) can be reached at no cost."""
        reached = np.zeros_like(among)
        for index, side in zip(*np.nonzero(among), strict=True):
            moved = coordinates.copy()
            moved[index] = self.box[index, side]
            gain = self(moved)[0] - loglik
            reached[index, side] = -1e-7 - 1e-13 * abs(loglik) <= gain <= most_gain
        return reached

    @cached_property
    def spikes(self) -> BoolArray:
        """The ends of the box at which a component has collapsed, and is no longer a fit."""
        return self.problem.spikes()

    def has_collapsed(self, coordinates: FloatArray, loglik: float) -> bool:
        return bool(self.free_to_reach(coordinates, loglik, self.spikes).any())

    def refuse_collapsed(self, draws: FloatArray) -> None:
        typical = self.to_coordinates(np.median(draws, axis=0))
        if (at_spike := (typical[:, None] == self.box) & self.spikes).any():
            raise self.collapse(at_spike)

    def collapse(self, at_spike: BoolArray) -> FitError:
        """The error for a fit that has run to these ends of the box."""
        index = int(at_spike.any(axis=1).argmax())
        return FitError(
            f"{self.layout.labels[index]} runs to {'infinity' if at_spike[index, 1] else 'zero'} "
            "because values crowd at xmin or repeat: set a bin width, or leave xmin unset"
        )
