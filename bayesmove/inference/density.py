"""A problem's log-likelihood and log posterior, with their gradients."""

import os
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from cachetools import LRUCache

from bayesmove.arrays import FloatArray
from bayesmove.fast import backend as fast
from bayesmove.inference import plain
from bayesmove.inference.recipe import N_FLAGS, Recipe
from bayesmove.problem.problem import Problem
from bayesmove.symbolic import leaves

type LogDensity = Callable[[FloatArray], tuple[float, FloatArray]]

_compiled: LRUCache[Hashable, tuple[Any, Any]] = LRUCache(128)
# Positions that are PyMC's own variables, and so for default priors on the scale of the links.
_ON_LINKS = (0.0, 0.0, 0.0, 0.0)


def _backend() -> ModuleType:
    return plain if os.environ.get("BAYESMOVE_PLAIN") == "1" else fast


def _function(problem: Problem) -> tuple[Any, Any]:
    """The function and its positions, made once in a process for each kind of problem."""
    key = (problem.key, _backend())
    if key not in _compiled:
        recipe = Recipe(problem, _backend())
        _compiled[key] = _backend().Function(recipe), recipe.positions
    return _compiled[key]


def log_likelihood(problem: Problem) -> LogDensity:
    """As a function of *coordinates*: each value on its domain's `search_link`."""
    function, positions = _function(problem)
    program = function.bind([problem.extent.scale, *_ON_LINKS], [(1, leaves(problem.data))])
    start = 1 + positions.size
    head = np.concatenate([[0, 0, 1], np.zeros(positions.size)])

    def density(coordinates: FloatArray) -> tuple[float, FloatArray]:
        results = program.run(np.concatenate([head, coordinates]))
        return float(results[0]), results[start : start + len(coordinates)]

    return density


class Posterior:
    """An unnormalised log posterior. Called at a position, it gives that and its gradient.

    Args:
        others: More posteriors to add (1) or subtract (-1), in pairs so that their priors cancel.
        settings: Those of the problem's positions. By default they straighten a law's ridge.
        with_prior: False leaves the likelihood alone, still as a function of the position.
    """

    def __init__(
        self,
        problem: Problem,
        others: Sequence[tuple[int, Problem]] = (),
        settings: Sequence[Any] | None = None,
        with_prior: bool = True,
    ) -> None:
        self.problem, self.n_values = problem, len(problem.layout.labels)
        self.settings = settings = straightening(problem) if settings is None else settings
        function, self._positions = _function(problem)
        self.size = sum(parameter.n_free for parameter in problem.layout.parameters)
        n_coordinates = 0 if problem.is_hierarchical else self.n_values
        self.template = np.concatenate([[1, with_prior, 1], np.zeros(self.size + n_coordinates)])
        # A program knows its groups' code only by address, so they are held here.
        self._groups = [on_links(g.problem, with_prior=False) for g in problem.groups.values()]
        parts = [(sign, leaves(part.data)) for sign, part in [(1, problem), *others]]
        if self._groups:
            programs = [group.program for group in self._groups]
            parts = [(1, [_backend().group_data(self._groups[0].template, programs)])]
        self.program: Any = function.bind([problem.extent.scale, *settings], parts)

    def __call__(self, position: FloatArray) -> tuple[float, FloatArray]:
        arguments = self.template.copy()
        arguments[N_FLAGS : N_FLAGS + self.size] = position
        results = self.program.run(arguments)
        return float(results[0]), results[1 : 1 + self.size]

    def _run(self, positions: FloatArray, with_gradients: bool) -> FloatArray:
        arguments = np.tile(self.template, (len(positions), 1))
        arguments[:, N_FLAGS - 1] = with_gradients
        arguments[:, N_FLAGS : N_FLAGS + self.size] = positions
        return self.program.run_many(arguments)

    def at_each(self, positions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log density at each row of positions, -inf where it is undefined, and the values."""
        results = self._run(positions, with_gradients=False)
        log_densities = np.where(results[:, 0] < np.inf, results[:, 0], -np.inf)
        return log_densities, results[:, -self.n_values :]

    def with_gradients(self, positions: FloatArray) -> tuple[FloatArray, FloatArray]:
        results = self._run(positions, with_gradients=True)[:, : 1 + self.size]
        is_defined = np.isfinite(results).all(axis=1)
        gradients = np.where(is_defined[:, None], results[:, 1:], 0.0)
        return np.where(is_defined, results[:, 0], -np.inf), gradients

    def to_values(self, positions: FloatArray) -> FloatArray:
        return self._on_few_rows.at_each(positions)[1]

    def to_positions(self, values: FloatArray) -> FloatArray:
        """A row of positions for each row of values; not finite outside a prior's support."""
        return self._positions.of_values(values, self.problem.extent.scale, *self.settings)

    @cached_property
    def _on_few_rows(self) -> Posterior:
        return Posterior(self.problem.smallest(), settings=self.settings)


def straightening(problem: Problem, *, is_centred: bool = False) -> list[float]:
    return [float(is_centred), 1.0, *problem.anchors]


def on_links(problem: Problem, *, with_prior: bool = True) -> Posterior:
    return Posterior(problem, settings=_ON_LINKS, with_prior=with_prior)
