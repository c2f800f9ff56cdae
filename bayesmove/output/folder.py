"""Writing results without harm to any other file."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from bayesmove.errors import InputError

# The kinds of export. The first two share a comparison's folder.
RESULT, REPORT, DESCRIPTION, STUDY = "result", "report", "description", "study"
RESULT_FILE = "result.json"
PAGE_MARK = '<meta name="generator" content="bayesmove">'
# Every name that each kind may write.
NAMES = {
    RESULT: r"result\.json",
    REPORT: r"report\.html|summary\.txt|(by_animal|.+_states)\.csv"
    r"|((tail_)?(table|parameters|checks)|contrast|data|evidence|groups|leave_out_\w+)\.(csv|tex|md)"
    r"|((tail_)?survival|frequency|weights|gains|checks|(states|profiles|covariates|animals)_.+)"
    r"\.(svg|pdf|png)",
    DESCRIPTION: r"description\.(txt|json)|(animals|steps|displacement)\.csv"
    r"|(tracks|speed(_angle(_artificial)?)?|angles|msd|rmsfd|processing)\.png",
    STUDY: r"summary\.txt|(map|estimates|confusion|sizes)\.(pdf|png)"
    r"|(selection|weights|levy|disagreement|estimates|failures|verdicts|table|parameters)\.csv",
}


def check_out(folder: Path, *kinds: str) -> None:
    """Refuse a folder before the work starts, and not after the wait."""
    present = sorted(path.name for path in folder.glob("*")) if os.access(folder, os.R_OK) else []
    for kind in kinds:
        check_folder(folder, kind, filter(re.compile(NAMES[kind]).fullmatch, present))


def _require_writable(folder: Path) -> None:
    """Only trying can tell, on a read-only disk or under access lists. Nothing is left behind."""
    try:
        nearest = next(
            path for path in (folder, *folder.absolute().parents) if os.path.lexists(path)
        )
        with TemporaryDirectory(dir=nearest, prefix=".writing-") as scratch:
            for name in folder.absolute().relative_to(nearest.absolute()).parts:
                Path(scratch, name).mkdir(exist_ok=True)
    except OSError as error:
        why = f"{nearest} is a file" if isinstance(error, NotADirectoryError) else error.strerror
        raise InputError(f"Results cannot go in {folder}: {why}. Name another folder.") from None


def check_folder(folder: Path, kind: str, names: Iterable[str]) -> list[str]:
    """Refuse a folder that cannot take these files. Returns an earlier export's files."""
    _require_writable(folder)
    manifest = folder / _manifest(kind)
    listed = manifest.read_text("utf-8").splitlines() if manifest.is_file() else []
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
