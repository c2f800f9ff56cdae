"""Delimited text, plain or compressed."""

import csv
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from bayesmove.errors import InputError
from bayesmove.reading.cells import looks_numeric
from bayesmove.reading.header import Header, Rows, body, find_header, usual_width
from bayesmove.reading.table import PREVIEW_ROWS, Table, column_names, refuse_if_long, skipped_note

# Stands in for the separator where a line is one cell.
_NO_SEPARATOR = "\x1f"
_CHUNK_CELLS = 1_000_000
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".tar")


def read_text(path: Path, separator: str | None, decimal: str | None, encoding: str) -> Table:
    source = str(path)
    lines = _lines(path, encoding, PREVIEW_ROWS)
    if not any(line.strip(' \t,;"') for line in lines):
        raise InputError(f"{source} is empty. Give a file of values or positions.")
    if path.suffix.lower() not in _COMPRESSED:
        # A generous estimate, so that a file far past the limit is refused unread.
        refuse_if_long(source, path.stat().st_size / (2 * max(map(len, lines)) + 2))
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and len(separator) != 1:
        raise InputError(f"--sep is {separator!r}, but it must be one character, tab or space.")
    separator = separator or _find_separator(source, lines, decimal)
    rows = _split(lines, separator)
    header = _aligned(source, find_header(rows), rows)
    names = column_names(header, usual_width(rows))
    start = header.first_data_row

    def load(wanted: list[str], n_rows: int | None = None) -> pd.DataFrame:
        parts, n_read = [], 0
        # One column more than the header has shows any row that is too long.
        with (
            _explained(path, encoding),
            pd.read_csv(
                path,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                names=range(len(names) + 1),
                skiprows=start,
                nrows=n_rows,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                encoding=encoding,
                chunksize=max(_CHUNK_CELLS // len(names), 1000),
                low_memory=False,
            ) as chunks,
        ):
            for chunk in chunks:
                numbered = np.arange(len(chunk)) + start + n_read + 1
                n_read += len(chunk)
                refuse_if_long(source, n_read)
                is_long = chunk.pop(len(names)).to_numpy() != ""
                if is_long.any() or not isinstance(chunk.index, pd.RangeIndex):
                    raise _too_many_cells(source, numbered[is_long.argmax()])
                chunk = chunk.set_axis(names, axis=1).set_axis(numbered)
                is_empty = (chunk.to_numpy() == "").all(axis=1)
                parts.append(chunk[wanted].astype("str").assign(**{_NO_SEPARATOR: is_empty}))
        frame = pd.concat(parts)
        is_empty = frame.pop(_NO_SEPARATOR).to_numpy(copy=True)
        if len(names) == 2 and is_empty.any() and n_rows is None:
            # Between coordinates alone a bare separator is a missed fix, and a blank line is not.
            is_blank = np.array([not line.strip(" ") for line in _lines(path, encoding)[start:]])
            is_empty &= is_blank[: len(is_empty)]
        return frame[~is_empty]

    if not any(any(cell.strip() for cell in row) for row in rows[start:]):
        raise InputError(f"{source} has no rows of numbers. Give a file of values or positions.")
    preview = load(names, PREVIEW_ROWS)
    return Table(source, preview, load, header.names is not None, skipped_note(header))


def _lines(path: Path, encoding: str, n_rows: int | None = None) -> list[str]:
    with _explained(path, encoding):
        frame = pd.read_csv(
            path,
            sep=_NO_SEPARATOR,
            names=["line"],
            nrows=n_rows,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            quoting=csv.QUOTE_NONE,
            encoding=encoding,
        )
    return list(frame["line"])


@contextmanager
def _explained(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, "
            "as with --encoding cp1252 or --encoding utf-16."
        ) from None
    except (ValueError, OSError, EOFError, LookupError, csv.Error, *_ARCHIVE_ERRORS) as error:
        if long_line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(str(path), int(long_line[1])) from None
        raise InputError(f"{path} cannot be read as a table: {str(error).strip()}") from None


_ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error)


def _too_many_cells(source: str, row: int) -> InputError:
    return InputError(
        f"{source}, row {row} has more cells than the table has columns. "
        "Put quotes round any cell that holds the separator, or name the separator with --sep."
    )


def _split(lines: list[str], separator: str) -> Rows:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    cut = (line[:100_000] for line in lines)
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in cut]


def _find_separator(source: str, lines: list[str], decimal: str | None) -> str:
    """The separator that cuts the rows evenly and leaves the most of their text as numbers."""
    numeric_share = {}
    for separator in "\t;|, ":
        rows = body(_split(lines, separator))
        if sum(len(row) > 1 for row in rows) > 0.8 * len(rows):
            cells = [cell for row in rows for cell in row]
            numeric = sum(sum(map(str.isdigit, cell)) for cell in cells if looks_numeric(cell))
            numeric_share[separator] = numeric
    if not any(numeric_share.values()):
        return next((separator for separator in numeric_share if separator != " "), _NO_SEPARATOR)
    separator = max(numeric_share, key=numeric_share.__getitem__)
    whole = _split(lines, _NO_SEPARATOR)
    if separator in ", " and all(looks_numeric(row[0]) for row in body(whole)):
        # Each line is also a single number, such as 2,75.
        names = find_header(whole).names
        if names and len(_split(names, separator)[0]) == 1:
            return _NO_SEPARATOR
        if not names and separator == "," and decimal != ".":
            if decimal == ",":
                return _NO_SEPARATOR
            raise InputError(
                f"{source}: {body(whole)[0][0]!r} may be one number or two columns. "
                "Give --decimal , for one or --sep , for two."
            )
    return separator


def _aligned(source: str, header: Header, rows: Rows) -> Header:
    """R writes a row name before each row, with no heading for it."""
    data = [row for row in rows[header.first_data_row :] if row]
    if header.names is None or not data or len(header.names) >= usual_width(rows):
        return header
    if not any(cell for row in data for cell in row[len(header.names) :]):
        return header
    firsts = [int(row[0]) for row in data if row[0].isdecimal()]
    if (
        len(firsts) == len(data)
        and (np.diff(firsts) > 0).all()
        and len(data[0]) == len(header.names) + 1
    ):
        return header._replace(names=["", *header.names])
    raise _too_many_cells(source, header.first_data_row + 1)
