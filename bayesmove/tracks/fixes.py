"""From rows as they were read to usable fixes, in order of animal and time."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray
from bayesmove.errors import InputError
from bayesmove.tracks.samples import changes

# Opens the name of a column that holds a covariate.
COVARIATE = "covariate "


@dataclass(frozen=True)
class Record:
    """Rows as they were read, indexed by their number.

    The columns are animal, time, is_outlier and perhaps group, with x and y, lon and lat, or
    length and angle.
    """

    frame: pd.DataFrame
    source: str
    time_unit: str
    has_times: bool
    notes: list[str]


def usable_fixes(record: Record) -> tuple[pd.DataFrame, Counter[str]]:
    """Sorted fixes with columns x and y, and the number of rows left out for each reason."""
    fixes = record.frame.rename(columns={"lon": "x", "lat": "y"}).reset_index(names="row")
    fixes["animal"] = fixes["animal"].cat.reorder_categories(sorted(fixes["animal"].cat.categories))
    left_out: Counter[str] = Counter()

    def drop(where: BoolArray | pd.Series, reason: str) -> None:
        nonlocal fixes
        if where.any():
            left_out[reason] += int(where.sum())
            fixes = fixes[~where]

    is_step_table = "length" in fixes
    if is_step_table:
        fixes.loc[fixes["is_outlier"], ["length", "angle"]] = np.nan
        drop(fixes["animal"].isna(), "without an animal")
    else:
        drop(fixes["is_outlier"], "marked as outliers")
        drop(fixes["x"].isna() | fixes["y"].isna(), "without a position")
    drop(fixes["time"].isna(), "without a time")
    fixes = fixes.drop(columns="is_outlier")
    fixes = fixes.iloc[np.lexsort((fixes["time"], fixes["animal"].cat.codes))]

    if _repeats(fixes).any():
        drop(
            fixes.duplicated([n for n in fixes if n != "row" and not n.startswith(COVARIATE)]),
            "exact repeats",
        )
        # Nothing says which of two positions is right, and the order of rows must not decide.
        is_repeat = _repeats(fixes)
        is_contested = is_repeat | np.roll(is_repeat, -1)
        if is_contested.mean() > 1 / 3 or (is_step_table and is_contested.any()):
            first, second = fixes["row"][is_contested].iloc[:2]
            raise InputError(
                f"{record.source}: {is_contested.sum():,} rows share their time with another, as "
                f"rows {first} and {second} do. Name the animals' column with --id or a finer "
                "time with --time, or give --time none if the rows are equally spaced."
            )
        drop(is_contested, "at one time in different places")
    if is_step_table and len(fixes):
        fixes = _reckon_positions(fixes, record, every_row=not left_out["without a time"])
    if not (~changes(fixes["animal"].cat.codes)).any():
        reasons = "".join(f"; {n:,} rows {reason}" for reason, n in left_out.items())
        raise InputError(f"{record.source}: no animal has two usable positions{reasons}.")
    return fixes.reset_index(drop=True), left_out


def starts_row(fixes: pd.DataFrame) -> BoolArray:
    """False for a fix that was added after the one from its row, as by interpolation."""
    return changes(fixes["row"]) | changes(fixes["animal"].cat.codes)


def _repeats(fixes: pd.DataFrame) -> BoolArray:
    return ~(changes(fixes["time"]) | changes(fixes["animal"].cat.codes))


def _reckon_positions(steps: pd.DataFrame, record: Record, every_row: bool) -> pd.DataFrame:
    """Give each row the position where its step starts. `is_lost` marks where that is unknown."""
    steps = steps.reset_index(drop=True)
    is_first = changes(steps["animal"].cat.codes)
    is_last = np.roll(is_first, -1)
    lacks = steps[["length", "angle"]].isna()
    if lacks["length"][is_first].all() and not lacks["length"][is_last].any():
        # Each row holds the step that ends there. Its angle is at that fix or at the one before.
        record.notes.append("Each row was read as the step that ends at it.")
        moved = ["length"] if lacks["angle"][is_last].all() else ["length", "angle"]
        steps[moved] = steps.groupby("animal", observed=True)[moved].shift(-1)
    ends = steps[is_last & steps["length"].notna()].assign(length=np.nan, angle=np.nan)
    if len(ends):
        # The table does not say when a last step ended, so it is taken to last as the others do.
        durations = steps["time"].diff()[~is_first]
        ends["time"] += durations.median() if len(durations) else 1.0
        steps = pd.concat([steps, ends]).sort_index(kind="stable")
    length, angle = steps["length"].to_numpy(), steps["angle"].to_numpy()
    moves = np.nan_to_num(length) * np.exp(1j * np.cumsum(np.nan_to_num(angle)))
    position = np.concatenate([[0], np.cumsum(moves[:-1])])
    is_blind = np.isnan(length) | (np.isnan(angle) & ~changes(steps["animal"].cat.codes))
    if not every_row:
        is_blind |= np.diff(steps["row"], append=0) != 1
    return steps.assign(x=position.real, y=position.imag, is_lost=np.roll(is_blind, 1))
