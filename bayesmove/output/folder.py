"""Writing a folder of results without harm to anything else in it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from bayesmove.errors import InputError

# Checked before a comparison starts, so that a clash does not come after the wait.
COMPARISON_FILES = (
    "result.json",
    "summary.txt",
    "table.csv",
    "parameters.csv",
    "survival.png",
    "survival.pdf",
)


def check_folder(folder: Path, kind: str, names: Iterable[str]) -> list[str]:
    """Refuse a folder that cannot take these files. Returns an earlier export's files."""
    blocker = next(each for each in (folder, *folder.resolve().parents) if each.exists())
    if not blocker.is_dir():
        raise InputError(f"{blocker} is a file, so results cannot go in {folder}. Name a folder.")
    manifest = _manifest(folder, kind)
    listed = manifest.read_text("utf-8").splitlines() if manifest.exists() else []
    ours = [name for name in listed if name and Path(name).name == name]
    for name in names:
        if (folder / name).exists() and name not in ours:
            raise InputError(
                f"{folder / name} exists, and bayesmove did not write it. Name another folder."
            )
    return ours


def write_folder(folder: Path, kind: str, files: Mapping[str, Any]) -> list[Path]:
    """Write text, tables and figures by name. Nothing is replaced until all are ready."""
    earlier = check_folder(folder, kind, files)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
        for name, content in files.items():
            path = Path(scratch, name)
            if isinstance(content, str):
                path.write_text(content, "utf-8")
            elif isinstance(content, pd.DataFrame):
                _as_inert_text(content).to_csv(path, index=False)
            else:
                content.savefig(path)
        _manifest(folder, kind).write_text("\n".join({*earlier, *files}), "utf-8")
        for name in files:
            Path(scratch, name).replace(folder / name)
    for name in set(earlier) - set(files):
        (folder / name).unlink(missing_ok=True)
    _manifest(folder, kind).write_text("\n".join(files), "utf-8")
    return [folder / name for name in files]


def _manifest(folder: Path, kind: str) -> Path:
    """Lists the files that an export wrote, which alone a later one of its kind may replace."""
    return folder / f".bayesmove-{kind}"


def _as_inert_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = frame.select_dtypes(["str", "category", "object"]).astype("str")
    return frame.assign(
        **{name: text[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for name in text}
    )
