"""One table's rows as positions, times and animals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.reading import cells, measures, times
from bayesmove.reading.animals import Animals, candidates, named_ids
from bayesmove.reading.coordinates import Columns, ask_for_part, coordinate_sets, move_as_one
from bayesmove.reading.flags import CONTROL, Quality, flag_columns, flaws
from bayesmove.reading.formats import Format
from bayesmove.reading.names import matches
from bayesmove.reading.table import Table
from bayesmove.tracks.fixes import COVARIATE, PLACEHOLDER

_REPEATED_HOUR = "in the hour that the end of summer time repeats"


class Rows:
    """What `Record` holds, for one table.

    Attributes:
        frame: A row for each row of the table and each set of coordinates.
        taken: The names of the columns that were used, by role.
    """

    def __init__(
        self, table: Table, wanted: Mapping[str, Any], form: Format, quality: Quality
    ) -> None:
        self.table, self.form, self.source = table, form, table.source
        self.wanted = {name: value for name, value in wanted.items() if value is not None}
        self.time_kind: str | None = None
        self.is_utc = False
        shared = self._shared_columns()
        sets = coordinate_sets(table, wanted, spoken_for=shared.values())
        self.taken = next(iter(sets.values())) | shared
        used = [*(name for columns in sets.values() for name in columns.values()), *shared.values()]
        marks = [name for name in flag_columns(table) if name not in used]
        is_open = "id" not in self.wanted or "id" in shared
        is_open &= len(sets) == 1 and bool({"x", "lon"} & set(self.taken))
        spoken_for = [name for role, name in self.taken.items() if role != "by"]
        suspects = candidates(table, spoken_for) if is_open else []
        others = [
            *named_ids(table),
            *matches("length", table.names)[:1],
            *matches("hemisphere", table.names),
        ]
        self.raw = table.load(
            list(dict.fromkeys([table.names[0], *used, *marks, *suspects, *others]))
        )

        frames = self._measures(sets)
        time = self._times()
        frames = {tag: self._in_true_units(frame, tag) for tag, frame in frames.items()}
        is_used = np.any([f.iloc[:, :2].notna().any(axis=1) for f in frames.values()], axis=0)
        for name in [shared["id"]] if "id" in shared else named_ids(table):
            self.raw[name] = cells.unmarked(self.raw[name], self._marks_of_labels)
        animals = Animals(table, self.raw, self.taken, is_used, is_given="id" in self.wanted)
        for frame in frames.values():
            reasons = flaws(self.source, self.raw[marks], frame, animals.names.codes, quality)
            self._mark(frame, reasons)
        if is_open:
            animals.settle(frames[""], time, suspects)
        common = self._common_columns(shared, is_used & animals.names.notna())
        if time is not None:
            common["time"] = time
            self._check_clock(list(frames.values()), time, animals)
        self.frame = pd.concat(
            frame.drop(columns="likelihood", errors="ignore").assign(
                animal=_tagged(animals.names, tag), burst=animals.bursts, **common
            )
            for tag, frame in frames.items()
        ).astype({"animal": "category"})

    def _shared_columns(self) -> Columns:
        table, wanted = self.table, self.wanted
        chosen: dict[str, str | None] = dict(
            times.time_columns(table, wanted.get("time"), self.form.fps is not None)
        )
        if "id" in wanted:
            chosen["id"] = table.choose("id", wanted["id"])
        if "id" not in wanted or chosen["id"]:
            chosen["burst"] = next(iter(matches("burst", table.names)), None)
        if (by := wanted.get("by")) and (by != "animal" or by in table.names):
            chosen["by"] = table.named("by", by)
        for name in wanted.get("covariates", ()):
            chosen[COVARIATE + name] = table.named("models", name)
        return {role: name for role, name in chosen.items() if name}

    @property
    def _marks_of_labels(self) -> list[str]:
        """A time or an id may well be 0 or 99."""
        return [mark for mark in self.form.missing if not mark[:1].isdigit()]

    def _numbers(self, name: str) -> FloatArray:
        column = cells.unmarked(self.raw[name], self.form.missing)
        return cells.numbers(self.source, column, self.form.decimal)

    def _measures(self, sets: dict[str, Columns]) -> dict[str, pd.DataFrame]:
        frames = {tag: self._measured(columns) for tag, columns in sets.items()}
        if len(frames) > 1:
            if str(self.wanted.get("part")).lower() != "all" and move_as_one(
                *list(frames.values())[:2]
            ):
                raise ask_for_part(self.source, list(frames))
            self.table.notes.append(f"Each of {len(frames)} pairs of coordinates is an animal.")
        is_found = "z" in self.taken and "z" not in self.wanted
        is_used = is_found and all("z" in f and measures.varies_in_z(f) for f in frames.values())
        if is_used and measures.is_on_a_map(next(iter(frames.values()))):
            is_used, z = False, self.taken["z"]
            self.table.notes.append(f"{z} is taken as a height, and is no coordinate without --z.")
        if is_found and not is_used:
            del self.taken["z"]
            return {tag: frame.drop(columns="z", errors="ignore") for tag, frame in frames.items()}
        return frames

    def _measured(self, columns: Columns) -> pd.DataFrame:
        numbers = {role: self._numbers(name) for role, name in columns.items()}
        frame = pd.DataFrame(numbers, self.raw.index)
        cells.refuse_totals(self.source, self.raw[self.table.names[0]], frame.iloc[:, :2])
        if (
            "likelihood" in frame
            and not 0 <= frame["likelihood"].min() <= frame["likelihood"].median() < 1.5
        ):
            del frame["likelihood"]
            self.taken.pop("likelihood", None)
        if "lon" in frame:
            frame = measures.with_hemispheres(
                frame, self.raw[matches("hemisphere", self.table.names)]
            )
        if "angle" in frame:
            frame["angle"] = measures.radians(
                self.table, self.raw[columns["angle"]], numbers["angle"]
            )
        return frame.rename(columns={"axis": "x"}).assign(y=0.0) if "axis" in frame else frame

    def _times(self) -> FloatArray | None:
        if not {"time", "frame", "date", "year"} & set(self.taken):
            return None
        column = cells.unmarked(times.joined(self.raw, self.taken), self._marks_of_labels)
        read = times.read_times(
            self.source, column, self.form.date_order, self.form.decimal, "lon" in self.taken
        )
        self.time_kind = "frames" if "frame" in self.taken else read.kind
        # Movebank's timestamps are in UTC, though they do not say so.
        self.is_utc = read.is_utc or self.taken.get("lon") == "location-long"
        return read.values

    def _in_true_units(self, frame: pd.DataFrame, tag: str) -> pd.DataFrame:
        if (
            tag
            or "x" in self.wanted
            or "x" not in self.taken
            or not measures.could_be_degrees(frame)
        ):
            return frame
        for name in filter(self.table.holds_numbers, matches("length", self.table.names)[:1]):
            if measures.are_steps_on_earth(frame, self._numbers(name)):
                self.table.notes.append(f"x and y are degrees, as the column {name} shows.")
                self.taken = {{"x": "lon", "y": "lat"}.get(k, k): v for k, v in self.taken.items()}
                frame = frame.rename(columns={"x": "lon", "y": "lat"})
                return frame if "z" in self.wanted else frame[["lon", "lat"]]
        if self.time_kind == "dates":
            measures.refuse_hidden_degrees(self.source, frame, self.taken)
        return frame

    def _mark(self, frame: pd.DataFrame, reasons: dict[str, BoolArray]) -> None:
        """Add the column `flaw`, with the first reason that holds for each row."""
        is_flawed = np.any([np.zeros(len(frame), bool), *reasons.values()], axis=0)
        reasons[PLACEHOLDER] = measures.impossible_markers(
            self.source, frame, self.raw, self.taken, ~is_flawed
        )
        if "length" in frame:
            # The row still says when the step before it ended.
            frame.loc[is_flawed, ["length", "angle"]] = np.nan
            if n_marked := (is_flawed & ~reasons[CONTROL]).sum():
                self.table.notes.append(f"{n_marked:,} marked steps count as missing.")
            reasons = {CONTROL: reasons[CONTROL]}
        codes = np.select(list(reasons.values()), list(range(len(reasons))), -1)
        frame["flaw"] = pd.Categorical.from_codes(codes, [*reasons, _REPEATED_HOUR])

    def _common_columns(self, shared: Columns, is_used: BoolArray) -> dict[str, Any]:
        common: dict[str, Any] = {
            role: self._numbers(name) for role, name in shared.items() if role.startswith(COVARIATE)
        }
        if "by" in shared:
            common["group"] = cells.labels(self.source, self.raw[shared["by"]], is_used)
        return common

    def _check_clock(self, frames: list[pd.DataFrame], time: FloatArray, animals: Animals) -> None:
        if self.time_kind == "clock":
            column = self.raw[self.taken["time"]]
            times.refuse_wrapped_clock(self.source, column, time, animals.tracks)
        if self.time_kind == "dates" and not self.is_utc:
            is_usable = np.any([f.iloc[:, 0].notna() & f["flaw"].isna() for f in frames], axis=0)
            usable_times = np.where(is_usable, time, np.nan)
            is_twice, n_before = times.repeated_hours(usable_times, animals.names.codes)
            animals.bursts += n_before * (animals.bursts.max() + 1)
            for frame in frames:
                frame.loc[is_twice, "flaw"] = _REPEATED_HOUR


def _tagged(names: pd.Categorical, tag: str) -> pd.Categorical:
    return names.rename_categories(lambda name: ":".join(filter(None, [name, tag])))
