import numpy as np
import pytest
from scipy import stats

import bayesmove as bm
from bayesmove.inference import compiled as compiled_module
from bayesmove.inference.native import address_of
from bayesmove.models.catalogue import DEFAULT_MODELS
from bayesmove.models.data import Data
from bayesmove.models.pymc_model import build_pymc_model
from tests.synthetic import prepared, steps_from, track

every_model = pytest.mark.parametrize(
    "model", [*(each.name for each in DEFAULT_MODELS), "lognormal"]
)


def differences(density, point):
    return [
        (density(point + e)[0] - density(point - e)[0]) / 2e-6 for e in 1e-6 * np.eye(len(point))
    ]


@every_model
def test_gradient_matches_finite_differences(model):
    compiled, observations = prepared(model, steps_from("hmm", 200))
    density = compiled.centred(True).posterior(Data.of(observations))
    for position in np.random.default_rng(0).normal(size=(5, compiled.n_free)):
        assert density(position)[1] == pytest.approx(
            differences(density, position), rel=1e-5, abs=1e-4
        )


@every_model
@pytest.mark.parametrize("is_centred", [False, True])
def test_the_fast_density_is_the_pymc_models(model, is_centred):
    compiled, observations = prepared(model, steps_from("hmm", 50))
    compiled = compiled.centred(is_centred)
    data = Data.of(observations)
    built = build_pymc_model(compiled.model, data)
    outputs = [built.pymc.logp(), *built.pymc.replace_rvs_by_values(list(built.point.values()))]
    evaluate = built.pymc.compile_fn(outputs, inputs=built.pymc.value_vars, mode="FAST_COMPILE")
    rng = np.random.default_rng(1)
    start = built.pymc.initial_point()
    logp, *values = evaluate({name: rng.normal(size=each.shape) for name, each in start.items()})
    density = compiled.posterior(data)
    position = density.to_positions(np.hstack(values)[None])
    assert density(position[0])[0] == pytest.approx(logp) == density.at_each(position)[0][0]
    assert density.to_values(position)[0] == pytest.approx(np.hstack(values))


@pytest.mark.parametrize("kappa", [1e3, 1e6])
def test_nearly_straight_travel_has_a_finite_likelihood_and_gradient(kappa):
    steps = track("crw", 100, kappa=kappa).steps()
    compiled, observations = prepared("exponential", steps, xmin=0)
    loglik, gradient = compiled.likelihood(Data.of(observations))(np.array([1.0, kappa]))
    angles = steps.angles[1:]
    assert loglik == pytest.approx(stats.vonmises.logpdf(angles, kappa).sum() - steps.lengths.sum())
    assert gradient[1] == pytest.approx((np.cos(angles) - 1 + 0.5 / kappa).sum(), rel=0.02)


def test_a_censored_value_contributes_its_survival_from_the_start_of_its_bin():
    values = bm.Values([2, 3, 9, 5, 1], count=[4, 2, 1, 3, 7], censored=[0, 0, 0, 1, 1])
    compiled, observations = prepared("power_law", values, xmin=2)

    def survival(x):
        return (np.asarray(x) / 1.5) ** -0.8

    ended = np.log(survival([1.5, 2.5, 8.5]) - survival([2.5, 3.5, 9.5])) @ [4, 2, 1]
    found = compiled.likelihood(Data.of(observations))(np.array([1.8]))[0]
    assert found == pytest.approx(ended + 3 * np.log(survival(4.5)))


def test_code_loaded_from_disk_is_what_the_graph_would_give(monkeypatch):
    def height():
        monkeypatch.setattr(compiled_module, "_compiled", {})
        compiled, observations = prepared("mixture", steps_from("hmm", 50))
        return compiled.posterior(Data.of(observations))(np.linspace(-1, 1, 5))[0]

    first = height()
    with monkeypatch.context() as patch:
        patch.setattr(compiled_module, "_compile_density", lambda *_: pytest.fail("rebuilt"))
        assert height() == first
    monkeypatch.setattr(
        compiled_module, "load_or_build", lambda model, kind, build: (f := build(), address_of(f))
    )
    assert height() == first
