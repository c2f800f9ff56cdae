"""Drawing from a posterior with the sampler asked for, or with NUTS where that fails."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.inference.chains import Chains
from bayesmove.inference.compiled import Posterior
from bayesmove.inference.importance import sample_importance
from bayesmove.inference.modes import find_modes
from bayesmove.inference.nuts import AWKWARD, NEARLY_NORMAL, STANDARD, Standard, sample_nuts

type Sampler = Literal["nuts", "importance"]


def sample_posterior(
    density: Posterior,
    starts: FloatArray,
    rng: np.random.Generator,
    *,
    sampler: Sampler,
    draws: int,
    cores: int,
    standard: Standard = STANDARD,
    check: Callable[[FloatArray], None] = lambda _: None,
    report: Callable[[float], None] = lambda _: None,
) -> Chains:
    """Sample near the modes above `starts` (rows of values).

    `check` may refuse rows of drawn values, and `report` hears the share done of each run.
    """
    modes = find_modes(density, density.to_positions(starts))
    # Centring means a spare component. Its posterior has far arms that a proposal can miss
    # altogether, and the weights would not show that.
    if sampler == "importance" and not density.owner.is_centred:
        chains = sample_importance(density, modes, draws, rng, report)
        if chains and chains.ess >= standard.ess:
            check(chains.flat)
            return chains
    first = AWKWARD if density.owner.is_centred else NEARLY_NORMAL
    return sample_nuts(density, modes, first, draws, cores, standard, rng, check, report)
