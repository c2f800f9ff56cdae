"""How often the default verdict finds a Lévy walk: python -m tests.benchmarks.levy [SEEDS]"""

import sys
from collections import Counter

import numpy as np

import bayesmove as bm
from tests.synthetic import track

CASES = {
    "Lévy walk, mu 2, location error 0.1": lambda seed: track("levy", mu=2, error=0.1, seed=seed),
    "lognormal, sdlog 1": lambda seed: np.random.default_rng(seed).lognormal(0, 1, 1000),
    "lognormal, sdlog 2": lambda seed: np.random.default_rng(seed).lognormal(0, 2, 1000),
    "composite CRW, turns at 0.5": lambda seed: track("composite_crw", seed=seed).turns(0.5),
}

for name, draw in CASES.items():
    seeds = range(100, 100 + (int(sys.argv[1]) if len(sys.argv) > 1 else 20))
    verdicts = Counter(bm.compare(draw(seed), seed=seed).verdict.levy for seed in seeds)
    print(f"{name:38} {dict(verdicts)}", flush=True)
