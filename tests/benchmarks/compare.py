"""The time and memory of `bayesmove compare`: python -m tests.benchmarks.compare"""

import tempfile
from pathlib import Path

import bayesmove as bm
from tests.benchmarks.process import measured
from tests.synthetic import TRUTHS

with tempfile.TemporaryDirectory() as folder:
    caches = {"PYTENSOR_FLAGS": f"base_compiledir={folder}/a", "NUMBA_CACHE_DIR": f"{folder}/b"}
    path = Path(folder, "walk.csv")
    cases = [
        ("hmm", 1000, "empty cache"),
        *((truth, 1000, "") for truth in TRUTHS),
        ("hmm", 10_000, ""),
    ]
    for truth, steps, remark in cases:
        walk, parameters = TRUTHS[truth]
        bm.simulate_walk(walk, steps, seed=77, **parameters).to_csv(path, index=False)
        print(
            f"{truth:20} {steps:7,} steps {measured('compare', path, **caches)}  {remark}",
            flush=True,
        )
