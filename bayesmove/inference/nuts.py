"""Posterior draws by nutpie's NUTS, rerun with more effort until they can be trusted."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import nutpie
from arviz_stats.base import array_stats
from nutpie.compile_pymc import CompiledPyMCModel
from scipy.special import softmax

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference import native
from bayesmove.inference.chains import CHAINS, Chains
from bayesmove.inference.modes import Mode

# The sampler's coordinates are whitened, so longer trajectories only mean that it is stuck.
_DEEPEST_TREE = 7


class Standard(NamedTuple):
    """What chains must meet to be trusted."""

    r_hat: float
    ess: float
    share_divergent: float


STANDARD = Standard(r_hat=1.01, ess=400, share_divergent=0.005)
# A refit serves one number.
FOR_REFITS = Standard(r_hat=1.05, ess=100, share_divergent=0.02)


class Effort(NamedTuple):
    """One run: its warm-up, its target acceptance rate, and its length in multiples of `draws`."""

    tune: int
    target_accept: float
    length: int


# The first run where no component is spare, so that the mode describes the posterior well.
NEARLY_NORMAL = Effort(100, 0.8, 1)
AWKWARD = Effort(300, 0.85, 1)
_RERUNS = (Effort(300, 0.9, 1), Effort(600, 0.95, 2), Effort(1000, 0.98, 6))


class Target(Protocol):
    """A log density as a native program, and the values that its positions stand for."""

    @property
    def program(self) -> FloatArray: ...

    def reported(self, positions: FloatArray) -> FloatArray: ...


def sample_nuts(
    density: Target,
    modes: list[Mode],
    first: Effort,
    draws: int,
    cores: int,
    standard: Standard,
    rng: np.random.Generator,
    check: Callable[[FloatArray], None],
    report: Callable[[float], None],
) -> Chains:
    runs: list[dict[str, np.ndarray]] = []
    efforts = [
        first,
        *(e._replace(target_accept=max(e.target_accept, first.target_accept)) for e in _RERUNS),
    ]
    for attempt, effort in enumerate(efforts, 1):
        runs.append(_run(density, modes, effort, draws, cores, rng, report))
        # Each run lengthens the chains, which are thinned back to `draws`.
        pooled = {name: np.concatenate([run[name] for run in runs], axis=1) for name in runs[0]}
        thin = pooled["position"].shape[1] // draws
        stats = {name: each[:, ::thin] for name, each in pooled.items()}
        values = density.reported(stats.pop("position").reshape(CHAINS * draws, -1))
        check(values)
        by_parameter = values.reshape(CHAINS, draws, -1).transpose(2, 0, 1)
        r_hat = float(np.max(array_stats.rhat(by_parameter)))
        ess = float(np.min(array_stats.ess(by_parameter, method="bulk")))
        ess_tail = float(np.min(array_stats.ess(by_parameter, method="tail", prob=(0.05, 0.95))))
        divergences, share_divergent = int(pooled["diverging"].sum()), pooled["diverging"].mean()
        checks = {
            f"R-hat {r_hat:.3f}": r_hat <= standard.r_hat,
            f"effective sample size {min(ess, ess_tail):.0f}": min(ess, ess_tail) >= standard.ess,
            f"{divergences} divergences": share_divergent <= standard.share_divergent,
        }
        if not (complaints := ", ".join(text for text, passed in checks.items() if not passed)):
            return Chains(
                sampler="nuts",
                values=values.reshape(CHAINS, draws, -1),
                mode=density.reported(modes[0].position[None])[0],
                ess=ess,
                stats=stats,
                attempts=attempt,
                r_hat=r_hat,
                ess_tail=ess_tail,
                divergences=divergences,
            )
        # More draws cure noise, but not bias or a stuck chain.
        if share_divergent > standard.share_divergent or not r_hat < 1.1:
            runs.clear()
    raise FitError(f"the sampler did not converge in {len(efforts)} runs ({complaints})")


def _run(
    density: Target,
    modes: list[Mode],
    effort: Effort,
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
        mode = modes[chain_rng.choice(len(modes), p=softmax([each.log_mass for each in modes]))]
        position = mode.position + mode.root @ chain_rng.normal(size=size)
        return np.linalg.solve(root, position - centre)

    def on_progress(chains: Sequence[Any]) -> None:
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
