"""Posterior draws, from either sampler."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from bayesmove.arrays import BoolArray, FloatArray

CHAINS = 4


class Standard(NamedTuple):
    """What chains must meet to be trusted."""

    r_hat: float
    ess: float
    share_divergent: float


STANDARD = Standard(r_hat=1.01, ess=400, share_divergent=0.005)
# Enough for a refit, which serves one number, or for a rough summary.
ROUGH = Standard(r_hat=1.05, ess=100, share_divergent=0.02)


class Convergence(NamedTuple):
    """Each has an item for each quantity."""

    r_hat: FloatArray
    ess: FloatArray
    ess_tail: FloatArray

    @classmethod
    def of(cls, values: FloatArray) -> Convergence:
        """From an array (chains, draws, quantities)."""
        by_quantity = values.transpose(2, 0, 1)
        tail = array_stats.ess(by_quantity, method="tail", prob=(0.05, 0.95))
        return cls(array_stats.rhat(by_quantity), array_stats.ess(by_quantity, method="bulk"), tail)

    def meets(self, standard: Standard) -> BoolArray:
        return (self.r_hat <= standard.r_hat) & (
            np.minimum(self.ess, self.ess_tail) >= standard.ess
        )


@dataclass(frozen=True)
class Chains:
    """Equally weighted draws that have passed their sampler's checks.

    Attributes:
        values: (chains, draws, values) in the user's units, with states in order.
        mode: The values at the most massive posterior mode.
        ess: The smallest bulk effective sample size over the parameters, or that of the weights.
        attempts: How many runs of NUTS were needed.
        stats: NUTS's statistics, each (chains, draws).
        pivot: That of the `Labelling` which numbered the states.
        pareto_k: The tail index of the importance weights.
        evidence: From importance sampling, the log marginal likelihood and its Monte Carlo error.
    """

    sampler: str
    values: FloatArray
    mode: FloatArray
    ess: float
    stats: dict[str, np.ndarray] = field(default_factory=dict)
    pivot: FloatArray | None = None
    attempts: int | None = None
    r_hat: float | None = None
    ess_tail: float | None = None
    divergences: int | None = None
    pareto_k: float | None = None
    evidence: tuple[float, float] | None = None

    def falls_short(self, standard: Standard) -> BoolArray:
        """For each value. Some can, in chains that were accepted on their predictions alone."""
        worst = Convergence(*np.array([self.r_hat or 1, self.ess, self.ess_tail or self.ess]))
        if worst.meets(standard):
            return np.zeros(self.values.shape[-1], bool)
        return ~Convergence.of(self.values).meets(standard)

    @property
    def flat(self) -> FloatArray:
        return self.values.reshape(-1, self.values.shape[-1])
