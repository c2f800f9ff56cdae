"""A model and its data as a `pymc.Model`."""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.models.base import Model, Point
from bayesmove.models.data import Data
from bayesmove.models.layout import Layout
from bayesmove.models.pooling import OWN, SPREAD, ByAnimal
from bayesmove.models.symbolic import Tensor, map_arrays
from bayesmove.observations.observations import Observations

# ArviZ uses "component" for a dimension of its own.
_AXES = ("component_number", "next_state")


class PymcModel(NamedTuple):
    """A `pymc.Model`, with handles on the parts of its graph."""

    pymc: pm.Model
    data: Data  # the pm.Data variables
    point: Point  # the parameters in the user's units, before components are numbered
    log_likelihood: Tensor


def build_pymc_model(model: Model, arrays: Data) -> PymcModel:
    """The free variables are the priors' own. Deterministics hold the parameters as reported.

    Components are sampled in no order and numbered afterwards. A constraint on their order would
    put a wall between chains wherever two rates are close but the turns differ.
    """
    parameters = model.parameters(arrays)
    layout = Layout(model, parameters)
    dims, coords = dimensions(layout)
    with pm.Model(coords=coords) as pymc_model:
        data = map_arrays(lambda name, array: pm.Data(f"{name}_data", array), arrays)
        point = {}
        for each in parameters:
            free = pymc_model.register_rv(each.prior.distribution(each.shape), f"{each.name}_free")
            value = each.prior.to_parameter(free)
            point[each.name] = each.domain.unscaled(value, data.scale)
            if each.name in dict(model.priors):
                is_possible = each.domain.holds(value).all()
                pm.Potential(f"{each.name}_domain", pt.switch(is_possible, 0.0, -np.inf))
        log_likelihood = model.log_likelihood(point, data)
        pm.Potential("likelihood", log_likelihood.copy())
        for name, value in layout.as_point(layout.relabel(layout.as_values(point, pt), pt)).items():
            pm.Deterministic(name, value, dims=dims.get(name))
    return PymcModel(pymc_model, data, point, log_likelihood)


def build_by_animal(model: ByAnimal, observations: Observations) -> pm.Model:
    """The same for parameters of each animal's own. Components are left in the order sampled."""
    data, n_animals = Data.of(observations, slice(1)), len(model.animals)
    dims, coords = dimensions(Layout(model, model.parameters(data)))
    with pm.Model(coords=coords) as pymc_model:
        point = {}
        for each in model.base.parameters(data):
            name, shape = each.name, (n_animals,) * (not model.is_partial) + each.shape
            free = own = pymc_model.register_rv(each.prior.distribution(shape), f"{name}_free")
            if model.is_partial:
                value = each.domain.unscaled(each.prior.to_parameter(free), data.scale)
                pm.Deterministic(name, value, dims=dims.get(name))
                spread = pm.HalfNormal(name + SPREAD, 1, dims=dims.get(name + SPREAD))
                shift = pm.Normal(f"{name}_shift", shape=(n_animals, *each.free_shape))
                shift, link = (
                    shift * spread.reshape(each.free_shape),
                    pymc_model.rvs_to_transforms[free],
                )
                inputs = free.owner.inputs
                own = (
                    link.backward(link.forward(free, *inputs) + shift, *inputs)
                    if link
                    else free + shift
                )
            value = each.domain.unscaled(each.prior.to_parameter(own), data.scale)
            point[name + OWN] = pm.Deterministic(name + OWN, value, dims=dims[name + OWN])
        terms = []
        for animal, rows in enumerate(observations.animal_rows.values()):
            arrays = map_arrays(lambda _, x: pt.as_tensor(x), Data.of(observations.rows(rows)))
            terms.append(model.base.log_likelihood(model.of_animal(point, animal), arrays))
        pm.Potential("likelihood", pt.sum(terms))
    return pymc_model


def dimensions(layout: Layout) -> tuple[dict[str, list[str]], dict[str, list[Any]]]:
    """The dimensions of each parameter that has any, and their coordinates."""
    dims: dict[str, list[str]] = {}
    coords: dict[str, list[Any]] = {}
    for each in layout.parameters:
        shape = each.shape[each.is_individual :]
        if each.states:
            own = {f"{each.name}_of": [",".join(map(str, entry)) for entry in each.states]}
        else:
            own = {name: list(range(n)) for name, n in zip(_AXES, shape, strict=False)}  # type: ignore[arg-type]
        if each.is_individual:
            own = {"animal": list(layout.model.animals)} | own
        coords |= own
        if own:
            dims[each.name] = list(own)
    return dims, coords
