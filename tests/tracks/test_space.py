import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.spatial.transform import Rotation

import bayesmove as bm


def flight(seed, n=400, kappa=3.0):
    """Exponential steps of mean 5, with SciPy's von Mises–Fisher turns."""
    rng, courses = np.random.default_rng(seed), [np.array([1.0, 0, 0])]
    for _ in range(n - 1):
        courses.append(stats.vonmises_fisher(courses[-1], kappa).rvs(random_state=rng)[0])
    moves = np.array(courses) * rng.exponential(5, (n, 1))
    return pd.DataFrame(np.cumsum([[9, 8, 7], *moves], axis=0), columns=["x", "y", "z"])


def test_lengths_turns_and_displacements_do_not_depend_on_which_way_is_up():
    frame = flight(0)
    moves = np.diff(frame, axis=0)
    lengths = np.linalg.norm(moves, axis=1)
    cosines = (moves[1:] * moves[:-1]).sum(axis=1) / lengths[1:] / lengths[:-1]
    turned = pd.DataFrame(
        Rotation.random(rng=1).apply(frame.to_numpy(copy=True)), columns=list("xyz")
    )
    corners = bm.read_tracks(frame).turns(0.5).fixes["row"]
    for tracks in map(bm.read_tracks, (frame, turned)):
        assert tracks.lengths[:-1] == pytest.approx(lengths)
        assert tracks.angles[1:-1] == pytest.approx(np.arccos(cosines))
        assert bm.msd(tracks).table["msd"][4] == pytest.approx(
            (frame.diff(5) ** 2).sum(axis=1, min_count=3).mean()
        )
        assert list(tracks.turns(0.5).fixes["row"]) == list(corners)


def test_a_covariate_a_height_and_a_constant_are_not_coordinates():
    frame = flight(1)
    degrees = pd.DataFrame({"lon": frame.x / 1e5, "lat": frame.y / 1e5 + 50, "z": frame.z})
    assert not bm.read_tracks(frame, covariates="z").in_space
    assert not bm.read_tracks(frame, z="none").in_space
    assert not bm.read_tracks(frame.assign(z=0.0)).in_space
    assert not bm.read_tracks(degrees).in_space
    assert not bm.read_tracks(frame + np.array([5e5, 6e6, 0])).in_space
    with pytest.raises(bm.InputError, match="differ in unit"):
        bm.read_tracks(frame.set_axis(["x (mm)", "y (mm)", "z (µm)"], axis=1))
    level = bm.read_tracks(degrees).lengths[:-1]
    assert bm.read_tracks(degrees, z="z").lengths[:-1] == pytest.approx(
        np.hypot(level, np.diff(frame.z))
    )


def test_turns_are_fitted_on_the_sphere_and_survive_saving(tmp_path):
    tracks = bm.read_tracks(flight(2))
    result = bm.compare(tracks, models="exponential,hmm", tail=False)
    cosines = np.cos(tracks.angles[1:-1])
    around = np.c_[cosines, np.sqrt(1 - cosines**2), 0 * cosines]
    kappa = result.parameters.loc[("exponential", "kappa"), "mle"]
    # The likelihood equation: the law's mean cosine is that of the data.
    mean = integrate.quad(lambda c: c * np.exp(kappa * c), -1, 1)[0] * kappa / (2 * np.sinh(kappa))
    assert mean == pytest.approx(cosines.mean(), rel=1e-5)
    alone = bm.compare(tracks, models="exponential", angles="none", tail=False, sampler="none")
    gain = result.table.loc["exponential", "loglik"] - alone.table.loc["exponential", "loglik"]
    assert gain == pytest.approx(stats.vonmises_fisher([1, 0, 0], kappa).logpdf(around).sum())
    assert result.verdict.model == "exponential"
    assert result.table.loc["exponential", "fits"]
    assert str(bm.load(result.save(tmp_path))) == str(result)


def test_the_rayleigh_test_in_space_holds_its_level():
    walks = np.cumsum(np.random.default_rng(3).normal(size=(100, 60, 3)), axis=1)
    p_values = [
        bm.rayleigh(bm.read_tracks(pd.DataFrame(w, columns=list("xyz")))).p_value for w in walks
    ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert bm.rayleigh(bm.read_tracks(flight(4, 60))).p_value < 1e-6


def test_a_law_of_the_plane_is_refused_in_space():
    with pytest.raises(bm.InputError, match="--z none"):
        bm.compare(flight(5, 50), angles="wrapped_cauchy")
