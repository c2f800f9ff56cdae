"""Each speed target beside its peer, in one run: python -m tests.benchmarks.peers [PART ...]

Answers are checked against each other before a ratio is shown. See docs/benchmarks.md for set-up.
"""

import contextlib
import io
import subprocess
import sys
import tempfile
import time
import timeit
from functools import cache
from pathlib import Path

import numpy as np
from hmmlearn.base import BaseHMM
from threadpoolctl import threadpool_limits

import bayesmove as bm
from bayesmove.inference.density import log_likelihood
from bayesmove.inference.objective import Objective
from bayesmove.observations.cutoff import cutoff_of
from bayesmove.observations.select import select
from tests.benchmarks import samplers
from tests.benchmarks.process import measured
from tests.synthetic import prepared

SEED = 2027
WORDS = Path(__file__).resolve().parents[3] / "shared/data/tails/words.txt"
scratch = tempfile.TemporaryDirectory()


def show(work, ours, peer, ratio):
    print(f"{work:44} {ours:>16} {peer:>22} {ratio:8.2f}", flush=True)


def timed(work, clock=time.perf_counter):
    start = clock()
    return work(), clock() - start


@cache
def stan_model():
    # The first model on a machine also builds CmdStan's own objects, which is not counted.
    samplers.compile_stan(tempfile.mkdtemp(dir=scratch.name))
    return timed(lambda: samplers.compile_stan(scratch.name))


@cache
def stan_run(n, draws):
    model, steps = stan_model()[0], samplers.walk(n, SEED)
    return timed(lambda: samplers.stan(model, steps, draws))


def posteriors():
    for sampler in ("nuts", "importance"):
        samplers.ours(samplers.walk(1000, 0), sampler)
    for n, draws in ((1000, 1000), (10_000, 1000), (100_000, 250)):
        peer = stan_run(n, draws)[0]
        for sampler in ("nuts", "importance"):
            run = samplers.ours(samplers.walk(n, SEED), sampler, draws)
            run.require_agreement(peer)
            show(
                f"{sampler}, {n:,} steps, ESS per CPU s",
                f"{run.speed:,.0f}",
                f"Stan {peer.speed:,.1f}",
                run.speed / peer.speed,
            )


def scan():
    steps = samplers.walk(1000, SEED)
    samplers.ours(steps, "nuts")
    run, peer = samplers.ours(steps, "nuts"), samplers.pymc_scan(steps)
    run.require_agreement(peer)
    show(
        "nuts, 1,000 steps, ESS per CPU s",
        f"{run.speed:,.0f}",
        f"PyMC scan {peer.speed:,.0f}",
        run.speed / peer.speed,
    )


def analysis():
    steps, peer = samplers.walk(10_000, SEED), stan_run(10_000, 1000)[0]
    for sampler in ("nuts", "importance"):
        options = {"models": "hmm", "xmin": 0, "cores": 1, "sampler": sampler}
        bm.compare(samplers.walk(1000, 0), **options)
        result, seconds = timed(lambda options=options: bm.compare(steps, **options))
        chains = result.fits["hmm"].chains
        run = samplers.Run.of(chains, seconds)
        run.require_agreement(peer)
        show(
            f"whole HMM analysis, {sampler}, ESS per s",
            f"{run.speed:,.0f}",
            f"Stan {peer.speed:,.1f}",
            run.speed / peer.speed,
        )


def gradient():
    steps, point = samplers.walk(10_000, SEED), samplers.START
    candidate = prepared("hmm", steps, xmin=0)
    likelihood = log_likelihood(candidate)
    coordinates = Objective(candidate).to_coordinates(candidate.layout.as_values(point))
    constants = np.log(point["rate"] / (2 * np.pi * np.i0(point["kappa"])))

    class Peer(BaseHMM):
        def _compute_likelihood(self, rows):
            return np.exp(rows @ np.array([-point["rate"], point["kappa"]]) + constants)

    peer = Peer(2, implementation="scaling")
    peer.startprob_, peer.transmat_ = np.array([0.5, 0.5]), np.array([[0.99, 0.01], [0.01, 0.99]])
    rows = np.c_[steps.lengths, np.cos(steps.angles)]
    np.testing.assert_allclose(peer.score_samples(rows)[0], likelihood(coordinates)[0])
    ours, theirs = (
        min(timeit.repeat(work, number=20, repeat=20)) / 20
        for work in (lambda: likelihood(coordinates), lambda: peer.score_samples(rows))
    )
    show(
        "likelihood and gradient, 10,000 steps",
        f"{ours * 1e6:.0f} µs",
        f"hmmlearn {theirs * 1e6:.0f} µs",
        theirs / ours,
    )


def command():
    peer, path = stan_model()[1] + stan_run(1000, 1000)[1], Path(scratch.name, "walk.csv")
    bm.simulate_walk("composite_crw", 1000, seed=SEED).to_csv(path, index=False)
    caches = {
        "PYTENSOR_FLAGS": f"base_compiledir={scratch.name}/a",
        "NUMBA_CACHE_DIR": f"{scratch.name}/b",
    }
    for state in ("empty", "warm"):
        seconds = measured("compare", path, **caches).seconds
        show(
            f"bayesmove compare, {state} cache, time",
            f"{seconds:.1f} s",
            f"Stan {peer:.1f} s",
            seconds / peer,
        )


def cutoff(n=100_000):
    import powerlaw

    rng = np.random.default_rng(SEED)
    values = np.append(rng.uniform(0.1, 5, n // 2), 5 * (rng.pareto(1.5, n // 2) + 1))
    cutoff_of(select(bm.Values(values[::100])))
    found, ours = timed(lambda: cutoff_of(select(bm.Values(values))), time.process_time)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        fit, theirs = timed(lambda: powerlaw.Fit(values, verbose=0), time.process_time)
        peer = fit.xmin, fit.power_law.alpha
    print(f"  xmin and mu: {found.xmin:.5f}, {found.mu:.5f}; powerlaw {peer[0]:.5f}, {peer[1]:.5f}")
    np.testing.assert_allclose((found.xmin, found.mu), peer, rtol=1e-3)
    show(
        f"cut-off search, {n:,} values", f"{ours:.3f} s", f"powerlaw {theirs:.0f} s", theirs / ours
    )


def bootstrap(repeats=100):
    script = f"""library(poweRlaw); set.seed(1); m <- displ$new(scan("{WORDS}", quiet = TRUE))
        m$setXmin(estimate_xmin(m))
        time <- system.time(b <- suppressMessages(bootstrap_p(m, no_of_sims = {repeats})))
        cat(m$xmin, b$p, time[["elapsed"]])"""
    printed = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    xmin, p_value, theirs = map(float, printed.stdout.split()[-3:])
    observations = select(bm.read_values(WORDS))
    cutoff_of(observations)
    found, ours = timed(lambda: cutoff_of(observations, repeats))
    assert found.xmin == xmin
    assert abs(found.p_value - p_value) < 3 * np.sqrt(0.5 / repeats)
    show(
        f"bootstrap p on words.txt, {repeats} sets",
        f"{ours:.3f} s",
        f"poweRlaw {theirs:.0f} s",
        theirs / ours,
    )


if __name__ == "__main__":
    threadpool_limits(1)
    parts = (gradient, command, analysis, posteriors, scan, bootstrap, cutoff)
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
