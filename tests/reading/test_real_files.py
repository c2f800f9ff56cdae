import json

import numpy as np
import pandas as pd
import pytest

import bayesmove as bm
from bayesmove.reading.read import read


def test_elk_matches_movehmm(shared, elk):
    peer, steps = (
        json.loads((shared / "reference/movehmm_elk.json").read_text())["prep_data"],
        elk.steps(),
    )
    assert (len(steps), np.isfinite(steps.angles).sum()) == (peer["n_steps"], peer["n_angles"])
    assert steps.lengths.sum() / 1000 == pytest.approx(peer["sum_steps_km"], rel=1e-12)
    assert steps.lengths[:5] / 1000 == pytest.approx(peer["first_five_steps_km"])
    assert steps.angles[1:6] == pytest.approx(peer["first_five_defined_angles_rad"])
    assert np.nansum(np.exp(1j * steps.angles)) == pytest.approx(
        peer["sum_cos_angle"] + 1j * peer["sum_sin_angle"]
    )


@pytest.mark.parametrize(
    ("pattern", "interval", "n_rows", "left_out"),
    [
        ("tracks/movebank_kruger_buffalo.csv", 3600, 24_653, {}),
        ("tracks/movebank_fishers.csv", 120, 20_320, {"without a position": 6090}),
        ("tracks/movebank_oystercatchers_2019.csv", 300, 5263, {"marked as outliers": 4}),
        ("tracks/movebank_galapagos_albatross.csv", 5400, 1676, {"without a position": 52}),
        ("tracks/termites_5fps/*", 0.2, 4 * 9001, {}),
        ("tracks/termite_raw_30fps.csv", 1, 60_852, {}),
        ("tracks/trajr_walkers/*", 0.02, 1319 + 1469 + 1344, {}),
        ("tracks/*.gpx", 10, 871, {"without a time": 358}),
        ("durations/steps_caribou.csv", 86_400, 156, {}),
        ("durations/steps_grizzly.csv", 14_400, 398, {}),
        ("durations/steps_polar_bear.csv", 14_400, 1901, {}),
    ],
)
def test_unambiguous_files_need_no_options(shared, pattern, interval, n_rows, left_out):
    tracks = read(sorted((shared / "data").glob(pattern)))
    assert tracks.interval == pytest.approx(interval, rel=0.03)
    assert tracks.n_rows == n_rows == len(tracks) + sum(tracks.left_out.values())
    assert left_out.items() <= tracks.left_out.items()
    assert np.diff(tracks.fixes["time"])[tracks.is_step[:-1]] == pytest.approx(
        tracks.interval, rel=0.151
    )


@pytest.mark.parametrize("name", ["argos_bearded_seals", "dateline_macquarie_albatross"])
def test_irregular_fixes_are_refused_with_ways_out_that_work(shared, name):
    path = shared / f"data/tracks/{name}.csv"
    with pytest.raises(bm.InputError, match=r"--interval \d+ .*--interpolate.*--pool"):
        read(path)
    for options in ({"interval": "1d"}, {"interpolate": True}, {"pool": True}):
        assert np.isfinite(read(path, **options).steps().lengths).sum() > 100


def test_steps_in_a_table_that_span_missed_fixes_are_missing(shared):
    path = shared / "data/durations/steps_caribou.csv"
    frame = pd.read_csv(path, parse_dates=["Date"])
    is_daily = frame["Date"].diff().shift(-1) < pd.Timedelta("30h")
    steps = read(path).steps()
    assert steps.lengths[np.isfinite(steps.lengths)] == pytest.approx(
        frame["Step length"][is_daily].to_numpy()
    )
    expected = frame["Turning angle"][is_daily & is_daily.shift(fill_value=False)]
    assert steps.angles[np.isfinite(steps.angles)] == pytest.approx(expected.to_numpy())
