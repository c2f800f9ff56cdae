"""A run's folder: `plan.json`, and Parquet files in `results/` that grow as tasks finish.

Each file is named by the first and last batch that it holds, and appears whole or not at all. A
merged file is written before its parts are deleted, and a part that it covers is ignored. So a run
may be killed at any moment.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from bayesmove.arrays import BoolArray
from bayesmove.errors import InputError
from bayesmove.output.folder import STUDY, check_folder, replace_all
from bayesmove.output.strict_json import to_json

FORMAT = 1
PLAN_FILE = "plan.json"
SCORES = ["delta_aic", "delta_bic", "delta_waic", "delta_loo", "se_delta_loo"]
SCORES += ["aic_weight", "bic_weight", "waic_weight", "loo_weight"]
ESTIMATES = ["truth", "mle", "ci_low", "ci_high", "mean", "interval_low", "interval_high", "rank"]
_PARAMETER = pa.struct([("parameter", pa.string()), *((name, pa.float64()) for name in ESTIMATES)])
SCHEMA = pa.schema(
    [
        *((name, pa.int64()) for name in ("cell", "replicate")),
        *((name, pa.string()) for name in ("range", "model")),
        ("n", pa.int64()),
        *((name, pa.float64()) for name in ("lowest", *SCORES)),
        ("fits", pa.bool_()),
        *(
            (name, pa.string())
            for name in ("verdict", "levy", "explained_by", "sampled_by", "failure")
        ),
        ("parameters", pa.list_(_PARAMETER)),
    ]
)
_BATCHES_A_FILE = 200
# A job's time limit ends workers too, so such a task is tried again when its run resumes.
WORKERS_DIED = "Each worker that tried it died."

type Row = dict[str, Any]


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "results"
        self._n_batches = max((last for _, last in self._spans()), default=0)
        self._first_loose = self._n_batches + 1

    def done(self, n_cells: int, n_replicates: int) -> BoolArray:
        is_done = np.zeros((n_cells, n_replicates), bool)
        for part in self._parts(["cell", "replicate", "failure"]):
            part = part.filter(~_has_died(part))
            is_done[part["cell"].to_numpy(), part["replicate"].to_numpy()] = True
        return is_done

    def add(self, rows: Sequence[Row]) -> None:
        self._n_batches += 1
        self._write(pa.Table.from_pylist(rows, SCHEMA), self._n_batches)
        if self._n_batches - self._first_loose >= _BATCHES_A_FILE:
            self.merge()

    def merge(self) -> None:
        """Join this run's latest batches into one file."""
        if self._n_batches > self._first_loose:
            self._write(pa.concat_tables(self._parts(first=self._first_loose)), self._first_loose)
        self._first_loose = self._n_batches + 1
        wanted = {self._path(*span) for span in self._spans()}
        for path in set(self._folder.glob("*-*.parquet")) - wanted:
            path.unlink()

    def read(self) -> pa.Table:
        # The sort is stable, so each task's rows keep their order.
        table = pa.concat_tables([SCHEMA.empty_table(), *self._parts()])
        table = table.sort_by([("cell", "ascending"), ("replicate", "ascending")])
        task = table["cell"].to_numpy() * 2**32 + table["replicate"].to_numpy()
        is_retried = _has_died(table) & (np.diff(task, append=-1) == 0)
        return table.filter(~is_retried)

    def _write(self, table: pa.Table, first: int) -> None:
        file = pa.BufferOutputStream()
        pq.write_table(table.combine_chunks(), file)
        replace_all(self._folder, {self._path(first, self._n_batches).name: file.getvalue()})

    def _parts(self, columns: list[str] | None = None, first: int = 0) -> Iterator[pa.Table]:
        for path in (self._path(*span) for span in self._spans() if span[0] >= first):
            try:
                yield pq.ParquetFile(path).read(columns, use_threads=False)
            except pa.ArrowException, OSError:
                raise InputError(
                    f"{path} is damaged. Delete it, and run again to resume."
                ) from None

    def _spans(self) -> list[tuple[int, int]]:
        names = (path.stem.split("-") for path in self._folder.glob(f"{'[0-9]' * 8}-*.parquet"))
        spans: list[tuple[int, int]] = []
        for first, minus_last in sorted((int(first), -int(last)) for first, last in names):
            if not spans or first > spans[-1][1]:
                spans.append((first, -minus_last))
        return spans

    def _path(self, first: int, last: int) -> Path:
        return self._folder / f"{first:08}-{last:08}.parquet"


def _has_died(rows: pa.Table) -> BoolArray:
    return rows["failure"].to_numpy() == WORKERS_DIED


@contextmanager
def opened(folder: Path, plan: Mapping[str, Any]) -> Iterator[Store]:
    """Start a run in a folder, or resume the same run there. Only one may have it at a time."""
    text = to_json({"bayesmove_study_format": FORMAT, **plan})
    is_new = not (folder / PLAN_FILE).exists()
    check_folder(folder, STUDY, ["results"] * is_new)
    if not is_new and (changed := _differences(read_plan(folder), json.loads(text))):
        raise InputError(
            f"{folder} holds a run with different {' and '.join(changed)}, so it cannot be "
            "resumed. Undo the change, or name another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            if is_new:
                replace_all(folder, {PLAN_FILE: text})
            yield Store(folder)
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it, or stop it.") from None


def read_plan(folder: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(folder) / PLAN_FILE
    try:
        plan = json.loads(path.read_bytes())
        is_newer = plan["bayesmove_study_format"] > FORMAT
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(
            f"{path} is missing, or is no plan of a run. Name another folder."
        ) from None
    if is_newer:
        raise InputError(f"{path} has a newer format than this bayesmove reads. Upgrade bayesmove.")
    return plan


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]
