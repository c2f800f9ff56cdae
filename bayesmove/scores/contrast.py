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
from bayesmove.scores.information import weights
from bayesmove.scores.standing import Standing

_COLUMNS = ["gap", "penalty", "influence", "prior", "averaging", "reason", "explanation"]
# In elpd; half of what a parameter costs under AIC, and several times the Monte Carlo error.
_NOTABLE_GAP = 0.5
# An observation that takes this much of p_loo acts like a parameter of its own.
_INFLUENTIAL = 0.5
_NOTABLE_WEIGHT = 0.2
# A component that adds less log-likelihood than this is the kind that chance produces.
_UNNEEDED = 7.0


def contrast_table(standings: Mapping[str, Standing], observations: Observations) -> pd.DataFrame:
    rows = {name: _decompose(each, observations) for name, each in standings.items()}
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="model"), _COLUMNS)
    return table.astype(dict.fromkeys(_COLUMNS, float) | dict.fromkeys(_COLUMNS[-2:], "str"))


def _decompose(standing: Standing, observations: Observations) -> dict[str, Any]:
    if not (standing.classical and standing.bayesian):
        return {}
    if any(each.is_effect for each in standing.layout.parameters):
        why = "LOO predicts a step of a known animal, and AIC a new animal"
        return {"reason": "different targets", "explanation": why}
    maximum, scores = standing.classical.maximum, standing.bayesian.scores
    count, k = observations.scored_count, standing.layout.n_free
    own = scores.lppd - scores.loo
    is_influential = (scores.influential | (own > _INFLUENTIAL)) & (count > 0)
    parts: dict[str, Any] = {
        "penalty": k - count @ (own * ~is_influential),
        "influence": -count @ (own * is_influential) + 0.0,
        "prior": min(standing.bayesian.loglik_at_mode - maximum.loglik, 0),
    }
    gap = count @ scores.loo - (maximum.loglik - k)
    parts["averaging"] = gap - sum(parts.values())
    # The largest part in the gap's own direction. Averaging and the penalty offset each other.
    sizes = np.sign(gap) * np.array(
        [parts["influence"], parts["prior"], parts["penalty"] + parts["averaging"]]
    )
    reason = ("influence", "prior", "penalty")[sizes.argmax()]
    if abs(gap) < _NOTABLE_GAP:
        reason = ""
    # A weak prior can move an estimate only where the likelihood leaves it free.
    if reason in ("", "penalty") or (reason == "prior" and not standing.model.pooled.priors):
        if maximum.spare_drop < _UNNEEDED:
            reason = "not identified"
        elif maximum.on_boundary:
            reason = "boundary"
    if not reason:
        return {"gap": gap, **parts}
    worst = observations.place(int((own * is_influential).argmax()))
    explanations = {
        "influence": f"LOO has to predict {worst} without having seen it",
        "prior": "its prior pulls the posterior away from the maximum",
        "penalty": f"the data make it act like {count @ own:.1f} parameters, where AIC counts {k}",
        "not identified": f"the data do not need all its components, so AIC's count of {k} "
        "parameters does not hold",
        "boundary": f"its estimate of {', '.join(maximum.on_boundary)} is on a boundary, where "
        "AIC's penalty does not hold",
    }
    return {"gap": gap, **parts, "reason": reason, "explanation": explanations[reason]}


def agreement(table: pd.DataFrame, contrast: pd.DataFrame) -> str:
    """Whether the two frameworks agree on these data and, if not, why."""
    both = table[table["aic"].notna() & table["elpd_loo"].notna()]
    if len(both) < 2:
        return ""
    if len(both) < table["elpd_loo"].count():
        renewed = both.assign(loo_weight=weights(both["elpd_loo"].to_numpy()))
        return f"Among the models that have an AIC: {agreement(renewed, contrast)}"
    table = both
    by_aic, by_loo = table["aic"].idxmin(), table["elpd_loo"].idxmax()
    shift = (table["aic_weight"] - table["loo_weight"]).abs()
    if by_aic == by_loo and shift.max() < _NOTABLE_WEIGHT:
        return f"AIC and LOO agree: both put {by_aic} first, with similar weights."
    if by_aic == by_loo:
        involved = shift.index[shift >= shift.max() / 3]
        opening = f"AIC and LOO both put {by_aic} first, but weigh the models differently"
    else:
        involved = [by_aic, by_loo]
        opening = f"AIC puts {by_aic} first and LOO {by_loo}"
    explained = contrast.loc[involved].dropna(subset="reason")
    if explained.empty:
        return f"{opening}, but only because the scores are so close."
    name = explained["gap"].abs().fillna(np.inf).idxmax()
    gap, why = explained.loc[name, ["gap", "explanation"]]
    if np.isnan(gap):
        return f"{opening}. For {name}, {why}."
    direction = "higher" if gap > 0 else "lower"
    return f"{opening}. LOO scores {name} {abs(gap):,.1f} {direction} than AIC does, because {why}."
