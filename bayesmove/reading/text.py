"""Delimited text, plain or compressed."""

import csv
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import charset_normalizer
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayesmove.errors import InputError
from bayesmove.reading.cells import looks_numeric
from bayesmove.reading.header import Header, Rows, body, find_header, usual_width
from bayesmove.reading.table import PREVIEW_ROWS, Table, column_names, refuse_if_long, skipped_note

# Stands in for the separator where a line is one cell.
_NO_SEPARATOR = "\x1f"
_LONGEST_LINE = 500_000
# More than Excel can save, which is where other encodings than UTF-8 come from.
_BYTES_JUDGED = 100_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PREVIEW_CHARACTERS = 2_000_000
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")


def encoding_of(content: bytes) -> str:
    """The first of the usual encodings in which this is text."""
    fitting = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=np.inf)
    return min((match.encoding for match in fitting), key=_ENCODINGS.index, default="utf_8")


def read_text(
    path: Path, separator: str | None, decimal: str | None, encoding: str | None
) -> Table:
    source = str(path)
    if encoding is None:
        with _opened(path) as file:
            encoding = encoding_of(file.read(_BYTES_JUDGED) + file.readline(_LONGEST_LINE))
    lines, size = [], 0
    for line in islice(_lines(path, encoding), PREVIEW_ROWS):
        lines.append(line)
        if (size := size + len(line)) > _PREVIEW_CHARACTERS and len(lines) > 20:
            break
    if not any(line.strip(' \t,;"') for line in lines):
        raise InputError(f"{source} is empty. Give a file of values or positions.")
    if path.suffix.lower() not in _COMPRESSED:
        # A generous estimate, so that a file far past the limit is refused unread.
        refuse_if_long(source, path.stat().st_size / (2 * max(map(len, lines)) + 2))
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and (len(separator) != 1 or not separator.isascii()):
        raise InputError(f"--sep is {separator!r}, but it must be one character, tab or space.")
    separator = separator or _find_separator(source, [line[:2000] for line in lines], decimal)
    with _explained(path):
        rows = _split(lines, separator)
    refuse_if_long(source, 0, max(map(len, rows)))
    header = _aligned(source, find_header(rows), rows)
    names, start = column_names(header, usual_width(rows)), header.first_data_row
    first = [_padded(row, len(names)) for row in rows[start:] if any(map(str.strip, row))]
    if not first:
        raise InputError(f"{source} has no rows of numbers. Give a file of values or positions.")

    def load(wanted: list[str]) -> pd.DataFrame:
        frame, is_empty = _columns(path, encoding, separator, start, names, wanted)
        if len(names) == 2 and is_empty.any():
            # Between coordinates alone a bare separator is a missed fix, and a blank line is not.
            is_blank = [not line.strip(" ") for line in islice(_lines(path, encoding), start, None)]
            is_empty &= is_blank[: len(is_empty)]
        return frame[~is_empty] if is_empty.any() else frame

    preview = pd.DataFrame(np.array(first, object), columns=names, dtype=object)
    return Table(source, preview, load, header.names is not None, skipped_note(header))


def _columns(
    path: Path, encoding: str, separator: str, start: int, names: list[str], wanted: list[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Whole columns as text, and which rows hold nothing in any column."""
    uneven: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number] = _split([row.text], separator)[0]
        return "error" if any(map(str.strip, uneven[row.number][len(names) :])) else "skip"

    batches, empties, last = [], [], [""]
    with _opened(path) as file:
        if separator == " ":
            tidied = "\n".join(" ".join(line.split()) for line in _lines(path, encoding))
            file, encoding = io.BytesIO(f"{tidied}\n".encode()), "utf_8"
        try:
            for batch in pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=16 * _LONGEST_LINE,
                    skip_rows=start,
                    column_names=names,
                    encoding=encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            ):
                batches.append(batch.select(wanted))
                empties.append(_is_empty(batch))
                last = batch.slice(len(batch) - 1).to_pylist()[0].values() if len(batch) else last
                refuse_if_long(str(path), sum(map(len, batches)) + len(uneven))
        except pa.ArrowInvalid:
            _refuse_long_rows(path, uneven, len(names))
            # Names the line that is too long, or the encoding, if either is the cause.
            sum(1 for _ in _lines(path, encoding))
            raise
    schema = pa.schema(dict.fromkeys(wanted, pa.large_string()))
    frame = pa.Table.from_batches(batches, schema).to_pandas()
    numbered = np.arange(len(frame) + len(uneven)) + start + 1
    is_empty = np.concatenate([np.zeros(0, bool), *empties])
    frame.index = np.delete(numbered, np.array(list(uneven), int) - start - 1)
    if uneven:
        padded = [_padded(row, len(names)) for row in uneven.values()]
        others = pd.DataFrame(padded, list(uneven), names, dtype="str")[wanted]
        frame = pd.concat([frame, others])
        is_empty = np.append(is_empty, [not any(map(str.strip, row)) for row in padded])
        order = np.argsort(frame.index)
        frame, is_empty = frame.iloc[order], is_empty[order]
    if any(
        "\n" in cell and cell.count(separator) >= len(names) - 1
        for cell in uneven.get(numbered[-1], last)
    ):
        raise InputError(f"{path}, row {numbered[-1]}: a quotation mark is never closed. Close it.")
    return frame, is_empty


def _is_empty(batch: pa.RecordBatch) -> np.ndarray:
    is_empty = np.ones(len(batch), bool)
    for column in batch.columns:
        is_empty[is_empty] = column.filter(is_empty).to_pandas().str.strip() == ""
        if not is_empty.any():
            break
    return is_empty


def _padded(row: list[str], width: int) -> list[str]:
    return row[:width] + [""] * (width - len(row))


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with _opened(path) as file, io.TextIOWrapper(file, encoding) as text:
        for row, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE + 2), ""), 1):
            if len(line := line.rstrip("\n")) > _LONGEST_LINE:
                raise InputError(
                    f"{path}, row {row} is over {_LONGEST_LINE:,} characters long, the limit. "
                    "Give each observation a line of its own."
                )
            yield line.removeprefix("\ufeff")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    compression = fsspec.utils.infer_compression(path.name)
    with _explained(path), path.open("rb") as file:
        if compression == "zip" and len(members := zipfile.ZipFile(file).namelist()) != 1:
            raise InputError(f"{path} holds {len(members)} files. Unpack it, and name one.")
        yield fsspec.compression.compr[compression](file, mode="r") if compression else file


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {getattr(error, 'encoding', 'such')} text. Save it as UTF-8, or name "
            "its encoding, as with --encoding cp1250."
        ) from None
    except (ValueError, OSError, EOFError, LookupError, csv.Error, *_ARCHIVE_ERRORS) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error).strip()[:200]}") from None


_ARCHIVE_ERRORS = (zipfile.BadZipFile, lzma.LZMAError, zlib.error)


def _refuse_long_rows(path: Path, uneven: dict[int, list[str]], width: int) -> None:
    for number, row in uneven.items():
        if any(map(str.strip, row[width:])):
            raise _too_many_cells(str(path), number)


def _too_many_cells(source: str, row: int) -> InputError:
    return InputError(
        f"{source}, row {row} has more cells than the table has columns. "
        "Put quotes round any cell that holds the separator, or name the separator with --sep."
    )


def _split(lines: list[str], separator: str) -> Rows:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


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
    if separator == " " and find_header(_split(lines, " ")).names is None:
        # The spaces may be those of dates such as 13 Dec 2014.
        headed = (other for other in numeric_share if find_header(_split(lines, other)).names)
        separator = next((other for other in headed if numeric_share[other]), separator)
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
