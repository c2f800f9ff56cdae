"""Our maximum log-likelihood less moveHMM's, on the elk: python -m tests.benchmarks.maxima"""

from pathlib import Path

from tests.comparison.test_peers import MOVEHMM, movehmm_gap

for fit, (name, angles) in MOVEHMM.items():
    gap = movehmm_gap(Path(__file__).resolve().parents[3] / "shared", fit)
    print(f"{name:30} {angles:15} {gap:+.4f}", flush=True)
