"""The built-in models, and the choice among them for some observations."""

from collections.abc import Iterable

from bayesmove.errors import InputError
from bayesmove.models.base import Model
from bayesmove.models.data import Data
from bayesmove.models.exponential import Exponential
from bayesmove.models.hmm import HiddenMarkov
from bayesmove.models.lognormal import Lognormal
from bayesmove.models.mixture import Mixture, Mixture3
from bayesmove.models.power_law import PowerLaw
from bayesmove.models.truncated_power_law import TruncatedPowerLaw
from bayesmove.observations.observations import Observations

DEFAULT_MODELS: tuple[Model, ...] = (
    PowerLaw(),
    Exponential(),
    TruncatedPowerLaw(),
    Mixture(),
    HiddenMarkov(),
)
MODELS = {model.name: model for model in (*DEFAULT_MODELS, Mixture3(), Lognormal())}


type Wanted = str | Iterable[str | Model] | None


def find_model(name: str | Model) -> Model:
    if isinstance(name, Model):
        return name
    key = str(name).strip().lower().replace("-", "_")
    if key not in MODELS:
        raise InputError(f"Unknown model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[key]


def named_models(names: Wanted) -> list[Model]:
    if names is None:
        return list(DEFAULT_MODELS)
    listed = names.split(",") if isinstance(names, str) else names
    if not (models := list(dict.fromkeys(find_model(n) for n in listed if str(n).strip()))):
        raise InputError(f"No model was named. Choose from {', '.join(MODELS)}.")
    return models


def choose_models(
    names: Wanted, observations: Observations, skip_unfit: bool = False
) -> tuple[list[Model], list[str]]:
    """The models to fit, and notes on any default model that cannot score these observations."""
    wanted = named_models(names)
    models = [model for model in wanted if not _obstacle(model, observations)]
    unfit = [model for model in wanted if model not in models]
    if unfit and not (models and (names is None or skip_unfit)):
        raise InputError(f"{unfit[0].name} {_obstacle(unfit[0], observations)}")
    _require_enough(models, observations)
    undefined = " and ".join(model.name for model in unfit if model.singular_at_zero)
    return models, [f"With xmin=0, {undefined} have no density and are left out."] * bool(undefined)


def _obstacle(model: Model, observations: Observations) -> str | None:
    if model.singular_at_zero and observations.support.lower <= 0:
        return "has no density at zero. Set xmin above 0, or leave the model out."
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
