import numpy as np
import pandas as pd
import pytest

import bayesmove as bm
from tests.reading.walks import lengths_of, walk

MOMENTS = pd.Series(pd.date_range("2023-10-11 22:15:30", periods=900, freq="h"))


def read_with(times, **columns):
    frame = walk(1, len(MOMENTS) - 1).assign(time=times, **columns)
    return bm.read_tracks(frame.drop(columns="time") if times is None else frame)


@pytest.mark.parametrize(
    "layout",
    [
        "%Y/%m/%d %H:%M:%S",
        "%Y.%m.%d %H:%M:%S",
        "%d-%b-%Y %H:%M:%S",
        "%b %d, %Y %I:%M:%S %p",
        "%A, %d %B %Y, %H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y %H:%M:%S,000",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M%S",
        "%Y:%m:%d %H:%M:%S",
        "%H:%M:%S %d-%b-%Y",
    ],
)
def test_timestamps_come_back_as_they_were_meant(layout):
    assert list(read_with(MOMENTS.dt.strftime(layout)).to_frame()["time"]) == list(MOMENTS)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "America/St_Johns"])
@pytest.mark.parametrize(
    "layout", ["%Y-%m-%d %H:%M:%S %Z", "%Y-%m-%dT%H:%M:%S%z", "%a %b %d %Y %H:%M:%S GMT%z (local)"]
)
def test_zones_become_utc_through_the_end_of_summer_time(zone, layout):
    utc = MOMENTS.dt.tz_localize("UTC")
    assert list(read_with(utc.dt.tz_convert(zone).dt.strftime(layout)).to_frame()["time"]) == list(
        utc
    )


def test_a_zone_of_several_countries_keeps_the_durations_and_claims_no_utc():
    local = MOMENTS.dt.tz_localize("UTC").dt.tz_convert("America/Chicago")
    tracks = read_with(local.dt.strftime("%Y-%m-%d %H:%M:%S %Z"))
    assert tracks.is_step.sum() == len(MOMENTS) - 1
    assert tracks.to_frame()["time"].dt.tz is None


def test_an_unknown_zone_is_named():
    with pytest.raises(bm.InputError, match=r"row 1.*zone is not known"):
        read_with(MOMENTS.dt.strftime("%Y-%m-%d %H:%M:%S XQT"))


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/London", "2023-10-28 20:00"),
        ("Europe/Helsinki", "2023-10-28 20:00"),
        ("America/Denver", "2023-11-05 03:00"),
        ("Australia/Sydney", "2023-04-01 10:00"),
    ],
)
@pytest.mark.parametrize("minutes", [1, 10, 60])
def test_no_step_crosses_the_hour_that_a_local_clock_repeats(zone, start, minutes):
    n, rng = 720 // minutes, np.random.default_rng(0)
    utc = pd.date_range(start, periods=n, freq=f"{minutes}min", tz="UTC")
    local = (utc + pd.to_timedelta(rng.integers(-3, 4, n), "s")).tz_convert(zone).tz_localize(None)
    frame = pd.DataFrame({"time": local, "x": 500 + 100.0 * np.arange(n), "y": 600.0})
    lengths = bm.read_tracks(frame.sample(frac=1, random_state=0)).steps().lengths
    assert set(lengths[np.isfinite(lengths)]) == {100}
    assert np.isfinite(lengths).sum() > n / 2


def test_a_clock_without_summer_time_loses_nothing():
    assert read_with(MOMENTS).left_out == {}


def test_irregular_fixes_that_crowd_into_that_hour_by_chance_are_kept():
    minutes = [-170, -95, -40, 5, 12, 31, 50, 75, 150, 200]
    times = pd.Timestamp("2023-10-29 02:00") + pd.to_timedelta(minutes, "min")
    assert bm.read_tracks(walk(3, 9).assign(time=times), pool=True).left_out == {}


def test_dates_as_excel_and_unix_count_them():
    days = ((MOMENTS - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")).round(6)
    assert list(read_with(None, DateTime=days).to_frame()["time"]) == list(MOMENTS)
    seconds = (MOMENTS - pd.Timestamp("1970-01-01")).dt.total_seconds()
    read = read_with(None, timestamp=seconds).to_frame()["time"]
    assert list(read) == list(MOMENTS.dt.tz_localize("UTC"))


def test_a_calendar_in_columns():
    parts = {name: getattr(MOMENTS.dt, name) for name in ("year", "month", "day", "hour")}
    assert list(read_with(None, **parts).to_frame()["time"]) == list(MOMENTS.dt.floor("h"))


@pytest.mark.parametrize(
    "layouts",
    [
        {"Date": "%F", "Time": "1899-12-31 %T"},
        {"Year": "%y", "Julianday": "%j", "Hour": "%H", "Minute": "%M", "Second": "%S"},
        {"UTC_datetime": "%F %T", "UTC_date": "%F", "UTC_time": "%T"},
        {"Date & Time [Local]": "%F 00:00:00", "Date & Time [GMT]": "%F %T"},
        {"position": "%H", "date": "%F %T"},
    ],
)
def test_times_as_collar_makers_lay_them_out(layouts):
    tracks = read_with(None, **{name: MOMENTS.dt.strftime(each) for name, each in layouts.items()})
    assert list(tracks.to_frame()["time"].dt.tz_localize(None)) == list(MOMENTS)


def test_numbers_that_only_resemble_excels_or_unixs_dates():
    assert read_with(None, timestamp=36_000 + np.arange(len(MOMENTS)) / 2).interval == 0.5
    assert read_with(None, timestamp=MOMENTS.dt.strftime("%Y%m%d%H").astype(int)).interval == 3600


def test_a_local_time_is_not_joined_to_a_utc_date():
    columns = {"UTC_Date": MOMENTS.dt.strftime("%F"), "LMT_Time": MOMENTS.dt.strftime("%T")}
    with pytest.raises(bm.InputError, match="goes with 'LMT_Time'"):
        read_with(None, **columns)


def test_minutes_that_start_again_at_the_hour_are_refused(saved):
    with pytest.raises(bm.InputError, match=r"row 4.*next hour"):
        bm.read_tracks(saved("time,x,y\n59:58.0,1,1\n59:59.0,2,3\n00:00.0,4,4\n00:01.0,5,7\n"))


def test_exported_steps_have_timestamps_and_read_back(tmp_path):
    frame = walk(2)
    frame.to_csv(tmp_path / "walk.csv")
    bm.describe(tmp_path / "walk.csv").export(tmp_path / "out")
    assert "2024-01-10 01:00:00" in (tmp_path / "out/steps.csv").read_text()
    again = bm.read_tracks(tmp_path / "out/steps.csv")
    assert (again.interval, again.lengths[:-1]) == (3600, pytest.approx(lengths_of(frame)))
