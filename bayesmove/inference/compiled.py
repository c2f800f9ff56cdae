"""A model's log density and gradient as one compiled function, shared by all data sets."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pytensor.graph import graph_replace

from bayesmove.arrays import FloatArray
from bayesmove.models.base import Model, Point
from bayesmove.models.data import Data
from bayesmove.models.parameters import Parameter
from bayesmove.models.pymc_model import PymcModel, build_pymc_model
from bayesmove.models.symbolic import INTERPRETED, Tensor, evaluate, leaves, map_arrays

type Density = Callable[[FloatArray], tuple[float, FloatArray]]

_ON, _OFF = np.array(True), np.array(False)
_MOST_COMPILED = 128
_compiled: dict[Hashable, "Compiled"] = {}


@dataclass(frozen=True)
class Compiled:
    """Evaluates a model at *values* or at a *position*.

    Values are all the parameters in one flat vector, in the user's units. A position is the
    vector of PyMC's unconstrained variables, centred as the model asks. One function takes either,
    because compiling costs more than fitting.
    """

    model: Model
    parameters: list[Parameter]
    n_positions: int
    _function: Callable[..., Any]
    _to_positions: Callable[..., FloatArray]

    @property
    def labels(self) -> list[str]:
        return [label for each in self.parameters for label in each.labels]

    def likelihood(self, data: Data) -> Density:
        """The log-likelihood and its gradient, as a function of the values."""
        function, arrays, position = self._function, leaves(data), np.zeros(self.n_positions)

        def density(values: FloatArray) -> tuple[float, FloatArray]:
            loglik, _, gradient, _ = function(_OFF, position, values, *arrays)
            return float(loglik), gradient

        return density

    def posterior(self, data: Data) -> Density:
        """The unnormalised log posterior and its gradient, as a function of the position."""
        function, arrays, values = self._function, leaves(data), np.zeros(len(self.labels))

        def density(position: FloatArray) -> tuple[float, FloatArray]:
            logp, gradient, _, _ = function(_ON, position, values, *arrays)
            return float(logp), gradient

        return density

    def to_values(self, positions: FloatArray, data: Data) -> FloatArray:
        """A row of values for each row of positions. Short data make this quick."""
        arrays, unused = leaves(data), np.zeros(len(self.labels))
        return np.array([self._function(_ON, each, unused, *arrays)[3] for each in positions])

    def to_positions(self, values: FloatArray, scale: float) -> FloatArray:
        """A row of positions for each row of values; not finite outside a prior's support."""
        with np.errstate(all="ignore"):
            return self._to_positions(values, scale)

    def relabel(self, values: FloatArray) -> FloatArray:
        """The values with components in their reported order."""
        if self.model.ordered_by is None:
            return values
        return self.as_values(evaluate(self.model.relabel, self.as_point(values)))

    def as_point(self, values: FloatArray) -> Point:
        return _split(self.parameters, values)

    def as_values(self, point: Point) -> FloatArray:
        parts = [np.asarray(point[each.name], float) for each in self.parameters]
        return np.concatenate(
            [
                p if each.shape else p[..., None]
                for p, each in zip(parts, self.parameters, strict=True)
            ],
            axis=-1,
        )


def compile_model(model: Model, data: Data) -> Compiled:
    """Compile once in a process for each kind of data. PyTensor also keeps the code on disk."""
    key = (model, map_arrays(lambda name, _: name, data))
    if key not in _compiled:
        if len(_compiled) >= _MOST_COMPILED:
            _compiled.clear()
        built = build_pymc_model(model, data)
        parameters = model.parameters(data)
        n_positions = sum(each.n_free for each in parameters)
        function = _compile_density(model, built, parameters)
        _compiled[key] = Compiled(
            model, parameters, n_positions, function, _position_function(model, built, parameters)
        )
    return _compiled[key]


def _compile_density(
    model: Model, built: PymcModel, parameters: list[Parameter]
) -> Callable[..., Any]:
    pymc_model = built.pymc
    is_posterior = pt.scalar("is_posterior", dtype=bool)
    position = pt.vector("position", shape=(sum(each.n_free for each in parameters),))
    values = pt.vector("values", shape=(sum(len(each.labels) for each in parameters),))

    restrictions = [each for each in pymc_model.potentials if each.name != "likelihood"]
    log_prior = pymc_model.logp([*pymc_model.free_RVs, *restrictions])
    sampled = pymc_model.replace_rvs_by_values(list(built.point.values()))
    pieces = _split(parameters, position, [each.n_free for each in parameters])
    uncentred = graph_replace(
        sampled, dict(zip(pymc_model.value_vars, pieces.values(), strict=True))
    )
    for name, weights in model.centring_weights(dict(zip(pieces, uncentred, strict=True))).items():
        pieces[name] -= _lean(pieces[name], weights)
    log_prior, *sampled = graph_replace(
        [log_prior, *sampled], dict(zip(pymc_model.value_vars, pieces.values(), strict=True))
    )
    chosen = pt.switch(is_posterior, pt.concatenate([each.ravel() for each in sampled]), values)
    point = _split(parameters, chosen)
    log_likelihood = graph_replace(
        built.log_likelihood, {built.point[name]: point[name] for name in point}
    )
    logp = log_likelihood + pt.switch(is_posterior, log_prior, 0.0)

    # With the data as inputs, not constants, the code on disk serves every data set.
    shared = leaves(built.data)
    inputs = [each.type() for each in shared]
    outputs = graph_replace(
        [logp, *pytensor.grad(logp, [position, values]), chosen],
        dict(zip(shared, inputs, strict=True)),
        strict=False,
    )
    function = compile_graph(
        [is_posterior, position, values, *inputs], outputs, mode="NUMBA", on_unused_input="ignore"
    )
    # The bare numba function keeps no state, so chains can share it and skip PyTensor's checks.
    bare = function.vm.jit_fn
    # Releasing the GIL lets chains, which are threads, overlap.
    bare.targetoptions["nogil"] = True
    return bare


def _position_function(
    model: Model, built: PymcModel, parameters: list[Parameter]
) -> Callable[..., FloatArray]:
    values, scale = pt.matrix("values"), pt.scalar("scale")
    point = _split(parameters, values)
    weights = model.centring_weights(point)
    columns = []
    for each, free in zip(parameters, built.pymc.free_RVs, strict=True):
        value = point[each.name] * scale if each.domain.per_length else point[each.name]
        value = each.prior.from_parameter(value)
        if (transform := built.pymc.rvs_to_transforms[free]) is not None:
            value = transform.forward(value, *free.owner.inputs)
        if each.name in weights:
            value += _lean(value, weights[each.name])
        columns.append(value.reshape((-1, each.n_free)))
    return pytensor.function(
        [values, scale], pt.concatenate(columns, axis=1), mode=INTERPRETED, on_unused_input="ignore"
    )


def _lean(vector: Tensor, weights: Tensor) -> Tensor:
    """How far a vector's weighted mean lies above its plain mean.

    Shifting by this keeps volume, so it needs no Jacobian. It straightens the narrow, curved
    ridge that a mixture has when the data need only one component.
    """
    return ((weights - 1 / vector.shape[-1]) * vector).sum(axis=-1, keepdims=True)


def _split(parameters: list[Parameter], flat: Tensor, sizes: Sequence[int] = ()) -> Point:
    point, start = {}, 0
    for each, size in zip(parameters, sizes or [len(p.labels) for p in parameters], strict=True):
        point[each.name] = flat[..., start : start + size] if each.shape else flat[..., start]
        start += size
    return point
