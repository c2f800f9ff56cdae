"""Tables of lengths or durations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.errors import InputError, printable
from bayesmove.reading import cells
from bayesmove.reading.formats import Format
from bayesmove.reading.names import matches, words
from bayesmove.reading.table import Table, listed
from bayesmove.tracks.samples import Values


def values_from(tables: Sequence[Table], wanted: Mapping[str, Any], form: Format) -> Values:
    frames, notes = [], []
    for table in tables:
        frame, taken = _read(table, form, **wanted)
        if len(tables) > 1:
            frame["animal"] = printable(table.source)
        frames.append(frame)
        notes += table.notes
        if len(table.names) > 1:
            notes.append(f"Columns: {', '.join(f'{k} = {v}' for k, v in taken.items())}.")
    frame = pd.concat(frames)
    origin = {
        "rows": frame.index,
        "animals": frame.get("animal"),
        "groups": frame.get("group", frame.get("animal") if wanted["by"] else None),
        "source": tables[0].source if len(tables) == 1 else None,
        "quantity": taken["value"] if tables[-1].has_header and "upper" not in frame else "value",
        "notes": list(dict.fromkeys(notes)),
    }
    if "upper" in frame:
        return Values.from_bins(frame["value"], frame["upper"], frame["count"], **origin)
    return Values(frame["value"], frame["count"], frame["censored"], **origin)


def _read(
    table: Table,
    form: Format,
    column: str | None,
    count: str | None,
    censored: str | None,
    id: str | None,
    by: str | None,
    lower: str | None,
    upper: str | None,
) -> tuple[pd.DataFrame, dict[str, str]]:
    chosen = {
        "count": table.choose("count", count),
        "censored": table.choose("censored", censored),
        "animal": _id_column(table, id),
        "group": table.named("by", by) if by and (by != "animal" or by in table.names) else None,
    }
    # Columns of these names beside one of values could be anything, such as confidence limits.
    if lower or upper or not (column or matches("value", table.names)):
        edges = table.choose("lower", lower), table.choose("upper", upper)
        if all(edges) and (chosen["count"] or lower or upper):
            column, chosen["upper"] = edges
        elif lower or upper:
            raise InputError("Bins need both --lower and --upper. Name both columns.")
    counted = chosen["count"]
    if (
        counted
        and not (column or count)
        and [
            n
            for n in table.names
            if table.holds_numbers(n) and not table.counts_rows(n) and n != chosen["animal"]
        ]
        == [counted]
    ):
        # With nothing else to count, the counts are the values.
        column = counted
    value = table.named("column", column) if column else _value_column(table, list(chosen.values()))
    taken = {"value": value} | {
        role: name for role, name in chosen.items() if name not in (None, value)
    }
    raw = table.load(list(dict.fromkeys([table.names[0], *taken.values()])))
    source, decimal = table.source, form.decimal
    values = cells.numbers(source, cells.unmarked(raw[value], form.missing), decimal)
    if (values < 0).any():
        cells.refuse(
            source,
            raw[value],
            values < 0,
            "but it cannot be negative. Correct the row, or name it with --missing.",
        )
    frame = pd.DataFrame({"value": values, "count": 1.0, "censored": 0.0}, raw.index)
    cells.refuse_totals(source, raw[table.names[0]], frame[["value"]])
    if "upper" in taken:
        is_open = cells.as_text(raw[taken["upper"]]).str.fullmatch(r"(?i)\+?(inf(inity)?|∞)")
        frame["upper"] = cells.numbers(source, raw[taken["upper"]].mask(is_open), decimal)
    if "count" in taken:
        if count is None and "upper" not in taken and frame["value"].dropna().duplicated().any():
            raise InputError(
                f"{source}: column {taken['count']!r} may say how often each value was seen. "
                f"Give --count {taken['count']} if so, or --count none."
            )
        frame["count"] = cells.numbers(source, raw[taken["count"]], decimal)
    if "censored" in taken:
        frame["censored"] = cells.flags(source, raw[taken["censored"]])
    for role in ("animal", "group"):
        if role in taken:
            frame[role] = cells.labels(source, raw[taken[role]], np.isfinite(values))
    # A name that no two rows share numbers the rows, not the animals.
    if id is None and "animal" in frame and frame["animal"].is_unique:
        del frame["animal"], taken["animal"]
    if by and "group" not in frame and "animal" not in frame and by != "animal":
        raise InputError(f"--by names the column of values, {value!r}. Name a column of groups.")
    return frame, {role: name for role, name in taken.items() if name}


def _id_column(table: Table, wanted: str | None) -> str | None:
    """Beside values, a column called name need not name animals."""
    chosen = table.choose("id", wanted)
    return None if wanted is None and chosen and words(chosen) == ("name",) else chosen


def _value_column(table: Table, spoken_for: list[str | None]) -> str:
    if len(table.names) == 1:
        return table.names[0]
    numeric = [name for name in table.names if table.holds_numbers(name)]
    free = [name for name in numeric if name not in spoken_for and not table.counts_rows(name)]
    recognised = matches("value", [name for name in table.names if name not in spoken_for])
    if len(recognised) == 1:
        return recognised[0]
    coordinates = [name for role in ("x", "y", "lon", "lat") for name in matches(role, free)]
    if len(free) == 1 and (not coordinates or free[0].lower() == "x"):
        return free[0]
    if not free:
        raise InputError(
            f"{table.source} has no column of numbers among {listed(table.names)}. "
            "Name one with --column, or the separator with --sep."
        )
    if table.has_header:
        problem = f"has numbers in {listed(free)}"
        track = "--x, --y and --time (or --lon and --lat)"
    else:
        problem = f"has no header, so its {len(table.names)} columns must be named by number"
        track = "options such as " + ("--time 1 --x 2 --y 3" if len(free) > 2 else "--x 1 --y 2")
    raise InputError(
        f"{table.source} {problem}. For a track give {track}; for values give --column."
    )
