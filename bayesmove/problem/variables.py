"""From reported values to a PyMC model's free variables and their prior, for many draws at once."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from cachetools import LRUCache
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph import ancestors, vectorize_graph

from bayesmove.arrays import FloatArray
from bayesmove.problem.problem import Problem
from bayesmove.symbolic import INTERPRETED, Point, Tensor, frozen, interpreter, leaves, map_arrays


class Variables:
    """Get one from `variables_of`. Its functions take rows of values, and the reference length."""

    def __init__(self, problem: Problem) -> None:
        self.layout, self.graph = problem.layout, problem.smallest().graph()
        self._values = pt.vector(shape=(len(self.layout.labels),))
        self.point = self.layout.as_point(self._values)

    @cached_property
    def free(self) -> Point:
        return self.graph.to_free(self.point)

    def at_point(self, outputs: list[Tensor]) -> list[Tensor]:
        """Expressions with `free` in place of any random variables in them."""
        known = {rv: self.free[name] for name, rv in self.graph.free.items()}
        return vectorize_graph(outputs, known)

    def batched(self, outputs: Any, *others: Tensor) -> Callable[..., Any]:
        """A function for a nest of expressions of `point`, and of any other inputs."""
        rows, scale = pt.matrix(shape=(None, len(self.layout.labels))), pt.scalar()
        changes = {self._values: rows, self.graph.scale: scale}
        results = iter(vectorize_graph(leaves(outputs), changes))
        return interpreter([rows, scale, *others], map_arrays(lambda _: next(results), outputs))

    @cached_property
    def free_values(self) -> Callable[[FloatArray, float], Point]:
        """By the name that PyMC has for each."""
        return self.batched({rv.name: self.free[name] for name, rv in self.graph.free.items()})

    @cached_property
    def log_prior(self) -> Callable[[FloatArray, float], FloatArray]:
        """Of all that is not latent, as a density of the free variables."""
        names = [p.name for p in self.layout.parameters if p.role != "latent"]
        values = {rv: rv.type() for rv in self.graph.free.values()}
        free = [self.graph.free[name] for name in names]
        total = sum(pm.logp(rv, values[rv], warn_rvs=False).sum() for rv in free)
        (total,) = frozen(vectorize_graph([total], values))
        known = {values[rv]: self.free[name] for name, rv in self.graph.free.items()}
        return self.batched(vectorize_graph(total, known))

    def draw_prior(self, n: int, scale: float, rng: np.random.Generator) -> FloatArray:
        """Rows of values, with states in no order."""
        outputs = vectorize_graph(
            [*self.graph.point.values(), *self.graph.free.values()],
            {self.graph.scale: pt.constant(scale, dtype="float64")},
        )
        n_parameters = len(self.graph.point)
        drawn = draw_jointly(outputs[n_parameters:], outputs[:n_parameters], n, rng)
        return self.layout.as_values(dict(zip(self.graph.point, drawn, strict=True)))


def draw_jointly(
    variables: list[Tensor], outputs: list[Tensor], n: int, rng: np.random.Generator
) -> list[FloatArray]:
    """So many draws of expressions of some random variables, in one pass of the interpreter."""
    roots = [rv for rv in variables if not set(ancestors(rv.owner.inputs)) & set(variables)]
    many = vectorize_graph(outputs, {rv: change_dist_size(rv, n, expand=True) for rv in roots})
    with np.errstate(over="ignore"):
        return pm.draw(many, random_seed=rng, mode=INTERPRETED)


_built: LRUCache[Hashable, Variables] = LRUCache(128)


def variables_of(problem: Problem) -> Variables:
    if problem.key not in _built:
        _built[problem.key] = Variables(problem)
    return _built[problem.key]
