"""Posterior draws by nutpie's NUTS, rerun with more effort until they can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import nutpie
from arviz_stats.base import array_stats
from nutpie.compile_pymc import CompiledPyMCModel
from scipy.special import softmax

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference import native
from bayesmove.inference.compiled import Compiled, Posterior
from bayesmove.inference.search import Surface, climb, covariance_root, curvature
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations

CHAINS = 4
# No prior is wider than this on the sampler's scale, so no posterior should start out wider.
_WIDEST = 3.0
# The sampler's coordinates are whitened, so longer trajectories only mean that it is stuck.
_DEEPEST_TREE = 7


class Standard(NamedTuple):
    """What chains must meet to be trusted."""

    r_hat: float
    ess: float
    share_divergent: float


STANDARD = Standard(r_hat=1.01, ess=400, share_divergent=0.005)
_FOR_REFITS = Standard(r_hat=1.05, ess=100, share_divergent=0.02)


class Effort(NamedTuple):
    """One run: its warm-up, its target acceptance rate, and its length in multiples of `draws`."""

    tune: int
    target_accept: float
    length: int


_EFFORTS = (Effort(300, 0.85, 1), Effort(300, 0.9, 1), Effort(600, 0.95, 2), Effort(1000, 0.98, 6))


@dataclass(frozen=True)
class Chains:
    """Posterior draws that have passed their checks.

    Attributes:
        values: (chains, draws, values) in the user's units, with components in order.
        stats: The sampler's statistics, each (chains, draws).
        ess: The smallest bulk effective sample size over the parameters.
        mode: The values at the most massive posterior mode.
        attempts: How many runs were needed.
    """

    values: FloatArray
    stats: dict[str, np.ndarray]
    r_hat: float
    ess: float
    ess_tail: float
    divergences: int
    attempts: int
    mode: FloatArray

    @property
    def flat(self) -> FloatArray:
        return self.values.reshape(-1, self.values.shape[-1])


def sample_posterior(
    compiled: Compiled,
    observations: Observations,
    starts: FloatArray,
    rng: np.random.Generator,
    *,
    draws: int,
    cores: int,
    density: Posterior | None = None,
    report: Callable[[float], None] | None = None,
) -> Chains:
    """Sample near the modes above `starts` (rows of values).

    `density` replaces the model's own posterior, for a refit, which serves one number and is
    held to a looser standard. `report` hears the share done of each run.
    """
    standard = _FOR_REFITS if density else STANDARD
    density = density or compiled.posterior(Data.of(observations))
    modes = _find_modes(density, compiled.to_positions(starts, observations.scale))
    runs: list[dict[str, np.ndarray]] = []
    for attempt, effort in enumerate(_EFFORTS, 1):
        runs.append(_run(density, modes, effort, draws, cores, rng, report))
        # Each run lengthens the chains, which are thinned back to `draws`.
        pooled = {name: np.concatenate([run[name] for run in runs], axis=1) for name in runs[0]}
        thin = pooled["position"].shape[1] // draws
        stats = {name: each[:, ::thin] for name, each in pooled.items()}
        positions = stats.pop("position").reshape(-1, compiled.n_free)
        values = compiled.relabel(compiled.to_values(positions, Data.of(observations, slice(1))))
        _refuse_collapse(values, Surface(compiled, observations))
        by_parameter = values.reshape(CHAINS, draws, -1).transpose(2, 0, 1)
        chains = Chains(
            values=by_parameter.transpose(1, 2, 0),
            stats=stats,
            r_hat=float(np.max(array_stats.rhat(by_parameter))),
            ess=float(np.min(array_stats.ess(by_parameter, method="bulk"))),
            ess_tail=float(np.min(array_stats.ess(by_parameter, method="tail", prob=(0.05, 0.95)))),
            divergences=int(pooled["diverging"].sum()),
            attempts=attempt,
            mode=compiled.to_values(modes[0].position[None], Data.of(observations, slice(1)))[0],
        )
        share_divergent = pooled["diverging"].mean()
        if not (complaints := _complaints(chains, share_divergent, standard)):
            return chains
        # More draws cure noise, but not bias or a stuck chain.
        if share_divergent > standard.share_divergent or not chains.r_hat < 1.1:
            runs.clear()
    raise FitError(f"the sampler did not converge in {len(_EFFORTS)} runs ({complaints})")


class _Mode(NamedTuple):
    position: FloatArray
    root: FloatArray  # of the covariance of the normal approximation there
    log_mass: float


def _find_modes(density: Posterior, starts: FloatArray) -> list[_Mode]:
    """Posterior modes, the most massive first: the highest peak may be a sliver."""
    modes: list[_Mode] = []
    heights: list[float] = []
    # A start outside a prior's support, or on its edge, moves inside.
    for start in np.nan_to_num(starts, nan=0.0, posinf=5.0, neginf=-5.0):
        position, height = climb(density, start, tolerance=1e-13)
        if np.isfinite(height) and not np.isclose(heights, height, rtol=0, atol=1e-3).any():
            root = covariance_root(curvature(density, position), _WIDEST)
            modes.append(_Mode(position, root, height + np.linalg.slogdet(root)[1]))
            heights.append(height)
    if not modes:
        raise FitError("the posterior density is not finite at any starting point")
    return sorted(modes, key=lambda mode: -mode.log_mass)


def _run(
    density: Posterior,
    modes: list[_Mode],
    effort: Effort,
    draws: int,
    cores: int,
    rng: np.random.Generator,
    report: Callable[[float], None] | None,
) -> dict[str, np.ndarray]:
    # A short warm-up is enough in coordinates that the main mode has whitened.
    centre, root, _ = modes[0]
    size = len(centre)

    def initial_point(seed: int) -> FloatArray:
        chain_rng = np.random.default_rng(seed)
        mode = modes[chain_rng.choice(len(modes), p=softmax([each.log_mass for each in modes]))]
        position = mode.position + mode.root @ chain_rng.normal(size=size)
        return np.linalg.solve(root, position - centre)

    def on_progress(chains: Sequence[Any]) -> None:
        if report:
            report(float(np.mean([each.finished_draws / each.total_draws for each in chains])))

    # nutpie's own compiler takes seconds in every process, so it is handed finished callbacks.
    target = CompiledPyMCModel(
        compiled_logp_func=native.whitened_density,
        compiled_expand_func=native.record_draw,
        user_data=native.whitened(density.program, centre, root),
        initial_point_func=initial_point,
        _n_dim=size,
        n_expanded=size,
        shape_info=(["shift"], [slice(size)], [(size,)]),
        _shapes={"shift": (size,)},
        dims={},
        _coords={},
        shared_data={},
        shared_var_keys={},
        logp_func=density,
        expand_func=None,
    )
    try:
        trace = nutpie.sample(
            target,
            draws=draws * effort.length,
            tune=effort.tune,
            chains=CHAINS,
            cores=cores,
            seed=int(rng.integers(2**63)),
            target_accept=effort.target_accept,
            maxdepth=_DEEPEST_TREE,
            adaptation="low_rank",
            save_warmup=False,
            progress_bar=False,
            progress_callback=on_progress if report else None,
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


def _refuse_collapse(values: FloatArray, surface: Surface) -> None:
    typical = surface.to_coordinates(np.median(values, axis=0))
    at_spike = (typical[:, None] == surface.box) & surface.spikes
    if at_spike.any():
        raise surface.collapse(at_spike)


def _complaints(chains: Chains, share_divergent: float, standard: Standard) -> str:
    ess = min(chains.ess, chains.ess_tail)
    checks = {
        f"R-hat {chains.r_hat:.3f}": chains.r_hat <= standard.r_hat,
        f"effective sample size {ess:.0f}": ess >= standard.ess,
        f"{chains.divergences} divergences": share_divergent <= standard.share_divergent,
    }
    return ", ".join(complaint for complaint, passed in checks.items() if not passed)
