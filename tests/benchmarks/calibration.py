"""How often the tests of lengths reject a true model: python -m tests.benchmarks.calibration [N]"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

from tests.synthetic import CALIBRATION_CASES, true_model_p_values

threadpool_limits(1)
repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
print(f"{'case':32}  G: 5%    0.4%   KS: 5%   0.4%  either at 0.4%")
for case in CALIBRATION_CASES:
    p = true_model_p_values(case, repeats)
    rates = [np.mean(p[:, test] <= level) for test in (0, 1) for level in (0.05, 0.004)]
    rates.append(np.mean(p.min(axis=1) < 0.004))
    print(f"{case:32}" + "".join(f"{each:8.1%}" for each in rates), flush=True)
