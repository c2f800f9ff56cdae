"""Small synthetic files that imitate users' exports, each with its known right reading."""

import numpy as np
import pytest

import bayesmove as bm
from bayesmove.reading.read import read

PLACEHOLDER = "with a placeholder for a position"
READINGS = {
    "pauses_with_float_noise.csv": {"zeros": 50},
    "failed_fixes_at_0_0.csv": {"left_out": {PLACEHOLDER: 3}, "longest": 1040},
    "failed_fixes_at_minus_1.csv": {"left_out": {PLACEHOLDER: 2}, "longest": 8.80},
    "argos_class_z.csv": {"left_out": {"of Argos class Z": 1}},
    "ctmm_outlier_column.csv": {"left_out": {"marked as outliers": 1}},
    "movebank_two_sensors.csv": {"fixes": 37, "left_out": {"from another sensor": 3}},
    "deeplabcut_one_part.csv": {"left_out": {"with a likelihood below 0.6": 2}},
    "animals_in_column_name.csv": {"animals": 3, "steps": 600, "median": 80},
    "imagej_manual_tracking.csv": {"animals": 3, "steps": 57},
    "adehabitat_bursts.csv": {"animals": 1, "longest": 269},
    "animal_id_not_filled_in.csv": {"names": ["7"], "steps": 399},
    "movebank_undeployed.csv": {"left_out": {"without an animal": 3}},
    "movebank_animal_nat.csv": {"names": ["A", "Nat"]},
    "idtracker_wide.csv": {"animals": 2, "steps": 118},
    "movehmm_degrees.csv": {"mean": 559.6},
    "three_dimensions.csv": {"median": 3.10},
    "amt_steps_by_burst.csv": {"steps": 60, "angles": 40},
    "amt_random_steps.csv": {"steps": 20, "left_out": {"that are control steps": 60}},
    "local_time_autumn.csv": {"shortest": 100, "longest": 100},
    "gmt_plus_offset.csv": {"steps": 59, "shortest": 100, "longest": 100},
    "zone_abbreviations.csv": {"steps": 399, "interval": 3600},
    "excel_serial_dates.csv": {"interval": 3600, "unit": "s"},
    "minutes_and_seconds.csv": {"steps": 89, "interval": 1, "unit": "s"},
    "trackmate.csv": {"animals": 5, "steps": 395, "median": 1.485},
    "ethovision.txt": {"left_out": {"without a position": 3}, "interval": 0.04},
    "blank_headers.csv": {"steps": 59},
    "excel_unicode_text.txt": {"fixes": 80},
    "gpx_latin1.gpx": {"steps": 19},
    "geoparquet.parquet": {"steps": 39},
    "trackpy_filter_stubs.csv": {"steps": 58},
    "gpx_untimed_segments.gpx": {"animals": 1, "segments": 2},
    "argos_two_platforms.csv": {"options": {"pool": True}, "animals": 2, "median": 585},
    "utc_and_local.csv": {"options": {"time": "LMT_Time"}, "steps": 399, "longest": 683},
    "deeplabcut_two_parts.csv": {"options": {"part": "tailbase"}, "animals": 1, "fixes": 58},
}


@pytest.mark.parametrize("name", READINGS)
def test_each_file_is_read_rightly(shared, name):
    wanted = dict(READINGS[name])
    tracks = bm.read_tracks(shared / "inputs" / name, **wanted.pop("options", {}))
    lengths = tracks.lengths[tracks.is_step]
    found = {
        "animals": len(tracks.animals),
        "names": tracks.animals,
        "fixes": len(tracks),
        "steps": len(lengths),
        "zeros": (lengths == 0).sum(),
        "angles": np.isfinite(tracks.angles).sum(),
        "segments": tracks.steps().starts_segment.sum(),
        "left_out": tracks.left_out,
        "interval": tracks.interval,
        "unit": tracks.time_unit,
    }
    sizes = {"median": np.median, "mean": np.mean, "shortest": np.min, "longest": np.max}
    found |= {key: pytest.approx(size(lengths), rel=2e-3) for key, size in sizes.items()}
    assert {key: found[key] for key in wanted} == wanted


@pytest.mark.parametrize(
    "name",
    [
        "rounded_degrees.csv",
        "pauses_with_float_noise.csv",
        "whole_pixels.csv",
        "failed_fixes_at_0_0.csv",
    ],
)
def test_one_exponential_is_named_and_no_model_fails(shared, name):
    result = bm.compare(shared / "inputs" / name, tail=False)
    assert result.verdict.model == "exponential"
    assert all(fit.is_fitted for fit in result.fits.values())
    assert name != "whole_pixels.csv" or result.table.loc["exponential", "fits"]


def test_parts_of_a_body_are_named_in_the_question(shared):
    with pytest.raises(bm.InputError, match=r"'snout', 'tailbase'.*--part 'snout'"):
        read(shared / "inputs/deeplabcut_two_parts.csv")


def test_a_lone_column_of_frequencies_holds_the_values(shared):
    values = read(shared / "inputs/freq_word.csv")
    assert (values.quantity, values.count.sum()) == ("freq", 2000)


def test_degrees_under_the_names_x_and_y_give_the_tables_own_turns(shared):
    path = shared / "inputs/movehmm_degrees.csv"
    own = bm.read_tracks(path, length="step", angle="angle")
    assert bm.read_tracks(path).angles == pytest.approx(own.angles, abs=0.01, nan_ok=True)


def test_a_motionless_track_gets_the_figures_that_can_be_drawn(shared, run, tmp_path):
    assert run("describe", shared / "inputs/motionless.csv", "--out", tmp_path)[0] == 0
    assert {path.stem for path in tmp_path.glob("*.png")} == {"tracks", "speed"}
