"""Posteriors of a length's mean, quantiles and survival, by model and averaged over models."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.laws.formulas import gauss_legendre
from bayesmove.laws.inverse import exact_inverse
from bayesmove.models.candidate import Candidate
from bayesmove.models.predictions import survival
from bayesmove.scores.fit import Fit
from bayesmove.symbolic import against_rows

_MOST_DRAWS_A_CHAIN, _DRAWS_AT_ONCE = 500, 50
_NODES, _WEIGHTS = gauss_legendre(8)
# Panels beyond the data, in log length. They widen as a lognormal's bump does, out to 10^140 times.
_OUTWARDS = np.concatenate([0.02 * 2.0 ** np.arange(6), np.arange(2, 26) ** 2 / 2])
_BINS_SUMMED = 300
# A model with less weight could only add an infinite mean to the average.
_LEAST_WEIGHT = 0.001


def quantities(
    candidate: Candidate, values: FloatArray, quantiles: Sequence[float], beyond: Sequence[float]
) -> dict[str, FloatArray]:
    """By name, an item for each row of values."""
    if candidate.model.lengths[0].varies_by_item:
        raise InputError(
            f"{candidate.model.name} has a law for each observation, not one. Derive what you need "
            "from its posterior."
        )
    support = candidate.observations.support
    probabilities, lengths = (np.atleast_1d(np.asarray(x, float)) for x in (quantiles, beyond))
    if not ((probabilities > 0) & (probabilities < 1)).all():
        raise InputError(f"quantiles is {quantiles!r}, but each must lie between 0 and 1.")
    if not (lengths >= support.lower).all():
        raise InputError(f"survival is {beyond!r}, but the models start at xmin={support.least:g}.")

    def survival_at(x: FloatArray, rows: FloatArray) -> FloatArray:
        point = against_rows(candidate.layout.as_point(rows))
        inside = np.nan_to_num(survival(candidate, np.minimum(x, support.upper), point))
        return np.clip(inside, 0, 1) * (x < support.upper)

    def log_survival(x: FloatArray, index: IntArray) -> FloatArray:
        with np.errstate(divide="ignore"):
            return np.log(survival_at(x[:, None], values[index])[:, 0])

    nodes, weights, start = _rule_for_the_mean(candidate)
    means = []
    for rows in np.array_split(values, -(-len(values) // _DRAWS_AT_ONCE)):
        at_nodes = survival_at(nodes, rows)
        means.append(start + at_nodes @ weights + _beyond_the_nodes(nodes[-2:], at_nodes[:, -2:]))
    derived = {"mean": np.concatenate(means)}
    for probability in probabilities:
        quantile = exact_inverse(log_survival, np.full(len(values), 1 - probability), support)
        derived[f"quantile[{probability:.15g}]"] = support.value_at(quantile)
    for length in lengths:
        width = support.bin_width
        edge = (np.floor(length / width + 1e-9) + 0.5) * width if width else length
        derived[f"survival[{length:.15g}]"] = survival_at(np.array([edge]), values)[:, 0]
    return derived


def _rule_for_the_mean(candidate: Candidate) -> tuple[FloatArray, FloatArray, float]:
    """The mean is a start plus Σ weights × P(X > nodes). Panels follow the data's quantiles."""
    observations, support = candidate.observations, candidate.observations.support
    edges = support.right(support.xmin + support.bin_width * np.arange(_BINS_SUMMED))
    edges = edges if support.bin_width else edges[:0]
    # Past the bins that are summed, the midpoint rule makes the rest of the sum an integral.
    origin = support.least + support.bin_width * len(edges)
    above = observations.length[observations.length > origin] - origin
    cuts = np.log(np.quantile(above, np.linspace(0, 1, 41)) if len(above) else np.array([origin]))
    cuts = np.concatenate([cuts[0] - _OUTWARDS[:14], cuts, cuts[-1] + _OUTWARDS])
    cuts = np.unique(np.minimum(cuts, np.log(max(support.upper - origin, 1e-300))))
    logs, spans = cuts[:-1, None], np.diff(cuts)[:, None]
    distances = np.exp(logs + spans * _NODES)
    weights = np.concatenate(
        [np.full(len(edges), support.bin_width), (distances * spans * _WEIGHTS).ravel()]
    )
    ends = [origin + np.exp(cuts[-1]), origin + 2 * np.exp(cuts[-1])]
    return (
        np.concatenate([edges, origin + distances.ravel(), ends]),
        np.append(weights, [0, 0]),
        support.least,
    )


def _beyond_the_nodes(x: FloatArray, survivals: FloatArray) -> FloatArray:
    """The rest of a tail that goes on as a power law: finite if it falls faster than 1/x."""
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = np.log(survivals[:, 0] / survivals[:, 1]) / np.log(x[1] / x[0])
        rest = np.where(slope > 1, survivals[:, 0] * x[0] / (slope - 1), np.inf)
    return np.where(survivals[:, 1] > 1e-300, rest, 0.0)


def posterior_quantities(
    fit: Fit, quantiles: Sequence[float], beyond: Sequence[float]
) -> dict[str, FloatArray]:
    """Each as (chains, draws), for some of the draws."""
    values = fit.posterior[0].values
    values = values[:, :: -(-values.shape[1] // _MOST_DRAWS_A_CHAIN)]
    derived = quantities(fit.candidate, values.reshape(-1, values.shape[-1]), quantiles, beyond)
    return {name: draws.reshape(values.shape[:2]) for name, draws in derived.items()}


def derived_table(
    fits: Mapping[str, Fit], weights: pd.Series, quantiles: Sequence[float], beyond: Sequence[float]
) -> pd.DataFrame:
    """The average is the mixture of the posteriors, so it carries the doubt between models."""
    fits = {name: fit for name, fit in fits.items() if fit.is_fitted}
    # Any other model has no row, and then an average that needs it has no value.
    with_one_law = {
        name: fit
        for name, fit in fits.items()
        if fit.model.has_density and not fit.model.lengths[0].varies_by_item
    }
    fits = with_one_law or fits
    estimates = {
        name: quantities(fit.candidate, fit.values[None], quantiles, beyond)
        for name, fit in fits.items()
    }
    draws = {
        name: posterior_quantities(fit, quantiles, beyond)
        for name, fit in fits.items()
        if fit.chains
    }
    kept = weights[weights >= _LEAST_WEIGHT]
    mixtures = {name: pd.Series({name: 1.0}) for name in fits} | {"average": kept / kept.sum()}
    rows = {}
    for quantity in next(iter(estimates.values())):
        for name, shares in mixtures.items():
            row = rows[quantity, name] = {"weight": weights.get(name, np.nan)}
            if all(model in fits and fits[model].maximum for model in shares.index):
                row["mle"] = sum(share * estimates[m][quantity][0] for m, share in shares.items())
            if set(shares.index) <= set(draws):
                parts = [draws[model][quantity].ravel() for model in shares.index]
                mass = np.concatenate(
                    [np.full(len(p), s / len(p)) for p, s in zip(parts, shares, strict=True)]
                )
                pooled = np.concatenate(parts)
                limits = np.quantile(
                    pooled, [0.5, 0.025, 0.975], weights=mass, method="inverted_cdf"
                )
                row |= dict(zip(("median", "interval_low", "interval_high"), limits, strict=True))
                row["mean"] = mass @ pooled
    columns = ["weight", "mle", "mean", "median", "interval_low", "interval_high"]
    index = pd.MultiIndex.from_tuples(rows, names=["quantity", "model"])
    return pd.DataFrame(list(rows.values()), index, columns, float)
