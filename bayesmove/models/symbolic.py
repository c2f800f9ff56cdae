"""Running PyTensor formulas on NumPy arrays, so that each density is written only once."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode

# A PyTensor variable, or an array or number that stands in its place.
type Tensor = Any

# NumPy's own loops are as fast on large arrays as compiled ones, and cost nothing to compile.
INTERPRETED = Mode(linker="py", optimizer=None)
_MOST_FUNCTIONS = 512
_functions: dict[Hashable, tuple[Callable[..., Any], Any]] = {}


def map_arrays(function: Callable[[str, Any], Any], node: Any, name: str = "") -> Any:
    """Apply `function(name, array)` to the arrays in nested dicts and tuples, keeping the nest."""
    if node is None or isinstance(node, str):
        return node
    if isinstance(node, dict):
        return {key: map_arrays(function, item, key) for key, item in node.items()}
    if hasattr(node, "_asdict"):
        return type(node)(**map_arrays(function, node._asdict()))
    if isinstance(node, tuple):
        return tuple(map_arrays(function, item) for item in node)
    return function(name, node)


def leaves(node: Any) -> list[Any]:
    """The arrays in a nest, in the order in which `map_arrays` visits them."""
    found: list[Any] = []
    map_arrays(lambda _, array: found.append(array), node)
    return found


def evaluate(formula: Callable[..., Any], *arguments: Any) -> Any:
    """Call a formula that takes and returns tensors with arrays instead."""
    arrays = map_arrays(lambda _, array: np.asarray(array), arguments)
    types = map_arrays(lambda _, array: _tensor_type(array), arrays)
    # Methods of equal models are the same formula, though Python tells them apart.
    key = (getattr(formula, "__func__", formula), getattr(formula, "__self__", None), repr(types))
    if key not in _functions:
        if len(_functions) >= _MOST_FUNCTIONS:
            _functions.clear()
        tensors = map_arrays(lambda _, tensor_type: tensor_type(), types)
        outputs = formula(*tensors)
        function = pytensor.function(
            leaves(tensors), leaves(outputs), mode=INTERPRETED, on_unused_input="ignore"
        )
        _functions[key] = function, outputs
    function, outputs = _functions[key]
    # Both sides of a switch are computed, and the side not taken may overflow.
    with np.errstate(all="ignore"):
        results = iter(function(*leaves(arrays)))
    return map_arrays(lambda *_: next(results), outputs)


def _tensor_type(array: np.ndarray) -> Any:
    return pt.TensorType(array.dtype, [1 if size == 1 else None for size in array.shape])
