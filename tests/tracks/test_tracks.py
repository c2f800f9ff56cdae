import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesmove as bm
from bayesmove.inference.maximum import maximise
from bayesmove.observations.select import select
from tests.synthetic import prepared, track

NAN = np.nan


def walked(lengths, headings=0.0, **columns):
    position = np.append(0, np.cumsum(np.asarray(lengths) * np.exp(1j * np.radians(headings))))
    return pd.DataFrame({"x": position.real, "y": position.imag, **columns})


def test_a_step_is_paired_with_the_turn_at_its_start_and_a_pause_hides_turns():
    steps = bm.read_tracks(walked([1, 2, 0, 3, 4], [0, 90, 0, 90, 45])).steps()
    assert steps.lengths == pytest.approx([1, 2, 0, 3, 4])
    assert np.degrees(steps.angles) == pytest.approx([NAN, 90, NAN, NAN, -45], nan_ok=True)


@given(
    seed=st.integers(0, 10**6),
    rotation=st.floats(0, 6.3),
    shift=st.complex_numbers(max_magnitude=1e5),
)
def test_rotating_shifting_and_reordering_change_nothing(seed, rotation, shift):
    frame = bm.simulate_walk("composite_crw", 120, animals=2, seed=seed).sample(
        frac=0.95, random_state=seed
    )
    moved = (frame.x + 1j * frame.y).to_numpy() * np.exp(1j * rotation) + shift

    def summary(rows):
        tracks = bm.read_tracks(rows)
        steps = [each.steps() for each in (tracks, tracks.subsample(3), tracks.turns(0.5))]
        parts = [[each.lengths, np.cos(each.angles), np.sin(each.angles)] for each in steps]
        return np.concatenate(
            [
                *np.hstack(parts),
                tracks.bouts(np.nanmedian(tracks.speeds) * 1.001).lengths,
                bm.msd(tracks, 20).table["rmsfd"],
            ]
        )

    assert summary(frame.assign(x=moved.real, y=moved.imag)) == pytest.approx(
        summary(frame.sort_index()), rel=1e-5, abs=1e-5, nan_ok=True
    )


def test_lengths_and_angles_at_60_degrees_north_are_the_ellipsoids():
    # The radii of curvature of WGS 84 there, along the parallel and along the meridian.
    e2 = 0.00669437999014
    w = np.sqrt(1 - e2 * 0.75)
    east, north = np.radians(1e-4) * 6378137 * np.array([0.5 / w, (1 - e2) / w**3])
    steps = bm.read_tracks(
        pd.DataFrame({"lat": [60, 60, 60.0001], "lon": [10, 10.0001, 10.0002]})
    ).steps()
    assert steps.lengths == pytest.approx([east, np.hypot(east, north)], rel=1e-5)
    assert steps.angles[1] == pytest.approx(np.arctan2(north, east), abs=1e-5)


def test_the_date_line_changes_nothing():
    walk = bm.simulate_walk("crw", 200)

    def summary(lon):
        tracks = bm.read_tracks(
            pd.DataFrame({"time": walk.time, "lon": lon, "lat": walk.y / 20 - 55})
        )
        filled = bm.read_tracks(
            tracks.to_frame()[["time", "lon", "lat"]], interpolate=True, interval=0.7
        )
        return np.hstack(
            [
                tracks.lengths,
                tracks.angles,
                tracks.turns(0.5).lengths,
                filled.lengths,
                bm.msd(tracks).table["msd"],
            ]
        )

    away = (walk.x - walk.x.median()) / 20
    for lon in (away + 180, (away + 360) % 360 - 180, away % 360):
        assert summary(lon) == pytest.approx(summary(away + 20), rel=1e-6, nan_ok=True)


def test_subsampling_counts_time_and_not_rows():
    frame = walked([1] * 12, time=range(13)).drop([1, 6])
    tracks = bm.read_tracks(frame).subsample(3)
    assert tracks.steps().lengths == pytest.approx([3, NAN, NAN, 3], nan_ok=True)
    assert (tracks.interval, tracks.n_used) == (3, 4)


@pytest.mark.parametrize(
    ("method", "rows"),
    [("local", [1, 8, 9]), ("nonlocal", [1, 4, 7, 8, 9]), ("autocorrelation", [1, 5, 8, 9])],
)
def test_turn_methods_on_a_gentle_curve_with_one_corner(method, rows):
    tracks = bm.read_tracks(walked([1] * 8, [0, 25, 50, 75, 100, 125, 150, 330])).turns(0.5, method)
    assert list(tracks.fixes["row"]) == rows
    assert select(tracks.steps(), xmin=0).n_angles == 0


def test_a_flight_cut_short_by_a_gap_is_left_out():
    frame = walked([1] * 12, np.repeat([0, 90, 0], 4), time=range(13)).drop(6)
    assert bm.read_tracks(frame).turns(0.5).steps().lengths == pytest.approx([4, 4])


def test_bouts_are_censored_at_an_unseen_end_and_left_out_without_a_start():
    frame = walked([1, 0, 1, 1, 0, 0, 1, 1, 1, 1, 1, 1, 0, 1], time=np.arange(15) / 2).drop(10)
    tracks = bm.read_tracks(frame)
    bouts = tracks.bouts(speed=2)
    assert (list(bouts.lengths), list(bouts.censored)) == ([1, 1.5, 0.5], [False, True, True])
    assert (bouts.bin_width, bouts.left_out) == (0.5, {"whose start was not seen": 2})
    assert list(tracks.bouts(2, "pause").lengths) == [0.5, 1, 0.5]


def test_short_records_do_not_bias_the_exponent_of_bouts():
    tracks = track("stop_and_go", 40, animals=2500, mu=1.6, rate=0, pause=4)
    bouts = tracks.bouts(bm.suggest_threshold(tracks).speed)
    assert maximise(prepared("power_law", bouts)).values[0] == pytest.approx(1.6, abs=0.025)
    assert maximise(prepared("power_law", bouts.lengths)).values[0] > 1.66


def test_a_stop_and_go_walkers_bouts_are_recovered():
    tracks = track("stop_and_go", 100_000, mu=1.3, rate=0.02)
    found = maximise(
        prepared("truncated_power_law", tracks.bouts(bm.suggest_threshold(tracks).speed))
    )
    assert (np.abs(found.values - [1.3, 0.02]) < np.ptp(found.intervals, axis=1)).all()


def test_reversals_pass_over_halts():
    depths = pd.DataFrame({"depth": [0, 2, 1, 1, -2, 0, 5, 4]})
    found = bm.read_tracks(depths, axis="depth").reversals()
    assert (list(found.lengths), list(found.censored)) == ([4, 7, 1], [False, False, True])
    assert bm.read_tracks(depths.assign(x=range(8), y=depths.depth)).reversals(
        "y"
    ).lengths == pytest.approx([4, 7, 1])


def test_no_step_joins_two_stays_in_one_group():
    frame = walked([1, 2, 3, 4, 5, 6], phase=list("aabbbaa"))
    groups = bm.read_tracks(frame, by="phase").split()
    assert {name: list(each.steps().lengths) for name, each in groups.items()} == {
        "a": [1, 6],
        "b": [3, 4],
    }


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda t: t.subsample(0), "whole number"),
        (lambda t: t.subsample(500), "no step is left"),
        (lambda t: t.turns(2), "from -1 to 1"),
        (lambda t: t.turns(0.5, "sharp"), "Choose from"),
        (lambda t: t.bouts(1e9), "No bout starts"),
        (lambda t: t.turns(0.5).bouts(1), "one duration"),
    ],
)
def test_bad_options_are_named(call, cause):
    with pytest.raises(bm.InputError, match=cause):
        call(track("crw", 100))
