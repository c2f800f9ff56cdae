"""Models with no power law that explain a whole range whose tail passes for one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesmove.comparison.fitting import Settings, length_tests
from bayesmove.errors import FitError
from bayesmove.inference.compiled import compile_model
from bayesmove.inference.maximum import Maximum, maximise
from bayesmove.models.base import Model
from bayesmove.models.catalogue import LOOK_ALIKES, MODELS
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations
from bayesmove.scores.goodness import Goodness
from bayesmove.scores.standing import Standing

# Over AIC's penalty: what a parameter that is not needed gains on one data set in forty.
_CLEAR_LEAD = 1.0
# Far below the level of `fits`: ruling out a true look-alike would make a false Lévy claim.
_RULED_OUT = 2e-4


def find_look_alike(
    whole: Observations, fitted: Mapping[str, Standing], settings: Settings
) -> str | None:
    """The first such model, `fitted` or not, that the tests of lengths do not rule out."""
    for name, each in fitted.items():
        if each.classical and not (each.model.levy_exponent or _nested_levy(each.model)):
            test = each.goodness or length_tests(
                each.model, each.classical.maximum, whole, settings
            )
            if _is_plausible(test):
                return name
    lengths = replace(whole, angle=np.full(len(whole.angle), np.nan), angles="none", zeros=None)
    data = Data.of(lengths, slice(1))

    def attempt(model: Model) -> tuple[float, Maximum]:
        compiled = compile_model(model, data)
        maximum = maximise(compiled, lengths, profile=False)
        return maximum.loglik - compiled.n_free, maximum

    others = [m for each in fitted.values() if (m := each.model).is_one_law and not m.levy_exponent]
    for model in {each.name: each for each in (*others, *LOOK_ALIKES)}.values():
        if model.name in fitted and not _nested_levy(model):
            continue
        with suppress(FitError):
            score, maximum = attempt(model)
            # A model that fits by turning into a power law is no alternative to one.
            leads = all(score > attempt(each)[0] + _CLEAR_LEAD for each in _nested_levy(model))
            if leads and _is_plausible(length_tests(model, maximum, lengths, settings)):
                return model.name
    return None


def _is_plausible(test: Goodness | None) -> bool:
    return test is not None and min(test.g_p_value, test.ks_p_value) > _RULED_OUT


def _nested_levy(model: Model) -> list[Model]:
    return [each for each in MODELS.values() if each.levy_exponent and model.contains(each)]
