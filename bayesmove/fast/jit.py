"""Compiling with numba so that code from its disk cache is never stale and never rounds otherwise.

numba has no public hooks for either, so this overrides private ones; `test_jit.py` guards them.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from llvmlite.binding import Linkage
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import is_jitted

_OWN_SOURCE = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
# Known by name only: their insides are not ours to edit. So kernels take `types` from numba.core,
# since what `numba.types` names depends on the order of imports.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy", "scipy"}


class _SealedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # numba links in a weak copy of each callee and optimises it again, which under fastmath
        # changes its rounding. A call then goes to whichever copy the process met first: the
        # original after compiling, this one after loading. A private copy is always the one called.
        # An internal one would keep its symbol, and other code would call it by the wrong ABI.
        for function in self._final_module.functions:
            # numba finds its reference counting by name, and private copies get renamed.
            if function.linkage == Linkage.linkonce_odr and not function.name.startswith("NRT_"):
                function.linkage = Linkage.private
        super()._optimize_final_module()


class Sealed(Compiler):
    """A `pipeline_class` whose machine code does not depend on what else the process holds."""

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.library = _SealedLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _Cache(FunctionCache):
    # Asked at the first call, by when the names that a kernel uses are all defined.
    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(sig, codegen), fingerprint(self._py_func))


def _keep_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    # With no folder to write to, each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)


def _decorator(fastmath: set[str] | bool) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(
            function, nogil=True, error_model="numpy", fastmath=fastmath, pipeline_class=Sealed
        )
        _keep_on_disk(compiled, function)
        return compiled

    return decorate


kernel = _decorator({"contract"})
# May also reorder sums, without which no reduction is vectorised.
summing_kernel = _decorator({"contract", "reassoc", "nsz"})
# Rounds every operation as written.
exact_kernel = _decorator(False)


def callback(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """`cfunc(signature, cache=True)`, as safe as a kernel."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = CFunc(function, (signature.args, signature.return_type), {}, {}, Sealed)
        _keep_on_disk(compiled, function)
        compiled.compile()
        return compiled

    return decorate


def fingerprint(kernel: Callable[..., Any]) -> str:
    """A hash of a kernel and of every kernel, intrinsic and constant that it uses, in any file."""
    return hashlib.sha256(repr([_OWN_SOURCE, *_describe(kernel, (), {})]).encode()).hexdigest()


def _describe(thing: Any, names: tuple[str, ...], seen: dict[Any, int]) -> Iterator[Any]:
    """What decides `thing`'s machine code. `names` are the attributes that its user may read."""
    if isinstance(thing, ModuleType | FunctionType | type):
        home = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""
        key = thing if isinstance(thing, FunctionType) else (thing, names)
        if home.partition(".")[0] in _LIBRARIES:
            yield home, thing.__name__
            return
        if key in seen:
            yield "seen", seen[key]
            return
        seen[key] = len(seen)

    parts: Any = ()
    if is_jitted(thing):
        parts = thing.py_func, thing.targetoptions, repr(thing.locals)
    elif isinstance(thing, FunctionType):
        names = _names(thing.__code__)
        used = {name: thing.__globals__[name] for name in names if name in thing.__globals__}
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        parts = thing.__code__, thing.__defaults__, thing.__kwdefaults__, used, cells
    elif isinstance(thing, CodeType):
        yield thing.co_code, thing.co_exceptiontable, thing.co_names, thing.co_varnames
        parts = thing.co_consts
    elif isinstance(thing, ModuleType | type):
        yield getattr(thing, "_fields", None)
        parts = [(name, vars(thing)[name]) for name in names if name in vars(thing)]
    elif isinstance(thing, set | frozenset):
        # Their order changes from process to process.
        yield sorted(map(repr, thing))
    elif isinstance(thing, tuple | list | dict):
        yield len(thing), getattr(thing, "_fields", None)
        parts = thing.items() if isinstance(thing, dict) else thing
    elif hasattr(thing, "__wrapped__"):  # an intrinsic or a cfunc
        parts = [thing.__wrapped__]
    elif hasattr(thing, "tobytes"):  # an array, whose repr leaves digits out
        yield repr(thing.dtype), thing.shape, thing.tobytes()
    else:
        yield repr(thing)
    for part in parts:
        yield from _describe(part, names, seen)


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(inner, code.co_names)
