"""Posterior draws, from either sampler."""

from dataclasses import dataclass

import numpy as np

from bayesmove.arrays import FloatArray

CHAINS = 4


@dataclass(frozen=True)
class Chains:
    """Equally weighted draws that have passed their sampler's checks.

    Attributes:
        values: (chains, draws, values) in the user's units, with components in order.
        mode: The values at the most massive posterior mode.
        ess: The smallest bulk effective sample size over the parameters, or that of the weights.
        attempts: How many runs of NUTS were needed.
        stats: NUTS's statistics, each (chains, draws).
        pareto_k: The tail index of the importance weights.
        evidence: From importance sampling, the log marginal likelihood and its Monte Carlo error.
    """

    sampler: str
    values: FloatArray
    mode: FloatArray
    ess: float
    stats: dict[str, np.ndarray]
    attempts: int | None = None
    r_hat: float | None = None
    ess_tail: float | None = None
    divergences: int | None = None
    pareto_k: float | None = None
    evidence: tuple[float, float] | None = None

    @property
    def flat(self) -> FloatArray:
        return self.values.reshape(-1, self.values.shape[-1])
