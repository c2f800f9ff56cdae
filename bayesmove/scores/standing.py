"""One model's fit and scores, as the table and the verdict read them."""

from dataclasses import dataclass, field

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.chains import Chains
from bayesmove.inference.maximum import Maximum
from bayesmove.models.base import Model, Point
from bayesmove.models.layout import Layout
from bayesmove.scores.goodness import Goodness
from bayesmove.scores.pointwise import Pointwise
from bayesmove.scores.predictive import Check


@dataclass(frozen=True)
class Classical:
    """The maximum-likelihood side.

    Attributes:
        terms: Each row's log-likelihood at the maximum.
        profiles: By label, values and the profile log-likelihood there. Filled when first needed.
    """

    maximum: Maximum
    terms: FloatArray
    loglik_lengths: float
    goodness: Goodness | None
    profiles: dict[str, FloatArray] = field(default_factory=dict)


@dataclass(frozen=True)
class Bayesian:
    """The posterior side. `log_prior` has an item for each draw."""

    chains: Chains
    scores: Pointwise
    checks: list[Check]
    loglik_at_mode: float
    log_prior: FloatArray


@dataclass(frozen=True)
class Standing:
    """A side that could not be computed is None, and `failure` says why."""

    layout: Layout
    classical: Classical | None
    bayesian: Bayesian | None
    failure: str | None

    @property
    def model(self) -> Model:
        return self.layout.model

    @property
    def draws(self) -> Point:
        """Posterior draws by parameter, with the chains joined. Empty if sampling failed."""
        return self.layout.as_point(self.bayesian.chains.flat) if self.bayesian else {}

    @property
    def pointwise(self) -> Pointwise:
        if self.bayesian is None:
            raise FitError(f"{self.model.name} has no posterior: {self.failure}.")
        return self.bayesian.scores

    @property
    def goodness(self) -> Goodness | None:
        return self.classical.goodness if self.classical else None

    @property
    def failed_checks(self) -> list[Check]:
        return [each for each in self.bayesian.checks if not each.passes] if self.bayesian else []

    @property
    def fits(self) -> bool | None:
        """Whether every test and check passes, at levels that sum to 1%. None if untested."""
        if self.failed_checks:
            return False
        return self.goodness.passes if self.goodness else None
