"""A candidate as a `pymc.Model`: the one that is sampled, and the one that the user gets."""

from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayesmove.models.observed import add_observed
from bayesmove.models.terms import AnimalEffect
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.parameters import BY_ANIMAL, SPREAD, Parameter
from bayesmove.problem.problem import Graph
from bayesmove.symbolic import Point, Tensor

if TYPE_CHECKING:
    from bayesmove.models.candidate import Candidate


def build_graph(candidate: Candidate) -> Graph:
    """The free variables are the priors' own, so states are sampled in no order.

    A constraint on their order would put a wall between chains wherever two states are close.
    """
    layout, scale = candidate.layout, pytensor.shared(np.array(candidate.extent.scale, float))
    varying = {
        p.name + BY_ANIMAL: (p, t)
        for p in layout.parameters
        for t in p.terms
        if isinstance(t, AnimalEffect)
    }
    joint = candidate.model.lengths[0].joint_prior()
    free: Point = {}
    scaled: Point = {}
    linked: Point = {}
    with pm.Model(coords=layout.dimensions()[1]) as model:
        for parameter in layout.parameters:
            name = parameter.name
            if name in varying:
                shared, effect = varying[name]
                size = (model.dim_lengths["animal"], *shared.linked_shape)
                free[name] = pm.Normal(f"{shared.name}_shift", size=size)
                mean = linked[shared.name] = shared.domain.link.forward(scaled[shared.name])
                linked[name] = effect.linked(shared, mean, scaled[shared.name + SPREAD], free[name])
                scaled[name] = shared.domain.link.backward(linked[name])
            elif name in joint:
                rv, transform = joint[name]
                scaled[name] = free[name] = model.register_rv(
                    rv, f"{name}_free", default_transform=None, transform=transform
                )
            else:
                free[name], scaled[name] = _with_prior(parameter, model)
        point = {p.name: p.domain.unscaled(scaled[p.name], scale) for p in layout.parameters}
        add_observed(candidate, point)

    def to_free(point: Point) -> Point:
        scaled = {p.name: p.domain.scaled(point[p.name], scale) for p in layout.parameters}
        values = {p.name: p.prior.from_parameter(scaled[p.name]) for p in layout.parameters}
        return values | {name: t.scores(shared, scaled) for name, (shared, t) in varying.items()}

    return Graph(model, free, point, linked, to_free, scale)


def _with_prior(parameter: Parameter, model: pm.Model) -> tuple[Tensor, Tensor]:
    """A free variable, and the parameter in units of the reference length."""
    prior = parameter.prior
    free = model.register_rv(prior.distribution(parameter.full_shape), f"{parameter.name}_free")
    value = prior.to_parameter(free)
    if prior.leaves_domain:
        is_possible = parameter.domain.holds(value).all()
        pm.Potential(f"{parameter.name}_domain", pt.switch(is_possible, 0.0, -np.inf))
    return free, value


def with_parameters(graph: Graph, labelling: Labelling) -> pm.Model:
    """The graph's model, with a deterministic for each parameter as it is reported."""
    layout = labelling.layout
    dims = layout.dimensions()[0]
    point = graph.point
    if (layout.pooled or layout).symmetry:
        point = layout.as_point(labelling.relabel(layout.as_values(point)))
    with graph.pymc:
        for name, value in point.items():
            pm.Deterministic(name, value, dims=dims.get(name))
    return graph.pymc
