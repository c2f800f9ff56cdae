"""All that a comparison found, as text, figures and files read it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesmove.observations.cutoff import Cutoff
from bayesmove.observations.observations import Observations
from bayesmove.scores.standing import Standing
from bayesmove.scores.verdict import Verdict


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
    standings: dict[str, Standing]
    tail: "Findings | None" = None

    @property
    def shared_parameters(self) -> pd.DataFrame:
        """The rows of `parameters` that belong to no one animal."""
        own = {
            (name, label)
            for name, each in self.standings.items()
            for label in set(each.layout.labels) - set(each.layout.shared_labels)
        }
        return self.parameters[[key not in own for key in self.parameters.index]]
