import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp

import bayesmove as bm
from bayesmove.comparison.settings import Settings
from bayesmove.kernels.mixing import log_mean_exp
from bayesmove.observations.select import select
from tests.scores.test_loo import hmm_terms
from tests.synthetic import steps_from

MODELS = "power_law,exponential,truncated_power_law,mixture,hmm,lognormal"


def assert_samplers_agree(data, **options):
    nuts, other = (
        bm.compare(data, sampler=s, tail=False, **options) for s in ("nuts", "importance")
    )
    assert set(nuts.table["sampler"]) == {"nuts"}
    for name, row in nuts.table.iterrows():
        noise = 4.5 * np.sqrt(1 / min(row.ess, row.ess_tail) + 1 / other.table.loc[name, "ess"])
        for score in ("elpd_loo", "elpd_waic"):
            # The error of a variance grows with it, and an outlier can make p_waic large.
            allowed = 2 * noise * max(row.p_waic, np.sqrt(row.n_parameters))
            assert other.table.loc[name, score] == pytest.approx(row[score], abs=allowed)
        first, second = (each.fits[name].chains.flat for each in (nuts, other))
        assert (abs(first.mean(axis=0) - second.mean(axis=0)) < noise * first.std(axis=0)).all()
        for share in (0.025, 0.975):
            below = (second < np.quantile(first, share, axis=0)).mean(axis=0)
            assert below == pytest.approx(share, abs=noise * np.sqrt(0.025 * 0.975))
    return other


@pytest.mark.parametrize(("truth", "n"), [("hmm", 50), ("hmm", 600), ("power_law", 300)])
def test_the_samplers_agree_on_simulated_tracks(truth, n):
    assert_samplers_agree(steps_from(truth, n, seed=4), models=MODELS)


def test_the_samplers_agree_on_elk(elk):
    assert set(assert_samplers_agree(elk, models=MODELS).table["sampler"]) == {"importance"}


def test_an_overfitted_mixture_falls_back_to_nuts_and_says_so():
    result = assert_samplers_agree(
        np.random.default_rng(0).exponential(1, 200), models="exponential,mixture"
    )
    assert result.table["sampler"].to_dict() == {"exponential": "importance", "mixture": "nuts"}
    assert "NUTS for mixture" in " ".join(str(result).split())


def test_importance_sampling_is_the_default_only_for_large_data():
    values = np.random.default_rng(0).exponential(1, 20_000)
    chosen = [
        Settings.of({}).sampler_for(select(bm.Values(each))).method
        for each in (values, values[:5000], np.ceil(values))
    ]
    assert chosen == ["importance", "nuts", "nuts"]


@pytest.mark.parametrize("sampler", ["nuts", "importance"])
def test_evidence_matches_the_closed_form_and_quadrature(sampler):
    x = np.random.default_rng(0).pareto(2, 60) + 1
    priors = {"exponential": {"rate": pm.Gamma.dist(2, 1)}}
    result = bm.compare(
        x, xmin=1, scale=1, models="exponential,power_law", priors=priors, sampler=sampler
    )
    found = result.evidence()
    u = np.linspace(-8, 8, 4001)
    loglik = 60 * u - (1 + np.exp(u)) * np.log(x).sum()

    def by_quadrature(width):
        return logsumexp(loglik + stats.norm.logpdf(u, 0, width), b=u[1] - u[0])

    exact = {
        "exponential": gammaln(62) - 62 * np.log(1 + (x - 1).sum()),
        "power_law": by_quadrature(1.5),
    }
    for name, row in found.iterrows():
        assert abs(row.log_evidence - exact[name]) < 4 * row.mc_error < 0.05
    assert found["probability"].sum() == pytest.approx(1)
    assert "log evidence" in str(result)


@pytest.mark.parametrize(
    ("means", "sampler"), [((1, 1), "nuts"), ((1, 60), "nuts"), ((1, 60), "importance")]
)
def test_evidence_counts_both_numberings_of_the_components(means, sampler):
    rng = np.random.default_rng(0)
    x = rng.exponential(np.tile(np.repeat(means, 10), 3))
    found = bm.compare(
        bm.Steps(x), xmin=0, scale=5, models="mixture,hmm", sampler=sampler
    ).evidence()
    rate, switch = rng.lognormal(0, 3, (300_000, 2)) / 5, rng.random((300_000, 2))
    without_memory = np.c_[switch[:, 0], 1 - switch[:, 0]]
    for name, chain in (("hmm", switch), ("mixture", without_memory)):
        assert found.loc[name, "log_evidence"] == pytest.approx(
            log_mean_exp(sum(hmm_terms(x, rate, chain))), abs=0.2
        )


def test_the_shift_predicts_the_evidence_under_a_wider_prior():
    x = np.random.default_rng(0).pareto(1, 200) + 1

    def evidence(width):
        priors = {"power_law": {"mu": pm.Normal.dist(2, width)}}
        return bm.compare(x, xmin=1, xmax=1e5, models="power_law", priors=priors).evidence().iloc[0]

    narrow = evidence(1)
    assert evidence(2).log_evidence == pytest.approx(
        narrow.log_evidence + narrow.prior_shift, abs=0.05
    )
