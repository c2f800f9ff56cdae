"""A track's coordinates, or its lengths and angles, as numbers in known units."""

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.errors import InputError
from bayesmove.reading import cells
from bayesmove.reading.coordinates import Columns
from bayesmove.reading.table import Table
from bayesmove.tracks.geometry import legs, position_of
from bayesmove.tracks.screening import MARKERS

_DEGREES = "Correct the row, name it with --missing, or give projected coordinates as --x and --y."
_RANGES = {
    "lon": (-180, 360, f"but longitudes lie between -180 and 360. {_DEGREES}"),
    "lat": (-90, 90, f"but latitudes lie between -90 and 90. {_DEGREES}"),
    "length": (0, np.inf, "but it cannot be negative. Correct the row, or name it with --missing."),
}
# How ships' transponders write a missing latitude.
_NO_LATITUDE = 91


def radians(table: Table, column: pd.Series, angles: FloatArray) -> FloatArray:
    is_wide, name = np.abs(angles) > 2 * np.pi + 0.01, str(column.name).lower()
    if "deg" in name or "°" in name or is_wide.sum() > np.isfinite(angles).sum() / 5:
        table.notes.append("Turning angles were read as degrees.")
        angles, is_wide = np.radians(angles), np.abs(angles) > 360
    if is_wide.any():
        why = "which is more than a full turn. Correct the row, or name it with --missing."
        cells.refuse(table.source, column, is_wide, why)
    return angles


def varies_in_z(frame: pd.DataFrame) -> bool:
    return bool(frame["z"].max() > frame["z"].min() and frame["z"].count() > frame["x"].count() / 2)


def is_on_a_map(frame: pd.DataFrame) -> bool:
    """Eastings and northings, beside which a z is a GPS height."""
    return bool((frame[["x", "y"]].median().abs() > 1e5).all())


def could_be_degrees(frame: pd.DataFrame) -> bool:
    """moveHMM and amt keep longitude and latitude under the names x and y."""
    x, y = frame["x"], frame["y"]
    is_outside = (x < -180) | (x > 360) | (y.abs() > 90)
    return bool(is_outside.sum() < x.count() - 1 and x[is_outside].isin(MARKERS).all())


def with_hemispheres(frame: pd.DataFrame, letters: pd.DataFrame) -> pd.DataFrame:
    """Degrees with the sign that a column of N and S, or of E and W, gives them."""
    for _, column in letters.items():
        said = cells.as_text(column).str.upper()
        frame["lat"] = frame["lat"].mask(said == "S", -frame["lat"].abs())
        frame["lon"] = frame["lon"].mask(said == "W", -frame["lon"].abs())
    return frame


def are_steps_on_earth(frame: pd.DataFrame, steps: FloatArray) -> bool:
    """Whether a table's own steps, in metres or kilometres, are those that degrees would give."""
    on_earth = legs(position_of(frame.head(1000))[:2], is_geographic=True).length
    given = pd.Series(steps[: len(on_earth) + 1])
    ratios = ((on_earth / own).median() for own in (given[:-1], given[1:]))
    return any(abs(ratio / metres - 1) < 0.01 for ratio in ratios for metres in (1, 1000))


def refuse_hidden_degrees(source: str, frame: pd.DataFrame, taken: Columns) -> None:
    x, y = frame[["x", "y"]].dropna().to_numpy().T
    if np.median(np.hypot(x, y)) > 2 and np.median(np.hypot(np.diff(x), np.diff(y))) < 0.1:
        first, second = taken["x"], taken["y"]
        raise InputError(
            f"{source}: {first} and {second} may be degrees. Give --lon {first} --lat {second} "
            f"if they are, or --x {first} --y {second} if they are planar."
        )


def impossible_markers(
    source: str, frame: pd.DataFrame, raw: pd.DataFrame, taken: Columns, is_used: BoolArray
) -> BoolArray:
    """Degrees such as 999. Any other value that is out of range is refused."""
    is_marker = np.zeros(len(frame), bool)
    if "z" in frame:
        is_marker |= is_used & np.isin(frame["z"], MARKERS[abs(MARKERS) > 9000])
    for role, (low, high, why) in _RANGES.items() if is_used.any() else ():
        if role not in taken:
            continue
        values = frame[role].to_numpy()
        is_outside = is_used & ((values < low) | (values > high))
        if role != "length":
            is_marker[is_outside] |= np.isin(values[is_outside], [*MARKERS, _NO_LATITUDE])
        if (is_wrong := is_outside & ~is_marker).any():
            cells.refuse(source, raw[taken[role]], is_wrong, why)
    return is_marker
