"""Models with no power law that explain a whole range whose tail passes for one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesmove.comparison.fitting import Settings, fit_classical
from bayesmove.errors import FitError
from bayesmove.inference.compiled import compile_model
from bayesmove.models.catalogue import MODELS
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations
from bayesmove.scores.standing import Standing

# Over AIC's penalty: what a parameter that is not needed gains on one data set in forty.
_CLEAR_LEAD = 1.0


def find_look_alike(
    whole: Observations, fitted: Mapping[str, Standing], settings: Settings
) -> str | None:
    """The first such model whose lengths pass their tests, among those `fitted` and the rest."""
    for name, each in fitted.items():
        is_rival = not (each.model.levy_exponent or _nests_levy(name))
        if is_rival and each.goodness and each.goodness.passes:
            return name
    lengths = replace(whole, angle=np.full(len(whole.angle), np.nan), angles="none")
    data = Data.of(lengths, slice(1))

    def attempt(name: str) -> tuple[float, bool]:
        compiled = compile_model(MODELS[name], data)
        found = fit_classical(compiled, lengths, settings)
        return found.maximum.loglik - compiled.n_free, bool(
            found.goodness and found.goodness.passes
        )

    for name, model in MODELS.items():
        if not model.is_look_alike or (name in fitted and not _nests_levy(name)):
            continue
        with suppress(FitError):
            score, passes = attempt(name)
            # A model that fits by turning into a power law is no alternative to one.
            if passes and all(score > attempt(each)[0] + _CLEAR_LEAD for each in _nests_levy(name)):
                return name
    return None


def _nests_levy(name: str) -> list[str]:
    return [each for each in MODELS[name].contains if MODELS[each].levy_exponent]
