import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from scipy import special, stats

import bayesmove as bm
from bayesmove.inference.maximum import maximise
from bayesmove.laws.blur import share_left
from bayesmove.observations.grid import ring_edges, turn_errors
from bayesmove.symbolic import INTERPRETED
from tests.reading.walks import levy_walk, sampled_in_time, walk
from tests.synthetic import prepared

WHOLE = {"x": 0, "y": 0}


@given(st.floats(0.003, 300), st.sampled_from([1.0, 0.6]), st.integers(0, 99))
def test_the_grid_is_found_at_any_scale_and_offset(side, aspect, seed):
    frame = walk(seed, 300, mean=6).round(WHOLE)
    scaled = frame.assign(x=frame.x * side + 0.123, y=frame.y * side * aspect - 7.7)
    assert bm.read_tracks(scaled, x="x").cell == pytest.approx((side, side * aspect), rel=1e-3)


@given(st.integers(0, 999))
def test_unrounded_positions_have_no_grid(seed):
    assert bm.read_tracks(walk(seed, 40)).cell == ()


def test_rounded_degrees_have_a_grid_in_metres_even_once_projected():
    frame = walk(1, 500, mean=6e-5, start=(9, 60)).round({"x": 5, "y": 5})
    sides = [Geod(ellps="WGS84").inv(9, 60, *end)[2] for end in ((9.00001, 60), (9, 60.00001))]
    assert bm.read_tracks(frame, lon="x", lat="y").cell == pytest.approx(sides, rel=1e-3)
    x, y = Transformer.from_crs(4326, 32633, always_xy=True).transform(frame.x, frame.y)
    assert sorted(bm.read_tracks(frame.assign(x=x, y=y)).cell) == pytest.approx(sides, rel=0.01)


@pytest.mark.parametrize("cell", [(1.0, 1.0), (0.5, 1.1), (1.0, 1.0, 1.0)])
def test_each_ring_holds_as_many_rounded_lengths_as_true_ones(cell):
    rng, n = np.random.default_rng(0), 1_000_000
    lengths, course = rng.uniform(0, 25, n), rng.normal(size=(n, len(cell)))
    moves = course * (lengths / np.linalg.norm(course, axis=1))[:, None]
    rounded = np.round(rng.uniform(-0.5, 0.5, moves.shape) + moves / cell) * cell
    edges = np.append(0, ring_edges(cell))
    counts = np.histogram(np.linalg.norm(rounded, axis=1), edges)[0]
    assert counts == pytest.approx(np.diff(edges) * n / 25, rel=0.03)


def test_the_error_of_a_turn_is_what_rounding_gives():
    frame = walk(2, lengths=np.tile([20.0, 60.0], 10_000))
    exact, rounded = bm.read_tracks(frame), bm.read_tracks(frame.round(WHOLE))
    errors = np.angle(np.exp(1j * (rounded.angles - exact.angles)))[1:-1]
    expected = turn_errors(exact.lengths, (1.0, 1.0), 1.0)[1:-1]
    # The formula is that of a nearly straight path, where the middle fix's error counts most.
    is_straight = abs(exact.angles[1:-1]) < 0.5
    assert errors[is_straight].var() == pytest.approx(expected.mean(), rel=0.1)


def test_a_cell_scores_its_probability_over_its_width():
    frame = walk(3, 600, mean=5).round(WHOLE)
    result = bm.compare(frame, models="exponential", angles="none", tail=False, sampler="none")
    law = stats.expon(scale=1 / result.parameters.loc[("exponential", "rate"), "mle"])
    lengths, edges = np.hypot(*np.diff(frame[["x", "y"]], axis=0).T), ring_edges((1.0, 1.0))
    in_rings = np.histogram(lengths, edges)[0] @ np.log(np.diff(law.cdf(edges)) / np.diff(edges))
    total = in_rings + law.logpdf(lengths[lengths > edges[-1]]).sum()
    total -= (lengths > 0).sum() * law.logsf(edges[0])
    assert result.table.loc["exponential", "loglik"] == pytest.approx(total)


def test_a_rounded_walk_keeps_its_estimates_and_its_saved_result(tmp_path):
    frame = walk(4, 1500, mean=4, kappa=5)
    exact, rounded = (
        bm.compare(each, models="exponential,hmm", tail=False)
        for each in (frame, frame.round(WHOLE))
    )
    estimates = [result.parameters.loc["exponential", "mle"] for result in (exact, rounded)]
    assert estimates[1].to_numpy() == pytest.approx(estimates[0].to_numpy(), rel=0.12)
    assert rounded.verdict.model == "exponential"
    assert "on a grid of 1" in str(rounded)
    assert str(bm.load(rounded.save(tmp_path))) == str(rounded)


@pytest.mark.parametrize("interval", [0.3, 2.0])
def test_a_walk_with_no_noise_fits_every_model_with_a_finite_concentration(interval):
    result = bm.compare(sampled_in_time(levy_walk(5, 2.0), interval), tail=False)
    assert all(fit.is_fitted for fit in result.fits.values())
    kappas = result.parameters[result.parameters.index.get_level_values(1).str.contains("kappa")]
    assert kappas[["mle", "mean"]].abs().max().max() <= 1e6


def test_steps_of_one_length_fail_no_model():
    result = bm.compare(walk(2, lengths=np.full(300, 3.0), kappa=4), tail=False)
    assert all(fit.is_fitted for fit in result.fits.values())
    assert result.parameters.loc[("exponential", "kappa"), "mle"] == pytest.approx(4, rel=0.2)


def aic_lead(frame):
    """That of the best model over one exponential."""
    return bm.compare(frame, sampler="none", tail=False).table.loc["exponential", "delta_aic"]


def test_grids_that_are_hard_to_see_make_no_false_component():
    pixels, rng = walk(7, 600, 10, kappa=2).round(WHOLE), np.random.default_rng([7, 1])
    holed = pixels.copy()
    holed.loc[rng.choice(np.arange(1, 600), 90, replace=False), ["x", "y"]] = np.nan
    printed = (walk(8, 600, 3, kappa=2)[["x", "y"]].round() * 0.437).round(1)
    fine, coarse = (
        walk(9 + i, 600, 4)[["x", "y"]].div(s).round() * s for i, s in enumerate([0.5, 2])
    )
    moves = 1j ** rng.integers(0, 4, 600) * rng.geometric(0.3, 600)
    lattice = pd.DataFrame({"x": moves.real, "y": moves.imag}).cumsum()
    animals = pd.concat([fine.assign(id="a"), coarse.assign(id="b")])
    assert bm.read_tracks(printed).cell == pytest.approx((0.437, 0.437), rel=0.01)
    assert bm.read_tracks(animals).cell == (2, 2)
    assert max(map(aic_lead, (holed.interpolate(), printed, animals))) < 6
    assert bm.compare(lattice, models="exponential", sampler="none").observations.n_angles == 0


def test_slices_are_a_grid_along_z_alone():
    position = np.random.default_rng(1).normal(0, 5, (300, 3)).cumsum(axis=0)
    position[:, 2] = (position[:, 2] / 4).round() * 4
    assert bm.read_tracks(pd.DataFrame(position, columns=list("xyz"))).cell[2] == 4


@pytest.mark.parametrize(("mean", "kappa"), [(3, 5), (3, 20), (10, 50)])
def test_rounding_does_not_bias_the_concentration(mean, kappa):
    frame = walk(mean + kappa, 30_000, mean, kappa=kappa).round(WHOLE)
    assert maximise(prepared("exponential", bm.read_tracks(frame).steps()), profile=False).values[
        1
    ] == pytest.approx(kappa, rel=0.07)


@pytest.mark.parametrize("order", [0.5, 1.0])
@pytest.mark.parametrize("size", [0.01, 1.0, 4.0, 50.0, 2e4])
def test_an_error_shortens_the_mean_cosine_as_a_normal_one_would(order, size):
    def shortfall(kappa):
        return -np.log(special.ive(order + 0.5, kappa) / special.ive(order - 0.5, kappa))

    variances = np.array([1e-6, 1e-3, 0.1, 1.5])
    shares = share_left(pt.as_tensor(np.array(size)), variances, order).eval(mode=INTERPRETED)
    assert shortfall(size * shares) == pytest.approx(shortfall(size) + order * variances, rel=0.02)


@pytest.mark.parametrize("shortest", [1, 3, 5])
def test_a_rounded_power_law_keeps_its_place_and_its_exponent(shortest):
    lengths = shortest / (1 - np.random.default_rng([shortest, 1]).random(1000))
    result = bm.compare(walk(1, lengths=lengths).round(WHOLE), sampler="none", tail=False)
    assert result.table.loc["power_law", "delta_aic"] < 4
    assert result.parameters.loc[("power_law", "mu"), "mle"] == pytest.approx(2, abs=0.12)


def test_a_resolution_can_be_given_or_switched_off():
    frame = walk(6, mean=5).round(WHOLE)

    def scored(**options):
        result = bm.compare(frame, models="exponential", tail=False, sampler="none", **options)
        return str(result).replace("\n", " ")

    assert "on a grid of 2" in scored(resolution=2)
    assert "continuous" in scored(resolution=0)
    with pytest.raises(bm.InputError, match="coarser than nearly every step"):
        scored(resolution=500)
    with pytest.raises(bm.InputError, match="bin_width"):
        bm.compare(pd.Series([1.0, 2, 4]), resolution=1)
