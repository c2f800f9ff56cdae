"""Loading a built-in model's machine code without first rebuilding its graph.

PyTensor keys its disk cache on the optimised graph, and optimising takes a second a model in every
process. The same cache is keyed here on everything that the graph is made from.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core.errors import TypingError
from pytensor import config
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit

from bayesmove.inference.native import address_of
from bayesmove.models.base import Model

_PACKAGE = Path(__file__).parents[1]


def load_or_build(model: Model, kind_of_data: object, build: Callable[[], Any]) -> tuple[Any, int]:
    """The numba function that `build` would give, and its address."""
    if model.priors or model.users_own or not config.numba__cache:
        function = build()
        return function, address_of(function)
    key = repr((_fingerprint(), model.name, kind_of_data, config.floatX, config.numba__fastmath))
    names: dict[str, Any] = {"__name__": __name__}
    source = "def density(*args): return jitable_func(*args)"
    digest = hashlib.sha256(key.encode()).hexdigest()
    wrapper = compile_numba_function_src(source, "density", names, cache_key=digest)

    def load() -> tuple[Any, int]:
        function = numba_njit(wrapper, final_function=True, cache=True)
        return function, address_of(function)

    # Workers start together: one compiles, and the rest load its code.
    with FileLock(Path(config.base_compiledir) / "bayesmove" / f"{digest}.lock"):
        try:
            return load()
        except TypingError:
            # Not on disk, so numba tried to compile it. PyTensor's wrapper has the missing name.
            names["jitable_func"] = build().py_func.__globals__["jitable_func"]
            return load()


@cache
def _fingerprint() -> str:
    sources = [*sorted(_PACKAGE.glob("models/*.py")), *sorted(_PACKAGE.glob("inference/*.py"))]
    versions = [version(name) for name in ("pymc", "pytensor", "numba", "scipy", "numpy")]
    return hashlib.sha256(
        b"".join(map(Path.read_bytes, sources)) + repr(versions).encode()
    ).hexdigest()
