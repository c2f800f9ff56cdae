"""Whose each row is: by the names of the columns first, and then by the track itself."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.reading import cells
from bayesmove.reading.coordinates import Columns
from bayesmove.reading.jumps import Path, Split, best_split
from bayesmove.reading.names import ANY_ID, preferences
from bayesmove.reading.table import Table, listed
from bayesmove.tracks.geometry import cartesian
from bayesmove.tracks.samples import changes

_MOST_CANDIDATES = 40
# A site, then a number within it, then a trial.
_MOST_SPLITS = 3


def named_ids(table: Table) -> list[str]:
    return [name for _, names in preferences("id", table.names) for name in names]


def candidates(table: Table, spoken_for: Collection[str]) -> list[str]:
    """Columns whose first cells repeat, with text before numbers."""
    most, is_named = max(len(table.preview) // 2, 1), bool(named_ids(table))
    repeats = {
        name: len(set(map(str, column))) <= most
        for name, column in zip(table.names, table.preview.to_numpy(object).T, strict=True)
        if name not in spoken_for
    }
    # Hundreds of animals may take turns before any comes again.
    free = [n for n in repeats if repeats[n] or (not is_named and table.mostly(n, r"[^.,:]+"))]
    return sorted(free, key=lambda n: (not repeats[n], table.holds_numbers(n)))[:_MOST_CANDIDATES]


class Animals:
    """Adds to `taken` the columns that it uses.

    Attributes:
        names: Each row's animal.
        bursts: A number for each row. No step crosses a change of it.
    """

    def __init__(
        self, table: Table, raw: pd.DataFrame, taken: Columns, is_used: BoolArray, is_given: bool
    ) -> None:
        self.table, self.raw, self.taken, self.is_given = table, raw, taken, is_given
        self.is_sure, self.is_split = True, False
        if not is_given:
            self._choose_by_name(is_used)
        self.names = self._named(is_used) if "id" in taken else self._unnamed()
        self.bursts = np.zeros(len(raw), np.int64)
        if "burst" in taken:
            numbers = cells.names_in(raw[taken["burst"]]).codes.astype(np.int64) + 1
            n_changes = changes(numbers[np.argsort(self.names.codes, kind="stable")]).sum()
            # A column that counts the fixes within each burst keeps coming back to its numbers.
            if n_changes > max(len(raw) / 2, 3 * numbers.max() * len(self.names.categories)):
                del taken["burst"]
            else:
                self.bursts = numbers

    @property
    def tracks(self) -> IntArray:
        """A number for each burst of each animal."""
        return pd.factorize(self.names.codes.astype(int) * (self.bursts.max() + 1) + self.bursts)[0]

    def _choose_by_name(self, is_used: BoolArray) -> None:
        for pattern, names in preferences("id", self.table.names):
            distinct: dict[bytes, tuple[str, bool]] = {}
            for name in names:
                # A name that hardly any rows share numbers the rows.
                if self.raw[name].nunique() <= max(2, 0.7 * len(self.raw)):
                    codes = cells.names_in(self.raw[name]).codes[is_used]
                    if (codes >= 0).any():
                        distinct.setdefault(
                            pd.factorize(codes)[0].tobytes(), (name, codes.min() >= 0)
                        )
            if len(distinct) > 1:
                rivals = listed([name for name, _ in distinct.values()])
                raise InputError(
                    f"{self.table.source}: any of {rivals} could be the id column. Name one with "
                    "--id."
                )
            for name, is_complete in distinct.values():
                # Movebank leaves the animal blank while its tag is not deployed.
                is_final = is_complete or pattern == "individuallocalidentifier"
                if is_final or "id" not in self.taken:
                    self.taken["id"], self.is_sure = name, pattern not in (ANY_ID, "name")
                if is_final:
                    return

    def _named(self, is_used: BoolArray) -> pd.Categorical:
        column = self.raw[self.taken["id"]]
        # Where each name stands once, above its rows, a blank is no missing animal.
        stands_once = cells.names_in(column).value_counts().max() <= 1
        return cells.labels(self.table.source, column, is_used & stands_once)

    def _unnamed(self) -> pd.Categorical:
        return pd.Categorical.from_codes(np.zeros(len(self.raw), np.int8), [""])

    def settle(self, frame: pd.DataFrame, time: FloatArray | None, suspects: list[str]) -> None:
        """Split by whichever of the suspects remove jumps, and by no doubtful id that adds them."""
        codes = {n: pd.factorize(self.raw[n])[0] for n in suspects if n != self.taken.get("id")}
        codes = {name: labels for name, labels in codes.items() if labels.any()}
        if self.is_sure and not codes:
            return
        is_geographic = "lon" in frame
        position = frame[["lon", "lat"] if is_geographic else ["x", "y"]].to_numpy().T
        is_used = np.isfinite(position).all(axis=0) & frame["flaw"].isna().to_numpy()
        point = cartesian(position, is_geographic)

        def path() -> Path:
            return Path.of(point, time, self.tracks, is_used & self.names.notna())

        def splits() -> dict[str, Split]:
            whole = path()
            return {name: whole.split_by(labels) for name, labels in codes.items()}

        if not self.is_sure:
            named, self.names = self.names, self._unnamed()
            found = splits()
            if (other := best_split(found)) and found[other].kind == "interleaved":
                self.names = cells.names_in(self.raw[other])
            if path().split_by(named.codes).kind == "harmful":
                del self.taken["id"]
                named = self._unnamed()
            self.names = named
        for _ in range(_MOST_SPLITS if codes else 0):
            found = {name: split for name, split in splits().items() if self._heeds(split)}
            if (name := best_split(found)) is None:
                return
            if found[name].kind == "doubtful":
                otherwise = repr(self.taken["id"]) if "id" in self.taken else "none"
                raise InputError(
                    f"{self.table.source}: column {name!r} may name the animals or their separate "
                    f"tracks. Give --id {name!r} if it does, or --id {otherwise}."
                )
            self._split(name, codes.pop(name), is_in_blocks=found[name].kind == "blocks")

    def _heeds(self, split: Split) -> bool:
        """An animal that has a name and keeps a schedule is one animal, however it moves."""
        if split.kind == "doubtful" and (self.is_given or self.is_split):
            return False
        return not (split.is_on_time and "id" in self.taken)

    def _split(self, column: str, codes: IntArray, is_in_blocks: bool) -> None:
        if is_in_blocks and (
            ("id" in self.taken and self.is_sure) or len(self.names.categories) > 1
        ):
            role, consequence = "burst", "no step crosses a change of it"
            self.bursts = pd.factorize(self.bursts * (len(codes) + 1) + codes)[0]
        else:
            role, consequence = "id", "it is taken to name animals"
            labels = cells.names_in(self.raw[column])
            if "id" in self.taken and (self.is_sure or len(self.names.categories) > 1):
                both = pd.Series(self.names).astype("str") + ":" + pd.Series(labels).astype("str")
                labels = pd.Categorical(both)
            self.names = labels
        self.is_split = True
        self.taken[role] = f"{self.taken[role]} + {column}" if role in self.taken else column
        self.table.notes.append(f"Splitting by {column} removes jumps, so {consequence}.")
