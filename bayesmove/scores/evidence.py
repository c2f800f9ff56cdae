"""Marginal likelihoods, and the posterior probabilities of equally likely models."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from bayesmove.errors import FitError
from bayesmove.inference.refits import Refitter
from bayesmove.problem.variables import variables_of
from bayesmove.scores.fit import Fit
from bayesmove.scores.information import weights

# Raising a normal prior to this power doubles its width.
_WIDER = 1 / 4
_PRIOR_DRAWS = 20_000


def evidence_table(
    fits: Mapping[str, Fit],
    table: pd.DataFrame,
    refitter_for: Callable[[Fit], Refitter],
) -> pd.DataFrame:
    """`prior_shift` is the change in log evidence, to first order, with priors twice as wide."""
    evidence = pd.DataFrame(np.nan, table.index, ["log_evidence", "mc_error", "prior_shift"])
    failures = {}
    for name, fit in fits.items():
        try:
            if why := fit.model.lengths[0].why_no_evidence:
                raise FitError(why)
            refitter = refitter_for(fit)
            log_evidence, error = refitter.evidence
        except FitError as failure:
            failures[name] = str(failure)
            continue
        variables, scale = variables_of(fit.candidate), fit.candidate.extent.scale
        drawn = variables.log_prior(
            variables.draw_prior(_PRIOR_DRAWS, scale, refitter.sampler.rng), scale
        )
        # The derivative with respect to the log of the power to which the prior is raised.
        slope = np.asarray(fit.log_prior).mean() - drawn[np.isfinite(drawn)].mean()
        evidence.loc[name] = [log_evidence, error, slope * np.log(_WIDER)]
    return evidence.assign(
        probability=weights(evidence["log_evidence"].to_numpy()),
        probability_wider=weights((evidence["log_evidence"] + evidence["prior_shift"]).to_numpy()),
        bic_weight=table["bic_weight"],
        failure=pd.Series(failures, dtype="str"),
    )
