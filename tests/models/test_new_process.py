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


@dataclass(frozen=True)
class RareFirst(Mixture):
    """State 0 is the rarer one, whatever its lengths."""

    keyword = "rare"
    is_exchangeable = False

    def parameters(self):
        return [probability("twice_first", ())]

    def weights(self, point):
        return pt.stack([point["twice_first"] / 2, 1 - point["twice_first"] / 2], -1)

    def log_likelihood(self, logs, point, data, with_gradients):
        return super().log_likelihood(logs, {"weight": self.weights(point)}, data, with_gradients)

    def draw_states(self, point, data, n, rng):
        return (rng.random(n) > point["twice_first"] / 2).astype(int)

    def groupings(self, observations):
        for states, _ in super().groupings(observations):
            for numbered in (states, np.where(states < 0, -1, 1 - states)):
                yield numbered, lambda _: {"twice_first": 0.5}

    def with_state_unused(self, point, state):
        return {"twice_first": 0.0} if state == 0 else {"twice_first": 1.0}


@pytest.mark.parametrize("means", [(1, 30), (30, 1)])
def test_states_that_are_not_exchangeable_keep_their_numbers(means):
    rng = np.random.default_rng(0)
    lengths = rng.exponential(np.where(rng.random(800) < 0.25, *means))
    model = Model((LENGTH_LAWS["exponential"],) * 2, RareFirst(2))
    table = bm.compare(lengths, models=[model], xmin=0, draws=250).parameters.loc["rare"]
    for column in ("mle", "mean"):
        assert list(1 / table.loc[["rate[0]", "rate[1]"], column]) == pytest.approx(means, rel=0.3)
        assert table.loc["twice_first", column] == pytest.approx(0.5, abs=0.1)


def test_a_process_with_memory_cannot_keep_the_methods_of_one_without():
    with pytest.raises(TypeError, match="needs its own log_forecasts"):
        type("Forgetful", (Mixture,), {"has_memory": True})
