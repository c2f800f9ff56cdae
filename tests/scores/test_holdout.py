import numpy as np
import pymc as pm
import pytest
from scipy.special import gammaln

import bayesmove as bm
from bayesmove.kernels.mixing import log_mean_exp
from tests.synthetic import prepared, steps_from

OPTIONS = {"xmin": 0, "scale": 3, "models": "hmm"}


def refit_and_predict(known, whole, rows):
    """Fit to some steps, and average the density of others over that posterior."""
    posterior = bm.compare(known, **OPTIONS)["hmm"].posterior.posterior
    draws = {
        name: posterior[name].to_numpy().reshape(-1, 2) for name in ("rate", "switch", "kappa")
    }
    terms = np.hstack([each.joint for each in prepared("hmm", whole, xmin=0).terms(draws)])
    return log_mean_exp(terms[:, rows].sum(axis=1))


def part(steps, rows, **options):
    return bm.Steps(steps.lengths[rows], steps.angles[rows], **options)


def test_animals_match_the_closed_form_even_when_they_differ_and_share_values():
    rng = np.random.default_rng(0)
    x, animals = (
        np.round(rng.exponential(np.repeat([1, 2, 30], 40)), 1) + 0.1,
        np.repeat(list("abc"), 40),
    )
    priors = {"exponential": {"rate": pm.Gamma.dist(2, 1)}}
    result = bm.compare(
        bm.Values(x, animals=animals),
        xmin=0,
        bin_width=0,
        models="exponential",
        priors=priors,
        scale=1,
    )
    found = result.leave_one_animal_out().loc["exponential"]

    def evidence(values):
        return gammaln(2 + len(values)) - (2 + len(values)) * np.log(1 + values.sum())

    for name in "abc":
        assert found[f"elpd[{name}]"] == pytest.approx(
            evidence(x) - evidence(x[animals != name]), abs=0.05
        )


def test_an_animal_under_the_hmm_matches_a_refit():
    animals = np.repeat(["a", "b", "c"], [100, 100, 30])
    steps = part(steps_from("mixture", 230), slice(None), animals=animals)
    found = bm.compare(steps, **OPTIONS).leave_one_animal_out().loc["hmm", "elpd[c]"]
    known = part(steps, slice(200), animals=animals[:200])
    assert found == pytest.approx(refit_and_predict(known, steps, slice(200, None)), abs=0.15)


def test_the_future_matches_a_refit_at_every_step():
    steps = steps_from("mixture", 80)
    result = bm.compare(steps, **OPTIONS)
    exact = sum(refit_and_predict(part(steps, slice(t)), steps, [t]) for t in range(76, 80))
    assert result.leave_future_out(0.95).loc["hmm", "elpd"] == pytest.approx(exact, abs=0.15)
    assert "leaving out future" in str(result)


def test_what_cannot_be_left_out_is_refused():
    result = bm.compare(np.random.default_rng(0).exponential(1, 30), models="exponential")
    with pytest.raises(bm.InputError, match="--id"):
        result.leave_one_animal_out()
    with pytest.raises(bm.InputError, match="sequence"):
        result.leave_future_out()
