"""Opening a file or data frame as a table, by its kind."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesmove.errors import InputError
from bayesmove.reading.cells import looks_numeric
from bayesmove.reading.dates import DateOrder
from bayesmove.reading.header import find_header, qualified
from bayesmove.reading.shapes import with_coordinates
from bayesmove.reading.table import (
    PREVIEW_ROWS,
    Table,
    column_names,
    listed,
    refuse_if_long,
    skipped_note,
)
from bayesmove.reading.text import encoding_of, read_text

type Source = str | PathLike[str] | pd.DataFrame

# Spreadsheets and GPX are parsed whole, at many times their size in memory.
_MOST_PARSED_BYTES = 100_000_000


@dataclass
class Format:
    """What a file may leave open. See `read_tracks`."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: Any = ()
    date_order: DateOrder | None = None
    fps: float | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}, but it must be '.' or ','.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order is {self.date_order!r}. Choose from dmy, mdy and ymd.")
        # One mark, or several.
        self.missing = [str(mark) for mark in np.atleast_1d(np.array(self.missing, object))]


def is_source(data: object) -> bool:
    """A path or a table, be it of pandas, polars or Arrow."""
    is_table = hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
    return is_table or isinstance(data, str | PathLike)


def open_table(source: Source, form: Format) -> Table:
    return with_coordinates(_open(source, form))


def _open(source: Source, form: Format) -> Table:
    if isinstance(source, pd.DataFrame):
        return _from_frame("The data frame", source)
    if not is_source(source):
        raise InputError(f"Expected a path or a DataFrame, not this {type(source).__name__}.")
    if not isinstance(source, str | PathLike):
        return _from_frame("The data frame", pa.table(source).to_pandas())
    path = Path(source).expanduser()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a data file.")
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix not in (".gpx", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return read_text(path, form.sep, form.decimal, form.encoding)
    if path.stat().st_size > _MOST_PARSED_BYTES:
        raise InputError(f"{path} is over 100 MB, the limit for {suffix} files. Save it as CSV.")
    return (
        _read_gpx(path, form.encoding) if suffix == ".gpx" else _read_spreadsheet(path, form.sheet)
    )


def _from_frame(source: str, frame: pd.DataFrame, crs: Any = None) -> Table:
    if isinstance(frame.columns, pd.MultiIndex):
        levels = [list(map(str, level)) for level in zip(*frame.columns, strict=True)]
        frame = frame.set_axis(qualified(levels), axis=1)
    for at in np.flatnonzero(frame.dtypes.astype("str") == "geometry")[:1]:
        crs = frame.iloc[:, at].array.crs
    frame = pd.DataFrame(frame)
    has_header = not isinstance(frame.columns, pd.RangeIndex)
    if not has_header:
        frame = frame.set_axis(range(1, frame.shape[1] + 1), axis=1)
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("timestamp")
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    if frame.empty:
        raise InputError(f"{source} is empty. Give values or positions.")
    table = Table.of_frame(source, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), has_header)
    table.crs = crs
    return table


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        about, crs = pq.read_metadata(path), None
        refuse_if_long(str(path), about.num_rows, about.num_columns)
        if geo := json.loads((about.metadata or {}).get(b"geo", "{}")):
            # GeoParquet's default is longitude and latitude, and null is unknown.
            crs = geo["columns"][geo["primary_column"]].get("crs", "OGC:CRS84")
        return _from_frame(str(path), pd.read_parquet(path), crs)
    except (pa.ArrowException, OSError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _read_spreadsheet(path: Path, sheet: str | None) -> Table:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, engine="calamine", na_filter=False
        )
    except (CalamineError, OSError) as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}") from None
    heads = {
        name: cells.head(PREVIEW_ROWS).map(str).to_numpy().tolist()
        for name, cells in sheets.items()
    }
    chosen = [
        name for name, rows in heads.items() if sum(any(map(looks_numeric, r)) for r in rows) > 2
    ]
    if sheet is not None:
        chosen = [name for name in chosen if name == sheet]
    if len(chosen) != 1:
        if not chosen and sheet is None:
            raise InputError(f"{path} has no rows of numbers. Give a file of values or positions.")
        problem = "has several sheets of numbers" if chosen else "has no such sheet of numbers"
        raise InputError(f"{path} {problem}. Name one of {listed(list(sheets))} with --sheet.")
    cells, header = sheets[chosen[0]], find_header(heads[chosen[0]])
    cells = cells.set_axis(cells.index + 1).iloc[header.first_data_row :]
    cells = cells.mask(cells == "").infer_objects()
    cells = cells.set_axis(column_names(header, cells.shape[1]), axis=1)
    table = Table.of_frame(str(path), cells, header.names is not None)
    table.notes += skipped_note(header)
    return table


def _read_gpx(path: Path, encoding: str | None) -> Table:
    """Each track is an animal, and a row is a track point."""
    import gpxpy
    from gpxpy.gpx import GPXException

    try:
        content = path.read_bytes()
        tracks = gpxpy.parse(content.decode(encoding or encoding_of(content))).tracks
    except (GPXException, ValueError, LookupError) as error:
        raise InputError(f"{path} cannot be read as GPX: {error}") from None
    points = [
        (f"track {i}", j, point.time, point.longitude, point.latitude, point.elevation)
        for i, track in enumerate(tracks, 1)
        for j, segment in enumerate(track.segments, 1)
        for point in segment.points
    ]
    if not points:
        raise InputError(f"{path} has no track points. Waypoints and routes are not tracks.")
    frame = pd.DataFrame(points, columns=["track", "burst", "time", "longitude", "latitude", "ele"])
    frame["time"] = pd.to_datetime(frame["time"], utc=True)
    # Without times, only a cut can keep a step from joining two segments.
    return _from_frame(str(path), frame.drop(columns="burst" if frame["time"].count() else "time"))
