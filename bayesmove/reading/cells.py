"""Columns of text as numbers, flags and labels. A column's index holds its row numbers."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.errors import InputError, printable

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "nat", "-", "–", "."})
# In their own letter case only, since Nan and Nat are names.
_NO_NAME = (
    "",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "NULL",
    "null",
    "None",
    "#N/A",
    "<NA>",
    "NaT",
    "-",
)
_PLAIN = r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[iI][nN][fF](inity)?)"
_NUMBER = re.compile(
    r"[-+−]?(\d+([.,'’ \xa0\u202f]\d{3})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|-?inf", re.I
)
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], 1.0) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], 0.0
)


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def refuse(source: str, column: pd.Series, is_bad: BoolArray | pd.Series, why: str) -> NoReturn:
    """Name the first bad cell."""
    at = int(np.argmax(is_bad))
    cell = column.iloc[at]
    shown = repr(cell[:40]) if isinstance(cell, str) else cell
    raise InputError(f"{source}, row {column.index[at]}: column {column.name} holds {shown}, {why}")


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with NaN for every spelling of a missing value."""
    text = column.astype("str").str.strip()
    return text.mask(text.str.lower().isin(MISSING))


def unmarked(column: pd.Series, marks: Sequence[str]) -> pd.Series:
    """NaN for a file's own marks of a missing value. -99 is also -99.00 and -99,0."""
    if not marks:
        return column
    cells = pd.concat([pd.Series(marks), column]).astype("str").str.strip().str.lower()
    cells = cells.str.replace(r"^([-+]?\d+)[.,](\d*?)0*$", r"\1.\2", regex=True).str.rstrip(".")
    return column.mask(cells[len(marks) :].isin(cells[: len(marks)]).to_numpy())


def numbers(source: str, column: pd.Series, decimal: str | None = None) -> FloatArray:
    """Finite numbers, or NaN where missing. Without `decimal`, the column must settle it."""
    plain = column if column.dtype.kind in "iuf" else _in_plain_digits(source, column, decimal)
    parsed = pa.array(plain).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if np.isinf(parsed).any():
        refuse(
            source,
            column,
            np.isinf(parsed),
            "but it must be finite. Correct the row, or name it with --missing.",
        )
    return parsed


def _in_plain_digits(source: str, column: pd.Series, decimal: str | None) -> pd.Series:
    text = column.astype("str")
    is_odd = ~text.str.fullmatch(_PLAIN)
    # In most columns the first cells show that a point is no thousands mark.
    if not decimal and text[~is_odd].head(100).str.contains(r"\.(?:\d\d?$|\d{4})").any():
        decimal = "."
    if decimal == "." and not as_text(text[is_odd]).count():
        return text.mask(is_odd)
    text = as_text(text)
    if text.str.contains(r"[^ -~]").any():
        text = text.str.normalize("NFKC").str.replace("−", "-")
    is_grouped = text.str.fullmatch(r"[-+]?\d{1,3}([ '’]\d{3})+([.,]\d*)?")
    text = text.mask(is_grouped, text[is_grouped].str.replace(r"[ '’]", "", regex=True))
    text = _with_decimal_point(source, text, decimal or _decimal_mark(source, text))
    if (is_text := ~text.str.fullmatch(_PLAIN) & text.notna()).any():
        why = "which is not a number. Correct the row, or name it with --missing."
        refuse(source, column, is_text, why)
    return text


def _decimal_mark(source: str, text: pd.Series) -> str:
    """The mark that some cell proves. In "1,234" either reading is possible."""
    votes = dict.fromkeys(".,", 0)
    unclear = {}
    for mark, other in (".,", ",."):
        marked = text[text.str.contains(mark, regex=False)]
        is_group = marked.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
        repeats = marked.str.fullmatch(
            rf"[-+]?\d{{1,3}}(([{mark}]\d{{3}}){{2,}}|([{mark}]\d{{3}})+[{other}]\d*)"
        )
        votes[other] += int(repeats.sum())
        votes[mark] += int(marked[~is_group].str.fullmatch(rf"[-+]?\d*[{mark}]\d*([eE].*)?").sum())
        unclear[mark] = marked[is_group]
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # Points are decimal unless whole hundreds stand beside them, as 987 does beside 1.234.
    suspects = unclear[","]
    if suspects.empty and len(unclear["."]) and text.str.fullmatch(r"[1-9]\d\d").any():
        suspects = unclear["."]
    if len(suspects):
        why = "which may be a decimal or have a thousands mark. Give --decimal . or --decimal ,"
        refuse(source, suspects, np.ones(1, bool), why)
    return "."


def _with_decimal_point(source: str, text: pd.Series, decimal: str) -> pd.Series:
    other = "," if decimal == "." else "."
    is_grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{decimal}]\d*)?")
    is_mixed = (
        text.str.contains(other, regex=False) & text.str.fullmatch(r"[-+\d.,]+") & ~is_grouped
    )
    if is_mixed.any():
        refuse(source, text, is_mixed, f"but the decimal mark is '{decimal}'. Use one throughout.")
    return text.mask(is_grouped, text[is_grouped].str.replace(other, "")).str.replace(decimal, ".")


def refuse_totals(source: str, first_column: pd.Series, measures: pd.DataFrame) -> None:
    """A spreadsheet's row of totals would pass for one huge observation."""
    why = "in what looks like a row of totals. Remove the row, or move it up if it is data."
    label = first_column.tail(5).astype("str").str.strip(" :")
    is_summary = label.str.fullmatch("(?i)(grand )?totals?|sum|mean|average|median")
    if is_summary.any() and not is_summary.all():
        refuse(source, label, is_summary, why)
    rest, last = measures.iloc[:-1], measures.tail(1)
    if (rest.abs() > 0).sum().min() >= 5 and np.allclose(rest.sum(), last, rtol=1e-6, atol=0):
        refuse(source, label.tail(1), np.ones(1, bool), why)


def flags(source: str, column: pd.Series) -> FloatArray:
    """1 for true, 0 for false, NaN where missing."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    text = as_text(pd.Series(distinct)).str.lower()
    parsed = text.map(FLAGS).to_numpy(np.float64)[codes]
    if (is_other := np.isnan(parsed) & text.notna().to_numpy()[codes]).any():
        refuse(source, column, is_other, "but it must be true or false. Correct the row.")
    return parsed


def names_in(column: pd.Series) -> pd.Categorical:
    """Names of animals or groups, with NaN where there is none."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = (unicodedata.normalize("NFKC", str(name)).strip() for name in distinct)
    names = [None if t in _NO_NAME else printable(re.sub(r"^(\d+)\.0$", r"\1", t)) for t in texts]
    return pd.Categorical(pd.array(names, "str")).take(codes)


def labels(source: str, column: pd.Series, needed: BoolArray) -> pd.Categorical:
    """Names that every `needed` row must have, and that are not misspellings of each other."""
    names = names_in(column)
    if (is_absent := names.isna() & needed).any():
        refuse(source, column, is_absent, "but every row needs a name there. Fill it in.")
    spellings: dict[str, str] = {}
    for name in names.unique().dropna():
        first = spellings.setdefault(re.sub(r"\s+", " ", name.casefold().rstrip(".")), name)
        if first != name:
            why = f"which differs from {first!r} only in case or punctuation. Rename one."
            refuse(source, column, names == name, why)
    return names
