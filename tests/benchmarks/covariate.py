"""The gamma HMM with a covariate, beside Stan: python -m tests.benchmarks.covariate"""

import tempfile

import numpy as np
from scipy.stats import zscore
from threadpoolctl import threadpool_limits

import bayesmove as bm
from bayesmove.models.predictions import simulate
from bayesmove.observations.select import select
from bayesmove.observations.streams import ANGLE, LENGTH
from tests.benchmarks import samplers
from tests.synthetic import prepared

MODEL = "hmm:gamma:~z"
TRUTH = {"mean": [1.0, 6], "shape": [1.5, 3], "switch": [0.1, 0.2], "effect_z": [1, -0.5]}
POINT = {name: np.array(each) for name, each in (TRUTH | {"kappa": [0.1, 4]}).items()}

threadpool_limits(1)
with tempfile.TemporaryDirectory() as folder:
    stan = samplers.compile_stan(folder, "gamma_hmm.stan")
    for n in (1000, 5000):
        rng = np.random.default_rng(n)
        covariates = {"z": zscore(rng.normal(size=n), ddof=1)}
        like = prepared(
            MODEL, bm.Steps(rng.random(n), rng.random(n), covariates=covariates), xmin=0
        )
        drawn = simulate(like, POINT, rng)
        steps = bm.Steps(drawn[LENGTH], drawn[ANGLE], covariates=covariates)
        scale = select(steps, xmin=0).scale
        data = {"n": n, "x": steps.lengths, "cosine": np.cos(steps.angles), "scale": scale}
        inits = {"log_mean": np.log(POINT["mean"] / scale), "log_shape": np.log(POINT["shape"])}
        inits |= {"leave": POINT["switch"], "effect": POINT["effect_z"]}
        inits["asinh_kappa"] = np.arcsinh(POINT["kappa"])
        names = ("size", "shape", "leave", "effect", "kappa")
        peer = samplers.run_stan(stan, data | covariates, inits, names)
        # The first run in a process also loads libraries.
        samplers.ours(steps, "nuts", 500, MODEL, POINT)
        for sampler in ("nuts", "importance"):
            run = samplers.ours(steps, sampler, model=MODEL, point=POINT)
            run.require_agreement(peer)
            print(
                f"{n:,} steps, {sampler}: {run.speed:,.0f} ESS per CPU s, Stan {peer.speed:,.0f}, "
                f"ratio {run.speed / peer.speed:.1f}",
                flush=True,
            )
