"""Posterior draws by nutpie's NUTS, rerun with more effort until they can be trusted."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import nutpie
from scipy.special import softmax

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.chains import CHAINS, Chains, Convergence, Standard
from bayesmove.inference.density import Posterior
from bayesmove.inference.modes import Mode
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.problem import Problem


class Effort(NamedTuple):
    """One run: its warm-up, its target acceptance rate, and its length in multiples of `draws`."""

    tune: int
    target_accept: float
    length: int


class Plan(NamedTuple):
    """Runs to try in turn.

    Attributes:
        depth: Of the deepest tree. Longer trajectories mostly mean that a chain is stuck.
        settles_from: The run from which it is enough that the predictions have converged.
    """

    efforts: tuple[Effort, ...]
    depth: int = 7
    adaptation: str = "low_rank"
    settles_from: int = 4


_RERUNS = (Effort(300, 0.9, 1), Effort(600, 0.95, 2), Effort(1000, 0.98, 6))
# Where no state is spare, so that the mode describes the posterior well.
NEARLY_NORMAL = Plan((Effort(100, 0.8, 1), *_RERUNS))
ONE_STATE_SPARE = Plan((Effort(300, 0.85, 1), *_RERUNS), settles_from=3)
# Among three or more, a spare state copies now one real state and now another. Chains cross between
# those slowly, but predict the same in each.
WANDERING_STATE = Plan(_RERUNS, adaptation="diag", settles_from=1)
# For a population: small steps, and smaller if any diverges, since a part may then be missed.
CAREFUL = Plan((Effort(300, 0.9, 1), *_RERUNS))
MORE_CAREFUL = Plan((Effort(400, 0.98, 1), Effort(600, 0.98, 2), Effort(1000, 0.98, 6)))
# For latent variables of no known structure, whose mode lies down a funnel and tells nothing.
UNAIDED = Plan((Effort(800, 0.9, 1), Effort(1000, 0.97, 2), Effort(1500, 0.99, 6)), depth=10)


def sample_nuts(
    density: Posterior,
    modes: list[Mode],
    labelling: Labelling,
    plan: Plan,
    draws: int,
    cores: int,
    standard: Standard,
    rng: np.random.Generator,
    check: Callable[[FloatArray], None],
    report: Callable[[float], None],
) -> Chains:
    runs: list[dict[str, np.ndarray]] = []
    for attempt, effort in enumerate(plan.efforts, 1):
        runs.append(_run(density, modes, effort, plan, draws, cores, rng, report))
        # Each run lengthens the chains, which are thinned back to `draws`.
        pooled = {name: np.concatenate([run[name] for run in runs], axis=1) for name in runs[0]}
        thin = pooled["position"].shape[1] // draws
        stats = {name: values[:, ::thin] for name, values in pooled.items()}
        values = labelling.relabel(
            density.to_values(stats.pop("position").reshape(CHAINS * draws, -1))
        )
        check(values)
        divergences, share_divergent = int(pooled["diverging"].sum()), pooled["diverging"].mean()
        judged = of_parameters = Convergence.of(values.reshape(CHAINS, draws, -1))
        may_settle = attempt >= plan.settles_from and density.problem.layout.has_states
        if may_settle and not judged.meets(standard).all():
            judged = Convergence.of(
                _predictions(density.problem, values).reshape(CHAINS, draws, -1)
            )
        r_hat, ess = judged.r_hat.max(), min(judged.ess.min(), judged.ess_tail.min())
        checks = {
            f"R-hat {r_hat:.3f}": r_hat <= standard.r_hat,
            f"effective sample size {ess:.0f}": ess >= standard.ess,
            f"{divergences} divergences": share_divergent <= standard.share_divergent,
        }
        if not (complaints := ", ".join(text for text, passed in checks.items() if not passed)):
            return Chains(
                sampler="nuts",
                values=values.reshape(CHAINS, draws, -1),
                mode=labelling.relabel(density.to_values(modes[0].position[None])[0]),
                pivot=labelling.pivot,
                ess=float(of_parameters.ess.min()),
                stats=stats,
                attempts=attempt,
                r_hat=float(of_parameters.r_hat.max()),
                ess_tail=float(of_parameters.ess_tail.min()),
                divergences=divergences,
            )
        # More draws cure noise, but not bias or a stuck chain.
        if share_divergent > standard.share_divergent or not r_hat < 1.1:
            runs.clear()
    raise FitError(f"the sampler did not converge in {len(plan.efforts)} runs ({complaints})")


def _predictions(problem: Problem, values: FloatArray) -> FloatArray:
    """Two numbers a draw that no numbering changes: its log-likelihood, and its effect on LOO."""
    totals = np.zeros((2, len(values)))
    for rows, joint, *_ in problem.terms(problem.layout.as_point(values)):
        weights = np.exp(joint.min(axis=0) - joint)
        totals += [
            joint @ problem.count[rows],
            weights / weights.mean(axis=0) @ problem.count[rows],
        ]
    return totals.T


def _run(
    density: Posterior,
    modes: list[Mode],
    effort: Effort,
    plan: Plan,
    draws: int,
    cores: int,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> dict[str, np.ndarray]:
    # A short warm-up is enough in coordinates that the main mode has whitened.
    centre, root, _ = modes[0]
    size = len(centre)

    def initial_point(seed: int) -> FloatArray:
        chain_rng = np.random.default_rng(seed)
        mode = modes[chain_rng.choice(len(modes), p=softmax([mode.log_mass for mode in modes]))]
        position = mode.position + mode.root @ chain_rng.normal(size=size)
        return np.linalg.solve(root, position - centre)

    def on_progress(chains: Sequence[Any]) -> None:
        report(float(np.mean([chain.finished_draws / chain.total_draws for chain in chains])))

    try:
        trace = nutpie.sample(
            density.program.for_nutpie(density.template, centre, root, initial_point),
            draws=draws * effort.length,
            tune=effort.tune,
            chains=CHAINS,
            cores=cores,
            seed=int(rng.integers(2**63)),
            target_accept=effort.target_accept,
            maxdepth=plan.depth,
            adaptation=plan.adaptation,
            save_warmup=False,
            progress_bar=False,
            progress_callback=on_progress,
        )
    except RuntimeError as error:
        raise FitError(f"the sampler stopped: {str(error).splitlines()[0]}") from error
    shifts = trace["posterior"]["shift"].to_numpy()
    # nutpie answers Ctrl-C by returning the draws so far.
    if shifts.shape[:2] != (CHAINS, draws * effort.length) or np.isnan(shifts).any():
        raise KeyboardInterrupt
    names = ("diverging", "energy", "depth", "n_steps", "step_size", "logp")
    stats = {name: trace["sample_stats"][name].to_numpy() for name in names}
    return stats | {"position": centre + shifts @ root}
