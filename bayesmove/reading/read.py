"""`read_tracks`, `read_values`, and `read`, which tells the two apart."""

from collections.abc import Sequence
from inspect import signature
from typing import Any, cast

import pyarrow as pa

from bayesmove.errors import InputError
from bayesmove.reading.coordinates import pair_in
from bayesmove.reading.dates import DateOrder
from bayesmove.reading.flags import Quality
from bayesmove.reading.formats import Format, Source, open_table
from bayesmove.reading.positions import record_from
from bayesmove.reading.table import Table, refuse_if_long
from bayesmove.reading.values import values_from
from bayesmove.tracks.fixes import Fixes
from bayesmove.tracks.samples import Values
from bayesmove.tracks.schedule import Schedule, on_schedule
from bayesmove.tracks.screening import Screening
from bayesmove.tracks.tracks import Tracks

type Sources = Source | Sequence[Source]
type Column = str | int | None
type Marks = str | float | Sequence[str | float]


def read_tracks(
    source: Sources,
    *,
    x: Column = None,
    y: Column = None,
    z: Column = None,
    lon: Column = None,
    lat: Column = None,
    length: Column = None,
    angle: Column = None,
    axis: Column = None,
    time: Column = None,
    id: Column = None,
    part: str | None = None,
    by: Column = None,
    covariates: str | Sequence[str] = (),
    fps: float | None = None,
    date_order: DateOrder | None = None,
    interval: float | str | None = None,
    tolerance: float = Schedule.tolerance,
    max_gap: float | str | None = None,
    interpolate: bool = False,
    pool: bool = False,
    max_speed: float | None = None,
    min_likelihood: float = Quality.min_likelihood,
    sensor: str | None = None,
    keep_all: bool = False,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: Marks = (),
) -> Tracks:
    """Read positions, or step lengths and turning angles, and put them on one time step.

    Usual column names are recognised. Name others, or number them from 1.

    Args:
        source: A path or a data frame (pandas, GeoPandas or polars), or a list of them with
            one animal each.
        x, y: Planar coordinates.
        z: A third coordinate. By default a z that varies beside x and y; "none" leaves it out.
        lon, lat: Degrees on WGS 84. Lengths are then in metres.
        length, angle: Each step and the turn at its start, in place of positions.
        axis: The one coordinate of a record such as depth, for `Tracks.reversals`.
        time: Timestamps, or numbers in any unit. "none" takes rows as equally spaced.
        id: The animal. "none" takes all rows as one animal's.
        part: The part of the body to follow, where several have coordinates. "all" takes each
            pair of coordinates as an animal.
        by: A column of groups, or "animal", for `Tracks.split`.
        covariates: Numeric columns on which an HMM's switching may depend.
        fps: Frames a second, to turn frames into seconds.
        date_order: "dmy", "mdy" or "ymd", where the dates leave it open.
        interval: The time step, as a number or like "10min". By default the one that keeps
            the most steps.
        tolerance: How far a step's duration may differ from the interval, as a share of it.
        max_gap: Longer gaps cut the track. By default five intervals.
        interpolate: Interpolate positions linearly at the interval.
        pool: Take every two successive fixes as a step, whatever its duration.
        max_speed: Leave out the fixes that need more, in length per unit of time.
        min_likelihood: Leave out the points of a pose tracker that are less certain.
        sensor: The kind to keep, where there are several. By default GPS.
        keep_all: Keep flagged fixes, placeholders, spikes and interpolated fixes.
        sep, decimal, encoding: Of a text file. All are detected.
        sheet: Of a spreadsheet that has several.
        missing: The file's own mark of a missing value, such as -9999, or a list of them.

    Raises:
        InputError: If anything is wrong or ambiguous. The message names the way out.
    """
    schedule = Schedule(interval, tolerance, max_gap, interpolate, pool)
    # Along one axis, a depth of 0, a dip and a steady descent are all ordinary.
    screening = Screening(max_speed, keep_all or axis is not None)
    quality = Quality(min_likelihood, sensor, keep_all)
    form = Format(sep, decimal, encoding, sheet, missing, date_order, fps)
    columns: dict[str, Any] = {"x": x, "y": y, "z": z, "lon": lon, "lat": lat, "part": part}
    columns |= {"length": length, "angle": angle, "axis": axis, "time": time, "id": id, "by": by}
    columns["covariates"] = [covariates] if isinstance(covariates, str) else covariates
    record = record_from(_open(source, form), columns, form, quality)
    # Arrow would keep the memory that held the text, and NumPy cannot reuse it.
    pa.default_memory_pool().release_unused()
    refuse_if_long(record.source, len(record.frame))
    return on_schedule(Fixes(record, screening), schedule)


def read_values(
    source: Sources,
    *,
    column: str | None = None,
    count: str | None = None,
    censored: str | None = None,
    lower: str | None = None,
    upper: str | None = None,
    id: str | None = None,
    by: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: Marks = (),
) -> Values:
    """Read lengths or durations.

    Args:
        column: The values, if the table leaves that open.
        count: How many times each value was seen, or "none".
        censored: True where the value is only a lower limit, or "none".
        lower, upper: In place of values, the edges of bins. An empty `upper` is an open bin.

    The other arguments are those of `read_tracks`.
    """
    form = Format(sep, decimal, encoding, sheet, missing)
    wanted = {"column": column, "count": count, "censored": censored, "id": id, "by": by}
    return values_from(_open(source, form), wanted | {"lower": lower, "upper": upper}, form)


def read(source: Sources, **options: Any) -> Tracks | Values:
    """A track if the table has coordinates, or step lengths and turning angles; else values."""
    options = {name: value for name, value in options.items() if value is not None}
    form = Format(
        **{name: options[name] for name in signature(Format).parameters if name in options}
    )
    tables = _open(source, form)
    is_track = "column" not in options and pair_in(tables[0], options)
    reader: Any = read_tracks if is_track else read_values
    if misplaced := [name for name in options if name not in signature(reader).parameters]:
        held, way_out = ("a track", "--column") if is_track else ("values", "--x and --y")
        raise InputError(
            f"--{misplaced[0].replace('_', '-')} does not apply, because the input is read as "
            f"{held}. Leave it out, or name {way_out}."
        )
    return reader(tables, **options)


def _open(source: Sources, form: Format) -> list[Table]:
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("No file was given. Name at least one.")
    if isinstance(sources[0], Table):
        # `read` has opened them, to see what they hold.
        return cast(list[Table], sources)
    paths = [str(source) for source in sources if not hasattr(source, "columns")]
    if len(set(paths)) < len(paths):
        raise InputError(f"{max(paths, key=paths.count)} is given twice. Name each file once.")
    return [open_table(source, form) for source in sources]
