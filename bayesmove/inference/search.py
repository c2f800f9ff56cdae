"""The global maximum of a likelihood with no latent variables, and its profiles."""

from dataclasses import dataclass, field

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.identify import identify
from bayesmove.inference.objective import Objective
from bayesmove.inference.optimise import optimise
from bayesmove.inference.profile import Peak, Profiler
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.problem import Problem

# Peaks this far below the highest after a rough search are not worth finishing.
_OUT_OF_REACH = 20.0
_MOST_PEAKS = 8
# Within this much log-likelihood, or 2 K if that is more, a posterior may still drop a state.
_SPARE = 12.0


@dataclass(frozen=True)
class Maximum:
    """A maximum-likelihood fit. Vectors follow the layout's labels.

    Attributes:
        values: The maximum, always at a point where the likelihood can be evaluated.
        estimates: The same, but with the domain's own end for a value that runs to it.
        intervals: 95% profile limits, a row for each number; NaN if they were not sought.
        on_boundary: The labels of estimates at an end of their domain, or tied with a neighbour.
        peaks: The values at each local maximum found, highest first.
        spare_drop: The least log-likelihood that is lost by doing without one state.
        collapsed_loglik: That of a collapsed solution above the fit, if one was passed over.
        pivot: That of the `Labelling` which numbers the states.
        terms: Each row's log-likelihood. None if it is a marginal one, which rows do not share.
        loglik_lengths: The part of `loglik` that is due to the lengths.
        parts: Each group's own maximum, where they were fitted alone.
    """

    loglik: float
    values: FloatArray
    estimates: FloatArray
    intervals: FloatArray
    on_boundary: list[str]
    peaks: FloatArray
    spare_drop: float = np.inf
    collapsed_loglik: float | None = None
    pivot: FloatArray | None = None
    terms: FloatArray | None = None
    loglik_lengths: float = np.nan
    parts: list[Maximum] = field(default_factory=list)


def has_spare_state(problem: Problem, spare_drop: float) -> bool:
    return spare_drop < max(_SPARE, 2 * problem.layout.n_free)


def search(problem: Problem, *, profile: bool = True) -> Maximum:
    """Optimise from each of the problem's starts. Nothing here is random.

    Without `profile` the intervals are NaN, and most of the time is saved.
    """
    objective, layout = Objective(problem), problem.layout
    starts = [objective.to_coordinates(layout.as_values(point)) for point in problem.starts()]
    peaks, collapsed = _find_peaks(objective, starts)
    if not peaks:
        if collapsed:
            raise objective.collapse(objective.free_to_reach(*collapsed[0], objective.spikes))
        raise FitError("the likelihood is not finite at any starting point")
    intervals = np.full((len(objective.box), 2), np.nan)
    while True:
        best, loglik = peaks[0]
        spare_drop = loglik - _best_without_a_state(objective, best)
        labelling, ordered = identify(objective, best, has_spare_state(problem, spare_drop))
        numbered = [(objective.in_order(point, labelling), at) for point, at in peaks]
        if not profile:
            break
        profiler = Profiler(objective, numbered, ordered)
        intervals = np.array([profiler.interval(i) for i in range(len(objective.box))])
        # Profiles roam widely, and may come across a higher peak than the starts led to.
        higher = _find_peaks(objective, profiler.above_top)[0]
        if not higher or higher[0][1] <= loglik + 1e-4:
            break
        peaks = _distinct(higher + peaks)

    values = objective.to_values(best)
    problem.verify(layout.as_point(values))
    # An end that seems far higher than the maximum is one where a user's formula has overflowed.
    at_end = objective.free_to_reach(best, loglik, np.ones_like(objective.spikes), most_gain=1)
    ends = np.array([domain.ends for domain in objective.domains])
    # A number that can go to either end at no cost is unidentified, and has no end to show.
    estimates = np.where(at_end.sum(axis=1) == 1, np.where(at_end[:, 0], *ends.T), values)
    on_boundary = at_end.any(axis=1)
    for run in ordered:
        is_tied = -np.diff(best[run]) < 1e-3
        on_boundary[run[:-1][is_tied]] = on_boundary[run[1:][is_tied]] = True
    return Maximum(
        loglik=loglik,
        values=values,
        estimates=estimates,
        intervals=intervals,
        on_boundary=[label for label, on in zip(layout.labels, on_boundary, strict=True) if on],
        peaks=np.array([objective.to_values(point) for point, _ in numbered]),
        spare_drop=spare_drop,
        collapsed_loglik=max((at for _, at in collapsed if at > loglik + 0.01), default=None),
        pivot=labelling.pivot,
    )


def _find_peaks(objective: Objective, starts: list[FloatArray]) -> tuple[list[Peak], list[Peak]]:
    """The distinct proper peaks above the starts, in order of size, and the collapsed ones."""
    rough = [optimise(objective, start, objective.box, tolerance=1e-10) for start in starts]
    peaks: list[Peak] = []
    collapsed, by_size = [], Labelling(objective.layout)
    for point, loglik in _distinct(rough):
        if len(peaks) == _MOST_PEAKS or (peaks and loglik < peaks[0][1] - _OUT_OF_REACH):
            break
        point, loglik = optimise(objective, point, objective.box)
        if objective.has_collapsed(point, loglik):
            collapsed.append((point, loglik))
        else:
            peaks = _distinct([*peaks, (objective.in_order(point, by_size), loglik)])
    return peaks, collapsed


def _distinct(peaks: list[Peak]) -> list[Peak]:
    kept: list[Peak] = []
    for point, loglik in sorted(peaks, key=lambda peak: -peak[1]):
        if np.isfinite(loglik) and (not kept or kept[-1][1] - loglik > 1e-4):
            kept.append((point, loglik))
    return kept


def _best_without_a_state(objective: Objective, best: FloatArray) -> float:
    layout, logliks = objective.layout, [-np.inf]
    for point in objective.problem.with_a_state_unused(layout.as_point(objective.to_values(best))):
        values = layout.as_values(point)
        start = objective.to_coordinates(values)
        # The probabilities that were set to zero are held there.
        is_held = (values == 0) & (start == objective.box[:, 0])
        box = objective.box_holding(start, is_held)
        logliks.append(optimise(objective, start, box, tolerance=1e-7)[1])
    return max(logliks)


def refit(problem: Problem, values: FloatArray) -> FloatArray:
    """The nearest maximum to some values, roughly."""
    objective = Objective(problem)
    start = objective.to_coordinates(values)
    return objective.to_values(optimise(objective, start, objective.box, tolerance=1e-7)[0])


def profile_curves(
    problem: Problem, maximum: Maximum, draws: FloatArray | None
) -> dict[str, FloatArray]:
    """By label, values and the profile log-likelihood there, less its top.

    They span the posterior's draws or, without any, a little more than the profile interval.
    """
    objective, curves = Objective(problem), {}
    points = [objective.to_coordinates(values) for values in maximum.peaks]
    ordered = identify(objective, points[0], has_spare_state(problem, maximum.spare_drop)).ordered
    profiler = Profiler(objective, [(point, objective(point)[0]) for point in points], ordered)
    for index, (label, domain) in enumerate(
        zip(problem.layout.labels, objective.domains, strict=True)
    ):
        link = domain.entry_link
        with np.errstate(divide="ignore"):
            if draws is None:
                middle, inner = link.forward(maximum.values[index]), maximum.values[[index] * 3]
                reach = np.clip(link.forward(maximum.intervals[index]) - middle, -3, 3)
                ends = middle + 1.6 * reach
            else:
                # Quantiles follow the posterior's shape, and the even grid reaches its thin tails.
                inner = np.quantile(draws[:, index], np.linspace(0.001, 0.999, 9))
                ends = link.forward(inner[[0, -1]])
        first, last = np.clip(ends, *objective.box[index])
        outer = link.backward(np.linspace(first, last, 12))
        values = np.unique([*inner[1:-1], *outer])
        curves[label] = np.array([values, profiler.curve(index, values) - maximum.loglik])
    return curves
