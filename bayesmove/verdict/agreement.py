"""Whether AIC and LOO agree, in words."""

import numpy as np
import pandas as pd

from bayesmove.scores.information import weights

_NOTABLE_WEIGHT = 0.2


def agreement(table: pd.DataFrame, contrast: pd.DataFrame) -> str:
    """Whether the two frameworks agree on these data and, if not, why."""
    both = table[table["aic"].notna() & table["elpd_loo"].notna()]
    if len(both) < 2:
        return ""
    if len(both) < table[["aic", "elpd_loo"]].count().max():
        renewed = both.assign(
            loo_weight=weights(both["elpd_loo"].to_numpy()),
            aic_weight=weights(-both["aic"].to_numpy() / 2),
        )
        return f"Among the models that have both: {agreement(renewed, contrast)}"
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
