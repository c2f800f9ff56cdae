import numpy as np
import pytest
from scipy import stats

import bayesmove as bm
from tests.synthetic import track

# Plank et al.'s Table 2, re-computed: the mean and SD of the mean resultant length.
TABLE_2 = {
    "composite_crw": [(0.495, 0.010), (0.460, 0.010), (0.374, 0.002), (0.287, 0.007)],
    "levy": [(0.002, 0.001), (0.006, 0.004), (0.399, 0.001), (0.398, 0.005)],
}


@pytest.mark.parametrize("walk", TABLE_2)
def test_table_2_of_plank_et_al(walk):
    tracks = track(walk, animals=200)
    cases = [tracks, tracks.subsample(10), tracks.turns(0.5), tracks.subsample(10).turns(0.5)]
    for case, (mean, sd) in zip(cases, TABLE_2[walk], strict=True):
        found = bm.rayleigh(case)
        assert found.resultant_length == pytest.approx(mean, abs=4 * sd)
        assert (found.caveat is not None) == np.isnan(found.p_value) == case.turns_identified


def test_rayleigh_p_values_are_uniform_for_uniform_turns():
    angles = np.random.default_rng(0).uniform(-np.pi, np.pi, (400, 20))
    p_values = [bm.rayleigh(bm.Steps(np.ones(20), each)).p_value for each in angles]
    assert stats.kstest(p_values, "uniform").pvalue > 0.005


@pytest.mark.parametrize("seed", range(10))
def test_the_threshold_lies_between_pauses_and_movement(seed):
    tracks = track("stop_and_go", 3000, speed=20, jitter=1, error=0.2, seed=seed)
    speed = bm.suggest_threshold(tracks).speed
    assert 3 < speed < 11
    assert not bm.artefact_check(tracks, speed).could_be_artefact


@pytest.mark.parametrize(
    ("walk", "why"),
    [("crw", "even at the lowest"), ("levy", "at any speed"), ("brownian", "at any speed")],
)
def test_no_threshold_is_suggested_where_there_is_none(walk, why):
    for seed in range(5):
        found = bm.suggest_threshold(track(walk, 3000, seed=seed))
        assert found.speed is None
        assert why in found.text


def test_slow_steps_of_a_constant_speed_walker_are_called_an_artefact():
    tracks = track("crw", 5000, mean=3, kappa=0, speed=4, seed=5)
    check = bm.artefact_check(tracks, 2)
    assert check.could_be_artefact
    assert check.share_slow_artificial == pytest.approx(check.share_slow, rel=0.2)


def test_the_noise_floor_is_the_rayleigh_quantile_of_location_error():
    still = track("brownian", 50_000, mean=1e-9, error=0.1)
    assert bm.noise_floor(still) == pytest.approx(
        stats.rayleigh.ppf(0.99, scale=0.1 * 2**0.5), rel=0.02
    )


def test_homogeneity_matches_scipy_on_pooled_classes():
    groups = {
        "a": bm.Values([1, 2, 3, 4, 9], [30, 20, 4, 3, 1]),
        "b": bm.Values([1, 2, 4, 7, 8], [25, 35, 6, 2, 5], [0, 0, 0, 0, 1]),
    }
    found = bm.homogeneity(groups)
    peer = stats.chi2_contingency([[30, 25], [20, 35], [8, 8]])
    assert (found.statistic, found.df, found.p_value) == pytest.approx(
        (peer.statistic, peer.dof, peer.pvalue)
    )
    assert found.n_left_out == 5
    assert bm.homogeneity(groups, xmin=2).counts.to_numpy().tolist() == [[20, 35], [8, 8]]
