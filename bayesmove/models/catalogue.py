"""The built-in models, the names that combine them, and the choice among them for some data."""

import os
import re
import runpy
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bayesmove.errors import InputError
from bayesmove.models.base import Model
from bayesmove.models.data import Data
from bayesmove.models.exponential import Exponential
from bayesmove.models.gamma import Gamma
from bayesmove.models.hmm import HiddenMarkov
from bayesmove.models.lognormal import Lognormal
from bayesmove.models.mixture import Mixture
from bayesmove.models.pooling import ByAnimal
from bayesmove.models.power_law import PowerLaw
from bayesmove.models.truncated_power_law import TruncatedPowerLaw
from bayesmove.models.turns import TURNS
from bayesmove.models.weibull import Weibull
from bayesmove.observations.observations import Observations

DEFAULT_MODELS: tuple[Model, ...] = (
    PowerLaw(),
    Exponential(),
    TruncatedPowerLaw(),
    Mixture(),
    HiddenMarkov(),
)
_ON_REQUEST = (Mixture(components=(Exponential(),) * 3), Lognormal(), Gamma(), Weibull())
MODELS = {model.name: model for model in (*DEFAULT_MODELS, *_ON_REQUEST)}
# Their tails can pass for a power law's, so they are tried before a tail alone supports one.
LOOK_ALIKES = (Mixture(), Lognormal())
_POOLINGS = ("partial", "unpooled")

type Named = str | os.PathLike[str] | Model
type Wanted = Named | Iterable[Named] | None


def find_model(name: str | Model, own: Mapping[str, Model] | None = None) -> Model:
    """Read a name such as "gamma", "hmm3:weibull:~depth" or "exponential:partial"."""
    if isinstance(name, Model):
        return name
    known = MODELS | dict(own or {})
    given = [each.strip() for each in str(name).split(":")]
    first, *words = (w if w.startswith("~") else w.lower().replace("-", "_") for w in given)
    poolings = [each for each in words if each in _POOLINGS]
    words = [each for each in words if each not in poolings[:1]]
    if composite := re.fullmatch(r"(mixture|hmm)(\d{0,2})", first):
        model = _composite(str(name), composite[1], composite[2], words, known)
    elif first not in known:
        raise InputError(f"Unknown model {name!r}. Choose from {', '.join(known)}.")
    elif words:
        raise InputError(f"{name!r}: only :partial or :unpooled can follow {first}.")
    else:
        model = known[first]
    return ByAnimal(base=model, is_partial=poolings[0] == "partial") if poolings else model


def _composite(
    name: str, kind: str, count: str, words: list[str], known: dict[str, Model]
) -> Model:
    found: dict[str, Any] = {}
    covariates = tuple(dict.fromkeys(each[1:] for each in words if each.startswith("~")))
    for word in words:
        parts = [known.get(each.strip()) for each in word.split("+")]
        if word.startswith("~") and kind == "hmm":
            continue
        if word == "start" and kind == "hmm":
            found["estimates_start"] = True
        elif word in TURNS and "turns" not in found:
            found["turns"] = word
        elif all(parts) and "components" not in found:
            found["components"] = tuple(parts)
        else:
            raise InputError(
                f"{name!r} cannot take :{word}. Give one law of lengths (gamma, or "
                f"exponential+power_law), one of turns ({', '.join(TURNS)}), partial or unpooled, "
                "and for an HMM start and ~COVARIATE."
            )
    components = found.pop("components", (Exponential(),))
    if len(components) == 1:
        components *= int(count or 2)
    elif count and int(count) != len(components):
        raise InputError(f"{name!r} names {len(components)} components, not {count}.")
    if kind == "hmm":
        return HiddenMarkov(components=components, covariates=covariates, **found)
    return Mixture(components=components, **found)


def named_models(wanted: Wanted) -> tuple[list[Model], dict[str, Any]]:
    """The models in a list of names, models and model files, and any priors that the files set."""
    if wanted is None:
        return list(DEFAULT_MODELS), {}
    listed = wanted.split(",") if isinstance(wanted, str) else wanted
    items: list[Any] = []
    priors: dict[str, Any] = {}
    for item in listed if isinstance(listed, Iterable) else [listed]:
        if not isinstance(item, Model) and str(item).strip().endswith(".py"):
            defined = _run_file(Path(str(item).strip()).expanduser())
            items += defined["MODELS"]
            priors |= defined.get("PRIORS", {})
        elif isinstance(item, Model) or str(item).strip():
            items.append(item)
    own = {each.name: each for each in items if isinstance(each, Model) and not each.parts}
    models = list(dict.fromkeys(find_model(each, own) for each in items))
    if not models:
        raise InputError(f"No model was named. Choose from {', '.join(MODELS)}.")
    names = [each.name for each in models]
    if len(set(names)) < len(names):
        raise InputError(f"Two models are called {max(names, key=names.count)}. Rename one.")
    return models, priors


def _run_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"The model file {path} does not exist. Check its path.")
    try:
        defined = runpy.run_path(str(path))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {each.lineno}" for each in frames if each.filename == str(path)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
    if not isinstance(defined.get("MODELS"), list | tuple):
        raise InputError(f'{path} must define a list, such as MODELS = ["power_law", my_model].')
    return defined


def choose_models(
    wanted: Iterable[Model], observations: Observations, skip_unfit: bool
) -> tuple[list[Model], list[str]]:
    """The models to fit, and notes on those that are skipped for want of a density."""
    obstacles = {model: _obstacle(model, observations) for model in wanted}
    models = [model.for_data(observations) for model, why in obstacles.items() if not why]
    for model, why in obstacles.items():
        if why and not (models and skip_unfit):
            raise InputError(f"{model.name} {why}")
    _require_enough(models, observations)
    undefined = " and ".join(model.name for model, why in obstacles.items() if why == _NO_DENSITY)
    return models, [f"With xmin=0, {undefined} have no density and are left out."] * bool(undefined)


_NO_DENSITY = "has no density at zero. Set xmin above 0, or leave the model out."


def _obstacle(model: Model, observations: Observations) -> str | None:
    if not model.allows(observations.support):
        return _NO_DENSITY
    if model.has_memory and observations.starts_segment is None:
        return "needs a whole sequence of steps: give a track, with no xmin or xmax that cuts it."
    return None


def _require_enough(models: list[Model], observations: Observations) -> None:
    data = Data.of(observations, slice(1))
    sizes = {model.name: sum(each.n_free for each in model.parameters(data)) for model in models}
    largest = max(sizes, key=sizes.__getitem__)
    # AICc is defined from K + 2 observations on.
    if observations.n < sizes[largest] + 2:
        raise InputError(
            f"Too few values: {observations.n} are left to fit, and {largest} needs at least "
            f"{sizes[largest] + 2} for its {sizes[largest]} parameter(s). "
            "Give more data, wider bounds or simpler models."
        )
