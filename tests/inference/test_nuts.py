import json

import numpy as np
import pymc as pm
import pytest
from scipy.special import softmax

import bayesmove as bm
from bayesmove.inference import nuts
from bayesmove.inference.maximum import maximise
from bayesmove.inference.sampling import Sampler
from tests.synthetic import prepared, steps_from

FLAT = {
    "power_law": {"mu": pm.Uniform.dist(1, 10)},
    "exponential": {"rate": pm.Uniform.dist(0, 100)},
    "truncated_power_law": {"mu": pm.Uniform.dist(0, 6), "rate": pm.Uniform.dist(0, 100)},
}


def sample(candidate, seed=0, cores=1):
    sampler = Sampler("nuts", draws=1000, cores=cores, rng=np.random.default_rng(seed))
    return sampler.sample(candidate, maximise(candidate))


def test_matches_quadrature_on_the_aphid_surrogate(shared):
    reference = json.loads((shared / "reference/aphid_surrogate.json").read_text())
    values = bm.read_values(shared / "reference/aphid_surrogate.csv")
    for xmin in (2, 5):
        flat = bm.compare(values, xmin=xmin, models=list(FLAT), priors=FLAT)
        default = bm.compare(values, xmin=xmin, models=list(FLAT))
        assert (flat.table["elpd_loo"] - default.table["elpd_loo"]).abs().max() < 1
        for model, row in flat.table.iterrows():
            exact = reference["exact_bayes_flat_priors"][str(xmin)][model]
            noise = 4 / np.sqrt(row.ess)
            for column in ("elpd_loo", "elpd_waic", "p_loo", "p_waic"):
                assert row[column] == pytest.approx(
                    exact[column], abs=2 * noise * max(exact["p_loo"], 1)
                )
            assert row.se_loo == pytest.approx(exact["se_elpd_loo"], rel=0.01)
            assert row.aic_weight == pytest.approx(
                reference["normalised"][str(xmin)][model]["akaike_weight"], rel=1e-5
            )
            for label, summary in flat.parameters.loc[model].iterrows():
                name = {"rate": "lambda"}.get(label, label)
                sd = exact["posterior_sd"][name]
                assert summary["mean"] == pytest.approx(
                    exact["posterior_mean"][name], abs=noise * sd
                )
                assert summary["sd"] == pytest.approx(sd, rel=noise)


def test_an_overfitted_mixture_has_the_posterior_that_weighted_prior_draws_give():
    rng = np.random.default_rng(0)
    values = rng.exponential(1, 40)
    candidate = prepared("mixture", values, xmin=0)
    rates = -np.sort(-rng.lognormal(0, 3, (400_000, 2)) / candidate.observations.scale)
    weight = rng.random(len(rates))
    shares = np.c_[weight, 1 - weight]
    with np.errstate(divide="ignore"):
        posterior = softmax(
            sum(np.log((shares * rates * np.exp(-rates * x)).sum(axis=1)) for x in values)
        )
    chains = sample(candidate)
    for drawn, prior in zip(chains.flat.T, [*rates.T, weight], strict=False):
        for share in (0.1, 0.5, 0.9):
            below = posterior[prior < np.quantile(drawn, share)].sum()
            assert below == pytest.approx(
                share, abs=4 * np.sqrt(share * (1 - share) / chains.ess_tail)
            )


def test_overlapping_states_have_one_labelling_in_all_chains_and_runs():
    problem = prepared("hmm", steps_from("exponential", 150))
    runs = [sample(problem, seed) for seed in (0, 1)]
    for chains in runs:
        assert (chains.values[..., 0] >= chains.values[..., 1]).all()
    first, second = (np.median(chains.flat[:, :2], axis=0) for chains in runs)
    assert first == pytest.approx(second, rel=0.15)


def test_draws_do_not_depend_on_the_number_of_cores():
    problem = prepared("hmm", steps_from("hmm", 200))
    assert (sample(problem, cores=1).values == sample(problem, cores=2).values).all()


def test_a_sampler_that_never_converges_is_rerun_and_then_shown_as_failed(monkeypatch):
    run, efforts = nuts._run, []

    def split_chains(density, modes, effort, *rest):
        found = run(density, modes, effort._replace(tune=100), *rest)
        if found["position"].shape[-1] == 2:
            efforts.append(effort)
            found["position"][0] += 1
        return found

    monkeypatch.setattr(nuts, "_run", split_chains)
    result = bm.compare(
        np.random.default_rng(0).exponential(1, 100),
        models="exponential,truncated_power_law",
        draws=250,
        tail=False,
    )
    failed = json.loads(result.to_json())["models"]["truncated_power_law"]
    assert efforts == list(nuts.NEARLY_NORMAL.efforts)
    assert "R-hat" in failed["failure"]
    assert failed["elpd_loo"] is failed["parameters"]["mu"]["mean"] is None
    assert result.table.loc["exponential", "loo_weight"] == 1
    assert "fit failed: truncated_power_law" in result.verdict.text
    assert "failed" in str(result)
    with pytest.raises(bm.FitError):
        _ = result["truncated_power_law"].posterior
