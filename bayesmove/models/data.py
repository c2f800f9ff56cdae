"""Observations as the arrays that a likelihood reads."""

from typing import NamedTuple

import numpy as np

from bayesmove.models.symbolic import Tensor
from bayesmove.observations.observations import Angles, Observations
from bayesmove.observations.support import Support


class Bounds(NamedTuple):
    """The ends of the support and the width of a bin. None means unbounded, or continuous.

    Where bins are unequal, `Data` has a width for each row.
    """

    lower: Tensor
    upper: Tensor | None
    width: Tensor | None

    @classmethod
    def of(cls, support: Support) -> "Bounds":
        upper = None if support.xmax is None else np.array(support.upper, float)
        width = np.array(support.bin_width, float) if support.bin_width else None
        return cls(np.array(support.lower, float), upper, width)

    def left_edge(self, x: Tensor) -> Tensor:
        """Where the bin of x starts."""
        return x if self.width is None else x - self.width / 2


class Data(NamedTuple):
    """Arrays, or the tensors that stand for them. What the data lack is None.

    One compiled likelihood serves all data that lack the same things. A missing length or angle
    holds a harmless number, and a 0 in `has_length` or `has_angle` cancels its term.
    """

    length: Tensor
    has_length: Tensor
    multiplicity: Tensor
    censored_rows: Tensor | None
    cosine: Tensor | None
    has_angle: Tensor | None
    starts_segment: Tensor
    bounds: Bounds
    scale: Tensor
    angles: Angles
    sine: Tensor | None
    is_zero: Tensor | None
    covariates: dict[str, Tensor]
    # False lets a kernel skip work when only the likelihood itself will be read.
    with_gradients: Tensor = np.array(True)

    @classmethod
    def of(
        cls, observations: Observations, rows: slice = slice(None), like: Observations | None = None
    ) -> "Data":
        """With `like`, the arrays suit a function that was compiled for those observations."""
        length = observations.length[rows]
        has_length = observations.has_length[rows]
        angle = observations.angle[rows]
        with_angles = observations.angles != "none"
        starts = observations.starts_segment
        support, zeros = observations.support, observations.zeros
        is_censored = (like or observations).censored.any() or support.edges
        length = np.where(has_length, length, support.xmin or observations.scale)
        bounds = Bounds.of(support)
        if support.edges:
            length = support.to_bins(length)
            bounds = bounds._replace(width=support.right(length) - support.left(length))
        return cls(
            length=length,
            has_length=has_length.astype(float),
            multiplicity=observations.count[rows].copy(),
            censored_rows=np.flatnonzero(observations.censored[rows]) if is_censored else None,
            cosine=np.nan_to_num(np.cos(angle)) if with_angles else None,
            has_angle=np.isfinite(angle).astype(float) if with_angles else None,
            starts_segment=np.ones(len(length), bool) if starts is None else starts[rows].copy(),
            bounds=bounds,
            scale=np.array(observations.scale, float),
            angles=observations.angles,
            sine=np.nan_to_num(np.sin(angle)) if with_angles else None,
            is_zero=None if zeros is None else zeros[rows].astype(float),
            covariates={name: each[rows].copy() for name, each in observations.covariates.items()},
        )
