"""The options of a comparison, which `compare` describes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal

import pandas as pd
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.printing import str_for_dist
from pytensor.printing import pprint

from bayesmove.errors import InputError, require_whole
from bayesmove.inference.sampling import Sampler
from bayesmove.models.base import Model
from bayesmove.models.catalogue import Wanted, named_models
from bayesmove.models.data import Bounds
from bayesmove.models.pooling import ByAnimal
from bayesmove.models.priors import Priors, check_priors
from bayesmove.observations.observations import Angles
from bayesmove.observations.select import check_selection
from bayesmove.reading.names import covariates_in
from bayesmove.reading.read import read
from bayesmove.tracks.samples import Steps, Values
from bayesmove.tracks.tracks import Tracks

POOLINGS = ("complete", "partial", "none")

type Input = ArrayLike | Values | Steps | Tracks


@dataclass(frozen=True)
class Options:
    """`models` and `pooling` are read at once, so that a model file runs only once."""

    models: Wanted = None
    xmin: float | Literal["auto"] | None = None
    xmax: float | Literal["max"] | None = None
    bin_width: float | None = None
    angles: Angles = "fitted"
    pooling: str | Iterable[str] = "complete"
    zero_mass: bool = False
    tail: bool = True
    bootstrap: int = 0
    priors: Priors | None = None
    scale: float | None = None
    sampler: Sampler | None = None
    draws: int | None = None
    max_refits: int = 4
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("max_refits", "seed", "bootstrap"):
            require_whole(name, getattr(self, name), 0)
        if self.draws is not None:
            require_whole("draws", self.draws, 250)
        if self.sampler not in (None, "nuts", "importance"):
            raise InputError(f"sampler is {self.sampler!r}. Choose nuts or importance.")
        for name in ("tail", "zero_mass"):
            if getattr(self, name) not in (True, False):
                raise InputError(
                    f"{name} is {getattr(self, name)!r}, but it must be true or false."
                )
        kinds = self.pooling.split(",") if isinstance(self.pooling, str) else self.pooling
        object.__setattr__(
            self, "pooling", list(dict.fromkeys(str(k).strip().lower() for k in kinds))
        )
        if not self.pooling or set(self.pooling) - set(POOLINGS):
            raise InputError(f"pooling is {kinds!r}. Choose from {', '.join(POOLINGS)}.")
        if self.models is not None:
            models, priors = named_models(self.models)
            object.__setattr__(self, "models", models)
            object.__setattr__(self, "priors", priors | dict(self.priors or {}))
        check_priors(self.priors or {}, self.candidates)
        if self.bootstrap and not self.searches_cutoff:
            raise InputError("bootstrap concerns a searched cut-off. Leave xmin unset, or 'auto'.")
        check_selection(self.given_xmin, self.xmax, self.bin_width, self.angles, self.scale)

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        known = [each.name for each in fields(cls)]
        if unknown := set(given) - set(known):
            raise InputError(
                f"There is no option {unknown.pop()!r}. Choose from {', '.join(known)}."
            )
        return cls(**given)

    def described(self) -> dict[str, Any]:
        """As plain values, which tell one set of options from another."""
        priors = {
            f"{name}.{parameter}": str_for_dist(each)
            for name, own in (self.priors or {}).items()
            for parameter, each in own.items()
        }
        priors |= {f"{m.name}.{k}": p.text for m in self.candidates for k, p in m.pooled.priors}
        own = {each.name: _formula(each) for model in self.candidates for each in model.users_own}
        return vars(self) | {"models": self.names, "priors": priors, "own_models": own}

    @property
    def names(self) -> str:
        return ",".join(each.name for each in self.candidates)

    @property
    def candidates(self) -> list[Model]:
        """Each model under each pooling, unless its name has settled that."""
        found = [
            ByAnimal(base=model, is_partial=kind == "partial")
            if kind != "complete" and model.pooled is model
            else model
            for model in named_models(self.models)[0]
            for kind in self.pooling
        ]
        return list({each.name: each for each in found}.values())

    @property
    def given_xmin(self) -> float | None:
        return None if self.xmin == "auto" else self.xmin

    @property
    def searches_cutoff(self) -> bool:
        return self.xmin == "auto" or (self.xmin is None and self.tail)


def _formula(model: Model) -> str:
    parameters = model.length_parameters(Bounds(1.0, None, None))
    point = {each.name: pt.scalar(each.name) for each in parameters}
    graph = pprint(model.log_kernel(pt.scalar("x"), 1.0, point))  # type: ignore[attr-defined]
    return repr(
        [graph, model.levy_exponent, vars(model)["contained"], *(p.prior.text for p in parameters)]
    )


def as_data(
    data: Input, count: ArrayLike | None = None, censored: ArrayLike | None = None, models: str = ""
) -> Values | Steps | Tracks:
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        data = read(data, covariates=covariates_in(models) or None)
    if not isinstance(data, Values | Steps | Tracks):
        return Values(data, count, censored)
    if count is not None or censored is not None:
        raise InputError("count and censored go with a plain list of values. Leave them out.")
    return data
