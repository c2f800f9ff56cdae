"""One model's fit and scores, as the tables, the verdict and a saved result read them."""

from dataclasses import dataclass, field

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.checks.goodness import Goodness
from bayesmove.checks.predictive import Check
from bayesmove.errors import FitError, InputError
from bayesmove.inference.chains import Chains
from bayesmove.inference.search import Maximum
from bayesmove.models.candidate import Candidate
from bayesmove.models.model import Model
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.layout import Layout
from bayesmove.problem.parameters import CODE_NOT_STORED
from bayesmove.scores.pointwise import Pointwise
from bayesmove.symbolic import Point

INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Fit:
    """What was not computed is None. `failure` says why, unless it was not asked for.

    Attributes:
        why_no_aic: Why a model that has not failed has no maximum.
        log_prior: An item for each draw.
        profiles: By label, values and the profile log-likelihood there, once a figure needs them.
    """

    candidate: Candidate
    maximum: Maximum | None = None
    why_no_aic: str | None = None
    chains: Chains | None = None
    scores: Pointwise | None = None
    log_prior: FloatArray | None = None
    loglik_at_mode: float = np.nan
    goodness: Goodness | None = None
    checks: list[Check] = field(default_factory=list)
    failure: str | None = None
    profiles: dict[str, FloatArray] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.candidate.model

    @property
    def layout(self) -> Layout:
        return self.candidate.layout

    @property
    def labelling(self) -> Labelling:
        source = self.chains or self.maximum
        return Labelling(self.layout, source.pivot if source else None)

    @property
    def is_fitted(self) -> bool:
        return bool(self.maximum or self.chains)

    @property
    def has_code(self) -> bool:
        """False if it was loaded, and had a law or a prior of the user's own."""
        return self.model.has_density and all(prior.has_code for _, prior in self.model.priors)

    def require_code(self) -> None:
        if not self.has_code:
            raise InputError(CODE_NOT_STORED)

    @property
    def values(self) -> FloatArray:
        """The maximum likelihood or, where there is none, the middle of the posterior."""
        if self.maximum:
            return self.maximum.values
        if self.chains:
            return self.chains.mode
        raise FitError(f"{self.model.name} has no maximum: {self.failure}.")

    @property
    def point(self) -> Point:
        return self.layout.as_point(self.values.copy())

    @property
    def draws(self) -> Point:
        """Posterior draws by parameter, with the chains joined. Empty if there are none."""
        return self.layout.as_point(self.chains.flat) if self.chains else {}

    @property
    def posterior(self) -> tuple[Chains, Pointwise]:
        """For what cannot do without it."""
        if not (self.chains and self.scores):
            why = self.failure or "the sampler was none. Compare again with another"
            raise FitError(f"{self.model.name} has no posterior: {why}.")
        return self.chains, self.scores

    @property
    def pointwise(self) -> Pointwise:
        return self.posterior[1]

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if not check.passes]

    @property
    def passes_checks(self) -> bool | None:
        """Whether every test and check passes, at levels that sum to 1%. None if untested."""
        if self.failed_checks:
            return False
        return self.goodness.passes if self.goodness else None
