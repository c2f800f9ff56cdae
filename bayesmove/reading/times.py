"""Which columns hold a track's times, and those times as numbers."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.reading.cells import as_text, looks_numeric, numbers, refuse
from bayesmove.reading.dates import (
    CLOCK_LIKE,
    DATE_LIKE,
    EPOCH,
    DateOrder,
    read_clock,
    read_dates,
    seconds_of,
)
from bayesmove.reading.names import CALENDAR, matches, preferences, words
from bayesmove.reading.table import Table, listed

_HOUR, _DAY = 3600, 86_400
_EXCEL_ORIGIN = (pd.Timestamp("1899-12-30", tz="UTC") - EPOCH).total_seconds()
_CLOCKS = {"utc": "utc", "gmt": "utc", "lmt": "local", "local": "local"}
_OF_CLOCK = ("hour", "minute", "second")
# Excel and R give a time of day alone a date that means nothing.
_DAYLESS = "(?:1899-12-3[01]|1900-01-01)[ T]"
_ANY_CLOCK = f"({_DAYLESS})?{CLOCK_LIKE}"
# A fix that was due on the hour can come this many seconds early.
_EARLY = 120


class Times(NamedTuple):
    """Dates are seconds from `EPOCH`, clocks are seconds, and the rest are as they were written."""

    values: FloatArray
    kind: Literal["dates", "clock", "numbers", "frames"]
    is_utc: bool = False


def time_columns(table: Table, wanted: str | None, has_fps: bool) -> dict[str, str]:
    """By role: frame; or time, with any date; or the parts of a calendar."""
    if wanted is None and has_fps and (frame := table.choose("frame", None, "time")):
        return {"frame": frame}
    in_utc = [
        n for n in matches("time", table.names) if _says_utc(n) and table.mostly(n, DATE_LIKE)
    ]
    time = in_utc[0] if wanted is None and len(in_utc) == 1 else table.choose("time", wanted)
    if time is None and wanted is not None:
        return {}
    if time is not None and matches("frame", [time]):
        return {"frame": time}
    if time is not None and table.holds_numbers(time) and not matches("date", table.names):
        return {"time": time}
    named = [name for _, names in preferences("date", table.names) for name in names]
    dates = [name for name in table.names if name in named or table.mostly(name, DATE_LIKE)]
    dates = [name for name in dates if not table.mostly(name, _DAYLESS + CLOCK_LIKE)]
    dated = matches("date", dates) or dates
    calendar = {
        part: found[0] for part in (*CALENDAR, "yearday") if (found := matches(part, table.names))
    }
    if time is None:
        frame = table.choose("frame", None, "time")
        # Beside dates, a column called position only counts the fixes.
        if frame and not (dated and words(frame) == ("position",)):
            return {"frame": frame}
        clocks = [name for name in table.names if table.mostly(name, _ANY_CLOCK)]
        if len(dated) > 1 or len(clocks) > 1:
            raise InputError(
                f"{table.source}: any of {listed(dated + clocks)} could be the time column. "
                "Name one with --time, or give --time none."
            )
        time = next(iter(clocks + dated), None)
    of_day = ("year", "month", "day") if {"month", "day"} <= set(calendar) else ("year", "yearday")
    has_day = set(of_day) <= set(calendar) and not dated
    calendar = {
        part: name for part, name in calendar.items() if part in of_day or part in _OF_CLOCK
    }
    if time is None:
        return calendar if has_day else {}
    if table.mostly(time, _ANY_CLOCK) and (dated or has_day):
        day = {part: calendar[part] for part in of_day} if has_day else {}
        return (day or {"date": _date_of(table, time, dates, dated)}) | {"time": time}
    if "hour" in calendar and time in dated and not table.mostly(time, ".*:(?!00:00$).*"):
        return {"date": time} | {p: calendar[p] for p in _OF_CLOCK if p in calendar}
    if wanted is None and table.holds_numbers(time) and dated and time != dated[0]:
        raise InputError(
            f"{table.source}: either {time!r} or {dated[0]!r} could be the time column. Name one "
            "with --time, or write the time of day as 14:05:00."
        )
    return {"time": time}


def _says_utc(name: str) -> bool:
    return bool(re.search("utc|gmt", name, re.IGNORECASE))


def _date_of(table: Table, time: str, dates: list[str], preferred: list[str]) -> str:
    """LMT_Time goes with LMT_Date, and never with UTC_Date."""

    def qualifiers(name: str) -> set[str]:
        rest = re.sub("date|time", " ", name.casefold())
        return {_CLOCKS.get(word, word) for word in re.findall(r"[^\W_]+", rest)}

    fitting = [name for name in dates if qualifiers(name) == qualifiers(time)] or [
        name for name in preferred if not {"utc", "local"} <= qualifiers(name) | qualifiers(time)
    ]
    if len(fitting) != 1:
        raise InputError(
            f"{table.source}: it is not clear which of {listed(dates)}, if any, goes with "
            f"{time!r}. Name a column of dates and times with --time."
        )
    return fitting[0]


def joined(raw: pd.DataFrame, taken: dict[str, str]) -> pd.Series:
    """One column from those of `time_columns`."""
    names = [
        taken[role] for role in ("frame", "date", "yearday", *CALENDAR, "time") if role in taken
    ]
    if len(names) == 1:
        return raw[names[0]]

    def part(role: str) -> pd.Series | str:
        if role not in taken:
            return "00"
        text = as_text(raw[taken[role]]).str.replace(r"\.0$|[ T]00:00:00$", "", regex=True)
        return text.str.zfill(2)

    if "date" in taken:
        day = part("date")
    else:
        year = (
            as_text(raw[taken["year"]]).str.replace(r"^(\d\d)(\.0)?$", r"20\1", regex=True).str[:4]
        )
        if "yearday" in taken:
            day = pd.to_datetime(
                year + " " + part("yearday"), format="%Y %j", errors="coerce"
            ).dt.strftime("%F")
        else:
            day = year + "-" + part("month") + "-" + part("day")
    clock = part("hour") + ":" + part("minute") + ":" + part("second")
    clock = (
        as_text(raw[taken["time"]]).str.replace(_DAYLESS, "", regex=True)
        if "time" in taken
        else clock
    )
    return pd.Series(day + " " + clock, name=" + ".join(names))


def read_times(
    source: str, column: pd.Series, order: DateOrder | None, decimal: str | None, is_gps: bool
) -> Times:
    says_utc = _says_utc(str(column.name))
    if column.dtype.kind == "M":
        return Times(seconds_of(column), "dates", says_utc or column.dt.tz is not None)
    if column.dtype.kind == "m":
        return Times(column.dt.total_seconds().to_numpy(), "clock")
    examples = as_text(column.dropna().head(2000)).dropna().head(50)
    if column.dtype.kind in "iuf" or examples.map(looks_numeric).astype(float).mean() > 0.5:
        return _from_numbers(source, column, decimal, is_gps)
    text = as_text(column)
    if examples.str.fullmatch(CLOCK_LIKE).mean() > 0.5:
        times = Times(read_clock(text), "clock")
    else:
        seconds, is_utc = read_dates(source, text, order)
        times = Times(seconds, "dates", is_utc or says_utc)
    if (is_bad := np.isnan(times.values) & text.notna()).any():
        refuse(source, column, is_bad, "which is not a time. Write it like 2024-03-31 14:05:00.")
    return times


def _from_numbers(source: str, column: pd.Series, decimal: str | None, is_gps: bool) -> Times:
    values = numbers(source, column, decimal)
    low, high = np.nanmin(values, initial=np.inf), np.nanmax(values, initial=0)
    # 20240331 and 20240331140500 are dates, whose differences as numbers mean nothing.
    for digits in (8, 10, 12, 14):
        if (
            low / 10 ** (digits - 4) >= 1901
            and high / 10 ** (digits - 4) < 2100
            and not np.nansum(values % 1)
        ):
            text = pd.Series(values).astype("Int64").astype("str")
            seconds = seconds_of((text.str[:8] + "T" + text.str[8:]).str.rstrip("T"))
            if np.isnan(seconds).sum() == np.isnan(values).sum():
                return Times(seconds, "dates")
    if re.search("date|timestamp|unix|epoch|gmt|utc", "".join(words(str(column.name)))):
        # Days from 1970 to 2064 as Excel counts them, and seconds from 1990 as Unix does.
        if 25_569 <= low < high < 60_000 and _are_days(str(column.name), values, is_gps):
            # Excel prints them to about a second, if not better.
            digits = 0 if np.nanmedian(abs(np.diff(values, append=high))) * _DAY > 5 else 3
            return Times(np.round(values * _DAY + _EXCEL_ORIGIN, digits), "dates")
        if low > 6.3e8 and high < 3e9:
            return Times(values - EPOCH.timestamp(), "dates", is_utc=True)
    return Times(values, "numbers")


def _are_days(name: str, values: FloatArray, is_gps: bool) -> bool:
    """A timestamp of that size may also be the seconds since midnight."""
    if "date" in name.lower():
        return True
    minutes = np.nanmedian(abs(np.diff(values))) * 24 * 60
    is_round = not np.nansum(np.round(values * 1000, 3) % 1)
    if is_round:
        return is_gps and minutes in (180, 360, 720)
    return is_gps or bool(abs(minutes - round(minutes)) < 0.05 < minutes)


def refuse_wrapped_clock(
    source: str, column: pd.Series, seconds: FloatArray, who: IntArray
) -> None:
    """A clock without dates starts again at midnight, and Excel's minutes at each hour."""
    has_hours = np.nanmax(seconds, initial=0) >= _HOUR or as_text(column).str.count(":").max() > 1
    period, way_out = (_DAY, "day. Add the dates") if has_hours else (_HOUR, "hour. Add the hours")
    if (is_next := pd.Series(seconds).groupby(who).diff() < -period / 2).any():
        refuse(source, column, is_next, f"which seems to be on the next {way_out} to the times.")


def repeated_hours(seconds: FloatArray, animal: IntArray) -> tuple[BoolArray, IntArray]:
    """The fixes in an hour that the end of summer time made occur twice, and how many precede each.

    On a regular schedule, such an hour holds twice the fixes of its neighbours. It comes
    early on one of three Sundays of the year.
    """
    hour = np.floor((seconds + _EARLY) / _HOUR)
    # The epoch is a Thursday.
    is_near = abs((hour - 3 * 24) % (7 * 24) - 2) <= 2
    is_twice, n_before = np.zeros(len(seconds), bool), np.zeros(len(seconds), np.int64)
    when = EPOCH + pd.to_timedelta(hour[is_near], "h")
    is_near[is_near] = ((when.month == 10) & (when.day > 24)) | (
        when.month.isin([4, 11]) & (when.day < 8)
    )
    counts = pd.Series(hour[is_near]).groupby(animal[is_near]).value_counts().to_dict()
    for (name, at), n in counts.items():
        beside = [counts.get((name, at + side), 0) for side in (-1, 1)]
        if min(beside) and n > 1.5 * max(beside) and _is_regular(seconds[animal == name], at):
            is_twice |= (animal == name) & (hour >= at) & (seconds < (at + 1) * _HOUR)
            n_before += (animal == name) & (hour > at)
    return is_twice, n_before


def _is_regular(seconds: FloatArray, hour: float) -> bool:
    away = abs(seconds / _HOUR - hour - 0.5)
    gaps = np.diff(np.sort(seconds[(away > 0.5) & (away < 4)]))
    return len(gaps) > 2 and bool(
        np.mean(abs(gaps - np.median(gaps)) < 0.15 * np.median(gaps)) > 0.6
    )
