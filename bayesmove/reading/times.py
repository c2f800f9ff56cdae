"""Columns of times as seconds."""

import warnings
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesmove.arrays import FloatArray
from bayesmove.reading.cells import as_text, looks_numeric, numbers, refuse

type DateOrder = Literal["dmy", "mdy", "ymd"]

DATE_LIKE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(\D.*)?"
CLOCK_LIKE = r"\d{1,3}:\d\d(:\d\d([.,]\d+)?)?( ?[aApP][mM])?"
_NUMERIC_DATE = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)\b,?"
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Seconds count from here, so that a float keeps fractions of a microsecond.
_EPOCH = pd.Timestamp("2015-01-01", tz="UTC").as_unit("s")


class Times(NamedTuple):
    values: FloatArray
    kind: Literal["dates", "clock", "numbers"]


def read_times(
    source: str, column: pd.Series, order: DateOrder | None, decimal: str | None
) -> Times:
    """Timestamps become seconds, in UTC where they carry an offset. Numbers stay as they are."""
    if column.dtype.kind == "M":
        return Times(_seconds(pd.to_datetime(column, utc=True)), "dates")
    if column.dtype.kind == "m":
        return Times(column.dt.total_seconds().to_numpy(), "clock")
    if column.dtype.kind in "iuf":
        return _from_numbers(source, column, decimal)
    text = as_text(column)
    examples = text.dropna().head(50)
    if examples.empty or examples.map(looks_numeric).mean() > 0.5:
        return _from_numbers(source, column, decimal)
    if examples.str.fullmatch(CLOCK_LIKE).mean() > 0.5:
        values, kind = _from_clock(text), "clock"
    else:
        values, kind = _from_dates(source, text, order), "dates"
    if (is_bad := np.isnan(values) & text.notna()).any():
        refuse(source, column, is_bad, "which is not a time. Write it like 2024-03-31 14:05:00.")
    return Times(values, "clock" if kind == "clock" else "dates")


def _from_numbers(source: str, column: pd.Series, decimal: str | None) -> Times:
    values = numbers(source, column, decimal)
    known = values[np.isfinite(values)]
    # 20240331 and 20240331140500 are dates, whose differences as numbers mean nothing.
    for digits, layout in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        years = known // 10 ** (digits - 4)
        if len(known) and ((years > 1900) & (years < 2100) & (known % 1 == 0)).all():
            text = pd.Series(values).astype("Int64").astype("str")
            dates = pd.to_datetime(text, format=layout, utc=True, errors="coerce")
            if dates.count() == len(known):
                return Times(_seconds(dates), "dates")
    return Times(values, "numbers")


def _from_clock(text: pd.Series) -> FloatArray:
    parts = text.str.lower().str.extract(r"^(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?$")
    hours = parts[0].astype(float)
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "pm"))
    seconds = parts[2].str.replace(",", ".").astype(float).fillna(0)
    return (3600 * hours + 60 * parts[1].astype(float) + seconds).to_numpy()


def _from_dates(source: str, text: pd.Series, order: DateOrder | None) -> FloatArray:
    with suppress(pa.ArrowInvalid):
        # Plain ISO 8601 with no zone, as most files have, is parsed ten times as fast.
        plain = pa.array(text).cast(pa.timestamp("us")).to_pandas()
        return _seconds(plain.dt.tz_localize("UTC"))
    original = text
    text = text.str.replace(r"(?i) ?(utc|gmt)$", "Z", regex=True)
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if (is_numeric := text.str.match(_NUMERIC_DATE)).any():
        order = order or _settle_order(source, original[is_numeric])
        layout = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}[order]
        text = text.mask(is_numeric, text.str.replace(_NUMERIC_DATE, layout, regex=True))
        text = text.str.replace(r"^([0-5]\d-)", r"20\1", regex=True)
        text = text.str.replace(r"^([6-9]\d-)", r"19\1", regex=True)
    has_clock = text.str.contains(":", regex=False)
    has_zone = text.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d(?::?\d\d)?)$")
    if has_zone.any() and (lacks_zone := has_clock & ~has_zone).any():
        why = "which has no time zone, while other rows have one. Give all or none."
        refuse(source, original, lacks_zone, why)
    seconds = _seconds(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))
    # The general parser would swap a day and month that do not fit, so it gets only what is safe.
    is_named = text.str.contains(rf"(?i)(?:{_MONTH})") & text.str.contains(r"\d{4}")
    is_twelve_hour = text.str.match(r"(?i)\d{4}[-/.](0?[1-9]|1[0-2])[-/.].*[ap]m")
    rest = np.isnan(seconds) & (is_named | is_twelve_hour).to_numpy()
    with warnings.catch_warnings(action="ignore"):
        seconds[rest] = _seconds(
            pd.to_datetime(text[rest], format="mixed", utc=True, errors="coerce")
        )
    return seconds


def _settle_order(source: str, dates: pd.Series) -> DateOrder:
    days = dates.str.replace(r"[ T,].*", "", regex=True).drop_duplicates()
    parts = days.str.extract(_NUMERIC_DATE)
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


def _seconds(times: pd.Series) -> FloatArray:
    return (times - _EPOCH).dt.total_seconds().to_numpy(np.float64, copy=True)
