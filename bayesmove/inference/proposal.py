"""A mixture of Student t distributions that stands in for a posterior."""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma

import numpy as np
from scipy.special import softmax

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.inference.density import Posterior
from bayesmove.inference.modes import Mode
from bayesmove.inference.optimise import covariance_root
from bayesmove.problem.labelling import Labelling

# Heavy enough for the exponential tails that logs and logits have.
_DEGREES = 10.0
_NEGLIGIBLE_LOG_MASS = 12.0


@dataclass(frozen=True)
class Proposal:
    """Draws come from one numbering of the components, and the density is averaged over all.

    A posterior is the same under any numbering, so the weights are right whether or not its mirror
    images overlap, and they estimate its whole mass.
    """

    posterior: Posterior
    modes: list[Mode]

    @classmethod
    def around(cls, posterior: Posterior, modes: list[Mode]) -> Proposal:
        least = modes[0].log_mass - _NEGLIGIBLE_LOG_MASS
        return cls(posterior, [mode for mode in modes if mode.log_mass > least])

    @classmethod
    def matching(
        cls, posterior: Posterior, positions: FloatArray, weights: FloatArray | None = None
    ) -> Proposal:
        covariance = np.atleast_2d(np.cov(positions.T, aweights=weights))
        root = covariance_root(np.linalg.inv(covariance), np.inf)
        return cls(posterior, [Mode(np.average(positions, axis=0, weights=weights), root, 0.0)])

    def draw(self, n: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
        """Rows of values, and the log of the posterior over the proposal at each."""
        size = len(self.modes[0].position)
        shifts = rng.normal(size=(n, size)) * np.sqrt(_DEGREES / rng.chisquare(_DEGREES, (n, 1)))
        groups = np.split(shifts, np.cumsum(rng.multinomial(n, self._shares))[:-1])
        pairs = zip(self.modes, groups, strict=True)
        return self.weigh(np.vstack([mode.position + draws @ mode.root for mode, draws in pairs]))

    def weigh(self, positions: FloatArray) -> tuple[FloatArray, FloatArray]:
        log_densities, values = self.posterior.at_each(positions)
        images = [positions]
        images += [self.posterior.to_positions(values[:, sources]) for sources in self._numberings]
        with np.errstate(invalid="ignore"):
            # A value at the very end of its domain has no image, and next to no density.
            logs = np.concatenate([self._log_densities(image) for image in images])
            total = np.logaddexp.reduce(np.where(np.isnan(logs), -np.inf, logs))
        return values, log_densities - total + np.log(len(images))

    @cached_property
    def _numberings(self) -> IntArray:
        return Labelling(self.posterior.problem.layout).sources[1:]

    @property
    def _shares(self) -> FloatArray:
        # Flattened, since the normal approximation can misjudge a lesser mode's mass.
        return softmax([mode.log_mass / 2 for mode in self.modes])

    def _log_densities(self, positions: FloatArray) -> list[FloatArray]:
        size = positions.shape[1]
        power = (_DEGREES + size) / 2
        constant = lgamma(power) - lgamma(_DEGREES / 2) - size / 2 * np.log(_DEGREES * np.pi)
        logs = []
        for mode, share in zip(self.modes, self._shares, strict=True):
            shifts = (positions - mode.position) @ np.linalg.inv(mode.root)
            distances = np.einsum("ij,ij->i", shifts, shifts)
            at_mode = constant + np.log(share) - np.linalg.slogdet(mode.root)[1]
            logs.append(at_mode - power * np.log1p(distances / _DEGREES))
        return logs
