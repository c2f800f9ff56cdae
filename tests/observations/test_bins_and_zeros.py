import json

import numpy as np
import pytest
from scipy import optimize, stats

import bayesmove as bm
from bayesmove.checks.replicates import replicate
from bayesmove.models.candidate import Candidate
from bayesmove.models.names import find_model
from bayesmove.observations.select import select
from bayesmove.symbolic import as_draws

EDGES, COUNT = np.array([0, 1, 2, 3, 5, 10, 40, np.inf]), np.array([90, 190, 65, 60, 35, 35, 9])
TABLE = "From;To;Count\n0;1;90\n1;2;190\n2;3;65\n3;5;60\n5;10;35\n10;40;35\n40;{};9\n"


@pytest.mark.parametrize("end", ["", "Inf"])
def test_unequal_bins_with_an_open_end_match_the_multinomial(run, saved, end):
    out = run("compare", saved(TABLE.format(end)), "--models", "power_law", "--json")[1]
    best = optimize.minimize_scalar(
        lambda mu: -COUNT[1:] @ np.log(-np.diff(stats.pareto.sf(EDGES[1:], mu - 1))),
        bounds=(1.1, 4),
    )
    found = json.loads(out)
    assert (found["n"], found["left_out"]) == (394, {"below xmin": 90})
    assert found["models"]["power_law"]["loglik"] == pytest.approx(-best.fun)
    assert found["verdict"]["fits"]


@pytest.mark.parametrize(("xmin", "xmax"), [(0, None), (1.5, 12)])
def test_bounds_move_to_edges_and_replicates_fill_the_same_bins(xmin, xmax):
    observations = select(
        bm.Values.from_bins(EDGES[:-1], EDGES[1:], 100 * COUNT), xmin=xmin, xmax=xmax
    )
    edges = EDGES[2:6] if xmax else EDGES
    masses = -np.diff(stats.gamma.sf(edges, 0.5, scale=20))
    candidate, point = Candidate.of(find_model("gamma"), observations), {"mean": 10.0, "shape": 0.5}
    terms = np.hstack([each.lengths[0] for each in candidate.terms(as_draws(point))])
    assert np.exp(terms) == pytest.approx(masses / masses.sum())
    again = replicate(candidate, point, np.random.default_rng(0))
    assert (again.censored == observations.censored).all()
    assert stats.chisquare(again.count, again.n * masses / masses.sum()).pvalue > 1e-3


@pytest.mark.parametrize(
    ("lower", "upper", "cause"),
    [
        ([1, 6, 11], [5, 10, 20], "Row 2.*no bin ends"),
        ([1, 2, 3], [3, 3, 4], "Row 1.*overlaps"),
        ([1, 2, 3], [2, np.nan, 4], "Row 2.*overlaps"),
        ([1, 2, 3], [2, 3, 3], "Row 3.*not above"),
    ],
)
def test_bins_that_do_not_tile_are_refused(lower, upper, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.Values.from_bins(lower, upper, [5, 5, 5])


def test_a_mass_at_zero_adds_a_binomial_to_the_fit_of_the_rest():
    values = np.append(np.zeros(40), np.random.default_rng(0).exponential(2, 160))
    plain, result = (
        bm.compare(values, models="exponential", xmin=0, zero_mass=z) for z in (False, True)
    )
    gain = result.table["loglik"].iloc[0] - plain.table["loglik"].iloc[0]
    assert gain == pytest.approx(40 * np.log(0.2) + 160 * np.log(0.8))
    assert (plain.n, result.n, result.observations.left_out) == (160, 200, {})
    row = result.parameters.loc["exponential", "zero_mass"]
    assert (row["mean"], row["sd"]) == pytest.approx(
        (41 / 202, stats.beta(41, 161).std()), abs=0.003
    )
    assert result.verdict.fits
    with pytest.raises(bm.InputError, match="whole range"):
        bm.compare(values, xmin=1, zero_mass=True)


def test_a_covariate_follows_its_fix_and_gaps_are_filled_within_the_animal():
    frame = bm.simulate_walk("crw", 4, animals=2).assign(
        Depth=[1, np.nan, 3, 4, 5, np.nan, 7, 8, 9, 0]
    )
    steps = bm.read_tracks(frame.iloc[::-1], covariates="depth").steps()
    assert steps.covariates["depth"].tolist() == [1, 1, 3, 4, 7, 7, 8, 9]
    assert any("2 missing values of depth" in note for note in steps.notes)
