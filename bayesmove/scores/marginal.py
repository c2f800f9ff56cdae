"""Marginal likelihoods, and the posterior probabilities of equally likely models."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from bayesmove.errors import FitError
from bayesmove.scores.information import weights
from bayesmove.scores.refits import Predictor
from bayesmove.scores.standing import Standing

# Raising a normal prior to this power doubles its width.
_WIDER = 1 / 4


def evidence_table(
    standings: Mapping[str, Standing],
    table: pd.DataFrame,
    refitter: Callable[[Standing], Predictor],
) -> pd.DataFrame:
    """`prior_shift` is the change in log evidence, to first order, with priors twice as wide."""
    found = pd.DataFrame(np.nan, table.index, ["log_evidence", "mc_error", "prior_shift"])
    failures = {}
    for name, each in standings.items():
        if each.bayesian is None:
            continue
        own = refitter(each)
        try:
            evidence = own.evidence
        except FitError as error:
            failures[name] = str(error)
            continue
        # The derivative with respect to the log of the power to which the prior is raised.
        slope = each.bayesian.log_prior.mean() - each.layout.mean_log_prior(own.rng)
        found.loc[name] = [*evidence, slope * np.log(_WIDER)]
    return found.assign(
        probability=weights(found["log_evidence"].to_numpy()),
        probability_wider=weights((found["log_evidence"] + found["prior_shift"]).to_numpy()),
        bic_weight=table["bic_weight"],
        failure=pd.Series(failures, dtype="str"),
    )
