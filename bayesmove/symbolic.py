"""Running PyTensor formulas on NumPy arrays, so that each density is written only once."""

from collections.abc import Callable, Hashable, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from cachetools import LRUCache
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.compile import SharedVariable
from pytensor.compile.mode import Mode
from pytensor.graph import Variable, graph_inputs, rewrite_graph, vectorize_graph
from pytensor.graph.rewriting.basic import dfs_rewriter

# A PyTensor variable, or an array or number that stands in its place.
type Tensor = Any
# Parameter values by name. Leading axes broadcast against x; a vector's entries come last.
type Point = dict[str, Any]

# NumPy's own loops are as fast on large arrays as compiled ones, and cost nothing to compile.
INTERPRETED = Mode(linker="py", optimizer=None)
_functions: LRUCache[Hashable, Callable[..., Any]] = LRUCache(512)


def namespace(value: Tensor) -> ModuleType:
    """The functions that suit a value: PyTensor's or NumPy's."""
    return pt if isinstance(value, Variable) else np


def map_arrays(function: Callable[[Any], Any], node: Any) -> Any:
    """Apply a function to the arrays in nested dicts and tuples, keeping the nest."""
    if node is None:
        return node
    if isinstance(node, dict):
        return {key: map_arrays(function, item) for key, item in node.items()}
    if hasattr(node, "_make"):
        return node._make(map_arrays(function, item) for item in node)
    if isinstance(node, tuple):
        return tuple(map_arrays(function, item) for item in node)
    return function(node)


def leaves(node: Any) -> list[Any]:
    """The arrays in a nest, in the order in which `map_arrays` visits them."""
    arrays: list[Any] = []
    map_arrays(arrays.append, node)
    return arrays


def interpreter(inputs: Sequence[Tensor], outputs: Any) -> Callable[..., Any]:
    """A function from arrays for the inputs to the nest of outputs."""
    function = pytensor.function(
        list(inputs), leaves(outputs), mode=INTERPRETED, on_unused_input="ignore"
    )

    def run(*arrays: Any) -> Any:
        # Both sides of a switch are computed, and the side not taken may overflow.
        with np.errstate(all="ignore"):
            results = iter(function(*arrays))
        return map_arrays(lambda _: next(results), outputs)

    return run


def evaluate(formula: Callable[..., Any], *arguments: Any) -> Any:
    """Call a formula that takes and returns tensors with arrays instead."""
    arrays = map_arrays(np.asarray, arguments)
    types = map_arrays(lambda x: f"{x.dtype.char}{[size == 1 for size in x.shape]}", arrays)
    # Methods of equal models are the same formula, though Python tells them apart.
    key = (getattr(formula, "__func__", formula), getattr(formula, "__self__", None), repr(types))
    if (function := _functions.get(key)) is None:
        tensors = map_arrays(_placeholder, arrays)
        function = _functions[key] = interpreter(leaves(tensors), formula(*tensors))
    return function(*leaves(arrays))


def _placeholder(array: np.ndarray) -> Tensor:
    return pt.tensor(dtype=array.dtype, shape=[1 if size == 1 else None for size in array.shape])


def frozen(outputs: Sequence[Tensor]) -> list[Tensor]:
    """Graphs of PyMC's or a user's that can be evaluated anywhere, and that nothing can change.

    A parameter out of range gives -inf instead of raising, and shared data become constants.
    """
    checks_to_values = dfs_rewriter(local_check_parameter_to_ninf_switch, ignore_newtrees=True)
    outputs = rewrite_graph(list(outputs), include=(), custom_rewrite=checks_to_values, clone=True)
    shared = [x for x in graph_inputs(outputs) if isinstance(x, SharedVariable)]
    constants = {x: pt.constant(x.get_value()) for x in shared if hasattr(x, "ndim")}
    return vectorize_graph(outputs, constants) if constants else list(outputs)


def as_draws(point: Point) -> Point:
    """One point as a sample of one draw."""
    return {name: np.asarray(value)[None] for name, value in point.items()}


def against_rows(draws: Point) -> Point:
    """Give draws an axis along which rows can broadcast."""
    return {name: values[:, None] for name, values in draws.items()}


def n_draws_in(draws: Point) -> int:
    return len(next(iter(draws.values())))


def thinned(draws: Point, n: int) -> Point:
    """So many of the draws, evenly spaced."""
    chosen = np.linspace(0, n_draws_in(draws) - 1, n).astype(int)
    return {name: values[chosen] for name, values in draws.items()}


def points_in(draws: Point) -> list[Point]:
    return [{name: values[i] for name, values in draws.items()} for i in range(n_draws_in(draws))]
