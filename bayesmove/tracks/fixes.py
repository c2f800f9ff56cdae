"""From rows as they were read to usable fixes, in order of animal and time."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.tracks import screening
from bayesmove.tracks.geometry import cartesian, position_of
from bayesmove.tracks.resolution import Cell, find_cell
from bayesmove.tracks.samples import changes

# Opens the name of a column that holds a covariate.
COVARIATE = "covariate "
PLACEHOLDER = "with a placeholder for a position"
_MOST_NAMED = 5


@dataclass(frozen=True)
class Record:
    """Rows as they were read, indexed by their number.

    The columns are animal, time and perhaps group, with x and y, lon and lat, or length and angle.
    `flaw` is the file's own reason to leave a row out, if it has one. No step crosses a change of
    `burst`. Timestamps have become seconds from `epoch`.
    """

    frame: pd.DataFrame
    source: str
    time_unit: str
    has_times: bool
    epoch: pd.Timestamp | None
    notes: list[str]

    @property
    def is_geographic(self) -> bool:
        return "lon" in self.frame


class Fixes:
    """The usable rows of a record, sorted, with columns x and y.

    Attributes:
        left_out: How many rows were left out, by reason.
        cell: The grid of the coordinates, in their own units.
    """

    def __init__(self, record: Record, options: screening.Screening) -> None:
        frame = record.frame.rename(columns={"lon": "x", "lat": "y"}).reset_index(names="row")
        frame["animal"] = frame["animal"].cat.reorder_categories(
            sorted(frame["animal"].cat.categories)
        )
        self.frame, self.record, self.notes = frame, record, list(record.notes)
        self.left_out: Counter[str] = Counter()
        self.cell: Cell = ()
        self._drop_incomplete()
        self._sort()
        if "length" in frame:
            self._drop_repeats()
            if options.max_speed is not None:
                is_too_long = self.frame["length"] > options.max_speed * self._durations()
                self.frame.loc[is_too_long, "length"] = np.nan
                self.notes.append(
                    f"{is_too_long.sum():,} steps above --max-speed count as missing."
                )
            if len(self.frame):
                every_row = not self.left_out["without a time"]
                self.frame = _reckon_positions(self.frame, self.notes, every_row)
        elif len(self.frame):
            self._screen(options)
        if starts_burst(self.frame).all():
            reasons = "".join(f"; {n:,} rows {reason}" for reason, n in self.left_out.items())
            raise InputError(f"{record.source}: no animal has two usable positions{reasons}.")
        self.frame = self.frame.reset_index(drop=True)

    def _drop(self, where: BoolArray | pd.Series, reason: str, named: bool = False) -> None:
        if where.any():
            self.left_out[reason] += int(where.sum())
            if named:
                self.notes.append(f"Left out {self._named(where)}, {reason}.")
            self.frame = self.frame[~where]

    def _named(self, where: BoolArray | pd.Series) -> str:
        fixes = self.frame[where]
        is_one_file = self.record.frame.index.is_unique
        rows = [
            f"{row}" if is_one_file else f"{row} of {animal}"
            for row, animal in fixes[["row", "animal"]].head(_MOST_NAMED).to_numpy()
        ]
        more = f" and {len(fixes) - len(rows):,} more" if len(fixes) > len(rows) else ""
        return f"row{'s' * (len(fixes) > 1)} {', '.join(rows)}{more}"

    def _drop_incomplete(self) -> None:
        for reason in self.frame["flaw"].dropna().unique():
            self._drop(self.frame["flaw"] == reason, reason)
        if "length" not in self.frame:
            self._drop(np.isnan(position_of(self.frame)).any(axis=0), "without a position")
        self._drop(self.frame["animal"].isna(), "without an animal")
        self._drop(self.frame["time"].isna(), "without a time")
        self.frame = self.frame.drop(columns="flaw")

    def _sort(self) -> None:
        keys = [self.frame["time"].to_numpy(), self.frame["animal"].cat.codes.to_numpy()]
        order = np.lexsort(keys)
        bursts = self.frame["burst"].to_numpy()
        if changes(bursts[order]).sum() > len(order) / 3:
            # Bursts overlap in time, as trials do whose clocks each start at 0.
            order = np.lexsort([keys[0], bursts, keys[1]])
        self.frame = self.frame.iloc[order]
        starts = changes(self.frame["burst"]) | changes(self.frame["animal"].cat.codes)
        self.frame["burst"] = np.cumsum(starts)

    def _drop_repeats(self) -> None:
        def repeats() -> BoolArray:
            return ~(changes(self.frame["time"]) | starts_burst(self.frame))

        if not repeats().any():
            return
        compared = [n for n in self.frame if n not in ("row", "place") and COVARIATE not in n]
        self._drop(self.frame.duplicated(compared), "exact repeats")
        # Nothing says which of two positions is right, and the order of rows must not decide.
        is_contested = repeats() | np.roll(repeats(), -1)
        if is_contested.mean() > 1 / 3 or ("length" in self.frame and is_contested.any()):
            first, second = self.frame["row"][is_contested].iloc[:2]
            raise InputError(
                f"{self.record.source}: {is_contested.sum():,} rows share their time with another, "
                f"as rows {first} and {second} do. Name the animals' column with --id or a finer "
                "time with --time, or give --time none if the rows are equally spaced."
            )
        self._drop(is_contested, "at one time in different places")

    def _durations(self) -> FloatArray:
        """Of the step that starts at each row."""
        durations = gaps(self.frame)
        return np.nan_to_num(np.roll(durations, -1), nan=np.nanmedian(durations))

    @property
    def _animal(self) -> IntArray:
        return self.frame["animal"].cat.codes.to_numpy()

    def _on_grids(self) -> list[FloatArray]:
        """The coordinates, in parts. Degrees and metres of height have grids of their own."""
        given = position_of(self.frame)
        return np.split(given, [2]) if self.record.is_geographic and len(given) == 3 else [given]

    def _screen(self, options: screening.Screening) -> None:
        everywhere = cartesian(position_of(self.frame), self.record.is_geographic)
        self.frame["place"] = np.arange(len(self.frame))

        def path() -> tuple[FloatArray, FloatArray, BoolArray]:
            is_whole = len(self.frame) == everywhere.shape[1]
            point = everywhere if is_whole else everywhere[:, self.frame["place"]]
            return point, self.frame["time"].to_numpy(), starts_burst(self.frame)

        if not options.keep_all:
            given, starts = position_of(self.frame), starts_burst(self.frame)
            self._drop(screening.placeholders(given, everywhere, starts), PLACEHOLDER, named=True)
        self._drop_repeats()
        if options.max_speed is not None and len(self.frame):
            is_kept, is_cut = screening.within_speed(*path(), float(options.max_speed))
            if is_cut.any():
                self.notes.append(f"Cut before {self._named(is_cut)}, at jumps above --max-speed.")
            self.frame["burst"] += np.cumsum(is_cut)
            self._drop(~is_kept, "above --max-speed", named=True)
        if not options.keep_all and len(self.frame) > 2:
            found = screening.spikes(*path(), self._animal)
            if found.is_mild.any():
                self.notes.append(
                    f"Kept {self._named(found.is_mild)}, far from the fixes on either side. "
                    "If that is an error, give --max-speed."
                )
            self._drop(found.is_far, "on a spike far beyond all other steps", named=True)
        if not options.keep_all and len(self.frame) > 2:
            is_filled = screening.filled_in(self._on_grids()[0], *path()[1:], self._animal)
            self._drop(is_filled, "filled in by interpolation", named=True)
        cells = [find_cell(part, self._animal) for part in self._on_grids()]
        self.cell = sum(cells, ()) if all(cells) else ()
        self.frame = self.frame.drop(columns="place")


def starts_row(fixes: pd.DataFrame) -> BoolArray:
    """False for a fix that was added after the one from its row, as by interpolation."""
    return changes(fixes["row"]) | changes(fixes["animal"].cat.codes)


def starts_burst(fixes: pd.DataFrame) -> BoolArray:
    return changes(fixes["burst"])


def gaps(fixes: pd.DataFrame) -> FloatArray:
    """The time since the fix before; NaN at the first of each animal or burst."""
    return np.where(starts_burst(fixes), np.nan, fixes["time"].diff())


def _reckon_positions(steps: pd.DataFrame, notes: list[str], every_row: bool) -> pd.DataFrame:
    """Give each row the position where its step starts. `is_lost` marks where that is unknown."""
    steps = steps.reset_index(drop=True)
    is_first = starts_burst(steps)
    is_last = np.roll(is_first, -1)
    lacks = steps[["length", "angle"]].isna()
    if lacks["length"][is_first].all() and not lacks["length"][is_last].any():
        # Each row holds the step that ends there. Its angle is at that fix or at the one before.
        notes.append("Each row was read as the step that ends at it.")
        moved = ["length"] if lacks["angle"][is_last].all() else ["length", "angle"]
        steps[moved] = steps.groupby("burst")[moved].shift(-1)
    ends = steps[is_last & steps["length"].notna()].assign(length=np.nan, angle=np.nan)
    if len(ends):
        # The table does not say when a last step ended, so it is taken to last as the others do.
        durations = steps["time"].diff()[~is_first]
        ends["time"] += durations.median() if len(durations) else 1.0
        steps = pd.concat([steps, ends]).sort_index(kind="stable")
    length, angle = steps["length"].to_numpy(), steps["angle"].to_numpy()
    moves = np.nan_to_num(length) * np.exp(1j * np.cumsum(np.nan_to_num(angle)))
    position = np.concatenate([[0], np.cumsum(moves[:-1])])
    is_blind = np.isnan(length) | (np.isnan(angle) & ~starts_burst(steps))
    if not every_row:
        is_blind |= np.diff(steps["row"], append=0) != 1
    return steps.assign(x=position.real, y=position.imag, is_lost=np.roll(is_blind, 1))
