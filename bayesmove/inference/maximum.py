"""The maximum likelihood of any problem, with its pointwise terms."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError, NoMaximumError
from bayesmove.inference.marginal import maximise_marginal
from bayesmove.inference.search import Maximum, search
from bayesmove.problem.problem import Problem
from bayesmove.symbolic import as_draws


def maximise(
    problem: Problem, *, profile: bool = True, report: Callable[[float], None] = lambda _: None
) -> Maximum:
    if problem.is_hierarchical:
        return maximise_marginal(problem)
    if problem.layout.has_latent:
        raise NoMaximumError(
            "it has latent variables, or parameters that only their priors pin down"
        )
    maximum = (
        _by_group(problem, profile, report) if problem.groups else search(problem, profile=profile)
    )
    point = problem.layout.as_point(maximum.values)
    problem.require_pinned(point)
    chunks = list(problem.terms(as_draws(point)))
    terms = np.concatenate([chunk.joint[0] for chunk in chunks])
    lengths = np.concatenate([chunk.lengths[0] for chunk in chunks])
    # The one came from machine code and the other from the graph itself.
    if not np.isclose(total := terms @ problem.count, maximum.loglik, rtol=1e-7, atol=1e-3):
        raise FitError(
            f"its log-likelihood is numerically unstable at the maximum ({maximum.loglik:.8g} "
            f"compiled, {total:.8g} interpreted)"
        )
    return replace(maximum, terms=terms, loglik_lengths=float(lengths @ problem.count))


def _by_group(problem: Problem, profile: bool, report: Callable[[float], None]) -> Maximum:
    """Groups that share nothing are fitted alone: one search over them all would be far worse."""
    parts = {}
    for done, (name, group) in enumerate(problem.groups.items()):
        report(done / len(problem.groups))
        try:
            group.problem.require_enough()
            parts[name] = search(group.problem, profile=profile)
        except FitError as error:
            raise FitError(f"for {name}, {error}") from error
    maxima = list(parts.values())
    values = joined(problem, [part.values for part in maxima])
    return Maximum(
        loglik=sum(part.loglik for part in maxima),
        values=values,
        estimates=joined(problem, [part.estimates for part in maxima]),
        intervals=joined(problem, [part.intervals.T for part in maxima]).T,
        on_boundary=[f"{label} of {name}" for name in parts for label in parts[name].on_boundary],
        peaks=values[None],
        spare_drop=min(part.spare_drop for part in maxima),
        pivot=joined(
            problem,
            [np.full((2, len(m.values)), np.nan) if m.pivot is None else m.pivot for m in maxima],
        ),
        parts=maxima,
    )


def joined(problem: Problem, by_group: list[FloatArray]) -> FloatArray:
    return problem.layout.from_animals(np.stack(by_group, axis=-2))
