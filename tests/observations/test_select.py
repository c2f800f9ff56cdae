import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesmove as bm
from bayesmove.observations.select import select
from bayesmove.observations.support import Support, detect_bin_width


@given(width=st.floats(1e-6, 1e6), seed=st.integers(0, 1000))
def test_the_bin_width_is_found_in_any_units(width, seed):
    bins = np.append(np.random.default_rng(seed).integers(2, 5000, 50), [2, 3, 3])
    assert detect_bin_width(bins * width, np.ones(53)) == pytest.approx(width)


def test_frames_printed_in_seconds_are_still_bins():
    values = np.round(np.random.default_rng(0).geometric(0.05, 500) / 30, 4)
    assert detect_bin_width(values, np.ones(500)) == pytest.approx(1 / 30, rel=1e-4)


def test_values_that_do_not_repeat_or_share_no_spacing_are_continuous():
    assert detect_bin_width(np.array([1.0, 2, 5]), np.ones(3)) == 0
    assert detect_bin_width(np.random.default_rng(0).random(100) + 1, np.full(100, 2)) == 0


def test_bounds_snap_inwards_to_the_grid():
    found = select(bm.Values([3, 3, 6, 9, 9, 12, 30, 0, np.nan]), xmin=4, xmax=14)
    assert found.support == Support(6, 12, 3)
    assert (found.support.lower, found.support.upper, found.n) == (4.5, 13.5, 4)
    assert found.left_out == {"missing": 1, "zero": 1, "below xmin": 2, "above xmax": 1}


def test_a_continuous_xmin_from_the_data_is_conditioned_on():
    found = select(bm.Values([0.7, 1.3, 2.9, 5.1]))
    assert (found.support.xmin, found.n) == (0.7, 3)
    assert select(bm.Values([0.7, 1.3, 2.9, 5.1]), xmin=0.7).n == 4


def test_zero_steps_are_counted_and_leave_their_neighbours_alone():
    found = select(bm.Steps([1.5, 0, 2.5, 3.5, 0, 4.5], np.arange(6) / 10), xmin=0)
    assert found.length == pytest.approx([1.5, np.nan, 2.5, 3.5, np.nan, 4.5], nan_ok=True)
    assert found.left_out == {"zero": 2}


def test_a_cut_off_leaves_lengths_alone():
    found = select(bm.Steps([1.5, 0.2, 2.5, 3.5], [0.1, 0.2, 0.3, 0.4]), xmin=1)
    assert (found.starts_segment, found.n_angles, found.n) == (None, 0, 3)


@given(
    st.lists(st.sampled_from([0, 1, 2, 3, 5, 8, 40, np.nan]), min_size=5),
    st.sampled_from([None, 2, 2.5]),
)
def test_every_value_is_scored_or_counted(values, xmin):
    found = select(bm.Values([*values, 3, 4, 4]), xmin=xmin)
    assert found.n + sum(found.left_out.values()) == len(values) + 3
