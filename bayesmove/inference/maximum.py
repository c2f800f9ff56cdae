"""Global maximum likelihood."""

from dataclasses import dataclass

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.compiled import Compiled
from bayesmove.inference.profile import Peak, Profiler
from bayesmove.inference.search import Surface, climb
from bayesmove.observations.observations import Observations

# Peaks this far below the highest after a rough climb are not worth finishing.
_OUT_OF_REACH = 20.0
_MOST_PEAKS = 8
# Within this much log-likelihood, the posterior may still reach the simpler model.
_SPARE = 12.0


@dataclass(frozen=True)
class Maximum:
    """A maximum-likelihood fit. Vectors follow `Compiled.labels`.

    Attributes:
        values: The maximum, always at a point where the likelihood can be evaluated.
        estimates: The same, but with the domain's own end for a value that runs to it.
        intervals: 95% profile limits, a row for each number.
        on_boundary: The labels of estimates at an end of their domain, or tied with a neighbour.
        peaks: The values at each local maximum found, highest first.
        spare_drop: How much log-likelihood is lost when two components are made the same.
        collapsed_loglik: The height of a collapsed solution above the fit, if one was passed over.
        absent: Why there is no maximum, if so. `values` is then the middle of the posterior.
    """

    loglik: float
    values: FloatArray
    estimates: FloatArray
    intervals: FloatArray
    on_boundary: list[str]
    peaks: FloatArray
    spare_drop: float
    collapsed_loglik: float | None
    absent: str | None = None

    @property
    def has_spare_component(self) -> bool:
        return self.spare_drop < _SPARE


def maximise(
    compiled: Compiled,
    observations: Observations,
    *,
    profile: bool = True,
    like: Observations | None = None,
) -> Maximum:
    """Climb from each of the model's starts. Nothing here is random.

    Without `profile` the intervals are NaN, and most of the time is saved. `like` are the
    observations that the model was compiled for, if these are only some of them.
    """
    surface = Surface(compiled, like, observations) if like else Surface(compiled, observations)
    starts = [
        surface.to_coordinates(compiled.as_values(point))
        for point in compiled.model.starts(observations)
    ]
    peaks, collapsed = _find_peaks(surface, starts)
    if not peaks:
        if collapsed:
            point, height = collapsed[0]
            raise surface.collapse(surface.free_to_reach(point, height, surface.spikes))
        raise FitError("the likelihood is not finite at any starting point")
    intervals = np.full((len(surface.box), 2), np.nan)
    while profile:
        profiler = Profiler(surface, peaks)
        intervals = np.array([profiler.interval(i) for i in range(len(surface.box))])
        # Profiles roam widely, and may come across a higher peak than the starts led to.
        higher = _find_peaks(surface, profiler.above_top)[0]
        if not higher or higher[0][1] <= peaks[0][1] + 1e-4:
            break
        peaks = _distinct(higher + peaks)

    best, loglik = peaks[0]
    values = surface.to_values(best)
    compiled.model.verify(compiled.as_point(values), observations)
    at_end = surface.free_to_reach(best, loglik, np.ones_like(surface.spikes))
    ends = np.array([(domain.low, domain.high) for domain in surface.domains])
    # A number that can go to either end at no cost is unidentified, and has no end to show.
    estimates = np.where(
        at_end.sum(axis=1) == 1, ends[np.arange(len(ends)), at_end[:, 1] * 1], values
    )
    on_boundary = at_end.any(axis=1)
    is_tied = -np.diff(best[surface.ordered]) < 1e-3
    on_boundary[surface.ordered[:-1][is_tied]] = on_boundary[surface.ordered[1:][is_tied]] = True
    heights_when_alike = [
        climb(surface, start, surface.box, tolerance=1e-7)[1]
        for start in starts
        if (np.diff(start[surface.ordered]) == 0).any()
    ]
    return Maximum(
        loglik=loglik,
        values=values,
        estimates=estimates,
        intervals=intervals,
        on_boundary=[label for label, on in zip(compiled.labels, on_boundary, strict=True) if on],
        peaks=np.array([surface.to_values(point) for point, _ in peaks]),
        spare_drop=loglik - max(heights_when_alike, default=-np.inf),
        collapsed_loglik=max((h for _, h in collapsed if h > loglik + 0.01), default=None),
    )


def _find_peaks(surface: Surface, starts: list[FloatArray]) -> tuple[list[Peak], list[Peak]]:
    """The distinct proper peaks above the starts, and the collapsed ones."""
    rough = [climb(surface, start, surface.box, tolerance=1e-10) for start in starts]
    peaks: list[Peak] = []
    collapsed = []
    for point, height in _distinct(rough):
        if len(peaks) == _MOST_PEAKS or (peaks and height < peaks[0][1] - _OUT_OF_REACH):
            break
        point, height = climb(surface, point, surface.box)
        if surface.has_collapsed(point, height):
            collapsed.append((point, height))
        else:
            peaks = _distinct([*peaks, (surface.in_order(point), height)])
    return peaks, collapsed


def _distinct(peaks: list[Peak]) -> list[Peak]:
    kept: list[Peak] = []
    for point, height in sorted(peaks, key=lambda peak: -peak[1]):
        if np.isfinite(height) and (not kept or kept[-1][1] - height > 1e-4):
            kept.append((point, height))
    return kept


def profile_curves(
    compiled: Compiled, observations: Observations, maximum: Maximum, draws: FloatArray
) -> dict[str, FloatArray]:
    """By label, values across the posterior and the profile log-likelihood, less its top."""
    surface = Surface(compiled, observations)
    points = [surface.to_coordinates(values) for values in maximum.peaks]
    profiler = Profiler(surface, [(point, surface(point)[0]) for point in points])
    curves = {}
    for index, (label, domain) in enumerate(zip(compiled.labels, surface.domains, strict=True)):
        # Quantiles follow the posterior's shape, and the even grid reaches its thin tails.
        inner = np.quantile(draws[:, index], np.linspace(0.001, 0.999, 9))
        first, last = domain.to_coordinate(inner[[0, -1]])
        outer = domain.to_value(np.linspace(first, last, 12))
        values = np.unique([*inner[1:-1], *outer])
        curves[label] = np.array([values, profiler.curve(index, values) - maximum.loglik])
    return curves
