"""Code from numba's disk cache must be fresh, and must round as it did when it was compiled."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from llvmlite.binding import Linkage

from bayesmove.fast import jit

FILES = {
    "constants": "BY_NAME = 1.0\nBY_MODULE = 2.0\n",
    "inner": """
from numba import types
from numba.extending import intrinsic
import constants
from bayesmove.fast.jit import kernel
from constants import BY_NAME

@intrinsic
def number(typing):
    return types.float64(), lambda context, *_: context.get_constant(types.float64, 3.0)

@kernel
def helper():
    return 4.0
@kernel
def by_name():
    return BY_NAME
@kernel
def by_module():
    return constants.BY_MODULE
""",
    "outer": """
from numba import types
import inner
from bayesmove.fast.jit import callback, kernel, summing_kernel
from inner import by_module, by_name, helper, number

@kernel
def a():
    return by_name()
@kernel
def b():
    return by_module()
@summing_kernel
def c():
    return number()
@kernel
def d():
    return defined_later()
@kernel
def defined_later():
    return inner.helper()
@callback(types.float64())
def e():
    return helper()

print(a(), b(), c(), d(), e.ctypes())
print(sum(len(each.stats.cache_hits) for each in (a, b, c, d)) + e.cache_hits)
""",
}


def run(folder: Path, hash_seed: int) -> list[str]:
    """The kernels' results, and how many came from disk."""
    env = os.environ | {
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-B", str(folder / "outer.py")]
    return subprocess.check_output(command, env=env, text=True).splitlines()


def test_edits_in_other_files_take_effect(tmp_path: Path) -> None:
    def edit(name: str, old: str, new: str) -> None:
        path = tmp_path / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))

    for name, source in FILES.items():
        (tmp_path / f"{name}.py").write_text(source)
    assert run(tmp_path, 1) == ["1.0 2.0 3.0 4.0 4.0", "0"]
    assert run(tmp_path, 2) == ["1.0 2.0 3.0 4.0 4.0", "5"]
    edit("constants", "1.0", "5.0")
    edit("constants", "2.0", "6.0")
    assert run(tmp_path, 3)[0] == "5.0 6.0 3.0 4.0 4.0"
    edit("inner", "3.0", "7.0")
    edit("inner", "4.0", "8.0")
    assert run(tmp_path, 4)[0] == "5.0 6.0 7.0 8.0 8.0"


def test_a_kernel_calls_only_its_own_copies() -> None:
    # Functions with no file are not cached, so their code can be inspected.
    names = {"__name__": __name__, "kernel": jit.kernel}
    source = """
@kernel
def halves(x):
    return x[0] if len(x) == 1 else halves(x[: len(x) // 2]) + halves(x[len(x) // 2 :])
@kernel
def caller(x):
    return halves(x)
"""
    exec(source, names)
    caller = names["caller"]
    assert caller(np.ones(5)) == 5
    functions = caller.overloads[caller.signatures[0]].library.get_defined_functions()
    # Recursion keeps the callee from being inlined away.
    assert {each.linkage for each in functions if "halves" in each.name} == {Linkage.private}
