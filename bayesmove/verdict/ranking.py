"""Which models the data cannot tell apart."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import pandas as pd

from bayesmove.scores.fit import INTERRUPTED, Fit

# In elpd, of which a unit is two of AIC.
_ALWAYS_TIED, _NEVER_TIED = 4.0, 10.0


class Ranking(NamedTuple):
    """The best model with those that tie, and the one among them that the rest contain."""

    tied: list[str]
    chosen: str | None
    criterion: Literal["LOO", "AIC"]

    @property
    def leader(self) -> str | None:
        return self.chosen or next(iter(self.tied), None)


def tied_models(table: pd.DataFrame) -> list[str]:
    scored = table[table["elpd_loo"].notna()]
    if scored.empty:
        return []
    # Observations that could not be corrected may flatter the leader.
    trail = -scored["delta_loo"] - scored["loo_allowance"].iloc[0]
    within_noise = (trail < 2 * scored["se_delta_loo"]) & (trail < _NEVER_TIED)
    return list(scored.index[(trail < _ALWAYS_TIED) | within_noise])


def rank(table: pd.DataFrame, fits: Mapping[str, Fit]) -> Ranking:
    """By LOO, unless the models that have none would leave it a false winner."""
    tied, by_aic = tied_models(table), table["delta_aic"].dropna().sort_values(kind="stable")
    tied_by_aic = list(by_aic.index[by_aic / 2 < _ALWAYS_TIED])
    lacks_loo = table["elpd_loo"].isna() & table["aic"].notna()
    is_by_aic = bool(tied_by_aic) and (
        lacks_loo[tied_by_aic].all()
        or any(fits[name].failure == INTERRUPTED for name in table.index[lacks_loo])
    )
    tied = tied_by_aic if is_by_aic else tied
    simplest = (
        a for a in tied if all(a == b or fits[b].model.contains(fits[a].model) for b in tied)
    )
    return Ranking(tied, next(simplest, None), "AIC" if is_by_aic else "LOO")
