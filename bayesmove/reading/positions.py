"""Tables of positions, or of step lengths and turning angles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.errors import InputError
from bayesmove.reading import cells
from bayesmove.reading.names import matches
from bayesmove.reading.table import Table, listed
from bayesmove.reading.times import CLOCK_LIKE, DATE_LIKE, DateOrder, read_times
from bayesmove.tracks.fixes import COVARIATE, Record
from bayesmove.tracks.samples import changes

# The pairs of columns that make a track, the most preferred first.
PAIRS = (("lon", "lat"), ("x", "y"), ("length", "angle"))


@dataclass(frozen=True)
class _Part:
    frame: pd.DataFrame
    taken: dict[str, str]
    time_kind: str | None


def pair_in(table: Table, wanted: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The roles of the columns that make this table a track, if it is one."""
    if wanted.get("axis") is not None:
        return ("axis",)
    asked = [pair for pair in PAIRS if any(wanted.get(role) is not None for role in pair)]
    if len(asked) > 1:
        raise InputError(
            f"--{asked[0][0]} and --{asked[1][0]} name different kinds of track. Give one."
        )
    pairs = [pair for pair in PAIRS if all(matches(role, table.names) for role in pair)]
    return next(iter(asked or pairs), None)


def record_from(
    tables: Sequence[Table],
    wanted: Mapping[str, Any],
    *,
    fps: float | None,
    date_order: DateOrder | None,
    decimal: str | None,
) -> Record:
    """The rows of all tables in one frame, whose columns are named by role."""
    if date_order not in (None, "dmy", "mdy", "ymd"):
        raise InputError(f"--date-order is {date_order!r}. Choose from dmy, mdy and ymd.")
    parts = [_read(table, wanted, date_order, decimal) for table in tables]
    first, notes = parts[0], []
    stems = [Path(table.source).stem for table in tables]
    if len(set(stems)) < len(stems):
        stems = [f"{stem} ({i})" for i, stem in enumerate(stems, 1)]
    for table, part, stem in zip(tables, parts, stems, strict=True):
        is_alike = all((role in part.taken) == (role in first.taken) for role, _ in PAIRS)
        if not is_alike or part.time_kind != first.time_kind:
            raise InputError(
                f"{table.source} and {tables[0].source} hold different kinds of coordinates or "
                "times. Read them separately."
            )
        notes += table.notes
        notes.append(f"Columns: {', '.join(f'{k} = {v}' for k, v in part.taken.items())}.")
        names = part.frame.get("animal")
        if names is None or (len(tables) > 1 and names.nunique() == 1):
            codes = np.zeros(len(part.frame), np.int8)
            part.frame["animal"] = pd.Categorical.from_codes(
                codes, [stem if len(tables) > 1 else ""]
            )
        elif len(tables) > 1:
            part.frame["animal"] = names.cat.rename_categories(lambda name, s=stem: f"{s}:{name}")
    frame = pd.concat([part.frame for part in parts])
    frame["animal"] = frame["animal"].astype("category")
    if wanted.get("by") and "group" not in frame:
        frame["group"] = frame["animal"]

    time_unit = {None: "frame", "frames": "frame", "numbers": "time unit"}.get(first.time_kind, "s")
    if first.time_kind is None:
        notes.append("There is no time column, so rows are taken as equally spaced, in order.")
        frame["time"] = (
            frame.groupby("animal", observed=True, dropna=False).cumcount().astype(float)
        )
    if fps is not None:
        if time_unit == "s" or not 0 < fps < np.inf:
            raise InputError("--fps must be above 0, and goes with frames, not with timestamps.")
        frame["time"] /= fps
        time_unit = "s"
    source = tables[0].source if len(tables) == 1 else f"{len(tables)} files"
    has_times = first.time_kind is not None
    return Record(frame, source, time_unit, has_times, list(dict.fromkeys(notes)))


def _read(
    table: Table, wanted: Mapping[str, Any], date_order: DateOrder | None, decimal: str | None
) -> _Part:
    source, taken = table.source, _choose_columns(table, wanted)
    flagged = [n for role in ("visible", "outlier", "valid") for n in matches(role, table.names)]
    suspects = [] if "id" in taken or wanted.get("id") else _text_columns(table, taken, flagged)
    raw = table.load(list(dict.fromkeys([table.names[0], *taken.values(), *flagged, *suspects])))
    frame = pd.DataFrame(index=raw.index)
    for role in ("axis", *sum(PAIRS, ())):
        if role in taken:
            frame[role] = cells.numbers(source, raw[taken[role]], decimal)
    cells.refuse_totals(source, raw[table.names[0]], frame)
    is_used = frame.notna().any(axis=1).to_numpy()
    for role in taken:
        if role.startswith(COVARIATE):
            frame[role] = cells.numbers(source, raw[taken[role]], decimal)
    frame["is_outlier"] = _outliers(source, raw[flagged])
    _check_ranges(source, frame, raw, taken)
    if "angle" in taken:
        frame["angle"] = _radians(table, frame["angle"].to_numpy(), raw[taken["angle"]])
    if "axis" in taken:
        frame = frame.rename(columns={"axis": "x"}).assign(y=0.0)

    if "id" in taken and wanted.get("id") is None and len(raw) > 2 and raw[taken["id"]].is_unique:
        # A name that no two rows share numbers the rows, not the animals.
        del taken["id"]
    for role, name in (("id", "animal"), ("by", "group")):
        if role in taken:
            frame[name] = cells.labels(source, raw[taken[role]], is_used)
    for name in suspects:
        labels = cells.as_text(raw[name]).dropna().to_numpy()
        if 1 < changes(labels).sum() == len(set(labels)) <= len(labels) / 3:
            raise InputError(
                f"{source}: column {name!r} may name the animals. Give --id {name!r} if it does, "
                "or --id none."
            )
    time_kind: str | None = None
    if "time" in taken or "frame" in taken:
        column = raw[taken.get("time") or taken["frame"]]
        if "date" in taken:
            day = cells.as_text(raw[taken["date"]]).str.removesuffix(" 00:00:00")
            column = (day + " " + cells.as_text(column)).rename(f"{day.name} + {column.name}")
        frame["time"], time_kind = read_times(source, column, date_order, decimal)
        if "frame" in taken:
            time_kind = "frames"
        _check_times(source, frame, column, time_kind)
    if time_kind == "dates" and "x" in taken and wanted.get("x") is None:
        _refuse_hidden_degrees(source, frame, taken)
    return _Part(frame, taken, time_kind)


def _choose_columns(table: Table, wanted: Mapping[str, Any]) -> dict[str, str]:
    pair = pair_in(table, wanted)
    chosen = {role: table.choose(role, wanted.get(role)) for role in pair or ()}
    if pair is None or None in chosen.values():
        numbered = "" if table.has_header else ", by number, as in --time 1 --x 2 --y 3"
        raise InputError(
            f"{table.source} has no recognised pair of coordinates among {listed(table.names)}. "
            f"Name them with --x and --y, --lon and --lat, or --length and --angle{numbered}."
        )
    if len(set(chosen.values())) < len(pair):
        raise InputError(f"--{pair[0]} and --{pair[1]} are the same column. Name two.")
    chosen |= _time_columns(table, wanted.get("time"))
    chosen["id"] = table.choose("id", wanted.get("id"))
    if (by := wanted.get("by")) and (by != "animal" or by in table.names):
        chosen["by"] = table.named("by", by)
    for name in wanted.get("covariates") or ():
        chosen[COVARIATE + name] = table.named("models", name)
    return {role: name for role, name in chosen.items() if name}


def _time_columns(table: Table, wanted: str | None) -> dict[str, str | None]:
    time = table.choose("time", wanted)
    if time is None and wanted is not None:
        return {}
    if time is not None and matches("frame", [time]):
        return {"frame": time}
    if time is not None and table.holds_numbers(time) and not matches("date", table.names):
        return {"time": time}
    dated = matches("date", table.names) or [n for n in table.names if table.mostly(n, DATE_LIKE)]
    if time is None:
        if frame := table.choose("frame", None, "time"):
            return {"frame": frame}
        clocks = [name for name in table.names if table.mostly(name, CLOCK_LIKE)]
        if len(dated) > 1 or len(clocks) > 1:
            raise InputError(
                f"{table.source}: any of {listed(dated + clocks)} could be the time column. "
                "Name one with --time, or give --time none."
            )
        time = next(iter(clocks + dated), None)
    if time is not None and table.mostly(time, CLOCK_LIKE) and len(dated) == 1:
        return {"date": dated[0], "time": time}
    if (
        time is not None
        and wanted is None
        and table.holds_numbers(time)
        and dated
        and time != dated[0]
    ):
        raise InputError(
            f"{table.source}: either {time!r} or {dated[0]!r} could be the time column. Name one "
            "with --time, or write the time of day as 14:05:00."
        )
    return {"time": time}


def _text_columns(table: Table, taken: dict[str, str], flagged: list[str]) -> list[str]:
    used = {*taken.values(), *flagged}
    return [
        name
        for name in table.names
        if name not in used
        and table.mostly(name, r".*[^\W\d_].*")
        and not table.holds_numbers(name)
    ]


def _outliers(source: str, flags: pd.DataFrame) -> BoolArray:
    """Movebank hides a marked outlier unless it is also marked valid."""

    def any_is(role: str, value: float) -> BoolArray:
        is_set = np.zeros(len(flags), bool)
        for name in matches(role, list(flags)):
            is_set |= cells.flags(source, flags[name]) == value
        return is_set

    return any_is("visible", 0) | (any_is("outlier", 1) & ~any_is("valid", 1))


def _check_ranges(
    source: str, frame: pd.DataFrame, raw: pd.DataFrame, taken: dict[str, str]
) -> None:
    degrees = "Correct the row, or name projected coordinates with --x and --y."
    limits = {
        "lon": (-180, 360, f"but longitudes lie between -180 and 360. {degrees}"),
        "lat": (-90, 90, f"but latitudes lie between -90 and 90. {degrees}"),
        "length": (0, np.inf, "but it cannot be negative. Correct or remove the row."),
    }
    for role, (low, high, why) in limits.items():
        if role in taken:
            is_outside = ((frame[role] < low) | (frame[role] > high)) & ~frame["is_outlier"]
            if is_outside.any():
                cells.refuse(source, raw[taken[role]], is_outside, why)


def _radians(table: Table, angles: FloatArray, column: pd.Series) -> FloatArray:
    is_wide = np.abs(angles) > 2 * np.pi + 0.01
    name = str(column.name).lower()
    if "deg" in name or "°" in name or is_wide.sum() > np.isfinite(angles).sum() / 5:
        table.notes.append("Turning angles were read as degrees.")
        angles, is_wide = np.radians(angles), np.abs(angles) > 360
    if is_wide.any():
        cells.refuse(
            table.source, column, is_wide, "which is more than a full turn. Correct the row."
        )
    return angles


def _check_times(source: str, frame: pd.DataFrame, column: pd.Series, kind: str) -> None:
    if kind == "clock":
        times = (
            frame.groupby("animal", observed=True)["time"] if "animal" in frame else frame["time"]
        )
        if (is_next_day := times.diff() < -12 * 3600).any():
            why = "which seems to be on the next day. Add the dates to the times."
            cells.refuse(source, column, is_next_day, why)


def _refuse_hidden_degrees(source: str, frame: pd.DataFrame, taken: dict[str, str]) -> None:
    """moveHMM and amt keep longitude and latitude under the names x and y."""
    x, y = frame[["x", "y"]].dropna().to_numpy().T
    in_range = len(x) > 1 and x.min() >= -180 and x.max() <= 360 and np.abs(y).max() <= 90
    if in_range and np.hypot(x, y).min() > 2 and np.median(np.hypot(np.diff(x), np.diff(y))) < 0.1:
        first, second = taken["x"], taken["y"]
        raise InputError(
            f"{source}: {first} and {second} may be degrees. Give --lon {first} --lat {second} "
            f"if they are, or --x {first} --y {second} if they are planar."
        )
