"""The options of a comparison once they are checked, and what follows from them."""

import zlib
from collections.abc import Mapping
from dataclasses import Field, dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, cast

import numpy as np
from dask.system import cpu_count
from numpy.typing import ArrayLike

from bayesmove.errors import InputError, require_whole
from bayesmove.inference.sampling import Sampler
from bayesmove.models.model import Model, Pooling
from bayesmove.models.names import named_models
from bayesmove.models.prior_text import distribution_text
from bayesmove.models.priors import check_priors
from bayesmove.observations.observations import Observations
from bayesmove.options import POOLINGS, Options
from bayesmove.reading.formats import Source, is_source
from bayesmove.reading.read import read
from bayesmove.tracks.samples import Steps, Values
from bayesmove.tracks.tracks import Tracks

type Input = ArrayLike | Source | Values | Steps | Tracks

# Above these many rows, importance sampling is the default, and then fewer draws are.
_MOST_ROWS_FOR_NUTS, _MOST_ROWS_FOR_ALL_DRAWS = 10_000, 50_000


@dataclass(frozen=True)
class Settings(Options):
    """Make them with `of`. The further fields let a study skip what it does not need.

    Attributes:
        profiled: The models that get profile intervals, or None for all.
        checked: The models whose absolute fit is tested. The verdict needs only the leader's.
    """

    profiled: frozenset[str] | None = None
    checked: Literal["all", "leader", "none"] = "all"

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Settings:
        """Any model files are run here, and only here."""
        known, options = [option.name for option in fields(Options)], dict(given)
        for name in set(given) - set(known):
            raise InputError(f"There is no option {name!r}. Choose from {', '.join(known)}.")
        if not isinstance(options.get("priors") or {}, Mapping):
            raise InputError("Write priors as {model: {parameter: distribution}}.")
        if options.get("models") is not None:
            options["models"], priors = named_models(options["models"])
            options["priors"] = priors | dict(options.get("priors") or {})
        kinds = given.get("pooling", Options.pooling)
        listed = kinds.split(",") if isinstance(kinds, str) else kinds
        options["pooling"] = list(dict.fromkeys(str(kind).strip().lower() for kind in listed))
        if not options["pooling"] or set(options["pooling"]) - set(POOLINGS):
            raise InputError(f"pooling is {kinds!r}. Choose from {', '.join(POOLINGS)}.")
        return cls(**options)

    def __post_init__(self) -> None:
        for option in fields(Options):
            _check(option, getattr(self, option.name))
        check_priors(self.priors or {}, self.candidates)
        if self.bootstrap and not self.searches_cutoff:
            raise InputError("bootstrap concerns a searched cut-off. Leave xmin unset, or 'auto'.")

    @cached_property
    def candidates(self) -> list[Model]:
        """Each model under each pooling, unless its name or its own priors have settled that."""
        models = [
            model if model.has_settled_pooling else replace(model, pooling=cast(Pooling, kind))
            for model in named_models(self.models)[0]
            for kind in self.pooling
        ]
        return list({model.name: model for model in models}.values())

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.candidates for name in model.covariates))

    @property
    def given_xmin(self) -> float | None:
        return None if self.xmin == "auto" else self.xmin

    @property
    def searches_cutoff(self) -> bool:
        return self.xmin == "auto" or (self.xmin is None and self.tail)

    @property
    def given(self) -> dict[str, Any]:
        """As keyword arguments of `compare`."""
        return {option.name: getattr(self, option.name) for option in fields(Options)}

    def described(self) -> dict[str, Any]:
        """As plain values, which differ between any two settings that could give other results."""
        priors = {
            f"{name}.{parameter}": distribution_text(distribution)
            for name, by_parameter in (self.priors or {}).items()
            for parameter, distribution in by_parameter.items()
        }
        priors |= {f"{m.name}.{k}": prior.text for m in self.candidates for k, prior in m.priors}
        laws = {law.name: law.identity() for model in self.candidates for law in model.own_laws}
        names = ",".join(model.name for model in self.candidates)
        described = self.given | {"models": names, "priors": priors, "own_models": laws}
        return {name: value for name, value in described.items() if name != "cores"}

    @property
    def n_cores(self) -> int:
        return int(self.cores or cpu_count())

    def sampler_for(self, observations: Observations, *names: str) -> Sampler:
        is_small = len(observations) <= _MOST_ROWS_FOR_NUTS
        is_nuts = self.sampler == "nuts" or (self.sampler is None and is_small)
        draws = self.draws or (1000 if len(observations) <= _MOST_ROWS_FOR_ALL_DRAWS else 250)
        return Sampler("nuts" if is_nuts else "importance", draws, self.n_cores, self.rng(*names))

    def rng(self, *names: str) -> np.random.Generator:
        """Seeded by name, so that a model's numbers do not depend on which others are fitted."""
        return np.random.default_rng([self.seed, *(zlib.crc32(name.encode()) for name in names)])


def _check(option: Field[Any], value: Any) -> None:
    name, rule = option.name, option.metadata
    if (value is None and option.default is None) or (
        isinstance(value, str) and value == rule.get("word")
    ):
        return
    if "least" in rule:
        require_whole(name, value, rule["least"], rule.get("most"))
    if "choices" in rule and value not in rule["choices"]:
        raise InputError(f"{name} is {value!r}. Choose from {', '.join(rule['choices'])}.")
    if rule["typed"] is bool and value not in (True, False):
        raise InputError(f"{name} is {value!r}, but it must be true or false.")
    if "from_zero" in rule or "above_zero" in rule:
        is_number = isinstance(value, Real) and 0 <= float(value) < np.inf
        if not is_number or (value == 0 and "above_zero" in rule):
            wanted = (
                "a finite number above 0" if "above_zero" in rule else "a finite number, 0 or more"
            )
            also = f", or {rule['word']!r}" if "word" in rule else ""
            raise InputError(f"{name} is {value!r}, but it must be {wanted}{also}.")


def as_data(
    data: Any,
    covariates: list[str],
    count: ArrayLike | None = None,
    censored: ArrayLike | None = None,
) -> Values | Steps | Tracks:
    if is_source(data):
        data = read(data, covariates=covariates or None)
    if not isinstance(data, Values | Steps | Tracks):
        return Values(data, count, censored)
    if count is not None or censored is not None:
        raise InputError("count and censored go with a plain list of values. Leave them out.")
    return data
