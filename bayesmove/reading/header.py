"""Finding the header among a table's first rows, under any title or notes."""

import re
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from bayesmove.reading.cells import MISSING, looks_numeric
from bayesmove.reading.dates import DATE_LIKE
from bayesmove.reading.names import UNIT_CELL, count_recognised

type Rows = list[list[str]]

# So many columns show where a table starts.
_MOST_JUDGED = 100


class Header(NamedTuple):
    names: list[str] | None
    first_data_row: int  # counted from 0
    n_skipped: int  # rows of titles, notes and units


def body(rows: Rows) -> Rows:
    """The later rows that hold anything, which lie beyond any title."""
    filled = [row for row in rows if any(cell.strip() for cell in row)]
    return filled[len(filled) // 2 :]


def usual_width(rows: Rows) -> int:
    return Counter(map(len, body(rows))).most_common(1)[0][0]


def find_header(rows: Rows) -> Header:
    whole, rows = rows, [[cell.strip() for cell in row[:_MOST_JUDGED]] for row in rows]
    later, width = body(rows), usual_width(rows)
    columns = [[_cell(row, i) for row in later] for i in range(width)]
    numeric = [
        i
        for i, cells in enumerate(columns)
        if sum(map(_is_datum, cells)) > sum(map(_is_word, cells))
    ]
    filled = [i for i, row in enumerate(rows) if any(row)]

    def is_data(row: list[str]) -> bool:
        return bool(numeric) and all(_is_datum(_cell(row, i)) for i in numeric)

    def is_heading(row: list[str]) -> bool:
        cells = [_cell(row, i) for i in numeric]
        # R and pandas leave the column of row names without a heading.
        named = sum(map(_is_word, row)) >= max(len(numeric) - 1, 1) or count_recognised(row) > 1
        return named and len(row) >= width - 1 and not any(map(_is_datum, cells))

    end = next((i for i in filled if is_data(rows[i])), len(rows))
    above = [i for i in filled if i < end]
    headings = [i for i in above if is_heading(rows[i])]
    if not headings:
        # A title is narrower than the table; a row with a gap or a typing error is not.
        titles = [i for i in above if len(rows[i]) < width and not any(map(_is_datum, rows[i]))]
        start = next((i for i in filled if i not in titles), end)
        return Header(None, start, sum(i < start for i in titles))
    named = [i for i in headings if not all(map(UNIT_CELL.fullmatch, rows[i]))] or headings
    at = max(
        named,
        key=lambda i: (
            count_recognised(rows[i]),
            sum(map(bool, rows[i])),
            i if numeric else -i,
        ),
    )
    # TrackMate gives its keys, then two rows of the same in plain words.
    while at - 1 in named and count_recognised(rows[at - 1]) > 3 and all(rows[at - 1]):
        at -= 1

    def is_units(row: list[str]) -> bool:
        cells = [_cell(row, i) for i in numeric]
        if any(map(_is_datum, row)) or not any(map(_is_word, cells)):
            return False
        # In one column a stray word is more likely a slip than a unit.
        n_units = sum(bool(UNIT_CELL.fullmatch(c)) or c[:4].lower() == "yyyy" for c in cells)
        return n_units >= len(cells) / 2 or count_recognised(row) > 1

    start = at + 1
    while start < end and is_units(rows[start]):
        start += 1
    levels = [whole[i] for i in headings if i < at and len(whole[i]) == len(whole[at])]
    return Header(qualified([*levels, whole[at]]), start, above.index(at) + start - at - 1)


def qualified(levels: Rows) -> list[str]:
    """The last row of a header, where a name that repeats takes what is written above it."""
    names = [name.strip() for name in levels[-1]]
    seen = Counter(names)
    repeated = [i for i, name in enumerate(names) if name and seen[name] > 1]
    for level in reversed(levels[:-1]):
        # A merged cell is written once, on the left.
        spread = list(accumulate(level, _or_left))
        for i in repeated if len({spread[i] for i in repeated}) > 1 else ():
            names[i] = f"{spread[i]} {names[i]}"
    return names


def _or_left(left: str, cell: str) -> str:
    return cell.strip() or left


def _cell(row: list[str], index: int) -> str:
    return row[index] if index < len(row) else ""


def _is_datum(cell: str) -> bool:
    return looks_numeric(cell) or re.fullmatch(DATE_LIKE, cell) is not None


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not _is_datum(cell)
