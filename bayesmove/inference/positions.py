"""The sampler's *positions*: changes of variable that make a posterior easier to move over.

Each gives PyMC's unconstrained variables and a log Jacobian, so the posterior stays exact.
"""

from collections.abc import Callable
from functools import cached_property
from math import prod
from typing import Any, Protocol

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from bayesmove.arrays import FloatArray
from bayesmove.problem.layout import split
from bayesmove.problem.problem import Anchors, Graph, Problem
from bayesmove.problem.variables import variables_of
from bayesmove.symbolic import INTERPRETED, Point, Tensor

# Roughly that of any prior, on the scale of a link.
PRIOR_PRECISION = 1 / 9
# The normal scores at which a spread's spline has knots.
SCORES = np.linspace(-7, 7, 29)


class Positions(Protocol):
    """`settings` are inputs that the data decide; `identity` is what the model decides."""

    size: int | None
    settings: list[Tensor]
    identity: Any

    def value_variables(self, position: Tensor) -> tuple[dict[Tensor, Tensor], Tensor]: ...


class Straightened:
    """PyMC's variables in a row, with two kinds of curved ridge made straight on request.

    One is a law's own. The other is that of a mixture whose data need only one state: its vectors
    are *centred* on their weighted means, by a shift that keeps volume.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.variables = problem.smallest(), variables_of(problem)
        self.shapes = {p.name: p.linked_shape for p in problem.layout.parameters}
        self.size: int | None = sum(map(prod, self.shapes.values()))
        self.is_centred, self.is_straight, *anchors = self.settings = list(pt.dscalars(4))
        self.anchors = Anchors(*anchors)
        self.weights = problem.centring_weights(self.variables.graph.point)
        anywhere = {name: pt.tensor(shape=shape) for name, shape in self.shapes.items()}
        self.identity = self.weights, anywhere, self._from_straight(anywhere)

    def _from_straight(self, position: Point) -> tuple[Point, Tensor]:
        # Off, it is given harmless numbers, or its unused gradient could be NaN.
        guarded = {name: part * self.is_straight for name, part in position.items()}
        moved, log_jacobian = self.problem.from_straight(guarded, self.anchors)
        changed = [name for name in moved if moved[name] is not guarded[name]]
        parts = {name: pt.switch(self.is_straight, moved[name], position[name]) for name in changed}
        return position | parts, self.is_straight * log_jacobian

    def value_variables(self, position: Tensor) -> tuple[dict[Tensor, Tensor], Tensor]:
        graph = self.variables.graph
        parts, log_jacobian = self._from_straight(split(self.shapes, position))
        for name, weights in zip(
            self.weights, _at(graph, parts, [*self.weights.values()]), strict=True
        ):
            parts[name] -= self.is_centred * _excess_of_weighted_mean(parts[name], weights)
        return _by_variable(graph, parts), log_jacobian

    @cached_property
    def of_values(self) -> Callable[..., FloatArray]:
        """From rows of values, the scale and the settings. Not finite outside a prior's support."""
        variables, parts = self.variables, {}
        for name, rv in variables.graph.free.items():
            transform = variables.graph.pymc.rvs_to_transforms[rv]
            part = transform.forward(rv, *rv.owner.inputs) if transform else rv
            if name in self.weights:
                part += self.is_centred * _excess_of_weighted_mean(part, self.weights[name])
            parts[name] = part
        straight = self.problem.to_straight(parts, self.anchors)
        row = pt.concatenate(
            [pt.switch(self.is_straight, straight[k], parts[k]).ravel() for k in self.shapes]
        )
        return variables.batched(variables.at_point([row])[0], *self.settings)


def _excess_of_weighted_mean(vector: Tensor, weights: Tensor) -> Tensor:
    return ((weights - 1 / weights.shape[-1]) * vector).sum()


class Whitened:
    """Rows for the population's means, its spreads, and each group, with no funnel between them.

    A funnel arises wherever the width of one parameter's posterior depends on another. So each
    group, and the mean, is measured from where it would lie given the spread, in units of how well
    it would be known. The spread's own posterior has steep walls when groups are few, so it is
    measured by its normal score. The settings come from `Population`, and need only be rough.
    """

    size: int | None = None

    def __init__(self, problem: Problem) -> None:
        self.graph, parameters = variables_of(problem).graph, problem.layout.parameters
        self.means, self.spreads, self.groups = (
            [p for p in parameters if p.role == role] for role in ("plain", "spread", "latent")
        )
        self.n = problem.pooled.layout.n_free
        by_group = pt.matrix(shape=(None, self.n))
        cubics = pt.tensor(shape=(4, len(SCORES) - 3, self.n))
        self.settings = [pt.vector(shape=(self.n,)), by_group, by_group.type(), cubics]
        self.identity = ()

    def value_variables(self, position: Tensor) -> tuple[dict[Tensor, Tensor], Tensor]:
        rough_mean, precisions, shifted_means, cubics = self.settings
        rows = position.reshape((-1, self.n))
        log_spread, slope = _spline(cubics, rows[1])
        parts = self._split(self.spreads, log_spread)
        spread = self._joined([self.graph.point[p.name] for p in self.spreads], parts)

        shrinkage = 1 + spread**2 * precisions
        precision = PRIOR_PRECISION + (precisions / shrinkage).sum(axis=0)
        centre = (
            PRIOR_PRECISION * rough_mean + (shifted_means / shrinkage).sum(axis=0)
        ) / precision
        # A prior that is sampled on some other scale than the link's is left as it is.
        is_linked = np.concatenate([[self._is_linked(p)] * p.n_free for p in self.means])
        mean = pt.switch(is_linked, centre + rows[0] / pt.sqrt(precision), rows[0])
        parts |= self._split(self.means, mean)
        if not is_linked.all():
            mean = self._joined([self.graph.linked[p.name] for p in self.means], parts)

        scores = spread * (shifted_means - precisions * mean) / shrinkage
        parts |= self._split(self.groups, scores + rows[2:] / pt.sqrt(shrinkage))
        log_widths = pt.log(shrinkage).sum() + (pt.log(precision) * is_linked).sum()
        n_groups = {self.graph.pymc.dim_lengths["animal"]: rows.shape[0] - 2}
        return _by_variable(self.graph, parts) | n_groups, pt.log(slope).sum() - log_widths / 2

    def _split(self, parameters: list[Any], flat: Tensor) -> Point:
        return split({p.name: p.linked_shape for p in parameters}, flat)

    def _joined(self, expressions: list[Tensor], parts: Point) -> Tensor:
        return pt.concatenate([x.ravel() for x in _at(self.graph, parts, expressions)])

    def _is_linked(self, parameter: Any) -> bool:
        probe = np.linspace(0.3, 1.7, parameter.n_free).reshape(parameter.linked_shape)
        (linked,) = _at(
            self.graph, {parameter.name: pt.as_tensor(probe)}, [self.graph.linked[parameter.name]]
        )
        return np.allclose(linked.eval(mode=INTERPRETED), probe)


def spline_cubics(knots: FloatArray) -> FloatArray:
    """The pieces of the uniform cubic B-spline on each column of knots: smooth, and as monotone."""
    a, b, c, d = knots[:-3], knots[1:-2], knots[2:-1], knots[3:]
    return np.array(
        [(a + 4 * b + c) / 6, (c - a) / 2, (a - 2 * b + c) / 2, (d - a) / 6 + (b - c) / 2]
    )


def _spline(cubics: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's spline at its score, and the slope. Past the knots it runs straight on."""
    n_pieces, step = len(SCORES) - 3, SCORES[1] - SCORES[0]
    place = (scores - SCORES[1]) / step
    inner = pt.clip(place, 0, n_pieces)
    # Clipped once more as a whole number, so that not even a NaN can index out of bounds.
    piece = pt.clip(inner.astype("int64"), 0, n_pieces - 1)
    coefficients, u = cubics[:, piece, np.arange(cubics.type.shape[-1])], inner - piece
    slope = coefficients[1] + u * (2 * coefficients[2] + 3 * u * coefficients[3])
    return coefficients[0] + u * (coefficients[1] + u * (coefficients[2] + u * coefficients[3])) + (
        place - inner
    ) * slope, slope / step


def _by_variable(graph: Graph, parts: Point) -> dict[Tensor, Tensor]:
    variables = {name: graph.pymc.rvs_to_values[graph.free[name]] for name in parts}
    return {x: pt.specify_shape(parts[name], x.type.shape) for name, x in variables.items()}


def _at(graph: Graph, parts: Point, expressions: list[Tensor]) -> list[Tensor]:
    """Expressions of the free variables, at some of PyMC's unconstrained ones."""
    of_values = graph.pymc.replace_rvs_by_values(expressions) if expressions else []
    return graph_replace(of_values, _by_variable(graph, parts), strict=False) if of_values else []
