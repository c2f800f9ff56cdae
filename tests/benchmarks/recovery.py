"""How often the verdict names the model that made the data.

python -m tests.benchmarks.recovery [FIRST_SEED]
"""

import sys
import time

import numpy as np

import bayesmove as bm
from tests.synthetic import TRUTHS, steps_from

first = int(sys.argv[1]) if len(sys.argv) > 1 else 0
print("truth                named  failed fits  median s  longest s  misses")
for truth in TRUTHS:
    misses, seconds, n_failed = [], [], 0
    for seed in range(first, first + 20):
        steps = steps_from(truth, seed=seed)
        start = time.perf_counter()
        result = bm.compare(steps, seed=seed)
        seconds.append(time.perf_counter() - start)
        n_failed += result.table["failure"].count()
        if result.verdict.model != truth:
            misses.append((seed, result.verdict.model or result.verdict.tied_with))
    print(
        f"{truth:20} {20 - len(misses):2}/20  {n_failed:11}  {np.median(seconds):8.1f}"
        f"  {max(seconds):9.1f}  {misses}",
        flush=True,
    )
