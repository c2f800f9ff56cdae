import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesmove as bm

NAN = np.nan


def steady(times, **columns):
    """A walker at unit speed, so that a step's length is its duration."""
    return pd.DataFrame({"time": times, "x": np.asarray(times, float), "y": 0.0, **columns})


def lengths(frame, **options):
    return bm.read_tracks(frame, **options).steps().lengths


def test_a_few_missed_fixes_are_missing_steps_and_a_long_gap_is_a_cut():
    steps = bm.read_tracks(steady([0, 1, 2, 5, 6, 10**9, 10**9 + 1])).steps()
    assert steps.lengths == pytest.approx([1, 1, NAN, NAN, NAN, 1, 1], nan_ok=True)
    assert list(np.flatnonzero(steps.starts_segment)) == [0, 6]
    assert list(np.flatnonzero(np.isfinite(steps.angles))) == [1]


@pytest.mark.parametrize("columns", [["x", "y", "time"], ["x", "y"]])
def test_missing_coordinates_are_not_interpolated(columns):
    frame = steady(range(9))
    frame.loc[[0, 4, 8], "x"] = NAN
    tracks = bm.read_tracks(frame[columns])
    assert tracks.steps().lengths == pytest.approx([1, 1, NAN, NAN, 1, 1], nan_ok=True)
    assert tracks.left_out == {"without a position": 3}


def test_jitter_is_tolerated():
    times = 3600 * np.arange(500) + np.random.default_rng(0).uniform(-200, 200, 500)
    tracks = bm.read_tracks(steady(times))
    assert (tracks.interval, tracks.is_step.sum()) == (3600, 499)


def test_bursts_are_thinned_to_the_interval_asked_for():
    times = (3600 * np.arange(20)[:, None] + np.arange(5)).ravel()
    assert list(lengths(steady(times))) == [1] * 80
    assert list(lengths(steady(times), interval=3600)) == [3600] * 19


def test_different_schedules_are_thinned_to_the_one_with_the_most_steps():
    frame = pd.concat([steady(np.arange(41), id="fast"), steady(np.arange(0, 62, 2), id="slow")])
    assert list(lengths(frame)) == [2] * 50
    tracks = bm.read_tracks(frame, interval=1)
    assert tracks.animals == ["fast"]
    assert "slow (fixes 2 time units apart)" in tracks.notes[-1]


def test_two_animals_with_the_same_times_are_both_kept():
    assert len(lengths(pd.concat([steady(range(4), id="a"), steady(range(4), id="b")]))) == 6


def test_repeated_times_do_not_depend_on_the_order_of_rows():
    frame = steady([0, 1, 1, 2, 3, 4, 4, 5, 6, 7])
    frame.loc[6, "x"] = 99
    for rows in (frame, frame[::-1]):
        tracks = bm.read_tracks(rows)
        assert tracks.left_out == {"exact repeats": 1, "at one time in different places": 2}
        assert tracks.steps().lengths == pytest.approx([1, 1, 1, NAN, NAN, 1, 1], nan_ok=True)


def test_movebank_outliers_are_left_out_unless_marked_valid():
    marks = {
        "algorithm-marked-outlier": [None, "true", None, None, "true", None],
        "manually-marked-valid": [None, "true", *[None] * 4],
    }
    assert list(bm.read_tracks(steady(range(6), **marks)).fixes["time"]) == [0, 1, 2, 3, 5]


def test_random_times_are_used_only_as_asked():
    times = np.cumsum(np.random.default_rng(0).exponential(1, 2000))
    with pytest.raises(bm.InputError, match="no regular schedule"):
        bm.read_tracks(steady(times))
    assert lengths(steady(times), pool=True, max_gap=99) == pytest.approx(np.diff(times))
    assert lengths(steady(times), interpolate=True, interval=2) == pytest.approx(
        [2] * int(np.ptp(times) / 2)
    )


def test_frames_become_seconds():
    frame = pd.DataFrame({"frame": [3, 4, 5], "particle": 0, "x": [0, 1, 3], "y": 0})
    assert bm.read_tracks(frame).time_unit == "frame"
    assert bm.read_tracks(frame, fps=25).speeds[:2] == pytest.approx([25, 50])


@given(
    st.lists(st.sampled_from([0.3, 0.5, 0.9, 1, 1, 1, 1.1, 1.5, 2, 3, 40]), min_size=3),
    st.sampled_from([1, 2]),
)
def test_every_step_lasts_the_interval_and_every_row_is_counted(gaps, interval):
    tracks = bm.read_tracks(steady(np.cumsum([0, 2, 1, *gaps])), interval=interval)
    found = tracks.lengths[tracks.is_step]
    assert found == pytest.approx(interval, rel=0.1501)
    assert len(tracks) + sum(tracks.left_out.values()) == len(gaps) + 3


@pytest.mark.parametrize("layout", ["starting", "ending", "degrees"])
def test_a_table_of_steps_gives_what_its_positions_give(layout):
    tracks = bm.read_tracks(bm.simulate_walk("crw", 60, animals=2))
    table = tracks.to_frame()[["animal", "time", "length", "angle"]]
    if layout == "ending":
        table = table.assign(length=table["length"].shift())
    if layout == "degrees":
        table = table.assign(angle=np.degrees(table["angle"]))
    for every in (1, 4):
        found, expected = (
            bm.read_tracks(table).subsample(every).steps(),
            tracks.subsample(every).steps(),
        )
        assert found.lengths == pytest.approx(expected.lengths)
        assert found.angles == pytest.approx(expected.angles, nan_ok=True)


def test_positions_are_not_reckoned_across_an_unknown_turn():
    table = pd.DataFrame({"step": [1.0] * 8, "angle": [NAN, 0, 0, NAN, 0, 0, 0, 0]})
    assert list(bm.read_tracks(table).subsample(2).steps().lengths) == [2, 2, 2]
