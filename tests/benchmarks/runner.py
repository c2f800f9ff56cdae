"""Throughput and memory of the runner: python -m tests.benchmarks.runner"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

STUDY = Path(__file__).parents[2] / "docs/studies/plank-map.toml"


def measured(replicates, workers):
    """Wall seconds, replicates a second after the first tenth, and peak MB of all processes."""
    with tempfile.TemporaryDirectory() as folder:
        text = STUDY.read_text().replace("replicates = 200", f"replicates = {replicates}")
        Path(folder, "map.toml").write_text(text)
        command = [sys.executable, "-m", "bayesmove", "study", "map.toml", f"--workers={workers}"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        start, child = time.perf_counter(), psutil.Popen(command, cwd=folder, **quiet)
        peak, total, progress = 0, 20 * replicates, []
        while child.poll() is None:
            with suppress(psutil.Error):
                family = [child, *child.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            parts = Path(folder).glob("map-results/results/*.parquet")
            done = max((int(each.stem[-8:]) for each in parts), default=0)
            if total / 10 <= done < total:
                progress.append((time.perf_counter(), done))
            time.sleep(1)
        assert child.returncode == 0
        seconds, done = np.subtract(progress[-1], progress[0])
        return time.perf_counter() - start, done / seconds, peak / 1e6


if __name__ == "__main__":
    for replicates, workers in ((20, 1), (20, 2), (60, 2)):
        seconds, pace, megabytes = measured(replicates, workers)
        print(
            f"{20 * replicates} tracks, {workers} worker(s): {seconds:.0f} s, "
            f"{pace:.2f} a second, {megabytes:.0f} MB",
            flush=True,
        )
