"""Hashes of graphs, which are equal only if the graphs compute the same thing."""

import hashlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from pytensor.graph import Constant, Op
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import toposort
from pytensor.scalar import ScalarOp
from pytensor.tensor.type_other import NoneTypeT

from bayesmove.symbolic import Tensor

# Their code is pinned by a version, or by the hash of this folder.
_TRUSTED = ("pytensor.", "pymc.", "bayesmove.fast.")


class Digests:
    """Call it on a variable. Inputs are told apart by the order in which they are met.

    `is_complete` turns False on meeting code that no hash can vouch for, such as a user's own Op.
    """

    def __init__(self, inputs: Sequence[Tensor] = ()) -> None:
        self.is_complete = True
        self._known: dict[Tensor, str] = {}
        self._n_inputs = 0
        for variable in inputs:
            self._add_input(variable)

    def __call__(self, variable: Tensor) -> str:
        for node in toposort([variable], blockers=self._known):
            text = self.describe(node.op), [self._leaf(x) for x in node.inputs]
            for i, output in enumerate(node.outputs):
                self._known[output] = _hash(text, i, output.type)
        return self._leaf(variable)

    def _leaf(self, variable: Tensor) -> str:
        if variable not in self._known:
            if isinstance(variable.type, NoneTypeT):
                # Its type prints as an address, which differs in every process.
                self._known[variable] = _hash(None)
            elif isinstance(variable, Constant):
                self._known[variable] = _hash(variable.type, self.describe(variable.data))
            else:
                self._add_input(variable)
        return self._known[variable]

    def _add_input(self, variable: Tensor) -> None:
        self._n_inputs += 1
        self._known[variable] = _hash(variable.type, self._n_inputs)

    def describe(self, thing: Any) -> Any:
        if isinstance(thing, tuple | list):
            return [self.describe(item) for item in thing]
        if isinstance(thing, np.ndarray):
            return thing.dtype.str, thing.shape, hashlib.sha256(thing.tobytes()).hexdigest()
        if not isinstance(thing, Op):
            return repr(thing)
        parts = [self.kind_of(thing), *(getattr(thing, p) for p in getattr(thing, "__props__", ()))]
        if isinstance(thing, HasInnerGraph):
            inner = Digests(thing.inner_inputs)
            parts += map(inner, thing.inner_outputs)
            self.is_complete &= inner.is_complete
        elif not (hasattr(thing, "__props__") or isinstance(thing, ScalarOp)):
            parts.append(self._unknown(thing))
        return self.describe(parts)

    def kind_of(self, thing: object) -> str:
        kind = type(thing)
        is_importable = getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
        if is_importable and kind.__module__.startswith(_TRUSTED):
            return f"{kind.__module__}.{kind.__name__}"
        return self._unknown(thing)

    def _unknown(self, thing: object) -> str:
        self.is_complete = False
        return str(id(thing))


def _hash(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
