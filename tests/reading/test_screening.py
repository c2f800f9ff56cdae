import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesmove as bm
from tests.reading.walks import lengths_of, levy_walk, sampled_in_time, walk

PLACEHOLDER = "with a placeholder for a position"
SPIKE = "on a spike far beyond all other steps"


def with_fixes_at(frame, rows, x, y):
    frame = frame.copy()
    frame.loc[rows, ["x", "y"]] = x, y
    return frame


@given(
    st.sampled_from([0, -1, -9999, 999.9, -32768]),
    st.sets(st.integers(0, 200), min_size=1, max_size=60),
)
def test_placeholders_read_as_if_their_cells_were_empty(marker, rows):
    frame, rows = walk(1), sorted(rows)
    tracks = bm.read_tracks(with_fixes_at(frame, rows, marker, marker), interval="1h")
    blank = bm.read_tracks(with_fixes_at(frame, rows, np.nan, np.nan), interval="1h")
    assert tracks.left_out[PLACEHOLDER] == len(rows)
    np.testing.assert_array_equal(tracks.lengths, blank.lengths)


def test_a_walk_may_start_at_the_origin_and_cross_it():
    frame = walk(2, mean=1.5, start=(0, 0)).round({"x": 0, "y": 0})
    assert ((frame.x == 0) & (frame.y == 0)).sum() > 1
    assert bm.read_tracks(frame).left_out == {}


def test_impossible_degrees_that_are_markers_are_placeholders():
    frame = walk(3, mean=0.01, start=(10, 50))
    frame = with_fixes_at(with_fixes_at(frame, [5], 999, 999), [9], 181, 91)
    assert bm.read_tracks(frame, lon="x", lat="y").left_out == {PLACEHOLDER: 2}


def test_a_far_spike_is_left_out_and_a_mild_one_is_named():
    frame = walk(4)
    far, mild = frame.copy(), frame.copy()
    far.loc[[50, 120], "x"] += [3000, -9000]
    mild.loc[50, "x"] += 200
    assert bm.read_tracks(far).left_out == {SPIKE: 2}
    assert bm.read_tracks(far, keep_all=True).left_out == {}
    assert bm.read_tracks(mild).left_out == {}
    assert any("Kept row 51" in note for note in bm.read_tracks(mild).notes)


def test_a_place_that_a_tracker_keeps_jumping_to_is_no_position():
    frame = with_fixes_at(walk(5), [10, 11, 12, 40, 70, 71, 100, 150], 640, 480)
    assert bm.read_tracks(frame).left_out == {SPIKE: 8}


def test_long_flights_habitual_trips_and_trips_across_a_gap_are_kept():
    flight, habit, gap = walk(6), walk(6), walk(6)
    flight.loc[100:, "x"] += 1e6
    habit.loc[5::20, "x"] += 5000
    gap.loc[100, "x"] += 5000
    gap.loc[100:, "time"] += pd.Timedelta("30D")
    gap.loc[101:, "time"] += pd.Timedelta("30D")
    for frame in (flight, habit, gap):
        assert SPIKE not in bm.read_tracks(frame).left_out


def test_a_spike_is_judged_against_its_own_animal():
    slow, fast = walk(7, mean=1).assign(id="slow"), walk(8, mean=1000).assign(id="fast")
    slow.loc[50, "x"] += 500
    assert bm.read_tracks(pd.concat([slow, fast])).left_out == {SPIKE: 1}


def test_levy_walks_lose_no_fix():
    for seed, mu in enumerate(np.linspace(1.2, 3, 60)):
        flights = levy_walk(seed, mu)
        for frame in (flights, sampled_in_time(flights, 1.0), sampled_in_time(flights, 8.0)):
            assert bm.read_tracks(frame).left_out == {}, (seed, mu)


@pytest.mark.parametrize("decimals", [None, 2])
def test_fixes_that_were_filled_in_read_as_the_gaps_that_they_were(decimals):
    holed = with_fixes_at(walk(9, 500), [20, 60, 61, 62, 200, 201, 300, 400], np.nan, np.nan)
    filled = holed.interpolate()
    tracks = bm.read_tracks(filled if decimals is None else filled.round({"x": 2, "y": 2}))
    assert tracks.left_out == {"filled in by interpolation": 8}
    assert tracks.lengths == pytest.approx(bm.read_tracks(holed).lengths, abs=0.02, nan_ok=True)


def test_interpolation_on_request_scores_no_turn_that_it_drew_straight():
    tracks = bm.read_tracks(walk(10, 50), interpolate=True, interval="20min")
    turns = tracks.angles[np.isfinite(tracks.angles)]
    assert turns == pytest.approx(bm.read_tracks(walk(10, 50)).angles[1:-1])


def test_max_speed_drops_the_wrong_fixes_and_cuts_at_a_relocation():
    frame = walk(11, lengths=np.full(200, 10.0))
    frame.loc[[0, 50, 51, 120], "x"] += [300, 200, 260, -90]
    frame.loc[160:, "y"] += 1e5
    tracks = bm.read_tracks(frame, max_speed=10 / 3600)
    assert sorted(set(range(1, 202)) - set(tracks.fixes["row"])) == [1, 51, 52, 121]
    assert np.nanmax(tracks.lengths) == pytest.approx(10)


@pytest.mark.parametrize(("mark", "cell"), [(-99, "-99.00"), ("lost", "LOST"), (0, "0.0")])
def test_a_files_own_mark_is_missing(saved, mark, cell):
    path = saved(f"frame,x,y\n0,1,1\n1,4,5\n2,{cell},7\n3,20,20\n4,20,22\n")
    lengths = bm.read_tracks(path, missing=mark, interval=1).steps().lengths
    assert lengths == pytest.approx([5, np.nan, np.nan, 2], nan_ok=True)
    values = bm.read_values(saved(f"length\n3\n{cell}\n10\n"), missing=[mark])
    assert values.lengths == pytest.approx([3, np.nan, 10], nan_ok=True)


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("FixType", "val. GPS-3D", "No Fix"),
        ("Fix Status", "3D Fix-V", "No Sats"),
        ("GPS Fix Attempt", "Succeeded", "Failed"),
        ("Valid", "yes", "no"),
        ("argos:lc", "B", "Z"),
        ("VISIBILITY", 1, 0),
        ("sensor-type", "gps", "argos-doppler-shift"),
        ("likelihood", 0.99, 0.2),
    ],
)
def test_the_flags_of_usual_exports(column, good, bad):
    frame = walk(12, 50).assign(**{column: [bad if i in (7, 30) else good for i in range(51)]})
    assert sum(bm.read_tracks(frame).left_out.values()) == 2
    assert bm.read_tracks(frame, keep_all=True).left_out == {}


def test_each_animal_keeps_its_own_sensor_and_another_can_be_asked_for():
    kinds = {"a": "gps", "b": "argos"}
    frame = pd.concat(walk(i, 20).assign(id=n, sensor=kinds[n]) for i, n in enumerate(kinds))
    assert bm.read_tracks(frame).animals == ["a", "b"]
    assert bm.read_tracks(frame, sensor="Argos").animals == ["b"]
    with pytest.raises(bm.InputError, match=r"no sensor 'vhf'. It has 'argos', 'gps'"):
        bm.read_tracks(frame, sensor="vhf")


def test_a_score_called_outlier_drops_nothing():
    frame = walk(13, 50).assign(outlier=np.linspace(0, 1, 51))
    assert bm.read_tracks(frame).lengths[:-1] == pytest.approx(lengths_of(frame))


def test_no_doubtful_fix_hides_a_spike_and_each_is_named():
    frame = walk(14)
    frame.loc[[0, 80, 81], "x"] += 2e5
    frame.loc[150, "y"] += 5000
    tracks = bm.read_tracks(frame)
    assert tracks.left_out == {SPIKE: 1}
    assert any("Kept rows 1, 81, 82," in note for note in tracks.notes)


def test_a_recurring_false_place_goes_at_the_ends_too():
    rows = [0, 1, 30, 31, 90, 140, 200]
    assert bm.read_tracks(with_fixes_at(walk(15), rows, 166021.44, 0)).left_out == {SPIKE: 7}


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("p", [0.1, 0.9]),
        ("status", ["incubating", "failed breeder"]),
        ("class", list("XYZ")),
        ("case", [0, 1]),
    ],
)
def test_columns_that_only_sound_like_flags_drop_nothing(column, values):
    frame = walk(16, 59)
    assert (
        bm.read_tracks(frame.assign(**{column: np.repeat(values, 60 // len(values))})).left_out
        == {}
    )


def test_letters_give_degrees_their_signs():
    frame = walk(17, mean=0.01, start=(-70, 40)).rename(columns={"x": "lon", "y": "lat"})
    unsigned = frame.assign(**{"lon": -frame.lon, "N/S": "N", "E/W": "W"})
    assert bm.read_tracks(unsigned).angles == pytest.approx(
        bm.read_tracks(frame).angles, nan_ok=True
    )


def test_a_dive_record_keeps_its_surfacings():
    depth = np.random.default_rng(0).normal(50, 0.5, 600) * (np.arange(600) % 30 > 4)
    tracks = bm.read_tracks(pd.DataFrame({"depth": depth}), axis="depth")
    assert (tracks.left_out, len(tracks)) == ({}, 600)
