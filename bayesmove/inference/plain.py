"""The same densities as `fast.backend` gives, interpreted: slow, but with nothing to compile.

Set BAYESMOVE_PLAIN=1 to use it, as a check or where a new numba, PyTensor or nutpie breaks the
other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import RLock
from typing import Any

import numpy as np
from nutpie.compiled_pyfunc import from_pyfunc
from pytensor.link.c.type import generic

from bayesmove.arrays import FloatArray
from bayesmove.inference.recipe import N_FLAGS, Recipe
from bayesmove.symbolic import frozen, interpreter

GROUPS_TYPE = generic
# nutpie's chains are threads, and an interpreted function keeps state.
_ONE_AT_A_TIME = RLock()


class Function:
    def __init__(self, recipe: Recipe) -> None:
        arguments, results = recipe.completed(recipe.log_likelihood)
        self._run = interpreter([arguments, *recipe.settings, *recipe.data], frozen([results])[0])

    def bind(self, settings: list[Any], parts: Sequence[tuple[int, list[Any]]]) -> Program:
        return Program(self._run, [(sign, [*settings, *data]) for sign, data in parts])


@dataclass(frozen=True, eq=False)
class Program:
    function: Callable[..., FloatArray]
    parts: list[tuple[int, list[Any]]]

    def run(self, arguments: FloatArray) -> FloatArray:
        size = 1 + len(arguments) - N_FLAGS
        with _ONE_AT_A_TIME:
            total, *others = (sign * self.function(arguments, *data) for sign, data in self.parts)
        total[:size] += sum(results[:size] for results in others)
        return total

    def run_many(self, arguments: FloatArray) -> FloatArray:
        return np.array([self.run(row) for row in arguments])

    def for_nutpie(
        self, template: FloatArray, centre: FloatArray, root: FloatArray, start: Callable[..., Any]
    ) -> Any:
        def density(shift: FloatArray) -> tuple[float, FloatArray]:
            log_density, gradient = _at(self, template, centre + root @ shift)
            return log_density, gradient @ root

        return from_pyfunc(
            len(centre),
            lambda: density,
            lambda *_: lambda shift: {"shift": shift},
            [np.dtype(float)],
            [centre.shape],
            ["shift"],
            make_initial_point_fn=start,
        )


def group_data(template: FloatArray, programs: Sequence[Program]) -> Any:
    return template, programs


def sum_over_groups(_: Any, __: Any, positions: FloatArray, groups: Any) -> tuple[Any, FloatArray]:
    template, programs = groups
    results = [_at(p, template, position) for p, position in zip(programs, positions, strict=True)]
    return np.array(sum(value for value, _ in results)), np.array([slope for _, slope in results])


def _at(program: Program, template: FloatArray, position: FloatArray) -> tuple[float, FloatArray]:
    arguments = template.copy()
    arguments[N_FLAGS : N_FLAGS + len(position)] = position
    results = program.run(arguments)
    return float(results[0]), results[1 : 1 + len(position)]
