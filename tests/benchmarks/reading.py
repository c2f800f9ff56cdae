"""How rounded and heavy-tailed walks are read: python -m tests.benchmarks.reading PART [SAMPLER]

PART is pixels, degrees or levy. All walks are synthetic.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import bayesmove as bm
from tests.reading.walks import levy_walk, sampled_in_time, walk


def rounded(frame, unit):
    """With a cell as the unit of length. In degrees that is its longer side."""
    if unit == "pixels":
        return frame.round({"x": 0, "y": 0})
    east, north = ((frame[axis] - frame[axis][0]) * 1e-5 for axis in "xy")
    degrees = {"lon": 11 + east / np.cos(np.radians(48)), "lat": 48 + north}
    return pd.DataFrame(degrees).round(5).assign(time=frame["time"])


def truths(seed):
    rng = np.random.default_rng([seed, 2])
    for mean in (3, 10, 100):
        yield f"exponential, mean {mean}", walk([seed, mean], 1000, mean, kappa=seed % 2 * 4)
    is_fast = np.cumsum(rng.random(1000) < 0.1) % 2
    yield "composite, means 3 and 24", walk(seed, lengths=rng.exponential(3 + 21 * is_fast))
    yield "Lévy, from 3", walk(seed, lengths=3 / (1 - rng.random(1000)))


def named(unit, sampler=None, first_seed=0):
    counts = {}
    for seed in range(int(first_seed), int(first_seed) + 20):
        for truth, frame in truths(seed):
            is_levy = truth.startswith("Lévy")
            result = bm.compare(
                rounded(frame, unit), sampler=sampler or None, tail=is_levy, cores=1
            )
            count = counts.setdefault(truth, Counter())
            count[result.verdict.levy if is_levy else result.verdict.model] += 1
            count["(failed models)"] += sum(not fit.is_fitted for fit in result.fits.values())
        print(seed, {truth: dict(count) for truth, count in counts.items()}, flush=True)


def lost_fixes():
    losses = Counter()
    for seed, mu in enumerate(np.linspace(1.2, 3, 1000), 5000):
        flights = levy_walk(seed, mu, n=(50, 200, 1000)[seed % 3])
        forms = {"turning points": flights, "rounded": flights.round({"x": 0, "y": 0})}
        forms |= {f"every {step}": sampled_in_time(flights, step) for step in (0.5, 2, 10)}
        for form, frame in forms.items():
            losses[form] += bool(bm.read_tracks(frame, x="x").left_out)
    print("Walks of 1,000 that lose a fix:", dict(losses))


if __name__ == "__main__":
    lost_fixes() if sys.argv[1] == "levy" else named(*sys.argv[1:])
