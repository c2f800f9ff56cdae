"""What a reader must know about each fit before quoting it."""

import numpy as np
import pandas as pd

from bayesmove.inference.chains import STANDARD
from bayesmove.observations.observations import Observations
from bayesmove.scores.fit import Fit
from bayesmove.scores.pointwise import HIGH_PARETO_K, Pointwise
from bayesmove.scores.sensitivity import SENSITIVE

_MOST_NAMED = 3


def remarks(fit: Fit, parameters: pd.DataFrame) -> list[str]:
    texts, observations = [], fit.candidate.observations
    if fit.failure:
        lacking = "no checks of fit" if fit.chains else "no posterior" if fit.maximum else "failed"
        texts.append(f"{lacking}: {fit.failure}.")
    if fit.why_no_aic and fit.chains:
        texts.append(f"no AIC: {fit.why_no_aic}. Its curves are drawn at the posterior's centre.")
    if fit.labelling.pivot is not None and not np.isnan(fit.labelling.pivot).all():
        texts.append(
            "step lengths alone do not tell its states apart, so all their parameters identify "
            "them, numbered as at the maximum likelihood."
        )
    if fit.chains and (is_rough := fit.chains.falls_short(STANDARD)).any():
        texts.append(
            "the chains agree on its predictions, so LOO and WAIC hold, but only roughly or not at "
            f"all on {_some(np.array(fit.layout.labels)[is_rough].tolist())}, as when a state is "
            "spare. Do not quote their posteriors."
        )
    if maximum := fit.maximum:
        if maximum.on_boundary:
            texts.append(
                f"the maximum is on a boundary ({_some(maximum.on_boundary)}), where AIC's "
                "penalty and any profile intervals are only approximate."
            )
        if maximum.collapsed_loglik is not None:
            texts.append(
                "a solution in which a component collapses onto one value was passed over "
                f"(log-likelihood {maximum.collapsed_loglik:,.2f})."
            )
    if scores := fit.scores:
        if scores.refitted.any():
            texts.append(
                f"influential (Pareto k > {HIGH_PARETO_K}), so scored by a refit: "
                f"{_named(scores.refitted, scores, observations)}."
            )
        if scores.unreliable.any():
            texts.append(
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
            texts.append(f"{text} {', '.join(parameters.index[which])}.")
    return [f"{fit.model.name}: {text}" for text in texts]


def _named(chosen: np.ndarray, scores: Pointwise, observations: Observations) -> str:
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(-scores.pareto_k[rows], kind="stable")]
    places = [observations.place(row) for row in rows[:_MOST_NAMED]]
    if len(rows) > _MOST_NAMED:
        places.append(f"and {len(rows) - _MOST_NAMED:,} more")
    return "; ".join(places)


def _some(labels: list[str]) -> str:
    return ", ".join(labels[:8]) + (f" and {len(labels) - 8:,} more" if len(labels) > 8 else "")
