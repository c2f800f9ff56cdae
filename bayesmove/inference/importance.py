"""Posterior draws by adaptive importance sampling from the modes."""

from collections.abc import Callable

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import softmax

from bayesmove.arrays import FloatArray
from bayesmove.inference.chains import CHAINS, Chains
from bayesmove.inference.density import Posterior
from bayesmove.inference.modes import Mode
from bayesmove.inference.proposal import Proposal
from bayesmove.problem.labelling import Labelling

MOST_PARETO_K = 0.6
# The effective share of the draws: enough to skip adaptation, and the least that is accepted.
_GOOD, LEAST_EFFICIENCY = 0.6, 0.35
_PILOT, _ADAPTATIONS = 500, 2
_BATCH = 1000


def sample_importance(
    density: Posterior,
    modes: list[Mode],
    labelling: Labelling,
    draws: int,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> Chains | None:
    """None if the weights cannot be trusted."""
    n = CHAINS * draws
    proposal = Proposal.around(density, modes)
    batches = [proposal.draw(_PILOT, rng)]
    for _ in range(_ADAPTATIONS):
        values, log_weights = batches[0]
        efficiency = _efficiency(log_weights)
        if efficiency > _GOOD or not efficiency * _PILOT > 5 * density.size:
            break
        positions, weights = density.to_positions(values), softmax(log_weights)
        usable = np.isfinite(positions).all(axis=1)
        adapted = Proposal.matching(density, positions[usable], weights[usable])
        trial = adapted.draw(_PILOT, rng)
        # One distribution can do worse than several at separate modes.
        if _efficiency(trial[1]) > efficiency:
            proposal, batches = adapted, [trial]
    efficiency = _efficiency(batches[0][1])
    if not efficiency > LEAST_EFFICIENCY / 2:
        return None
    # Enough for about as many effective draws as NUTS would give, within reason.
    wanted = int(n / np.clip(efficiency, 0.4, 0.8))
    for done in range(_PILOT, wanted, _BATCH):
        report(done / wanted)
        batches.append(proposal.draw(min(_BATCH, wanted - done), rng))
    values, log_weights = (np.concatenate(parts) for parts in zip(*batches, strict=True))

    efficiency, weights = _efficiency(log_weights), softmax(log_weights)
    # ArviZ takes log-likelihoods, whose negatives are its log weights.
    pareto_k = float(array_stats.psislw(-log_weights[weights > 0], r_eff=1)[1])
    if not (pareto_k < MOST_PARETO_K and efficiency > LEAST_EFFICIENCY):
        return None
    # Systematic resampling adds the least noise.
    chosen = np.searchsorted(np.cumsum(weights)[:-1], (np.arange(n) + rng.random()) / n, "right")
    evidence = np.logaddexp.reduce(log_weights) - np.log(len(weights))
    return Chains(
        sampler="importance",
        values=labelling.relabel(values[rng.permutation(chosen)]).reshape(CHAINS, draws, -1),
        mode=labelling.relabel(density.to_values(modes[0].position[None])[0]),
        ess=efficiency * len(weights),
        pivot=labelling.pivot,
        pareto_k=pareto_k,
        evidence=(float(evidence), float(np.sqrt((1 / efficiency - 1) / len(weights)))),
    )


def _efficiency(log_weights: FloatArray) -> float:
    if not np.isfinite(log_weights.max()):
        return 0.0
    return float(1 / (len(log_weights) * (softmax(log_weights) ** 2).sum()))
