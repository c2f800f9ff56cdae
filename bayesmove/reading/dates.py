"""Timestamps as people and programs spell them, rewritten as ISO 8601 and parsed."""

import re
import zoneinfo
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesmove.arrays import FloatArray
from bayesmove.reading.cells import numbers, refuse

type DateOrder = Literal["dmy", "mdy", "ymd"]

# Seconds count from here, so that a float keeps fractions of a microsecond.
EPOCH = pd.Timestamp("2015-01-01", tz="UTC").as_unit("s")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"(?i:{'|'.join(_MONTHS)})[a-z]*"
DATE_LIKE = (
    r"(\d\d?:[\d:]+ )?"
    rf"(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{1,4}}[-/. ]*{_MONTH}[-/., ]*\d{{2,4}}"
    rf"|([A-Za-z]+,? )?(\d\d? {_MONTH}|{_MONTH}\.? \d\d?,?) \d{{4}})(\D.*)?"
)
CLOCK_LIKE = r"\d{1,3}:\d\d(:\d\d)?([.,]\d+)?( ?[aApP][mM])?"
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_CLOCK = (
    r"(?P<hour>\d{1,3}):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:[.,](?P<fraction>\d+))?"
    r" ?(?:(?P<half>[aApP])\.?[mM]\.?)?"
)
_PARTS = (
    rf"^(?P<date>.*?)(?:(?:[ Tt_,]+|^){_CLOCK} ?(?P<zone>[A-Za-z]{{0,5}} ?(?:[-+][\d:]{{1,5}})?)"
    r"(?: (?P<year>\d{4}))?(?: ?[(\[].*[)\]])?)?$"
)
_NUMERIC_DATE = r"^(\d{1,2})-(\d{1,2})-(\d{4}|\d\d)$"


class Dates(NamedTuple):
    """NaN is not a date. Without zones, seconds are those of the clock that was written down."""

    seconds: FloatArray
    is_utc: bool


def seconds_of(times: pd.Series) -> FloatArray:
    """From ISO 8601 text, or from timestamps."""
    parsed = pd.to_datetime(times, format="ISO8601", utc=True, errors="coerce", cache=False)
    return (parsed - EPOCH).dt.total_seconds().to_numpy(np.float64, copy=True)


def read_dates(source: str, text: pd.Series, order: DateOrder | None) -> Dates:
    is_odd = ~text.str.fullmatch(_ISO) & text.notna()
    if not is_odd.any():
        return Dates(seconds_of(text), False)
    # Wildlife Computers put the clock first.
    parts = _parts(
        text.str.replace(r"^(\d\d?:\d\d(?::\d\d)?) (\d+[-/.].*)", r"\2 \1", regex=True), _PARTS
    )
    codes, days = pd.factorize((parts["date"] + " " + parts["year"]).str.strip())
    originals = text[~pd.Series(codes).duplicated().to_numpy() & (codes >= 0)]
    midnights = seconds_of(_as_iso(source, pd.Series(days, originals.index, name=text.name), order))
    clock = _clock_seconds(parts)
    seconds = np.append(midnights, np.nan)[codes] + np.where(clock <= 86_400, clock, np.nan)
    zones = parts["zone"].str.upper().str.replace(" ", "")
    has_zone = zones.str.len() > 0
    if not has_zone.any():
        return Dates(seconds, False)
    if (lacks_zone := (parts["hour"].str.len() > 0) & ~has_zone).any():
        why = "which has no time zone, while other rows have one. Give all or none."
        refuse(source, text, lacks_zone, why)
    year = (EPOCH + pd.Timedelta(seconds=np.median(np.nan_to_num(seconds)))).year
    offsets, is_utc = _offsets(list(zones[has_zone].unique()), year)
    if (is_unknown := has_zone & ~zones.isin(list(offsets))).any():
        why = "whose time zone is not known. Write zones as offsets, like +02:00."
        refuse(source, text, is_unknown, why)
    return Dates(seconds - zones.map(offsets).astype(float).fillna(0).to_numpy(), is_utc)


def read_clock(text: pd.Series) -> FloatArray:
    """Seconds, from times of day or from a stopwatch."""
    parts = _parts(text, f"^{_CLOCK}$")
    return np.where(parts["hour"].isna(), np.nan, _clock_seconds(parts))


def _parts(text: pd.Series, pattern: str) -> pd.DataFrame:
    found = pc.extract_regex(pa.array(text), pattern)
    names = [field.name for field in found.type]
    return pa.table(found.flatten(), names).to_pandas().set_axis(text.index)


def _clock_seconds(parts: pd.DataFrame) -> FloatArray:
    hours, minutes, seconds, fraction = (
        np.nan_to_num(numbers("", digits, "."))
        for digits in (parts["hour"], parts["minute"], parts["second"], "0." + parts["fraction"])
    )
    half = parts["half"].str.lower()
    hours = np.where(half.isin(["a", "p"]), hours % 12 + 12 * (half == "p"), hours)
    # Only seconds have fractions, so 01:02.5 is minutes and seconds.
    has_no_hours = (parts["second"] == "") & (parts["fraction"] != "")
    total = np.where(has_no_hours, 60 * hours + minutes, 3600 * hours + 60 * minutes + seconds)
    return np.where((minutes < 60) & (seconds <= 60), total + fraction, np.nan)


def _as_iso(source: str, written: pd.Series, order: DateOrder | None) -> pd.Series:
    days = written.map(_in_numbers).astype("str")
    parts = days.str.extract(_NUMERIC_DATE).dropna()
    if parts.empty:
        return days
    is_numeric = days.str.match(_NUMERIC_DATE)
    order = order or _settle_order(source, written[is_numeric], parts)
    layout = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}[order]
    days = days.str.replace(_NUMERIC_DATE, layout, regex=True)
    days = days.str.replace(r"^([0-5]\d-)", r"20\1", regex=True)
    return days.str.replace(r"^([6-9]\d-)", r"19\1", regex=True)


def _in_numbers(date: str) -> str:
    """Three numbers with hyphens, the year first wherever a month's name settles the order."""
    digits, named = re.findall(r"\d+", date), re.search(_MONTH, date)
    if not named or len(digits) != 2:
        return "-".join(digits) if re.fullmatch(r"\d+([-/.:] ?\d+){2}[.,]?", date) else date
    day, year = sorted(digits, key=len)
    month = _MONTHS.index(named[0][:3].lower()) + 1
    return f"{year}-{month}-{day}" if len(year) == 4 else f"{digits[0]}-{month}-{digits[1]}"


def _settle_order(source: str, days: pd.Series, parts: pd.DataFrame) -> DateOrder:
    first, second = parts[0].astype(int), parts[1].astype(int)
    if (is_short := parts[2].str.len() == 2).any():
        why = "whose year could be first or last. Give --date-order dmy, mdy or ymd."
        refuse(source, days, is_short, why)
    if (first > 12).any() and (second > 12).any():
        why = f"month first, but {days[first > 12].iloc[0]} has the day first. Use one order."
        refuse(source, days, second > 12, why)
    if not (first > 12).any() and not (second > 12).any() and len(days) > 1:
        why = "and no row shows which is the day. Give --date-order dmy or --date-order mdy."
        refuse(source, days, first != second, why)
    return "mdy" if (second > 12).any() else "dmy"


def _offsets(zones: list[str], year: int) -> tuple[dict[str, float], bool]:
    """Seconds ahead of UTC for the zones that are known. False if they are only ahead of one clock.

    A name such as CST is used in several countries, whose summer times are alike.
    """
    offsets = {}
    for zone in zones:
        if found := re.fullmatch(r"(?:Z|UTC?|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?", zone):
            sign, hours, minutes = found.groups("0")
            offsets[zone] = (3600.0 * int(hours) + 60 * int(minutes)) * (-1 if sign == "-" else 1)
    names = [zone for zone in zones if zone not in offsets]
    readings = set()
    for key in zoneinfo.available_timezones() if names else ():
        moments = [datetime(year, month, 15, tzinfo=zoneinfo.ZoneInfo(key)) for month in (1, 7)]
        used = {str(at.tzname()): (at.utcoffset() or timedelta()).total_seconds() for at in moments}
        if set(names) <= set(used):
            readings.add(tuple(used[name] for name in names))
    if len(readings) == 1 or not names:
        return offsets | dict(zip(names, next(iter(readings), ()), strict=True)), True
    shifts = {tuple(offset - min(reading) for offset in reading) for reading in readings}
    if len(shifts) == 1 and not offsets:
        return dict(zip(names, shifts.pop(), strict=True)), False
    return offsets, False
