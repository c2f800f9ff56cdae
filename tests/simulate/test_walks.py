import numpy as np
import pytest
from scipy import stats
from scipy.special import i0, i1

import bayesmove as bm
from bayesmove.simulate.observe import WALKS
from tests.synthetic import track


@pytest.mark.parametrize("walk", WALKS)
def test_a_seed_fixes_the_walk(walk):
    first, again, other = (bm.simulate_walk(walk, 50, animals=2, seed=seed) for seed in (1, 1, 2))
    assert len(first) == 102
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("walk", "options", "law"),
    [
        ("levy", {"mu": 2.5, "xmin": 3}, stats.pareto(1.5, scale=3)),
        ("levy", {"mu": 0.5, "xmin": 1e-9, "rate": 0.1}, stats.gamma(0.5, scale=10)),
        ("truncated_levy", {"mu": 1, "xmax": 50}, stats.loguniform(1, 50)),
        ("brownian", {"mean": 2}, stats.expon(scale=2)),
    ],
)
def test_steps_follow_their_law_and_turns_are_uniform(walk, options, law):
    steps = track(walk, 5000, **options).steps()
    assert stats.kstest(steps.lengths, law.cdf).pvalue > 1e-3
    assert stats.kstest(steps.angles[1:], stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 1e-3


def test_the_composite_walk_switches_at_its_rates_from_a_stationary_start():
    frame = track("composite_crw", 100, animals=1000, mean=(1e-4, 1e4), switch=(0.1, 0.3)).steps()
    is_long = (frame.lengths > 1).reshape(1000, 100)
    before, after = is_long[:, :-1], is_long[:, 1:]
    assert (after[~before].mean(), (~after)[before].mean()) == pytest.approx((0.1, 0.3), abs=0.01)
    assert is_long[:, 0].mean() == pytest.approx(0.25, abs=0.05)


def test_a_constant_speed_walk_never_exceeds_its_speed():
    lengths = track("levy", 2000, mu=1.8, xmin=5, speed=2).steps().lengths
    assert (lengths.max(), np.median(lengths)) == pytest.approx((2, 2))
    assert lengths.min() < 1


def test_animals_of_a_population_differ_in_persistence():
    cosines = (
        np.cos(track("crw_population", 500, animals=40).to_frame().set_index("animal")["angle"])
        .groupby("animal")
        .mean()
    )
    assert cosines.median() == pytest.approx(i1(4) / i0(4), abs=0.06)
    assert cosines.std() > 0.08


def test_a_walk_in_space_has_the_correlation_of_its_turns_along_an_axis():
    moves = np.diff(bm.simulate_walk("crw_3d", 200_000, kappa=3)["depth"])
    assert np.mean(moves**2) == pytest.approx(2 / 3, rel=0.03)
    assert np.mean(moves[1:] * moves[:-1]) == pytest.approx((1 / np.tanh(3) - 1 / 3) / 3, rel=0.04)


def test_irregular_sampling_and_error_observe_the_same_path():
    true, noisy = (
        bm.simulate_walk("crw", 5000),
        bm.simulate_walk("crw", 5000, irregular=0.5, error=0.2),
    )
    assert np.diff(noisy.time).std() == pytest.approx(0.5, rel=0.05)
    assert (noisy.x - np.interp(noisy.time, true.time, true.x)).std() == pytest.approx(
        0.2, rel=0.05
    )


@pytest.mark.parametrize(
    ("walk", "options", "cause"),
    [
        ("drunk", {}, "Unknown walk"),
        ("levy", {"mu": 1}, "above 1"),
        ("levy", {"switch": 0.1}, "has no switch"),
        ("crw", {"mean": (1, 2)}, "one number"),
        ("composite_crw", {"switch": (0, 2)}, "at most 1"),
        ("crw", {"steps": 10**9}, "the limit"),
    ],
)
def test_bad_parameters_are_named(walk, options, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.simulate_walk(walk, **options)
