"""What is needed to repeat a comparison."""

import hashlib
import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from bayesmove.output.strict_json import plain
from bayesmove.tracks.samples import Sample

_PACKAGES = ("bayesmove", "pymc", "pytensor", "nutpie", "arviz", "numba", "numpy", "scipy")


def provenance(sample: Sample, options: dict[str, Any]) -> dict[str, Any]:
    versions = {name: version(name) for name in _PACKAGES}
    return {
        "options": plain(options),
        "data_sha256": _fingerprint(sample),
        "versions": versions | {"python": platform.python_version()},
    }


def _fingerprint(sample: Sample) -> str:
    """Of the numbers as processed, so that it does not depend on how the file was saved."""
    digest = hashlib.sha256()
    for name in ("lengths", "angles", "starts_segment", "count", "censored"):
        if hasattr(sample, name):
            numbers = np.nan_to_num(getattr(sample, name).astype("<f8"), nan=-np.inf)
            digest.update(name.encode() + numbers.tobytes())
    return digest.hexdigest()
