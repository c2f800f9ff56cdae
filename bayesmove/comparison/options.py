"""The options of a comparison, which `compare` describes."""

import os
from dataclasses import dataclass, fields
from typing import Any, Literal

import pandas as pd
from numpy.typing import ArrayLike
from pymc.printing import str_for_dist

from bayesmove.errors import InputError, require_whole
from bayesmove.inference.sampling import Sampler
from bayesmove.models.catalogue import Wanted, named_models
from bayesmove.models.priors import Priors
from bayesmove.observations.observations import Angles
from bayesmove.observations.select import check_selection
from bayesmove.reading.read import read
from bayesmove.tracks.samples import Steps, Values
from bayesmove.tracks.tracks import Tracks

type Input = ArrayLike | Values | Steps | Tracks


@dataclass(frozen=True)
class Options:
    models: Wanted = None
    xmin: float | Literal["auto"] | None = None
    xmax: float | Literal["max"] | None = None
    bin_width: float | None = None
    angles: Angles = "fitted"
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
        if self.tail not in (True, False):
            raise InputError(f"tail is {self.tail!r}, but it must be true or false.")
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
        models = [each.name for each in named_models(self.models)]
        return vars(self) | {"models": models, "priors": priors}

    @property
    def given_xmin(self) -> float | None:
        return None if self.xmin == "auto" else self.xmin

    @property
    def searches_cutoff(self) -> bool:
        return self.xmin == "auto" or (self.xmin is None and self.tail)


def as_data(
    data: Input, count: ArrayLike | None = None, censored: ArrayLike | None = None
) -> Values | Steps | Tracks:
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        data = read(data)
    if not isinstance(data, Values | Steps | Tracks):
        return Values(data, count, censored)
    if count is not None or censored is not None:
        raise InputError("count and censored go with a plain list of values. Leave them out.")
    return data
