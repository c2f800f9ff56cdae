"""A fit as the DataTrees that ArviZ and PyMC take."""

from typing import Any

import arviz as az
import numpy as np
import xarray as xr

from bayesmove.errors import InputError, require_whole
from bayesmove.models.observed import one_a_row, variable_names
from bayesmove.models.predictions import one_step_ahead, recorded, simulate
from bayesmove.observations.streams import LENGTH
from bayesmove.problem.variables import variables_of
from bayesmove.scores.fit import Fit
from bayesmove.storage.tree import draw_groups
from bayesmove.symbolic import points_in

# 400 MB for each matrix of draws × observations.
_MOST_POINTWISE = 50_000_000
_PRIOR_DRAWS, _PRIOR_DATA_SETS = 4000, 100


def posterior_tree(fit: Fit) -> xr.DataTree:
    """With the model's free variables beside the parameters, since PyMC reads only those."""
    candidate, chains = fit.candidate, fit.posterior[0]
    observations, count = candidate.observations, candidate.count.astype(int)
    groups, (dims, coords) = draw_groups(fit), fit.layout.dimensions()
    if fit.has_code:
        free = variables_of(candidate).free_values(chains.flat, observations.scale)
        groups["posterior"] |= {
            k: v.reshape(*chains.values.shape[:2], *v.shape[1:]) for k, v in free.items()
        }
    if fit.model.has_density and count.sum() * len(chains.flat) <= _MOST_POINTWISE:
        # ArviZ takes no counts, so each row is repeated, and an unscored one dropped.
        pointwise = np.hstack(
            [np.repeat(t.joint, count[t.rows], 1) for t in candidate.terms(fit.draws)]
        )
        groups["log_likelihood"] = {"y": pointwise.reshape(*chains.values.shape[:2], -1)}
        groups["observed_data"] = {"y": np.repeat(observations.streams[LENGTH].values, count)}
    tree = az.from_dict({"posterior": groups.pop("posterior")}, dims=dims, coords=coords)
    return tree.assign(az.from_dict(groups, dims={"y": ["observation"]}).children)


def predictive_tree(
    fit: Fit, n_draws: int, whole_tracks: bool, rng: np.random.Generator
) -> xr.DataTree:
    require_whole("draws", n_draws, 100)
    candidate, layout, values = one_a_row(fit.candidate), fit.layout, fit.posterior[0].values
    observations, variables = candidate.observations, variables_of(fit.candidate)
    kept = min(n_draws, _MOST_POINTWISE // len(observations)) // len(values)
    if kept * len(values) < 100:
        raise InputError(
            f"Predictive draws take up to {_MOST_POINTWISE // 100:,} observations. See checks, and "
            "residuals() for LOO-PIT."
        )
    values = values[:, np.unique(np.linspace(0, values.shape[1] - 1, kept).astype(int))]
    draws = layout.as_point(values.reshape(-1, values.shape[-1]))
    prior = fit.labelling.relabel(variables.draw_prior(_PRIOR_DRAWS, observations.scale, rng))

    def data_sets(points: Any) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            sets = [
                recorded(simulate(candidate, point, rng), observations, rng)
                for point in points_in(points)
            ]
        return {stream: np.array([drawn[stream] for drawn in sets]) for stream in sets[0]}

    names, streams = variable_names(candidate), observations.streams

    def scored(by_stream: dict[str, np.ndarray], *leading: int) -> dict[str, np.ndarray]:
        return {
            names[s]: by_stream[s][..., streams[s].is_scored].reshape(
                *leading, streams[s].is_scored.sum()
            )
            for s in streams
        }

    joint, lengths = map(
        np.hstack, zip(*((t.joint, t.lengths) for t in candidate.terms(draws)), strict=True)
    )
    terms = {stream: lengths if stream == LENGTH else joint - lengths for stream in streams}
    predicted = data_sets(draws) if whole_tracks else one_step_ahead(candidate, draws, rng)
    dims, coords = layout.dimensions()
    groups = {
        "posterior": layout.as_point(values.copy()),
        "prior": layout.as_point(prior[None]),
        "posterior_predictive": scored(predicted, *values.shape[:2]),
        "prior_predictive": scored(data_sets(layout.as_point(prior[:_PRIOR_DATA_SETS])), 1, -1),
        "observed_data": scored({name: stream.values for name, stream in streams.items()}),
    }
    # LOO-PIT on whole tracks would look right and be wrong, so they get no log-likelihood.
    if not (whole_tracks and fit.model.has_memory):
        groups["log_likelihood"] = scored(terms, *values.shape[:2])
    dims |= {name: [f"{stream}_row"] for stream, name in names.items()}
    coords |= {f"{name}_row": list(np.flatnonzero(s.is_scored)) for name, s in streams.items()}
    return az.from_dict(groups, dims=dims, coords=coords)
