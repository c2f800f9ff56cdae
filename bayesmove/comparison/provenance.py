"""What is needed to repeat a comparison."""

import hashlib
import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from bayesmove.output.strict_json import plain
from bayesmove.tracks.samples import Sample, Steps

_PACKAGES = ("bayesmove", "pymc", "pytensor", "nutpie", "arviz", "numba", "numpy", "scipy")


def provenance(sample: Sample, options: dict[str, Any]) -> dict[str, Any]:
    versions = {name: version(name) for name in _PACKAGES}
    return {
        "options": plain(options),
        "data_sha256": fingerprint(sample),
        "versions": versions | {"python": platform.python_version()},
    }


def fingerprint(sample: Sample) -> str:
    """Of the numbers as processed, so that it does not depend on how the file was saved."""
    digest = hashlib.sha256()
    of_kind = ("angles", "starts_segment") if isinstance(sample, Steps) else ("count", "censored")
    for name in ("lengths", *of_kind):
        numbers = np.nan_to_num(getattr(sample, name).astype("<f8"), nan=-np.inf)
        digest.update(name.encode() + numbers.tobytes())
    for name, numbers in sample.covariates.items():
        digest.update(name.encode() + numbers.astype("<f8").tobytes())
    return digest.hexdigest()
