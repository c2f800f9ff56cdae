"""All that a comparison found, as text, figures and files read it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesmove.observations.cutoff import Cutoff
from bayesmove.observations.observations import Observations
from bayesmove.scores.fit import Fit
from bayesmove.verdict.text import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """Tables have the best model by LOO first.

    Attributes:
        table: A row for each model, with both frameworks' scores.
        parameters: The MLE and profile interval beside the posterior mean and interval.
        checks: Each model's tests of absolute fit.
        contrast: Each model's gap between LOO and AIC, in parts, with its main reason.
        on_request: The slower tables made so far, under "animals", "future" and "evidence".
        cutoff: Where the tail starts, if that was searched for.
        provenance: The options, the versions and a hash of the data.
        observations: What was scored, and what was left out.
        tail: The comparison of lengths above the cut-off.
        interrupted: Whether Ctrl-C ended it early, so that it holds only what had finished.
    """

    table: pd.DataFrame
    parameters: pd.DataFrame
    checks: pd.DataFrame
    contrast: pd.DataFrame
    on_request: dict[str, pd.DataFrame]
    verdict: Verdict
    cutoff: Cutoff | None
    data_notes: list[str]
    remarks: list[str]
    provenance: dict[str, Any]
    observations: Observations
    fits: dict[str, Fit]
    tail: Findings | None = None
    interrupted: bool = False

    @property
    def shared_parameters(self) -> pd.DataFrame:
        """The rows of `parameters` that belong to no one animal."""
        shared = {
            (name, label)
            for name, fit in self.fits.items()
            for label in set(fit.layout.labels) - set(fit.layout.shared_labels)
        }
        return self.parameters[[key not in shared for key in self.parameters.index]]
