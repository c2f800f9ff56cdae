"""Writing results without harm to any other file."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from bayesmove.errors import InputError

# The kinds of export that share a comparison's folder.
RESULT, REPORT = "result", "report"
RESULT_FILE = "result.json"
PAGE_MARK = '<meta name="generator" content="bayesmove">'
_COMMON_REPORT_FILES = ("report.html", "summary.txt", "table.csv", "parameters.csv", "data.csv")


def check_comparison_folder(folder: Path) -> None:
    """Find the likely clashes before a comparison starts, and not after the wait."""
    check_folder(folder, RESULT, [RESULT_FILE])
    check_folder(folder, REPORT, _COMMON_REPORT_FILES)


def check_folder(folder: Path, kind: str, names: Iterable[str]) -> list[str]:
    """Refuse a folder that cannot take these files. Returns an earlier export's files."""
    blocker = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not blocker.is_dir():
        raise InputError(f"{blocker} is a file, so results cannot go in {folder}. Name a folder.")
    manifest = folder / _manifest(kind)
    listed = manifest.read_text("utf-8").splitlines() if manifest.exists() else []
    ours = [name for name in listed if name and Path(name).name == name]
    for name in names:
        if (folder / name).exists() and name not in ours and not _is_our_page(folder / name):
            raise InputError(
                f"{folder / name} exists, and bayesmove did not write it. Name another folder."
            )
    return ours


def write_folder(folder: Path, kind: str, files: Mapping[str, Any]) -> list[Path]:
    """Write text, bytes and frames by name. Each replaces its forerunner whole, in this order."""
    earlier = check_folder(folder, kind, files)
    if files or earlier:
        replace_all(folder, {_manifest(kind): "\n".join({*earlier, *files}), **files})
        for name in set(earlier) - set(files):
            (folder / name).unlink(missing_ok=True)
        replace_all(folder, {_manifest(kind): "\n".join(files)})
    return [folder / name for name in files]


def write_page(path: Path, page: str, overwrite: bool) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.exists() and not (overwrite or _is_our_page(path)):
        raise InputError(f"{path} exists, and is not a bayesmove report. Name another file.")
    replace_all(path.parent, {path.name: page})
    return path


def replace_all(folder: Path, files: Mapping[str, Any]) -> None:
    """Nothing is replaced until everything is on disk."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
        for name, content in files.items():
            with Path(scratch, name).open("wb") as file:
                if isinstance(content, pd.DataFrame):
                    _as_inert_text(content).to_csv(file, index=False)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for name in files:
            Path(scratch, name).replace(folder / name)


def _manifest(kind: str) -> str:
    """Lists the files that an export wrote, which alone a later one of its kind may replace."""
    return f".bayesmove-{kind}"


def _is_our_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return PAGE_MARK.encode() in file.read(200)


def _as_inert_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = frame.select_dtypes(["str", "category", "object"]).astype("str")
    return frame.assign(
        **{name: text[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for name in text}
    )


def file_name(name: str) -> str:
    """A model's or a group's name, safe in a path on any system."""
    return re.sub(r"[^\w+~-]+", "_", name)
