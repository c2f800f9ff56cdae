"""Finding the header among a table's first rows, under any title or notes."""

import re
from collections import Counter
from typing import NamedTuple

from bayesmove.reading.cells import MISSING, looks_numeric
from bayesmove.reading.names import UNIT_CELL, is_recognised
from bayesmove.reading.times import DATE_LIKE

type Rows = list[list[str]]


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
    rows = [[cell.strip() for cell in row] for row in rows]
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
        named = sum(map(_is_word, row)) >= max(len(numeric) - 1, 1)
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
            sum(map(is_recognised, rows[i])),
            sum(map(bool, rows[i])),
            i if numeric else -i,
        ),
    )
    units = at + 1 in headings and all(
        UNIT_CELL.fullmatch(_cell(rows[at + 1], i)) or _cell(rows[at + 1], i)[:4].lower() == "yyyy"
        for i in numeric
    )
    units = units and bool(numeric)
    return Header(rows[at], at + 1 + units, above.index(at) + units)


def _cell(row: list[str], index: int) -> str:
    return row[index] if index < len(row) else ""


def _is_datum(cell: str) -> bool:
    return looks_numeric(cell) or re.fullmatch(DATE_LIKE, cell) is not None


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not _is_datum(cell)
