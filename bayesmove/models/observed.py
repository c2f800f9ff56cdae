"""The observed variables of a candidate's PyMC model: one for each stream, all drawn together."""

from collections.abc import Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.abstract import MeasurableOp, _logprob
from pytensor.graph import Apply
from pytensor.tensor.random.op import RNGConsumerOp

from bayesmove.errors import InputError
from bayesmove.fast.ops import InPython
from bayesmove.models.predictions import recorded, simulate
from bayesmove.symbolic import Point, Tensor, map_arrays

if TYPE_CHECKING:
    from bayesmove.models.candidate import Candidate

# PyMC takes no counts, and so holds every observation.
_MOST_OBSERVATIONS = 50_000_000


class Observed(MeasurableOp, RNGConsumerOp, InPython):
    """From a generator and the parameters, the next generator and each stream's scored values.

    A value's log density is given all earlier rows and the row's earlier streams, so the terms of
    all the variables sum to the log-likelihood.
    """

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.names = [parameter.name for parameter in candidate.layout.parameters]
        streams = candidate.observations.streams.items()
        self.rows = {name: np.flatnonzero(stream.is_scored) for name, stream in streams}
        self._print_name = (candidate.model.name, r"\operatorname{bayesmove}")

    def make_node(self, rng: Tensor, *parameters: Tensor) -> Apply:
        streams = [pt.vector(shape=(len(rows),)) for rows in self.rows.values()]
        return Apply(self, [rng, *parameters], [rng.type(), *streams])

    def update(self, node: Apply) -> dict[Tensor, Tensor]:
        return {node.inputs[0]: node.outputs[0]}

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        rng = outputs[0][0] = deepcopy(inputs[0])
        point = dict(zip(self.names, map(np.array, inputs[1:]), strict=True))
        drawn = recorded(simulate(self.candidate, point, rng), self.candidate.observations, rng)
        for output, (name, rows) in zip(outputs[1:], self.rows.items(), strict=True):
            output[0] = drawn[name][rows]


@_logprob.register(Observed)
def _log_terms(
    op: Observed, values: Sequence[Tensor], _: Tensor, *inputs: Tensor, **__: Any
) -> Any:
    candidate, whole = op.candidate, op.candidate.data.streams
    in_rows = {
        name: pt.as_tensor(whole[name].values)[rows].set(value)
        for (name, rows), value in zip(op.rows.items(), values, strict=True)
    }
    runs = []
    for rows, run, point in candidate.runs(dict(zip(op.names, inputs, strict=True))):
        data = map_arrays(pt.as_tensor, run.data)
        streams = {name: s._replace(values=in_rows[name][rows]) for name, s in data.streams.items()}
        runs.append(run.likelihood.by_stream(point, data._replace(streams=streams)))
    by_stream = zip(zip(*runs, strict=True), op.rows.values(), strict=True)
    return [pt.concatenate(parts)[rows] for parts, rows in by_stream]


def variable_names(candidate: Candidate) -> dict[str, str]:
    """By stream. A user's parameter may have taken a stream's name."""
    taken = {parameter.name for parameter in candidate.layout.parameters}
    return {s: f"{s}_observed" if s in taken else s for s in candidate.observations.streams}


def one_a_row(candidate: Candidate) -> Candidate:
    if (n := candidate.observations.count.sum()) > _MOST_OBSERVATIONS:
        raise InputError(
            f"PyMC and ArviZ would hold all {n:,.0f} observations one by one, and the limit is "
            f"{_MOST_OBSERVATIONS:,}. Use bm.distribution(...).to_pymc, which takes counts."
        )
    return candidate.on(candidate.observations.one_a_row())


def add_observed(candidate: Candidate, point: Point) -> None:
    """Add them to the PyMC model whose `with` block is open."""
    model, op = pm.modelcontext(None), Observed(one_a_row(candidate))
    _, *variables = op(pytensor.shared(np.random.default_rng()), *(point[n] for n in op.names))
    for (stream, name), variable in zip(variable_names(candidate).items(), variables, strict=True):
        rows = op.rows[stream]
        model.add_coord(f"{stream}_row", rows)
        observed = op.candidate.observations.streams[stream].values[rows]
        model.register_rv(variable, name, observed=observed, dims=[f"{stream}_row"])
