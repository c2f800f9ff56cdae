"""Which models can score some observations, and those put on them as candidates."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayesmove.errors import InputError
from bayesmove.models.candidate import Candidate
from bayesmove.models.model import Model
from bayesmove.models.priors import Priors, with_priors
from bayesmove.observations.observations import Observations

_NO_DENSITY = "has no density at zero. Set xmin above 0, or leave the model out."
_MOST_ANIMAL_PARAMETERS = 1500


def admit(
    wanted: Iterable[Model], observations: Observations, priors: Priors, skip_unfit: bool
) -> tuple[list[Candidate], list[str]]:
    """The candidates, and notes on the models that are skipped for want of a density."""
    obstacles = {model: _obstacle(model, observations) for model in wanted}
    models = [model for model, why in obstacles.items() if not why]
    for model, why in obstacles.items():
        if why and not (models and skip_unfit):
            raise InputError(f"{model.name} {why}")
    candidates = [with_priors(c, priors) for c in on_the_same_rows(models, observations)]
    for candidate in candidates:
        _require_animals(candidate)
        # Refuses a missing covariate.
        candidate.data_in(slice(1))
    _require_enough(max(candidates, key=lambda candidate: candidate.layout.n_free))
    undefined = " and ".join(model.name for model, why in obstacles.items() if why == _NO_DENSITY)
    notes = [f"With xmin=0, {undefined} have no density and are left out."] if undefined else []
    return candidates, notes


def on_the_same_rows(models: list[Model], observations: Observations) -> list[Candidate]:
    """Equal values share a row, unless some model tells them apart."""
    models = [
        replace(m, lengths=tuple(law.for_data(observations) for law in m.lengths)) for m in models
    ]
    if any(model.pooling != "complete" for model in models):
        observations = observations.animals_apart()
    if any(law.varies_by_item for model in models for law in model.lengths):
        sample = observations.sample
        order = np.arange(len(sample)) if sample.animals is None else sample.animals.codes
        observations = observations.apart(np.argsort(np.argsort(order, kind="stable")))
    return [Candidate.of(model, observations) for model in models]


def _obstacle(model: Model, observations: Observations) -> str | None:
    if not all(law.allows(observations.support) for law in model.lengths):
        return _NO_DENSITY
    if model.has_memory and observations.starts_segment is None:
        return "needs a whole sequence of steps: give a track, with no xmin or xmax that cuts it."
    return None


def _require_animals(candidate: Candidate) -> None:
    name, observations = candidate.model.name, candidate.observations
    if candidate.model.pooling == "complete":
        return
    if len(candidate.animals) < 2:
        raise InputError(f"{name} needs several animals. Name their column with --id.")
    if sum(map(len, observations.animal_rows.values())) < len(observations):
        raise InputError(f"{name} needs the animal of every value. Name or drop the rest.")
    size = candidate.pooled.layout.n_free * len(candidate.animals)
    if size > _MOST_ANIMAL_PARAMETERS:
        raise InputError(
            f"{name} would have {size:,} parameters, and the limit is "
            f"{_MOST_ANIMAL_PARAMETERS:,}. Compare the animals in groups, with --by."
        )


def _require_enough(largest: Candidate) -> None:
    n, size = largest.observations.n, largest.layout.n_free
    # AICc is defined from K + 2 observations on.
    if n < size + 2:
        raise InputError(
            f"Too few values: {n} are left to fit, and {largest.model.name} needs at least "
            f"{size + 2} for its {size} parameter(s). "
            "Give more data, wider bounds or simpler models."
        )
