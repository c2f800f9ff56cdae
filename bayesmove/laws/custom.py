"""Laws of lengths that users bring. A saved result has their declarations, and never their code."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import vectorize_graph
from pytensor.printing import pprint

from bayesmove.arrays import BoolArray
from bayesmove.errors import InputError
from bayesmove.laws.length import LowestBound
from bayesmove.laws.numerical import NumericalLaw
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import SHARES, Shares, domain_between
from bayesmove.problem.parameters import CODE_NOT_STORED, Parameter, Prior
from bayesmove.symbolic import INTERPRETED, Point, Tensor

N_STARTS = 12


class Formula(NamedTuple):
    """A graph of one length and of named parameters, which nothing can change afterwards."""

    output: Tensor
    x: Tensor
    inputs: tuple[tuple[str, Tensor], ...]

    def __call__(self, x: Tensor, point: Point) -> Tensor:
        values = {variable: pt.as_tensor(point[name]) for name, variable in self.inputs}
        return vectorize_graph(self.output, values | {self.x: pt.as_tensor(x)})


@dataclass(frozen=True)
class CustomLaw(NumericalLaw):
    name: str = ""
    declared: tuple[Parameter, ...] = ()
    levy_exponent: str | None = None
    special_cases: frozenset[str] = frozenset()
    kernel: Any = field(default=None, repr=False)
    lowest_bound: LowestBound = "positive"

    description = "the user's own model"

    @property
    def size(self) -> tuple[str, bool]:  # type: ignore[override]
        first = max(self.declared, key=lambda parameter: abs(parameter.domain.unit))
        return first.name, first.domain.unit > 0

    def parameters(self, **_: bool) -> list[Parameter]:
        return list(self.declared)

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        if self.kernel is None:
            raise InputError(CODE_NOT_STORED)
        return self.kernel(x, point)

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        """The priors' medians and some of their draws, against the scale of these rows."""
        chosen = observations.has_length if rows is None else rows & observations.has_length
        scale = np.median(observations.length[chosen]) if chosen.any() else observations.scale
        for i in range(N_STARTS):
            yield {p.name: p.domain.unscaled(self._drawn[p.name][i], scale) for p in self.declared}

    @cached_property
    def _drawn(self) -> Point:
        drawn = {}
        for seed, parameter in enumerate(self.declared):
            many = pm.draw(parameter.prior.distribution((500,)), random_seed=seed, mode=INTERPRETED)
            drawn[parameter.name] = [np.median(many), *many]
        return drawn

    def identity(self) -> str:
        """Text that tells it from another law of the same name."""
        graph = pprint(self.log_kernel(pt.scalar("x"), 1.0, self._placeholders))
        priors = [parameter.prior.text for parameter in self.declared]
        return repr([graph, self.levy_exponent, tuple(sorted(self.special_cases)), *priors])

    @property
    def _placeholders(self) -> Point:
        return {p.name: pt.tensor(p.name, shape=p.shape) for p in self.declared}

    def declaration(self) -> dict[str, Any]:
        """Plain values, from which `declared_as` makes the law again without its code."""
        parameters = [
            {
                "name": p.name,
                "range": [str(p.domain.low), str(p.domain.high)],
                "unit": p.domain.unit,
                "sums_to_one": isinstance(p.domain, Shares),
                "shape": p.shape,
                "is_latent": p.role == "latent",
                "n_constraints": p.n_constraints,
                "prior": p.prior.text,
            }
            for p in self.declared
        ]
        return {
            "parameters": parameters,
            "levy_exponent": self.levy_exponent,
            "contains": sorted(self.special_cases),
        }

    @classmethod
    def declared_as(cls, name: str, declaration: dict[str, Any]) -> CustomLaw:
        parameters = tuple(
            Parameter(
                p["name"],
                SHARES
                if p.get("sums_to_one")
                else domain_between(float(p["range"][0]), float(p["range"][1]), p["unit"]),
                Prior(p["prior"]),
                tuple(p.get("shape", ())),
                role="latent" if p.get("is_latent") else "plain",
                n_constraints=p.get("n_constraints", 0),
            )
            for p in declaration["parameters"]
        )
        contained = frozenset(declaration["contains"])
        return cls(name, parameters, declaration["levy_exponent"], contained, lowest_bound="any")
