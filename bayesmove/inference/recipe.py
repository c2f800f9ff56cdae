"""The graph of a problem's log density and gradient, for a backend to compile or interpret.

One function serves the sampler and the optimiser, because compiling costs more than fitting. Its
arguments are three flags, a *position* for the sampler, and *coordinates* for the optimiser. The
flags say whether the position is the one to use, whether the prior counts, and whether gradients
are wanted.
"""

import sys
from types import ModuleType

import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from bayesmove.fast.native import N_FLAGS
from bayesmove.fast.ops import KernelLikelihood
from bayesmove.inference import positions
from bayesmove.problem.layout import split
from bayesmove.problem.problem import Problem
from bayesmove.problem.variables import variables_of
from bayesmove.symbolic import Tensor, leaves, map_arrays


class Recipe:
    """What is cheap to build is built at once, and is enough to know the code by.

    Attributes:
        log_likelihood: In terms of `inputs` and `data`.
        settings: The reference length, and the constants of the sampler's positions.
        identity, transforms, code: The graphs, objects and modules from which the rest is made.
    """

    def __init__(self, problem: Problem, backend: ModuleType) -> None:
        self.layout, self.graph = problem.layout, variables_of(problem).graph
        self.is_hierarchical = problem.is_hierarchical
        self.with_gradients = pt.scalar("with_gradients", dtype="bool")
        if self.is_hierarchical:
            self.positions: positions.Positions = positions.Whitened(problem)
            self.data, by_group = [backend.GROUPS_TYPE()], pt.matrix()
            kernel = KernelLikelihood(backend.sum_over_groups, problem.pooled.layout.n_free)
            self.log_likelihood = kernel(self.with_gradients, by_group, *self.data)[0]
            self.point, self.coordinates, self.searched = {"by_group": by_group}, None, {}
        else:
            self.positions = positions.Straightened(problem)
            data = map_arrays(
                lambda x: pt.tensor(dtype=x.dtype, shape=[None] * x.ndim), problem.smallest().data
            )
            shapes = {p.name: p.shape for p in self.layout.parameters}
            self.point = {name: pt.tensor(name, shape=shape) for name, shape in shapes.items()}
            self.data = leaves(data)
            self.log_likelihood = problem.log_likelihood(self.point, data, self.with_gradients)
            self.coordinates = pt.vector("coordinates", shape=(len(self.layout.labels),))
            linked = split(shapes, self.coordinates)
            self.searched = {
                p.name: p.domain.search_link.backward(linked[p.name])
                for p in self.layout.parameters
            }
        self.scale = pt.scalar("scale")
        self.settings = [self.scale, *self.positions.settings]
        self.inputs = [self.with_gradients, *self.point.values(), *self.graph.free.values()]

    @property
    def identity(self) -> list[Tensor]:
        model, graph = self.graph.pymc, self.graph
        priors = [
            rv.owner.op.make_node(*rv.owner.inputs).outputs[rv.index] for rv in graph.free.values()
        ]
        constrained = [
            transform.backward(model.rvs_to_values[rv], *rv.owner.inputs)
            for rv in graph.free.values()
            if (transform := model.rvs_to_transforms[rv])
        ]
        parts = graph.point, graph.linked, self.searched, self.positions.identity
        return [*priors, *constrained, *model.potentials, *leaves(parts)]

    @property
    def transforms(self) -> list[object]:
        by_variable = self.graph.pymc.rvs_to_transforms
        return [transform for rv in self.graph.free.values() if (transform := by_variable[rv])]

    @property
    def code(self) -> list[object]:
        return [sys.modules[__name__], positions, split]

    def completed(self, log_likelihood: Tensor) -> tuple[Tensor, Tensor]:
        """The arguments, and the results: the log density, its gradient, and the values."""
        model, graph, arguments = self.graph.pymc, self.graph, pt.vector("arguments")
        uses_position, with_prior, with_gradients = (arguments[i] > 0 for i in range(N_FLAGS))
        position = pt.vector("position", shape=(self.positions.size,))
        value_variables, log_jacobian = self.positions.value_variables(position)

        reported = [graph.point[p.name].ravel() for p in self.layout.parameters]
        log_prior = model.logp([*model.free_RVs, *model.potentials])
        outputs = model.replace_rvs_by_values([pt.concatenate(reported), *self._by_group()])
        log_prior, values, *by_group = graph_replace(
            [log_prior, *outputs], value_variables, strict=False
        )
        if self.is_hierarchical:
            point, varying = {"by_group": by_group[0]}, {position: arguments[N_FLAGS:]}
        else:
            searched = pt.concatenate(
                [self.searched[p.name].ravel() for p in self.layout.parameters]
            )
            values = pt.switch(uses_position, values, searched)
            point, end = self.layout.as_point(values), N_FLAGS + (self.positions.size or 0)
            varying = {position: arguments[N_FLAGS:end], self.coordinates: arguments[end:]}
        changes = {
            self.point[name]: pt.specify_shape(point[name], self.point[name].type.shape)
            for name in point
        }
        changes[self.with_gradients] = with_gradients
        log_density = graph_replace(log_likelihood, changes, strict=False)
        log_density += pt.switch(with_prior, log_prior + log_jacobian, 0.0)
        gradients = pytensor.grad(log_density, list(varying))
        results = pt.concatenate([log_density[None], *gradients, values])
        changes = {x: pt.specify_shape(part, x.type.shape) for x, part in varying.items()}
        return arguments, graph_replace(results, changes | {graph.scale: self.scale}, strict=False)

    def _by_group(self) -> list[Tensor]:
        """If there are groups, a matrix with a row of each one's values on the links' scale."""
        of_animals = [self.graph.linked[p.name] for p in self.layout.parameters if p.animals]
        columns = [x.reshape((x.shape[0], -1)) for x in of_animals]
        return [pt.concatenate(columns, axis=1)] if columns else []
