"""A PyMC distribution in words, as its user would write it and with nothing rounded away."""

import zlib
from collections.abc import Collection

import numpy as np
import pymc as pm
from pymc.distributions.truncated import TruncatedRV
from pymc.logprob.abstract import MeasurableOp
from pymc.printing import str_for_dist
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import DimShuffle

from bayesmove.symbolic import INTERPRETED, Tensor

# PyMC takes a rate here, and keeps its reciprocal.
_RATE_AT = {"Gamma": 1, "Exponential": 0}
# These keep other arguments than they are given.
_REARRANGED = ("CustomDist", "Rice", "AsymmetricLaplace", "Triangular")
_MOST_SHOWN = 8


def distribution_text(distribution: Tensor, named: Collection[Tensor] = ()) -> str:
    """Such as Gamma(2, 0.01). What cannot be written out has a digest, which tells it apart."""
    node = distribution.owner
    if isinstance(node.op, TruncatedRV):
        *inputs, lower, upper = node.inputs
        whole = distribution_text(node.op.base_rv_op.make_node(*inputs).default_output(), named)
        return f"Truncated({whole}, {_argument(lower, named)}, {_argument(upper, named)})"
    name = str_for_dist(distribution, include_params=False).split("~")[-1].strip()
    is_known = hasattr(pm, name) and name not in _REARRANGED
    arguments = [
        _argument(variable, named, is_scale=_RATE_AT.get(name) == i)
        for i, variable in enumerate(node.op.dist_params(node) if is_known else ())
    ]
    if name == "HalfNormal":
        del arguments[0]
    text = f"{name}({', '.join(arguments)})"
    return text if is_known and "…" not in text else text + _digest(distribution)


def _digest(distribution: Tensor) -> str:
    try:
        draws = np.ravel(pm.draw(distribution, 20, random_seed=0, mode=INTERPRETED))
    except NotImplementedError:
        return ""
    return f" [{zlib.crc32(' '.join(f'{draw:.9g}' for draw in draws).encode()):08x}]"


def _is_plain(variable: Tensor, named: Collection[Tensor]) -> bool:
    is_reshaped = variable.owner and isinstance(variable.owner.op, DimShuffle)
    return variable in named or (is_reshaped and variable.owner.inputs[0] in named)


def _argument(variable: Tensor, named: Collection[Tensor], is_scale: bool = False) -> str:
    is_random = [
        node
        for node in ancestors([variable], named)
        if node in named or (node.owner and isinstance(node.owner.op, MeasurableOp))
    ]
    if names := sorted({str(node.name) for node in is_random if node in named}):
        return names[0] if _is_plain(variable, named) and not is_scale else f"f({', '.join(names)})"
    if is_random:
        return distribution_text(variable, named) if is_random[0] is variable else "…"
    values = np.asarray(variable.eval(mode=INTERPRETED), float).ravel()
    shown = [f"{value:.12g}" for value in (1 / values if is_scale else values)[:_MOST_SHOWN]]
    return (
        shown[0]
        if len(shown) == 1
        else f"[{', '.join(shown + ['…'] * (len(values) > _MOST_SHOWN))}]"
    )
