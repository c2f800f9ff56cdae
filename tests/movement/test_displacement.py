import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import i0, i1

import bayesmove as bm
from tests.synthetic import track


def direct(frame, lag, overlap=True):
    moves = []
    for _, own in frame.groupby("id", observed=True):
        position = pd.Series((own.x + 1j * own.y).to_numpy(), own.time - own.time.min())
        move = (position.reindex(position.index + lag).to_numpy() - position).dropna()
        moves.append(move if overlap else move[move.index % lag == 0])
    moves = np.concatenate(moves)
    return (
        (len(moves), np.mean(abs(moves) ** 2), moves.std()) if len(moves) else (0, np.nan, np.nan)
    )


@given(seed=st.integers(0, 10**6), animals=st.sampled_from([1, 3, 9]), overlap=st.booleans())
def test_matches_a_direct_sum_over_pairs_with_gaps(seed, animals, overlap):
    frame = bm.simulate_walk("levy", 400, animals=animals, seed=seed)
    frame = frame[
        (np.random.default_rng(seed).random(len(frame)) < 0.8) & ~frame.time.between(100, 190)
    ]
    table = bm.msd(bm.read_tracks(frame), overlap=overlap).table.set_index("lag")
    for lag in (1, 2, 7, 63, 64, 65, 150, len(table)):
        found = table.loc[lag, ["pairs", "msd", "rmsfd"]].to_numpy()
        assert found == pytest.approx(direct(frame, lag, overlap), rel=1e-7, abs=1e-3, nan_ok=True)


def test_matches_the_closed_form_for_a_correlated_walk():
    c, lag = i1(4) / i0(4), np.arange(1, 101)
    exact = 2 * lag + 2 * c / (1 - c) * (lag - (1 - c**lag) / (1 - c))
    table = bm.msd(track("crw", 200_000, kappa=4), 100).table
    assert (abs(table["msd"] - exact) < 4 * table["msd_se"]).all()
    assert table["msd"].to_numpy() == pytest.approx(exact, rel=0.08)


@pytest.mark.parametrize(("steps", "animals"), [(5000, 1), (250, 20)])
def test_errors_match_the_spread_over_repeats(steps, animals):
    runs = [bm.msd(track("crw", steps, animals=animals, seed=seed), 40) for seed in range(80)]
    for pairs in (
        [run.table.loc[39, ["msd", "msd_se"]] for run in runs],
        [run.slope(5, 40)[3:5] for run in runs],
        [run.slope(5, 40, "rmsfd")[3:5] for run in runs],
    ):
        values, errors = np.array(pairs).T
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.25)


def test_lags_with_no_pairs_are_missing_and_left_out_of_the_slope():
    times = np.array([0, 1, 2, 10, 11, 12.0])
    found = bm.msd(bm.read_tracks(pd.DataFrame({"time": times, "x": 3 * times, "y": 0})))
    assert list(found.table["lag"][found.table["msd"].isna()]) == [3, 4, 5, 6, 7]
    line = found.slope(1, 12)
    assert (line.slope, line.coefficient) == pytest.approx((2, 9))


def test_a_gap_of_months_costs_nothing():
    frame = bm.simulate_walk("crw", 199)
    frame.loc[100:, "time"] += 10**10
    table = bm.msd(bm.read_tracks(frame)).table
    assert list(table["pairs"]) == list(range(198, 0, -2))


def test_short_lags_keep_their_digits_on_a_far_ranging_track():
    frame = bm.simulate_walk("crw", 100_000, kappa=1e7)
    assert bm.msd(bm.read_tracks(frame)).table["msd"][0] == pytest.approx(
        direct(frame, 1)[1], rel=1e-11
    )
