"""A model's log density and gradient as one compiled function, shared by all data sets."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pytensor.graph import graph_replace

from bayesmove.arrays import FloatArray
from bayesmove.inference import native
from bayesmove.inference.shortcut import load_or_build
from bayesmove.models.base import Model
from bayesmove.models.data import Data
from bayesmove.models.layout import Layout, split
from bayesmove.models.parameters import Parameter
from bayesmove.models.pymc_model import PymcModel, build_pymc_model
from bayesmove.models.symbolic import INTERPRETED, Tensor, leaves, map_arrays

type Density = Callable[[FloatArray], tuple[float, FloatArray]]

_MOST_COMPILED = 128
_compiled: dict[Hashable, "Compiled"] = {}


@dataclass(frozen=True, eq=False)
class Posterior:
    """An unnormalised log posterior. Called at a position, it gives its height and gradient."""

    program: FloatArray
    owner: "Compiled"  # also keeps the machine code alive
    first_row: Data

    def __call__(self, position: FloatArray) -> tuple[float, FloatArray]:
        results = native.run_at_positions(
            self.program, position[None].astype(float), native.POSTERIOR
        )[0]
        return float(results[0]), results[1 : 1 + len(position)]

    def at_each(self, positions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The height at each row of positions, -inf where it is undefined, and the values there."""
        results = native.run_at_positions(
            self.program, np.ascontiguousarray(positions), native.HEIGHT_ONLY
        )
        heights = np.where(results[:, 0] < np.inf, results[:, 0], -np.inf)
        return heights, results[:, -len(self.owner.labels) :]

    def with_gradients(self, positions: FloatArray) -> tuple[FloatArray, FloatArray]:
        results = native.run_at_positions(
            self.program, np.ascontiguousarray(positions), native.POSTERIOR
        )
        is_defined = np.isfinite(results[:, : 1 + positions.shape[1]]).all(axis=1)
        gradients = np.where(is_defined[:, None], results[:, 1 : 1 + positions.shape[1]], 0.0)
        return np.where(is_defined, results[:, 0], -np.inf), gradients

    def reported(self, positions: FloatArray) -> FloatArray:
        """The values, with components in order."""
        return self.owner.relabel(self.to_values(positions))

    def to_values(self, positions: FloatArray) -> FloatArray:
        return self.owner.posterior(self.first_row).at_each(positions)[1]

    def to_positions(self, values: FloatArray) -> FloatArray:
        """A row of positions for each row of values; not finite outside a prior's support."""
        with np.errstate(all="ignore"):
            return self.owner.positions_of(
                values, self.first_row.scale, float(self.owner.is_centred)
            )


@dataclass(frozen=True, eq=False)
class Compiled(Layout):
    """Evaluates a model at *values* or at a *position*.

    Values are all the parameters in one flat vector, in the user's units. A position is the
    vector of PyMC's unconstrained variables, centred if `is_centred`. One function takes either,
    because compiling costs more than fitting.
    """

    _function: Callable[..., Any]
    _address: int
    positions_of: Callable[..., FloatArray]
    is_centred: bool = False

    def centred(self, is_centred: bool) -> "Compiled":
        """The same model, with positions that follow its components' weighted mean, or do not.

        That helps where a component is spare, and hinders where the components are distinct.
        """
        return replace(self, is_centred=is_centred)

    def likelihood(self, data: Data) -> Density:
        """The log-likelihood and its gradient, as a function of the values."""
        program, start = self._program([(1, data)]), np.zeros(1 + self.n_free)

        def density(values: FloatArray) -> tuple[float, FloatArray]:
            results = native.run(program, np.concatenate([start, values]))
            return float(results[0]), results[len(start) : -len(values)]

        return density

    def posterior(self, data: Data, *others: tuple[int, Data]) -> Posterior:
        """`others` are more posteriors to add (1) or subtract (-1), in pairs so priors cancel."""
        data = self.model.reads(data)
        first_row = map_arrays(lambda _, array: array[:1] if array.ndim else array, data)
        if data.censored_rows is not None:
            first_row = first_row._replace(censored_rows=data.censored_rows[:0])
        return Posterior(self._program([(1, data), *others]), self, first_row)

    def _program(self, parts: list[tuple[int, Data]]) -> FloatArray:
        packed = [(sign, *_pack(self.model.reads(data), self.is_centred)) for sign, data in parts]
        return native.program(self._address, len(self.labels), packed)


def compile_model(model: Model, data: Data) -> Compiled:
    """Compile once in a process for each kind of data. PyTensor also keeps the code on disk."""
    data = model.reads(data)
    key = (model, repr(map_arrays(lambda _, array: array.ndim, data)))
    if key not in _compiled:
        if len(_compiled) >= _MOST_COMPILED:
            _compiled.clear()
        built = build_pymc_model(model, data)
        parameters = model.parameters(data)
        build = partial(_compile_density, model, built, parameters)
        function, address = load_or_build(model, key[1], build)
        positions_of = _position_function(model, built, parameters)
        _compiled[key] = Compiled(model, parameters, function, address, positions_of)
    return _compiled[key]


def _compile_density(
    model: Model, built: PymcModel, parameters: list[Parameter]
) -> Callable[..., Any]:
    pymc_model = built.pymc
    size, n_values = sum(p.n_free for p in parameters), sum(len(p.labels) for p in parameters)
    numbers, rows = pt.vector("numbers"), pt.matrix("rows")
    arguments = pt.vector("arguments", shape=(1 + size + n_values,))
    is_posterior, position, values = (
        arguments[0] > 0,
        arguments[1 : 1 + size],
        arguments[1 + size :],
    )

    restrictions = [each for each in pymc_model.potentials if each.name != "likelihood"]
    log_prior = pymc_model.logp([*pymc_model.free_RVs, *restrictions])
    sampled = pymc_model.replace_rvs_by_values(list(built.point.values()))
    pieces = split(parameters, position, free=True)
    uncentred = graph_replace(
        sampled, dict(zip(pymc_model.value_vars, pieces.values(), strict=True))
    )
    for name, weights in model.centring_weights(dict(zip(pieces, uncentred, strict=True))).items():
        pieces[name] -= numbers[0] * _lean(pieces[name], weights)
    log_prior, *sampled = graph_replace(
        [log_prior, *sampled], dict(zip(pymc_model.value_vars, pieces.values(), strict=True))
    )
    chosen = pt.switch(is_posterior, pt.concatenate([each.ravel() for each in sampled]), values)
    point = split(parameters, chosen)
    log_likelihood = graph_replace(
        built.log_likelihood, {built.point[name]: point[name] for name in point}
    )
    logp = log_likelihood + pt.switch(is_posterior, log_prior, 0.0)

    # With the data as inputs, not constants, the code on disk serves every data set.
    results = pt.concatenate([logp[None], *pytensor.grad(logp, [position, values]), chosen])
    inputs = _unpack(built.data, numbers[1:], rows)
    inputs[built.data.with_gradients] = arguments[0] < native.HEIGHT_ONLY
    results = graph_replace(results, inputs, strict=False)
    function = compile_graph(
        [arguments, numbers, rows], [results], mode="NUMBA", on_unused_input="ignore"
    )
    # The bare numba function keeps no state, so chains can share it and skip PyTensor's checks.
    return function.vm.jit_fn


def _sorted_leaves(data: Data) -> tuple[list[Tensor], list[Tensor]]:
    """The scalars, and the vectors with an item for each row."""
    found = leaves(data._replace(censored_rows=None, with_gradients=None))
    return [each for each in found if not each.ndim], [each for each in found if each.ndim]


def _pack(data: Data, is_centred: bool) -> tuple[FloatArray, FloatArray]:
    scalars, vectors = _sorted_leaves(data)
    censored = [] if data.censored_rows is None else data.censored_rows
    return np.concatenate([[is_centred], scalars, censored]), np.array(vectors, float)


def _unpack(data: Data, numbers: Tensor, rows: Tensor) -> dict[Tensor, Tensor]:
    scalars, vectors = _sorted_leaves(data)
    unpacked = {each: numbers[i] for i, each in enumerate(scalars)}
    unpacked |= {each: rows[i].astype(each.dtype) for i, each in enumerate(vectors)}
    if data.censored_rows is not None:
        unpacked[data.censored_rows] = numbers[len(scalars) :].astype(data.censored_rows.dtype)
    return unpacked


def _position_function(
    model: Model, built: PymcModel, parameters: list[Parameter]
) -> Callable[..., FloatArray]:
    values, scale, is_centred = pt.matrix("values"), pt.scalar("scale"), pt.scalar("is_centred")
    point = split(parameters, values)
    weights = model.centring_weights(point)
    columns = []
    for each, free in zip(parameters, built.pymc.free_RVs, strict=True):
        value = each.prior.from_parameter(each.domain.scaled(point[each.name], scale))
        if (transform := built.pymc.rvs_to_transforms[free]) is not None:
            value = transform.forward(value, *free.owner.inputs)
        if each.name in weights:
            value += is_centred * _lean(value, weights[each.name])
        columns.append(value.reshape((-1, each.n_free)))
    return pytensor.function(
        [values, scale, is_centred],
        pt.concatenate(columns, axis=1),
        mode=INTERPRETED,
        on_unused_input="ignore",
    )


def _lean(vector: Tensor, weights: Tensor) -> Tensor:
    """How far a vector's weighted mean lies above its plain mean.

    Shifting by this keeps volume, so it needs no Jacobian. It straightens the narrow, curved
    ridge that a mixture has when the data need only one component.
    """
    return ((weights - 1 / vector.shape[-1]) * vector).sum(axis=-1, keepdims=True)
