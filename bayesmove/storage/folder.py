"""Saved results: `result.json`, and the netCDF file that it names.

The netCDF file's name carries its hash, so a new one never replaces an old one. `result.json` is
replaced last, in one step, and so always names a whole file.
"""

import hashlib
import io
import json
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr

from bayesmove.errors import InputError
from bayesmove.output.folder import REPORT, RESULT, RESULT_FILE, check_folder, write_folder
from bayesmove.output.strict_json import to_json
from bayesmove.storage import formats_1_2
from bayesmove.storage.records import restored
from bayesmove.storage.tree import as_record, as_tree
from bayesmove.verdict.findings import Findings

FORMAT = 3
_READERS = {1: formats_1_2.as_record, 2: formats_1_2.as_record, 3: as_record}
_WORTH_COMPRESSING = 10_000


def write_result(findings: Findings, summary: dict[str, Any], folder: Path) -> None:
    """`summary` goes into `result.json`, for readers who want no more."""
    tree = as_tree(findings)
    tree.attrs["bayesmove_format"] = FORMAT
    encoding = {
        node.path: {
            name: {"zlib": True, "complevel": 1}
            for name, array in node.data_vars.items()
            if array.size > _WORTH_COMPRESSING and array.dtype.kind != "U"
        }
        for node in tree.subtree
    }
    stored = bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))
    digest = hashlib.sha256(stored).hexdigest()
    header = {"bayesmove_format": FORMAT, "sha256": digest}
    files = {_arrays_file(digest): stored, RESULT_FILE: to_json(header | summary)}
    is_new = _arrays_file(digest) not in check_folder(folder, RESULT, files)
    write_folder(folder, RESULT, files)
    if is_new:
        # A report left there would describe the result that has just been replaced.
        write_folder(folder, REPORT, {})


def read_result[Kind: Findings](kind: type[Kind], folder: str | PathLike[str]) -> Kind:
    path = Path(folder).expanduser()
    path = path if path.name == RESULT_FILE else path / RESULT_FILE
    if not path.is_file():
        raise InputError(f"{path} does not exist. Name a folder written by save or by --out.")
    try:
        header = json.loads(path.read_bytes())
        if header["bayesmove_format"] > FORMAT:
            raise InputError(
                f"{path} has format {header['bayesmove_format']}, and this bayesmove reads up to "
                f"{FORMAT}. Upgrade bayesmove."
            )
        arrays_path = path.with_name(_arrays_file(header["sha256"]))
        stored = arrays_path.read_bytes()
        if hashlib.sha256(stored).hexdigest() != header["sha256"]:
            raise ValueError(f"{arrays_path.name} has changed")
        tree = xr.load_datatree(io.BytesIO(stored), engine="h5netcdf")
        return restored(kind, _READERS[header["bayesmove_format"]](tree))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise InputError(
            f"{path.parent} is damaged, or is no saved result ({type(error).__name__}: {error}). "
            "Restore it from a copy, or run the comparison again."
        ) from None


def _arrays_file(digest: str) -> str:
    return f"result-{digest[:12]}.nc"
