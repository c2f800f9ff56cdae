"""Seconds for each feature at each size: python -m tests.benchmarks.breadth [SIZE ...]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import bayesmove as bm
from tests.benchmarks.process import measured


def commands(n, folder):
    path, out = folder / f"{n}.csv", folder / f"{n}"
    yield (
        "simulate",
        measured(
            "simulate", "composite_crw", "--steps", n, "--seed", 31, "--switch", 0.05, "--out", path
        ),
    )
    yield "describe", measured("describe", path)
    yield "compare", measured("compare", path)
    if n <= 100_000:
        yield "compare --out", measured("compare", path, "--out", out)
        yield "report", measured("report", out)


def calls(n, folder):
    seconds = {}

    def timed(name, work, *arguments, **options):
        start = time.perf_counter()
        found = work(*arguments, **options)
        seconds[name] = round(time.perf_counter() - start, 2)
        return found

    tracks = timed("read_tracks", bm.read_tracks, folder / f"{n}.csv")
    steps = timed("steps", tracks.steps)
    timed("turns", tracks.turns, 0.5)
    timed("bouts", tracks.bouts, 3)
    timed("describe", bm.describe, tracks)
    timed("compare, binned", bm.compare, np.ceil(steps.lengths))
    if n <= 10_000:
        timed("compare, one table", bm.compare, steps, tail=False)
        timed("compare, importance", bm.compare, steps, sampler="importance")
        result = timed("compare", bm.compare, steps)
        timed("evidence", result.evidence)
        timed("leave_future_out", result.leave_future_out)
        timed("save", result.save, folder / "saved")
        timed("load", bm.load, folder / "saved")
        timed("report", result.report, folder / "report.html")
    return seconds


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[1:]] or [100, 10_000, 100_000, 1_000_000]
    with tempfile.TemporaryDirectory() as name:
        # Commands first, since a child's peak memory starts from its parent's.
        for n in sizes:
            for command, cost in commands(n, Path(name)):
                print(f"bayesmove {command:14} {n:9,} {cost}", flush=True)
        calls(sizes[0], Path(name))
        print(pd.DataFrame({n: calls(n, Path(name)) for n in sizes}).to_string())
