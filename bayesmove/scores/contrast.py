"""Why AIC and LOO differ.

AIC estimates the elpd by loglik − K. The gap from that to LOO is the sum of four parts:

    influence   minus the influential observations' share of p_loo
    penalty     K minus the rest of p_loo
    prior       the log-likelihood at the posterior mode, minus its maximum
    averaging   the posterior's mean density for the data, over that at its mode
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.observations.observations import Observations
from bayesmove.scores.fit import Fit

_COLUMNS = ["gap", "penalty", "influence", "prior", "averaging", "reason", "explanation"]
# In elpd; half of what a parameter costs under AIC, and several times the Monte Carlo error.
_NOTABLE_GAP = 0.5
# An observation that takes this much of p_loo acts like a parameter of its own.
_INFLUENTIAL = 0.5
# A component that adds less log-likelihood than this is the kind that chance produces.
_UNNEEDED = 7.0


def contrast_table(fits: Mapping[str, Fit], observations: Observations) -> pd.DataFrame:
    rows = {name: _decompose(fit, observations) for name, fit in fits.items()}
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="model"), _COLUMNS)
    return table.astype(dict.fromkeys(_COLUMNS, float) | dict.fromkeys(_COLUMNS[-2:], "str"))


def _decompose(fit: Fit, observations: Observations) -> dict[str, Any]:
    if fit.scores and fit.layout.has_latent and fit.layout.animals:
        why = "LOO predicts a step of a known animal, and AIC a new animal"
        return {"reason": "different targets", "explanation": why}
    maximum, scores = fit.maximum, fit.scores
    if not (maximum and scores):
        return {}
    count, k = observations.scored_count, fit.layout.n_free
    p_loo_terms = scores.lppd - scores.loo
    is_influential = (scores.influential | (p_loo_terms > _INFLUENTIAL)) & (count > 0)
    parts: dict[str, Any] = {
        "penalty": k - count @ (p_loo_terms * ~is_influential),
        "influence": -count @ (p_loo_terms * is_influential) + 0.0,
        "prior": min(fit.loglik_at_mode - maximum.loglik, 0),
        "averaging": count @ scores.lppd - min(fit.loglik_at_mode, maximum.loglik),
    }
    gap = count @ scores.loo - (maximum.loglik - k)
    # The largest part in the gap's own direction. Averaging and the penalty offset each other.
    sizes = np.sign(gap) * np.array(
        [parts["influence"], parts["prior"], parts["penalty"] + parts["averaging"]]
    )
    reason = ("influence", "prior", "penalty")[sizes.argmax()]
    if abs(gap) < _NOTABLE_GAP:
        reason = ""
    # A weak prior can move an estimate only where the likelihood leaves it free.
    if reason in ("", "penalty") or (reason == "prior" and not fit.model.priors):
        if maximum.spare_drop < _UNNEEDED:
            reason = "not identified"
        elif maximum.on_boundary:
            reason = "boundary"
    if not reason:
        return {"gap": gap, **parts}
    worst = observations.place(int((p_loo_terms * is_influential).argmax()))
    explanations = {
        "influence": f"LOO has to predict {worst} without having seen it",
        "prior": "its prior pulls the posterior away from the maximum",
        "penalty": f"the data make it act like {count @ p_loo_terms:.1f} parameters, "
        f"where AIC counts {k}",
        "not identified": f"the data do not need all its components, so AIC's count of {k} "
        "parameters does not hold",
        "boundary": f"its estimate of {', '.join(maximum.on_boundary)} is on a boundary, where "
        "AIC's penalty does not hold",
    }
    return {"gap": gap, **parts, "reason": reason, "explanation": explanations[reason]}
