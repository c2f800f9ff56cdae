"""Models with no power law that explain a whole range whose tail passes for one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesmove.checks.goodness import Goodness, goodness_of_fit
from bayesmove.comparison.settings import Settings
from bayesmove.errors import FitError
from bayesmove.inference.search import search
from bayesmove.laws.catalogue import LENGTH_LAWS
from bayesmove.models.candidate import Candidate
from bayesmove.models.model import Model
from bayesmove.models.names import LOOK_ALIKES, find_model
from bayesmove.models.predictions import is_one_law
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import LENGTH
from bayesmove.scores.fit import Fit

# A lead in log-likelihood, beyond AIC's penalty. A useless parameter reaches it one time in forty.
_CLEAR_LEAD = 1.0
# Far below the level of `fits`: ruling out a true look-alike would make a false Lévy claim.
_RULED_OUT = 2e-4


def find_look_alike(
    whole: Observations, fitted: Mapping[str, Fit], settings: Settings
) -> str | None:
    """The first such model, `fitted` or not, that the tests of lengths do not rule out."""

    def is_plausible(
        candidate: Candidate, values: np.ndarray, test: Goodness | None = None
    ) -> bool:
        rng = settings.rng(candidate.model.name, "bootstrap")
        test = test or goodness_of_fit(candidate, values, rng)
        return test is not None and min(test.g_p_value, test.ks_p_value) > _RULED_OUT

    rivals = [fit for fit in fitted.values() if not fit.model.levy_exponent]
    for fit in rivals:
        is_other = fit.is_fitted and not _nested_levy(fit.model)
        if is_other and is_plausible(fit.candidate, fit.values, fit.goodness):
            return fit.model.name
    positive = replace(whole.streams[LENGTH], values=whole.length, has_zero_mass=False)
    lengths = replace(whole, streams={LENGTH: positive})

    def scored(model: Model) -> tuple[float, Candidate, np.ndarray]:
        candidate = Candidate.of(model, lengths)
        maximum = search(candidate, profile=False)
        return maximum.loglik - candidate.layout.n_free, candidate, maximum.values

    others = [fit.model for fit in rivals if is_one_law(fit.candidate)]
    for model in {m.name: m for m in (*others, *map(find_model, LOOK_ALIKES))}.values():
        if model.name in fitted and not _nested_levy(model):
            continue
        with suppress(FitError):
            score, candidate, values = scored(model)
            # A model that fits by turning into a power law is no alternative to one.
            leads = all(score > scored(levy)[0] + _CLEAR_LEAD for levy in _nested_levy(model))
            if leads and is_plausible(candidate, values):
                return model.name
    return None


def _nested_levy(model: Model) -> list[Model]:
    models = (find_model(name) for name, law in LENGTH_LAWS.items() if law.levy_exponent)
    return list(filter(model.contains, models))
