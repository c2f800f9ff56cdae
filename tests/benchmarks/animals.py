"""Partial pooling on real files and at size: python -m tests.benchmarks.animals"""

import time
from pathlib import Path

import bayesmove as bm
from tests.synthetic import track

COLUMNS = ["divergences", "sampler_runs", "r_hat", "ess", "n_high_pareto_k", "aic", "failure"]
FILES = sorted((Path(__file__).parents[3] / "shared/data/tracks").glob("movebank_*.csv"))
CASES = {"20 animals × 1,000 steps": (track("composite_crw", 1000, animals=20), "hmm")}
CASES |= {
    path.stem: (bm.read_tracks(path), "power_law,exponential,truncated_power_law,mixture,hmm")
    for path in FILES
}

for name, (tracks, models) in CASES.items():
    start = time.perf_counter()
    result = bm.compare(tracks, models=models, pooling="partial", tail=False)
    seconds, observations = time.perf_counter() - start, result.observations
    print(f"{name}: {observations.n_animals} animals, {result.n:,} steps, {seconds:.0f} s")
    print(result.table[COLUMNS].to_string(), flush=True)
