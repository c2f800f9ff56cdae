"""Loading a model's machine code without first rebuilding its graph.

PyTensor keys its disk cache on the optimised graph, and optimising takes a second a model in every
process. The same cache is keyed here on what the graph is made from.
"""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from pytensor import config
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit

from bayesmove.fast.jit import Sealed
from bayesmove.fast.native import ARGUMENTS


def load_or_build(key: str | None, build: Callable[[], Any]) -> Any:
    """The PyTensor function that `build` gives, as a numba function of the common signature.

    `build` is called only if `key` is None or is not on disk.
    """
    if key is not None:
        return _compile(key, lambda: build().vm.jit_fn.py_func)
    function = build().vm.jit_fn.py_func
    # PyTensor's own key for the optimised graph, if it has one, still saves compiling.
    return _compile(CACHED_SRC_FUNCTIONS.get(function), lambda: function)


def _compile(key: str | None, get_function: Callable[[], Callable[..., Any]]) -> Any:
    class OnDemand(Sealed):
        # numba comes here only if the code is not on disk, and is then given the real function.
        def compile_extra(self, func: Callable[..., Any]) -> Any:
            return super().compile_extra(_unwrapped(get_function()))

    lock: AbstractContextManager[Any] = nullcontext()
    digest = None
    if key is not None and config.numba__cache:
        digest = hashlib.sha256(repr((key, config.numba__fastmath)).encode()).hexdigest()
        # Workers start together: one compiles, and the rest load its code.
        lock = FileLock(Path(config.base_compiledir) / "bayesmove" / f"{digest}.lock")
    source = "def density(arguments, data): pass"
    names = {"__name__": __name__}
    stand_in = compile_numba_function_src(source, "density", names, cache_key=digest)
    density = numba_njit(stand_in, final_function=True, cache=bool(digest), pipeline_class=OnDemand)
    with lock:
        density.compile(ARGUMENTS)
    return density


def _unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    """PyTensor wraps a function that it can cache, and the wrapper would compile it all again."""
    inner = function.__globals__.get("jitable_func")
    return function if inner is None else inner.py_func
