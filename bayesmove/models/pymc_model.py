"""A model and its data as a `pymc.Model`."""

from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.models.base import Model, Point
from bayesmove.models.data import Data
from bayesmove.models.symbolic import Tensor, map_arrays

# ArviZ uses "component" for a dimension of its own.
COMPONENT = "component_number"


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
    shape = max(each.shape for each in parameters)
    coords = {COMPONENT: range(*shape)} if shape else {}
    with pm.Model(coords=coords) as pymc_model:
        data = map_arrays(pm.Data, arrays)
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
        for name, value in model.relabel(point).items():
            pm.Deterministic(name, value, dims=COMPONENT if value.ndim else None)
    return PymcModel(pymc_model, data, point, log_likelihood)
