"""Densities as machine code, which one compilation makes for all data of a kind."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from nutpie.compile_pymc import CompiledPyMCModel
from pymc.pytensorf import compile as compile_graph
from pytensor.graph import Constant, graph_replace
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import DimShuffle

from bayesmove.arrays import FloatArray
from bayesmove.fast import native
from bayesmove.fast.cache import load_or_build
from bayesmove.fast.digest import Digests
from bayesmove.fast.ops import Unpack, pack
from bayesmove.symbolic import Tensor, interpreter

GROUPS_TYPE, sum_over_groups = pt.dvector, native.sum_over_groups


class Function:
    """`recipe` is an `inference.recipe.Recipe`."""

    def __init__(self, recipe: Any) -> None:
        log_likelihood, hoisted = _hoist(recipe.log_likelihood, recipe.data)
        self._prepare = interpreter(recipe.data, tuple(hoisted.values()))
        packed = [*recipe.settings, *hoisted]

        def build() -> Any:
            block = pt.vector("block")
            arguments, results = recipe.completed(log_likelihood)
            unpacked = Unpack([x.type for x in packed])(block, return_list=True)
            results = graph_replace(results, dict(zip(packed, unpacked, strict=True)), strict=False)
            inputs = [arguments, block]
            return compile_graph(inputs, [results], mode="NUMBA", on_unused_input="ignore")

        self._code = load_or_build(_key(recipe, log_likelihood, packed), build)
        self._address = native.address_of(self._code)

    def bind(self, settings: list[Any], parts: Sequence[tuple[int, list[Any]]]) -> Program:
        """Each part is a sign and arrays for the recipe's data."""
        settings = [np.asarray(setting, float) for setting in settings]
        blocks = [(sign, pack([*settings, *self._prepare(*data)])) for sign, data in parts]
        return Program(native.program(self._address, blocks), self)


@dataclass(frozen=True, eq=False)
class Program:
    vector: FloatArray
    # The vector holds only the address of this code, and would not keep it alive.
    function: Function

    def run(self, arguments: FloatArray) -> FloatArray:
        return native.run(self.vector, arguments)

    def run_many(self, arguments: FloatArray) -> FloatArray:
        return native.run_many(self.vector, arguments)

    def for_nutpie(
        self, template: FloatArray, centre: FloatArray, root: FloatArray, start: Callable[..., Any]
    ) -> Any:
        """The density of a "shift", at the position centre + root @ shift."""
        size = len(centre)
        # nutpie's own compiler takes seconds in every process, so it is handed finished callbacks.
        return CompiledPyMCModel(
            compiled_logp_func=native.whitened_density,
            compiled_expand_func=native.record_draw,
            user_data=native.whitened(self.vector, template, centre, root),
            initial_point_func=start,
            _n_dim=size,
            n_expanded=size,
            shape_info=(["shift"], [slice(size)], [(size,)]),
            _shapes={"shift": (size,)},
            dims={},
            _coords={},
            shared_data={},
            shared_var_keys={},
            logp_func=self,
            expand_func=None,
        )


def group_data(template: FloatArray, programs: Sequence[Program]) -> FloatArray:
    return native.group_programs(template, [program.vector for program in programs])


def _hoist(output: Tensor, data: list[Tensor]) -> tuple[Tensor, dict[Tensor, Tensor]]:
    """The output with an input in place of each part that depends on the data alone, such as log x.

    Those inputs come with their expressions, which need computing only once for each data set.
    """
    fixed, of_data, frontier = set(data), set(data), []
    for node in toposort([output]):
        if all(x in fixed or isinstance(x, Constant) for x in node.inputs):
            fixed.update(node.outputs)
            of_data.update(node.outputs if of_data.intersection(node.inputs) else ())
        else:
            frontier += [x for x in node.inputs if x in of_data]
    inputs: dict[str, Tensor] = {}
    digests, expressions, changes = Digests(data), {}, {}
    for variable in dict.fromkeys(frontier):
        # Adding axes is free, and keeps a scalar known as one.
        is_view = variable.owner and isinstance(variable.owner.op, DimShuffle)
        source = variable.owner.inputs[0] if is_view else variable
        stand_in = inputs.setdefault(digests(source), source.type())
        expressions[stand_in] = source
        changes[variable] = variable.owner.op(stand_in) if is_view else stand_in
    return graph_replace(output, changes, strict=False), expressions


def _key(recipe: Any, log_likelihood: Tensor, packed: list[Tensor]) -> str | None:
    """Changes with anything that the machine code is made from. None if that cannot be known."""
    digests = Digests([*recipe.inputs, *packed])
    graphs = [digests(output) for output in (log_likelihood, *recipe.identity)]
    transforms = [digests.kind_of(transform) for transform in recipe.transforms]
    config = pytensor.config
    flags = config.floatX, config.optimizer, config.optimizer_including, config.optimizer_excluding
    sources = _sources_hash(tuple(inspect.getfile(code) for code in recipe.code))
    return repr((graphs, transforms, flags, sources)) if digests.is_complete else None


@cache
def _sources_hash(others: tuple[str, ...]) -> str:
    sources = [*sorted(Path(__file__).parent.rglob("*.py")), *map(Path, others)]
    versions = [version(name) for name in ("pymc", "pytensor", "numba", "scipy", "numpy")]
    text = b"".join(map(Path.read_bytes, sources)) + repr(versions).encode()
    return hashlib.sha256(text).hexdigest()
