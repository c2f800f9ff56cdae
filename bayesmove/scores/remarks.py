"""What a reader must know about each fit before quoting it."""

import numpy as np
import pandas as pd

from bayesmove.observations.observations import Observations
from bayesmove.scores.pointwise import HIGH_PARETO_K, Pointwise
from bayesmove.scores.sensitivity import SENSITIVE
from bayesmove.scores.standing import Standing

_MOST_NAMED = 3


def remarks(standing: Standing, parameters: pd.DataFrame, observations: Observations) -> list[str]:
    found = []
    if standing.failure:
        found.append(f"failed: {standing.failure}.")
    if standing.classical:
        maximum = standing.classical.maximum
        if maximum.absent:
            found.append(f"no AIC: {maximum.absent}. Its curves are drawn at the posterior mode.")
        if maximum.on_boundary:
            found.append(
                f"the maximum is on a boundary ({_some(maximum.on_boundary)}), where AIC's "
                "penalty and the profile intervals are only approximate."
            )
        if maximum.collapsed_loglik is not None:
            found.append(
                "a solution in which a component collapses onto one value was passed over "
                f"(log-likelihood {maximum.collapsed_loglik:,.2f})."
            )
    if standing.bayesian:
        scores = standing.bayesian.scores
        if scores.refitted.any():
            found.append(
                f"influential (Pareto k > {HIGH_PARETO_K}), so scored by a refit: "
                f"{_named(scores.refitted, scores, observations)}."
            )
        if scores.unreliable.any():
            found.append(
                f"influential (Pareto k > {HIGH_PARETO_K}) and not refitted, so LOO may be too "
                f"high: {_named(scores.unreliable, scores, observations)}."
            )
    is_sensitive = parameters["prior_sensitivity"] > SENSITIVE
    is_informed = ~(parameters["likelihood_sensitivity"] <= SENSITIVE)
    for which, text in (
        (is_sensitive & is_informed, "the prior has a say, beside the data, in"),
        (is_sensitive & ~is_informed, "the prior, more than the data, decides"),
    ):
        if which.any():
            found.append(f"{text} {', '.join(parameters.index[which])}.")
    return [f"{standing.model.name}: {each}" for each in found]


def _named(chosen: np.ndarray, scores: Pointwise, observations: Observations) -> str:
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(-scores.pareto_k[rows], kind="stable")]
    places = [observations.place(row) for row in rows[:_MOST_NAMED]]
    if len(rows) > _MOST_NAMED:
        places.append(f"and {len(rows) - _MOST_NAMED:,} more")
    return "; ".join(places)


def _some(labels: list[str]) -> str:
    return ", ".join(labels[:8]) + f" and {len(labels) - 8:,} more" * (len(labels) > 8)
