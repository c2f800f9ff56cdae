import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize_scalar

import bayesmove as bm
from bayesmove.observations.cutoff import LEAST_DISTINCT, LEAST_VALUES, cutoff_of
from bayesmove.observations.select import select


def by_brute_force(values, censored, width):
    found = []
    for xmin in np.unique(values):
        x, is_open = values[values >= xmin], censored[values >= xmin]
        if (~is_open).sum() <= LEAST_VALUES or len(set(x[~is_open])) < LEAST_DISTINCT:
            break

        def law(slope, xmin=xmin):
            return stats.pareto(slope, scale=xmin - width / 2)

        def cost(slope, x=x, is_open=is_open):
            start = law(slope).sf(x - width / 2)
            ended = start - law(slope).sf(x + width / 2) if width else law(slope).pdf(x)
            return -np.log(np.where(is_open, start, ended)).sum()

        slope = minimize_scalar(cost, bounds=(0.01, 30), options={"xatol": 1e-9}).x
        data = stats.CensoredData.right_censored(x - is_open * 1e-7, is_open)
        observed, fitted = stats.ecdf(data).sf.evaluate, law(slope).sf
        gaps = [observed(x - 1e-9) - fitted(x - width / 2), observed(x) - fitted(x + width / 2)]
        found.append((np.abs(gaps).max(), xmin, slope + 1))
    return min(found)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("width", "share_censored"), [(0, 0), (1, 0), (1, 0.2)])
def test_matches_trying_every_cut_off(seed, width, share_censored):
    rng = np.random.default_rng(seed)
    values = 8 * rng.pareto(1.2, 40) + 1
    values, censored = np.round(values) if width else values, rng.random(40) < share_censored
    found = cutoff_of(select(bm.Values(values, censored=censored), bin_width=width))
    assert (found.ks_distance, found.xmin, found.mu) == pytest.approx(
        by_brute_force(values, censored, width), rel=1e-5
    )


@given(seed=st.integers(0, 10**6), noise=st.sampled_from([0, 0.3, 5]))
def test_pruning_never_loses_the_minimum(seed, noise):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.pareto(1, 600) + 1 + noise * rng.random(600))

    def distance(tail):
        fitted = 1 - (tail / tail[0]) ** (-1 / np.log(tail / tail[0]).mean())
        steps = np.arange(len(tail) + 1) / len(tail)
        return max((steps[1:] - fitted).max(), (fitted - steps[:-1]).max())

    best = np.argmin([distance(x[i:]) for i in range(600 - LEAST_VALUES)])
    assert cutoff_of(select(bm.Values(x))).xmin == x[best]


@pytest.mark.parametrize(("key", "file"), [("moby", "words"), ("blackouts", "blackouts")])
def test_agrees_with_the_peers(shared, key, file):
    peer = json.loads((shared / "reference/tails.json").read_text())[key]
    found = cutoff_of(select(bm.read_values(shared / f"data/tails/{file}.txt")), bootstrap=300)
    assert (found.xmin, found.n_tail) == (peer["powerlaw"]["x_min"], peer["powerlaw"]["n_tail"])
    form = peer["recomputed"].get("power_law_rounded_form", peer["recomputed"]["power_law"])
    assert found.mu == pytest.approx(form["alpha"], abs=1e-5)
    assert found.xmin_interval[0] <= found.xmin <= found.xmin_interval[1]
    assert found.p_value > 0.1


def test_the_bootstrap_p_value_is_uniform_for_a_true_tail_and_small_otherwise():
    rng = np.random.default_rng(0)

    def p_value(values):
        return cutoff_of(select(bm.Values(values)), bootstrap=60, seed=rng.integers(10**6)).p_value

    assert (
        stats.kstest([p_value(rng.pareto(1, 200) + 1) for _ in range(60)], "uniform").pvalue > 0.005
    )
    assert p_value(rng.uniform(1, 100, 2000)) < 0.5
    assert p_value(np.ceil(rng.exponential(3, 100_000))) < 0.05


def test_millions_of_values_are_searched():
    rng = np.random.default_rng(0)
    values = np.append(rng.uniform(0.1, 5, 1_000_000), 5 * (rng.pareto(1.5, 1_000_000) + 1))
    found = cutoff_of(select(bm.Values(values)))
    assert 4.9 < found.xmin < 10
    assert found.mu == pytest.approx(2.5, abs=0.01)
