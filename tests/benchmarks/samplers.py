"""The HMM's posterior by each sampler, on the same data, priors and starting point."""

import logging
import resource
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

import bayesmove as bm
from bayesmove.inference.density import Posterior
from bayesmove.inference.sampling import Sampler
from bayesmove.problem.labelling import Labelling
from tests.synthetic import prepared, steps_from

START = {"rate": np.array([1, 0.1]), "switch": np.array([0.01, 0.01]), "kappa": np.array([0.1, 50])}
# Stan's own shortest schedule that still adapts its metric.
STAN_WARM_UP = 150


class Run(NamedTuple):
    draws: np.ndarray  # (chains, draws, values), as START is ordered
    cpu_seconds: float
    ess: float

    @classmethod
    def of_chains(cls, draws, cpu_seconds):
        return cls(draws, cpu_seconds, array_stats.ess(draws.transpose(2, 0, 1)).min())

    @classmethod
    def of(cls, chains, cpu_seconds):
        if chains.sampler == "nuts":
            return cls.of_chains(chains.values, cpu_seconds)
        # Counted after resampling, which is less than the weights' own effective size.
        repeats = np.unique(chains.flat[:, 0], return_counts=True)[1]
        return cls(chains.values, cpu_seconds, repeats.sum() ** 2 / (repeats**2).sum())

    @property
    def speed(self):
        return self.ess / self.cpu_seconds

    def require_agreement(self, other):
        gap = self.draws.mean(axis=(0, 1)) - other.draws.mean(axis=(0, 1))
        error = self.draws.std(axis=(0, 1)) * np.sqrt(1 / self.ess + 1 / other.ess)
        assert (np.abs(gap) < 5 * error).all(), gap / error


def walk(n, seed):
    steps = steps_from("hmm", n + 1, seed)
    return bm.Steps(steps.lengths[1:], steps.angles[1:])


def ours(steps, sampler, draws=1000, model="hmm", point=START):
    candidate = prepared(model, steps, xmin=0)
    # Compiling is not timed.
    density, layout = Posterior(candidate), candidate.layout
    start = time.process_time()
    starts, rng = layout.as_values(point)[None], np.random.default_rng(0)
    chains = Sampler(sampler, draws, cores=1, rng=rng).near(
        density, starts, Labelling(layout), has_spare_state=False
    )
    seconds = time.process_time() - start
    assert chains.sampler == sampler
    return Run.of(chains, seconds)


def compile_stan(folder, file="hmm.stan"):
    import cmdstanpy

    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
    source = shutil.copy(Path(__file__).with_name(file), folder)
    return cmdstanpy.CmdStanModel(stan_file=source, stanc_options={"O1": True})


def stan(model, steps, draws=1000):
    scale = prepared("hmm", steps, xmin=0).observations.scale
    data = {"n": len(steps), "x": steps.lengths, "cosine": np.cos(steps.angles), "scale": scale}
    inits = {"log_rate": np.log(START["rate"] * scale), "asinh_kappa": np.arcsinh(START["kappa"])}
    inits["leave"] = START["switch"]
    return run_stan(model, data, inits, ("rate", "leave", "kappa"), draws)


def run_stan(model, data, inits, names, draws=1000):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    fit = model.sample(
        data,
        inits=inits,
        iter_warmup=STAN_WARM_UP,
        iter_sampling=draws,
        chains=4,
        seed=0,
        show_progress=False,
    )
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    values = np.hstack([fit.stan_variable(name) for name in names])
    return Run.of_chains(values.reshape(4, draws, -1), seconds)


def pymc_scan(steps):
    """The forward algorithm as a user would write it, sampled by nutpie."""
    import nutpie
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    scale = prepared("hmm", steps, xmin=0).observations.scale
    with pm.Model() as model:
        rate = pm.LogNormal("rate", -np.log(scale), 3, shape=2, initval=START["rate"])
        leave = pm.Beta("leave", 1, 1, shape=2, initval=START["switch"])
        free = pm.Normal("free", 0, 2.5, shape=2, initval=np.arcsinh(START["kappa"]))
        kappa = pm.Deterministic("kappa", pt.sinh(free))
        logs = pt.log(rate / pt.i0(kappa)) - rate * steps.lengths[:, None]
        logs += kappa * np.cos(steps.angles)[:, None]

        def advance(emission, forecast, transition):
            joint = forecast * emission
            return joint / joint.sum() @ transition, joint.sum()

        transition = pt.stack([[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]])
        offset = logs.max(axis=1, keepdims=True)
        start = pt.specify_shape(leave[::-1] / leave.sum(), 2)
        _, terms = pytensor.scan(
            advance, pt.exp(logs - offset), [start, None], transition, return_updates=False
        )
        pm.Potential("likelihood", pt.log(terms).sum() + offset.sum())
    compiled = nutpie.compile_pymc_model(model, jitter_rvs=set())
    before = time.process_time()
    found = nutpie.sample(
        compiled, tune=STAN_WARM_UP, chains=4, seed=0, progress_bar=False
    ).posterior
    seconds = time.process_time() - before
    return Run.of_chains(np.dstack([found[name] for name in ("rate", "leave", "kappa")]), seconds)
