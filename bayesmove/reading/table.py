"""A table whose columns are chosen by name before they are read."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from bayesmove.errors import InputError
from bayesmove.reading.cells import as_text, looks_numeric
from bayesmove.reading.header import Header
from bayesmove.reading.names import matches, words

MOST_ROWS = 20_000_000
PREVIEW_ROWS = 400


@dataclass
class Table:
    """Frames from a table have its row numbers as their index.

    Attributes:
        preview: The first rows of every column.
        load: Reads whole columns by name, without the empty rows.
    """

    source: str
    preview: pd.DataFrame
    load: Callable[[list[str]], pd.DataFrame]
    has_header: bool = True
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_frame(cls, source: str, frame: pd.DataFrame, has_header: bool = True) -> "Table":
        refuse_if_long(source, len(frame))
        frame = frame.set_axis(distinct_names([str(name) for name in frame.columns]), axis=1)
        # In a table of coordinates alone, an empty row is a missed fix.
        if frame.shape[1] > 2:
            frame = frame[frame.notna().any(axis=1)]
        return cls(source, frame.head(PREVIEW_ROWS), lambda names: frame[names], has_header)

    @property
    def names(self) -> list[str]:
        return list(self.preview.columns)

    def named(self, option: str, wanted: str | int) -> str:
        """The column that the user names, in any case, or numbers from 1."""
        wanted = str(wanted).strip()
        if wanted in self.names:
            return wanted
        alike = [name for name in self.names if words(name) == words(wanted)]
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
        matching = matches(role, self.names)
        if len(matching) > 1:
            raise InputError(
                f"{self.source}: any of {listed(matching)} could be the {option} column. "
                f"Name one with --{option}."
            )
        return matching[0] if matching else None

    def mostly(self, name: str, pattern: str) -> bool:
        cells = as_text(self.preview[name]).dropna()
        return len(cells) > 0 and cells.str.fullmatch(pattern).mean() > 0.5

    def holds_numbers(self, name: str) -> bool:
        cells = as_text(self.preview[name]).dropna()
        return len(cells) > 0 and cells.map(looks_numeric).mean() >= 0.5

    def counts_rows(self, name: str) -> bool:
        """Whether a column is the row index that R or pandas wrote."""
        return self.has_header and words(name) in (["column", "1"], ["unnamed", "0"], ["index"])


def distinct_names(names: Sequence[str]) -> list[str]:
    named = [name.strip() or f"column {i}" for i, name in enumerate(names, 1)]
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


def refuse_if_long(source: str, n_rows: float) -> None:
    if n_rows > MOST_ROWS:
        raise InputError(f"{source} has more than {MOST_ROWS:,} rows, the limit. Split or thin it.")
