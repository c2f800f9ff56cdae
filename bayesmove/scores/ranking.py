"""Which models the data cannot tell apart."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from bayesmove.scores.standing import Standing

_ALWAYS_TIED, _NEVER_TIED = 4.0, 10.0


class Ranking(NamedTuple):
    """The best model by LOO with those that tie, and the one among them that the rest contain."""

    tied: list[str]
    chosen: str | None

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


def rank(table: pd.DataFrame, standings: Mapping[str, Standing]) -> Ranking:
    tied = tied_models(table)
    simplest = (
        a
        for a in tied
        if all(a == b or standings[b].model.contains(standings[a].model) for b in tied)
    )
    return Ranking(tied, next(simplest, None))
