"""Putting fixes on one time step, so that steps of different durations are never mixed unasked."""

import re
from collections import Counter
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.errors import InputError
from bayesmove.tracks.fixes import Fixes, Record, gaps, starts_burst, starts_row
from bayesmove.tracks.geometry import axes_of, between, cell_in_metres, position_of
from bayesmove.tracks.samples import changes
from bayesmove.tracks.thinning import best_interval, thin
from bayesmove.tracks.tracks import MOST_FIXES, Tracks, spoken_duration

# A gap of up to this many intervals is a few missed fixes, and a longer one cuts the track.
_GAP_INTERVALS = 5
# Fixes at random times give about a fifth of their steps at the best interval.
_LEAST_SHARE_KEPT = 1 / 3


@dataclass(frozen=True)
class Schedule:
    """The options of `read_tracks` that concern time."""

    interval: float | str | None = None
    tolerance: float = 0.15
    max_gap: float | str | None = None
    interpolate: bool = False
    pool: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.tolerance, Real) and 0 <= self.tolerance <= 1 / 3):
            raise InputError(f"--tolerance is {self.tolerance!r}, but it must be from 0 to 0.33.")
        if self.pool and (self.interpolate or self.interval is not None):
            raise InputError("--pool uses no interval. Leave out --interval and --interpolate.")


def on_schedule(usable: Fixes, schedule: Schedule) -> Tracks:
    fixes, left_out, record, notes = usable.frame, usable.left_out, usable.record, usable.notes
    unit, is_geographic, cell = record.time_unit, record.is_geographic, usable.cell
    if cell and is_geographic:
        cell = cell_in_metres(cell, fixes["y"].median())
    interval = _duration("interval", schedule.interval, unit)
    max_gap = _duration("max-gap", schedule.max_gap, unit)
    spans = gaps(fixes)
    own_gaps = pd.Series(spans).groupby(fixes["animal"], observed=False).median()
    if schedule.pool or schedule.interpolate:
        interval = interval or float(f"{np.nanmedian(spans):.6g}")
        max_gap = max_gap or _GAP_INTERVALS * max(interval, float(np.nanquantile(spans, 0.9)))
    if schedule.pool:
        assert max_gap is not None
        fixes = _numbered(fixes, np.ones(len(fixes)), ~(spans <= max_gap), ~(spans <= max_gap))
        low, high = (
            spoken_duration(f(spans[spans <= max_gap], initial=interval or 0), unit)
            for f in (np.min, np.max)
        )
        notes.append(f"As asked, steps lasting from {low} to {high} are pooled as if alike.")
        interval = None
    elif schedule.interpolate:
        assert interval is not None
        assert max_gap is not None
        fixes, cell = _interpolated(fixes, interval, max_gap, is_geographic, left_out), ()
        notes.append(
            f"As asked, positions are interpolated every {spoken_duration(interval, unit)}, across "
            f"gaps of up to {spoken_duration(max_gap, unit)}. That straightens the path and makes "
            "neighbouring steps alike, which can pass for switching."
        )
    else:
        if not record.has_times and interval is None:
            # Rows are one frame apart, whatever share of them lacks a position.
            interval = float(record.frame["time"][record.frame["time"] > 0].min())
        fixes, interval = _thinned(fixes, record, interval, schedule.tolerance, max_gap, left_out)
    fixes = _without_strays(fixes, left_out)
    if fixes.empty:
        raise InputError(
            f"{record.source}: no two fixes make a step. They are typically "
            f"{spoken_duration(float(np.nanmedian(spans)), unit)} apart. Check --interval "
            "and --max-gap."
        )
    return Tracks(
        fixes.reset_index(drop=True),
        source=record.source,
        interval=interval,
        time_unit=unit,
        is_geographic=is_geographic,
        n_rows=len(record.frame),
        left_out=dict(+left_out),
        history=tuple(notes),
        own_intervals=own_gaps.to_dict(),
        cell=cell,
        epoch=record.epoch,
        own_rows=record.frame["animal"].value_counts().to_dict(),
    )


def _without_strays(fixes: pd.DataFrame, left_out: Counter[str]) -> pd.DataFrame:
    """Drop the runs of fixes that hold no step, such as an animal on a slower schedule."""
    run = fixes["run"].to_numpy()
    ends_step = ~changes(fixes["segment"]) & (fixes["tick"].diff() == 1)
    is_stray = np.bincount(run, ends_step)[run] == 0
    left_out["off the sampling interval"] += int((is_stray & starts_row(fixes)).sum())
    return fixes[~is_stray]


def _duration(option: str, given: float | str | None, unit: str) -> float | None:
    if given is None:
        return None
    try:
        duration = float(given)
    except TypeError, ValueError:
        spelled = re.sub(r"(?<=[\d ])d$", "D", str(given).lower())
        span = pd.to_timedelta(spelled, errors="coerce") if unit == "s" else pd.NaT
        duration = span.total_seconds()
    if not 0 < duration < np.inf:
        wanted = "seconds, or like 10min or 2h" if unit == "s" else f"{unit}s"
        raise InputError(f"--{option} is {given!r}, but it must be a positive number of {wanted}.")
    return duration


def _numbered(
    fixes: pd.DataFrame, ticks: FloatArray, starts_run: BoolArray, starts_segment: BoolArray
) -> pd.DataFrame:
    """Add the columns tick, run and segment, from the ticks since each fix before."""
    tick = np.cumsum(np.where(starts_run, 0, ticks).astype(np.int64))
    run = np.cumsum(starts_run) - 1
    return fixes.assign(
        tick=tick - tick[starts_run][run],
        run=run,
        segment=np.cumsum(starts_run | starts_segment) - 1,
    )


def _thinned(
    fixes: pd.DataFrame,
    record: Record,
    asked: float | None,
    tolerance: float,
    max_gap: float | None,
    left_out: Counter[str],
) -> tuple[pd.DataFrame, float]:
    times, is_first = fixes["time"].to_numpy(copy=True), starts_burst(fixes)
    interval = asked or best_interval(times, is_first, float(tolerance))
    keep, n_steps = thin(times, is_first, interval, float(tolerance))
    if asked is None and n_steps < _LEAST_SHARE_KEPT * (~is_first).sum():
        raise InputError(
            f"{record.source}: the fixes follow no regular schedule. The best interval, "
            f"{spoken_duration(interval, record.time_unit)}, gives {n_steps:,} steps from "
            f"{len(fixes):,} fixes. Give --interval {interval:g} to use those alone, --interpolate "
            "(with an --interval) to fill in a regular track, or --pool to mix unequal steps."
            + " If several animals are mixed here, name their column with --id."
            * int(is_first.sum() == 1)
        )
    was_lost = None
    if not keep.all():
        left_out["off the sampling interval"] += int((~keep & starts_row(fixes)).sum())
        if "length" in fixes:
            # Steps between the fixes kept must come from the reckoned positions.
            was_lost = changes(np.cumsum(fixes["is_lost"].to_numpy())[keep])
            fixes = fixes.drop(columns=["length", "angle", "is_lost"])
        fixes = fixes[keep]
    spans = gaps(fixes) / interval
    ticks = np.round(spans)
    is_on_grid = np.abs(spans - ticks) <= (tolerance + 1e-9) * ticks
    if was_lost is not None:
        is_on_grid &= ~was_lost
    most_ticks = max(max_gap / interval + 1e-9, 1) if max_gap else _GAP_INTERVALS
    return _numbered(fixes, ticks, ~is_on_grid, ticks > most_ticks), interval


def _interpolated(
    fixes: pd.DataFrame,
    interval: float,
    max_gap: float,
    is_geographic: bool,
    left_out: Counter[str],
) -> pd.DataFrame:
    is_first = ~(gaps(fixes) <= max_gap) | np.asarray(fixes.get("is_lost", False))
    times, position = fixes["time"].to_numpy(), position_of(fixes)
    run = np.cumsum(is_first) - 1
    elapsed = (times - times[is_first][run]) / interval
    # Each fix yields the grid points after the fix before it, up to itself.
    reached = np.floor(elapsed + 1e-9)
    n_points = np.where(is_first, 1, np.diff(reached, prepend=0))
    if n_points.sum() > MOST_FIXES:
        raise InputError(f"That gives more than {MOST_FIXES:,} positions. Raise --interval.")
    after = np.repeat(np.arange(len(fixes)), n_points.astype(np.int64))
    before = np.where(is_first[after], after, after - 1)
    starts_run = is_first[after]
    points = _numbered(fixes.iloc[after], np.ones(len(after)), starts_run, starts_run)
    tick = points["tick"].to_numpy()
    share = (tick - elapsed[before]) / np.where(starts_run, 1, elapsed[after] - elapsed[before])
    points[axes_of(fixes)] = between(
        position[:, before], position[:, after], share, is_geographic
    ).T
    left_out["passed over by interpolation"] += len(fixes) - len(np.union1d(before, after))
    points["time"] = times[is_first][run[after]] + tick * interval
    # No fix lies between this point's neighbours, so the path is straight by construction.
    passed = np.where(share > 1 - 1e-9, after, before)
    points["is_drawn"] = np.roll(after, -1) == np.roll(passed, 1) + 1
    return points.drop(columns=["length", "angle", "is_lost"], errors="ignore")
