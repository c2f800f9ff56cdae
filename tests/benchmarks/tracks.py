"""Reading and describing long tracks, and MSD beside trackpy: python -m tests.benchmarks.tracks

Needs `pip install trackpy`.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import bayesmove as bm
from tests.benchmarks.process import measured


def write(path, steps, as_gps):
    frame = bm.simulate_walk(
        "composite_crw", steps // 4 if as_gps else steps, animals=4 if as_gps else 1
    )
    if as_gps:
        when = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.time, "min")
        frame = pd.DataFrame(
            {"id": frame.id, "timestamp": when, "lon": frame.x / 1e5, "lat": frame.y / 1e5 + 50}
        )
    frame.sample(frac=0.95, random_state=0).sort_index().to_csv(path, index=False)


def against_trackpy(steps):
    import trackpy

    frame = bm.simulate_walk("crw", steps).sample(frac=0.9, random_state=0).sort_index()
    frame = frame.assign(frame=frame.time.astype(int))[["frame", "x", "y"]]
    start = time.perf_counter()
    ours = bm.msd(bm.read_tracks(frame)).table.set_index("lag")["msd"]
    middle = time.perf_counter()
    theirs = trackpy.msd(frame, mpp=1, fps=1, max_lagtime=steps)["msd"]
    seconds, peer_seconds = middle - start, time.perf_counter() - middle
    known = ours.notna().to_numpy()
    np.testing.assert_allclose(ours[known], theirs.to_numpy()[: len(ours)][known], rtol=1e-6)
    return f"{seconds:.3f} s, trackpy {peer_seconds:.2f} s: {peer_seconds / seconds:.0f} times"


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[1:]] or [1000, 1_060_000, 10_600_000]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "walk.csv")
        for steps in sizes:
            for as_gps in (False, True):
                # Written elsewhere, since a child's peak memory starts from its parent's.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(write, path, steps, as_gps).result()
                kind = "longitude, latitude, dates" if as_gps else "planar"
                print(
                    f"describe {steps * 0.95:10,.0f} {kind:27} {measured('describe', path)}",
                    flush=True,
                )
    against_trackpy(100)
    for steps in (3000, 10_000, 30_000):
        print(f"MSD, all lags, {steps:6,} frames: {against_trackpy(steps)}", flush=True)
