"""A process that the package has never seen goes through the engine and the scores unchanged."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
import pytest
from scipy.stats import expon

import bayesmove as bm
from bayesmove.laws.catalogue import LENGTH_LAWS
from bayesmove.models.model import Model
from bayesmove.models.processes.markov import Markov
from bayesmove.models.processes.mixture import Mixture
from bayesmove.problem.parameters import probability


@dataclass(frozen=True)
class Symmetric(Markov):
    """Both states are left with the same chance."""

    keyword = "symmetric"

    def parameters(self):
        return [probability("leave", ())]

    def transitions(self, point, design):
        return np.eye(2) + point["leave"][..., None, None] * (1 - 2 * np.eye(2))

    def weights(self, point):
        return pt.ones_like(point["leave"])[..., None] * np.full(2, 0.5)

    def _point_at(self, transition):
        return {"leave": np.clip(1 - np.trace(transition) / 2, 1e-6, 1 - 1e-6)}

    def with_state_unused(self, point, state):
        return {}


def test_a_new_process_gets_both_fits_and_every_score():
    rng = np.random.default_rng(0)
    lengths = rng.exponential(np.array([1, 10])[np.cumsum(rng.random(300) < 0.1) % 2])
    model = Model((LENGTH_LAWS["exponential"],) * 2, Symmetric(2))
    result = bm.compare(bm.Steps(lengths, np.full(300, np.nan)), models=[model], xmin=0, draws=250)
    row, mle = result.table.loc["symmetric"], result["symmetric"].mle
    message = np.full(2, 1e300 / 2)
    for length in lengths:
        message = message * expon.pdf(length, scale=1 / mle["rate"])
        message = (1 - mle["leave"]) * message + mle["leave"] * message[::-1]
    assert row["loglik"] == pytest.approx(np.log(message.sum()) - np.log(1e300))
    assert row["n_parameters"] == 3
    assert row["elpd_loo"] == pytest.approx(row["loglik"] - 3, abs=1)
    assert row["fits"]


def test_a_process_with_memory_cannot_keep_the_methods_of_one_without():
    with pytest.raises(TypeError, match="needs its own log_forecasts"):
        type("Forgetful", (Mixture,), {"has_memory": True})
