"""A table whose columns are chosen by name before they are read."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import pandas as pd

from bayesmove.errors import InputError, printable
from bayesmove.reading.cells import MISSING, looks_numeric
from bayesmove.reading.header import Header
from bayesmove.reading.names import matches, words

MOST_ROWS, MOST_COLUMNS = 20_000_000, 16_384
PREVIEW_ROWS, _EXAMPLES = 400, 24


@dataclass
class Table:
    """Frames from a table have its row numbers as their index.

    Attributes:
        preview: The first rows of every column.
        load: Reads whole columns by name, without the empty rows.
        crs: The reference system of any column of geometry.
    """

    source: str
    preview: pd.DataFrame
    load: Callable[[list[str]], pd.DataFrame]
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    crs: Any = None

    @classmethod
    def of_frame(cls, source: str, frame: pd.DataFrame, has_header: bool = True) -> Table:
        refuse_if_long(source, len(frame), frame.shape[1])
        frame = frame.set_axis(distinct_names([str(name) for name in frame.columns]), axis=1)
        # In a table of coordinates alone, an empty row is a missed fix.
        if frame.shape[1] > 2:
            frame = frame[frame.notna().any(axis=1)]
        preview = _plain(frame.head(PREVIEW_ROWS))
        return cls(source, preview, lambda names: _plain(frame[names]), has_header)

    @cached_property
    def names(self) -> list[str]:
        return list(self.preview.columns)

    @cached_property
    def by_words(self) -> dict[tuple[str, ...], str]:
        """The names that are unlike any other, by their words."""
        seen = Counter(map(words, self.names))
        return {words(name): name for name in self.names if seen[words(name)] == 1}

    @cached_property
    def examples(self) -> dict[str, list[str]]:
        """The first cells of each column that are not missing."""
        examples = {}
        for name, cells in zip(self.names, self.preview.to_numpy(object).T, strict=True):
            texts = (str(cell).strip() for cell in cells)
            examples[name] = list(islice((t for t in texts if t.lower() not in MISSING), _EXAMPLES))
        return examples

    def named(self, option: str, wanted: str | int) -> str:
        """The column that the user names, in any case, or numbers from 1."""
        wanted = str(wanted).strip()
        if wanted in self.names:
            return wanted
        alike = self._without_copies([name for name in self.names if words(name) == words(wanted)])
        if len(alike) == 1:
            return alike[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        raise InputError(
            f"{self.source} has no column {wanted!r} for --{option}. It has {listed(self.names)}."
        )

    def choose(self, role: str, wanted: str | int | None, option: str = "") -> str | None:
        """The user's column, or else the recognised one. "none" asks for none."""
        option = option or role
        if str(wanted).lower() == "none" and wanted is not None and wanted not in self.names:
            return None
        if wanted is not None:
            return self.named(option, wanted)
        matching = self._without_copies(matches(role, self.names))
        if len(matching) > 1:
            raise InputError(
                f"{self.source}: any of {listed(matching)} could be the {option} column. "
                f"Name one with --{option}."
            )
        return matching[0] if matching else None

    def _without_copies(self, names: list[str]) -> list[str]:
        """pandas writes a column twice if it is also the index."""
        twins = [n for n in names[1:] if words(n) == words(names[0])]
        if twins and all(self.preview[name].equals(self.preview[names[0]]) for name in twins):
            return [name for name in names if name not in twins]
        return names

    def mostly(self, name: str, pattern: str) -> bool:
        cells, fits = self.examples[name], re.compile(pattern).fullmatch
        return sum(fits(cell) is not None for cell in cells) > len(cells) / 2

    def holds_numbers(self, name: str) -> bool:
        cells = self.examples[name]
        return sum(map(looks_numeric, cells)) >= len(cells) / 2 > 0

    def counts_rows(self, name: str) -> bool:
        """Whether a column is the row index that R or pandas wrote."""
        return self.has_header and words(name) in [("column", "1"), ("unnamed", "0"), ("index",)]


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """Cells of bytes in hexadecimal, as PostGIS writes them, and those of lists as text."""
    for name in frame.columns[frame.dtypes == "object"]:
        first = frame[name].dropna().head(1).tolist()
        if first and (isinstance(first[0], bytes) or pd.api.types.is_list_like(first[0])):
            spell = bytes.hex if isinstance(first[0], bytes) else repr
            frame = frame.assign(**{name: frame[name].map(spell, na_action="ignore")})
    return frame


def distinct_names(names: Sequence[str]) -> list[str]:
    named = [printable(name).strip() or f"column {i}" for i, name in enumerate(names, 1)]
    seen = Counter(named)
    return [name if seen[name] == 1 else f"{name} ({i})" for i, name in enumerate(named, 1)]


def column_names(header: Header, width: int) -> list[str]:
    if header.names is None:
        return [str(i) for i in range(1, width + 1)]
    return distinct_names([*header.names, *[""] * (width - len(header.names))])


def skipped_note(header: Header) -> list[str]:
    n = header.n_skipped
    return [f"Skipped {n} line(s) of titles, notes or units."] if n else []


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + (", …" if len(names) > 30 else "")


def refuse_if_long(source: str, n_rows: float, n_columns: int = 1) -> None:
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"{source} has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep only "
            "those that you need, with a row for each observation."
        )
    if n_rows > MOST_ROWS:
        raise InputError(f"{source} has more than {MOST_ROWS:,} rows, the limit. Split or thin it.")
