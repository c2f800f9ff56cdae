import json

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize

import bayesmove as bm
from bayesmove.inference.maximum import maximise
from bayesmove.inference.objective import Objective
from bayesmove.inference.profile import DROP
from bayesmove.inference.search import profile_curves
from tests.synthetic import loglik_of, prepared, steps_from, track

NAMES = {
    "rate": "lambda",
    "rate[0]": "lambda_fast",
    "rate[1]": "lambda_slow",
    "weight[0]": "weight_fast",
    "weight[1]": "weight_slow",
}


@pytest.mark.parametrize("xmin", [2, 5, 10])
@pytest.mark.parametrize("model", ["power_law", "exponential", "truncated_power_law", "mixture"])
def test_matches_the_aphid_surrogate(shared, model, xmin):
    peers = json.loads((shared / "reference/aphid_surrogate.json").read_text())["normalised"][
        str(xmin)
    ]
    peer = peers["two_exponential_mixture" if model == "mixture" else model]
    peer = peer.get("mu_nonnegative", peer)
    candidate = prepared(model, bm.read_values(shared / "reference/aphid_surrogate.csv"), xmin=xmin)
    found = maximise(candidate)
    assert found.loglik == pytest.approx(peer["log_likelihood"], abs=1e-6)
    for label, estimate, interval in zip(
        candidate.layout.labels, found.estimates, found.intervals, strict=True
    ):
        name = NAMES.get(label, label)
        assert estimate == pytest.approx(peer["estimates"][name], rel=1e-4)
        if peer["profile_95"].get(name):
            assert interval == pytest.approx(peer["profile_95"][name], rel=1e-4)
    assert ("mu" in found.on_boundary) == (peer["estimates"].get("mu") == 0)


@pytest.mark.parametrize("name", ["elk", "haggis_SIMULATED"])
def test_the_hmm_matches_movehmm(shared, name):
    peer = json.loads((shared / "reference/movehmm_elk_same_model.json").read_text())
    peer = peer.get(name, peer)
    steps = bm.read_tracks(shared / f"data/tracks/{name}.csv").steps()
    candidate = prepared("hmm", steps, xmin=0, resolution=0)
    found = maximise(candidate)
    assert (candidate.observations.n, candidate.observations.n_angles) == (
        peer["lengths_scored"],
        peer["angles_scored"],
    )
    assert found.loglik == pytest.approx(peer["log_likelihood"], abs=0.01)
    assert found.values == pytest.approx(candidate.layout.as_values(peer), rel=1e-3)


@pytest.mark.parametrize(("mu", "xmax"), [(0.8, 1000), (1.0, 1000), (-0.5, 1000), (1.03, None)])
def test_awkward_exponents_are_recovered(mu, xmax):
    share = np.random.default_rng(0).random(5000)
    top = xmax ** (1 - mu) if xmax else 0
    values = xmax**share if mu == 1 else (1 + share * (top - 1)) ** (1 / (1 - mu))
    found = maximise(prepared("power_law", values, xmin=1, xmax=xmax))
    assert abs(found.values[0] - mu) < np.ptp(found.intervals[0]) < 0.12


def test_small_whole_numbers_are_not_biased():
    values = np.floor(0.5 * (np.random.default_rng(0).pareto(1.5, 100_000) + 1) + 0.5)
    assert maximise(prepared("power_law", values)).values[0] == pytest.approx(2.5, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_no_random_start_beats_the_maximum_of_a_surface_with_several_peaks(seed):
    values = track("composite_crw", seed=seed).turns(0.5).steps().lengths
    candidate = prepared("mixture", values)
    x = candidate.observations.excess

    def cost(p):
        weight = 1 / (1 + np.exp(-p[2]))
        return -np.logaddexp(
            np.log(weight) + p[0] - np.exp(p[0]) * x, np.log1p(-weight) + p[1] - np.exp(p[1]) * x
        ).sum()

    starts = np.random.default_rng(seed).normal([-2, -2, 0], 2, (30, 3))
    best = min(minimize(cost, start, bounds=[(-12, 6)] * 3).fun for start in starts)
    assert maximise(candidate).loglik == pytest.approx(-best, abs=1e-3)


def test_profile_limits_of_the_hmm_lie_where_the_likelihood_has_dropped():
    candidate = prepared("hmm", steps_from("hmm", 400, seed=3))
    found, likelihood = maximise(candidate), loglik_of(candidate)
    widths = np.ptp(found.intervals, axis=1)
    for index, limits in enumerate(found.intervals):
        for limit in limits:
            start = np.where(np.arange(6) == index, limit, found.values)

            def cost(shift, start=start, index=index):
                return -likelihood(start + widths * np.insert(shift, index, 0))

            best = minimize(
                cost,
                np.zeros(5),
                method="Nelder-Mead",
                options={"initial_simplex": np.eye(6, 5) / 20},
            )
            assert found.loglik + best.fun == pytest.approx(DROP, abs=1e-3)


def test_a_component_does_not_collapse_onto_a_value_at_the_bound():
    values = np.append(1 + np.random.default_rng(0).exponential(1, 200), 1.0)
    found = maximise(prepared("mixture", values, xmin=1))
    single = maximise(prepared("exponential", values, xmin=1))
    assert single.loglik - 1e-6 <= found.loglik < single.loglik + 3
    assert np.isfinite(found.estimates).all()


def test_blackouts_match_the_peers_in_likelihood_and_vuongs_test(shared):
    peer = json.loads((shared / "reference/tails.json").read_text())["blackouts"]
    values = bm.read_values(shared / "data/tails/blackouts.txt")
    models = ["power_law", "truncated_power_law", "lognormal", "exponential"]
    result = bm.compare(values, xmin=230_000, bin_width=0, models=models)
    for name in models:
        assert result.table.loc[name, "loglik"] == pytest.approx(
            peer["recomputed"][name]["log_likelihood"], abs=1e-6
        )
    assert result["lognormal"].mle == pytest.approx(
        {"meanlog": 7.06173, "sdlog": 2.29981}, rel=1e-4
    )
    # powerlaw's own exponential stopped 0.1% short of the maximum, so z is rebuilt here.
    x, exact = values.lengths[values.lengths >= 230_000], peer["recomputed"]
    gaps = stats.pareto.logpdf(x, exact["power_law"]["alpha"] - 1, scale=230_000)
    gaps -= stats.expon.logpdf(x, 230_000, 1 / exact["exponential"]["rate"])
    assert result.vuong("power_law", "exponential")[0] == pytest.approx(
        gaps.mean() / stats.sem(gaps)
    )
    assert np.isnan(result.vuong("power_law", "truncated_power_law")).all()


def test_profile_curves_match_the_closed_form():
    values = np.random.default_rng(0).exponential(1, 30)
    candidate = prepared("exponential", values, xmin=0)
    draws = np.random.default_rng(0).gamma(30, 1 / values.sum(), (500, 1))
    rate, height = profile_curves(candidate, maximise(candidate), draws)["rate"]
    assert height == pytest.approx(
        30 * np.log(rate * values.mean()) - rate * values.sum() + 30, abs=1e-6
    )


def test_a_limit_at_a_boundary_does_not_narrow_the_other_intervals(shared):
    """Two of the elk's transitions may be zero. Each limit is checked by a search of its own."""
    candidate = prepared("hmm3", bm.read_tracks(shared / "data/tracks/elk.csv").steps())
    maximum, objective = maximise(candidate), Objective(candidate)
    best = objective.to_coordinates(maximum.values)
    assert (maximum.intervals == 0).sum() == 2
    for index, limits in enumerate(maximum.intervals):
        for limit in limits[limits != 0]:
            linked = objective.domains[index].entry_link.forward(np.array(limit))

            def penalised(x, index=index, linked=linked):
                (loglik, gradient), (held, slope) = objective(x), objective.linked(x, index)
                gap = held - linked
                return 1e6 * gap**2 - loglik, 2e6 * gap * slope - gradient

            start = objective.moved(best, index, linked)
            highest = -minimize(penalised, start, jac=True, method="BFGS").fun
            assert maximum.loglik - highest == pytest.approx(1.9207, abs=0.02)


@pytest.mark.parametrize(
    ("model", "simpler"), [("mixture", "exponential"), ("mixture3", "mixture")]
)
def test_a_component_that_is_needed_is_not_taken_for_spare(model, simpler):
    rng = np.random.default_rng(0)
    means = rng.choice([1, 400, 20], 1000, p=[0.9, 0.04, 0.06])
    values = bm.Values(rng.exponential(means))
    richer, reduced = (maximise(prepared(name, values)) for name in (model, simpler))
    # A weight can only come close to zero, so some outliers are still explained.
    assert 0.5 < richer.spare_drop / (richer.loglik - reduced.loglik) < 1.001
