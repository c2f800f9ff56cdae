import numpy as np
import pytest
from scipy import stats

import bayesmove as bm
from bayesmove.inference.density import Posterior, log_likelihood, straightening
from bayesmove.inference.objective import Objective
from bayesmove.models.names import DEFAULT_MODELS
from tests.synthetic import loglik_of, prepared, steps_from, track

every_model = pytest.mark.parametrize("model", [*DEFAULT_MODELS, "lognormal"])


def centred_posterior(candidate):
    return Posterior(candidate, settings=straightening(candidate, is_centred=True))


def differences(density, point):
    return [
        (density(point + e)[0] - density(point - e)[0]) / 2e-6 for e in 1e-6 * np.eye(len(point))
    ]


@every_model
def test_gradient_matches_finite_differences(model):
    density = centred_posterior(prepared(model, steps_from("hmm", 200)))
    for position in np.random.default_rng(0).normal(size=(5, density.size)):
        assert density(position)[1] == pytest.approx(
            differences(density, position), rel=1e-5, abs=1e-4
        )


def test_no_concentration_is_sharper_than_the_finest_turn():
    steps = track("crw", 100, kappa=1e7).steps()
    sharpest = stats.vonmises.logpdf(steps.angles[1:], 1e5).sum() - steps.lengths.sum()
    loglik = loglik_of(prepared("exponential", steps, xmin=0))(np.array([1.0, 1e6]))
    assert loglik == pytest.approx(sharpest, abs=0.01)


@pytest.mark.parametrize("kappa", [1e3, 1e4])
def test_nearly_straight_travel_has_a_finite_likelihood_and_gradient(kappa):
    steps = track("crw", 100, kappa=kappa).steps()
    candidate = prepared("exponential", steps, xmin=0)
    coordinates = Objective(candidate).to_coordinates(np.array([1.0, kappa]))
    loglik, gradient = log_likelihood(candidate)(coordinates)
    angles = steps.angles[1:]
    assert loglik == pytest.approx(
        stats.vonmises.logpdf(angles, kappa).sum() - steps.lengths.sum(), rel=1e-5
    )
    # The coordinate is asinh(kappa).
    slope = gradient[1] / np.hypot(1, kappa)
    assert slope == pytest.approx((np.cos(angles) - 1 + 0.5 / kappa).sum(), rel=0.02)


def test_a_censored_value_contributes_its_survival_from_the_start_of_its_bin():
    values = bm.Values([2, 3, 9, 5, 1], count=[4, 2, 1, 3, 7], censored=[0, 0, 0, 1, 1])
    candidate = prepared("power_law", values, xmin=2)

    def survival(x):
        return (np.asarray(x) / 1.5) ** -0.8

    ended = np.log(survival([1.5, 2.5, 8.5]) - survival([2.5, 3.5, 9.5])) @ [4, 2, 1]
    found = loglik_of(candidate)(np.array([1.8]))
    assert found == pytest.approx(ended + 3 * np.log(survival(4.5)))
