"""One model's fit and scores, as the table and the verdict read them."""

from dataclasses import dataclass

from bayesmove.inference.compiled import Compiled
from bayesmove.inference.maximum import Maximum
from bayesmove.inference.nuts import Chains
from bayesmove.models.base import Model, Point
from bayesmove.scores.goodness import GTest
from bayesmove.scores.pointwise import Pointwise


@dataclass(frozen=True)
class Classical:
    """The maximum-likelihood side."""

    maximum: Maximum
    loglik_lengths: float
    g_test: GTest | None


@dataclass(frozen=True)
class Bayesian:
    """The posterior side."""

    chains: Chains
    scores: Pointwise


@dataclass(frozen=True)
class Standing:
    """A side that could not be computed is None, and `failure` says why."""

    compiled: Compiled
    classical: Classical | None
    bayesian: Bayesian | None
    failure: str | None

    @property
    def model(self) -> Model:
        return self.compiled.model

    @property
    def n_parameters(self) -> int:
        return self.compiled.n_positions

    @property
    def draws(self) -> Point:
        """Posterior draws by parameter, with the chains joined. Empty if sampling failed."""
        return self.compiled.as_point(self.bayesian.chains.flat) if self.bayesian else {}
