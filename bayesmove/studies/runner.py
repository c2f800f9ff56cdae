"""The one runner under sweeps, model recovery and studies."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import numpy as np
import pyarrow as pa
from dask.system import cpu_count
from threadpoolctl import threadpool_limits

from bayesmove.errors import InputError, require_whole
from bayesmove.output.progress import Show, progress_display
from bayesmove.studies.store import WORKERS_DIED, Row, Store, opened

MOST_TASKS = 5_000_000
# Each takes about 400 MB, and more of them than processors gain nothing.
_WORKERS_A_PROCESSOR = 4

type Cell = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Every cell, so many times.

    Attributes:
        cells: What sets each cell apart, as plain values.
        trial: The rows for a cell's number and a replicate's. They must depend on nothing else.
        identity: Whatever else decides the results, which a resumed run must match.
    """

    kind: str
    cells: list[Cell]
    replicates: int
    trial: Callable[[int, int], list[Row]]
    identity: dict[str, Any]

    def __post_init__(self) -> None:
        require_whole("replicates", self.replicates, 1)
        if len(self.cells) * self.replicates > MOST_TASKS:
            raise InputError(f"That is over {MOST_TASKS:,} comparisons, the limit. Ask for fewer.")

    @property
    def plan(self) -> dict[str, Any]:
        stated = {"kind": self.kind, "version": version("bayesmove"), "replicates": self.replicates}
        return stated | self.identity | {"cells": self.cells}

    def attempt(self, cell: int, replicate: int) -> list[Row]:
        try:
            with threadpool_limits(1):
                return self.trial(cell, replicate)
        except InputError as error:
            return [{"failure": str(error)}]
        except Exception as error:
            # One odd data set must not end a run of hours. It is counted and shown.
            return [{"failure": f"{type(error).__name__}: {error}"}]


def run(
    job: Job,
    out: str | os.PathLike[str] | None,
    workers: int | None,
    scheduler: Any,
    progress: bool,
) -> pa.Table:
    """Do whatever `out` does not hold yet, and return all rows."""
    if workers is not None:
        require_whole("workers", workers, 1, _WORKERS_A_PROCESSOR * cpu_count())
        if scheduler is not None:
            raise InputError("A scheduler has its own workers. Give workers or scheduler.")
    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(TemporaryDirectory())).expanduser()
        store = stack.enter_context(opened(folder, job.plan))
        done = store.done(len(job.cells), job.replicates)
        # Replicate by replicate, so that the pace so far is that of the rest.
        tasks = (
            (int(cell), replicate)
            for replicate in range(job.replicates)
            for cell in np.flatnonzero(~done[:, replicate])
        )
        workers = min(workers or cpu_count(), int((~done).sum()))
        if workers and (scheduler is not None or workers > 1):
            # Importing Dask takes time that a serial or finished run need not spend.
            from bayesmove.studies.cluster import as_finished, connected

            client = stack.enter_context(connected(scheduler, workers))
            batches: Any = as_finished(client, job.attempt, tasks)
            stack.callback(batches.close)
        else:
            batches = ([(task, job.attempt(*task))] for task in tasks)
        show = stack.enter_context(progress_display(progress))
        _collect(batches, store, _Pace(job.kind, int(done.sum()), done.size, show))
        store.merge()
        return store.read()


class _Pace:
    def __init__(self, kind: str, n_done: int, total: int, show: Show) -> None:
        self.kind, self.n_done, self.total, self.show = kind, n_done, total, show
        self.n_failed = 0
        self.first: tuple[float, int] | None = None
        self.advance(0)

    def advance(self, n: int) -> None:
        self.n_done += n
        # The clock starts at the first result, after workers have started and compiled.
        if n and not self.first:
            self.first = monotonic(), self.n_done
        text = f"{self.n_done:,} of {self.total:,}"
        if self.n_failed:
            text += f" ({self.n_failed:,} failed)"
        if self.first and self.n_done > self.first[1]:
            seconds_each = (monotonic() - self.first[0]) / (self.n_done - self.first[1])
            minutes, seconds = divmod(round(seconds_each * (self.total - self.n_done)), 60)
            text += f", about {minutes // 60}:{minutes % 60:02}:{seconds:02} left"
        self.show(self.kind, text, self.n_done / self.total)


def _collect(batches: Iterator[list[Any]], store: Store, pace: _Pace) -> None:
    for batch in batches:
        rows = [
            row | {"cell": cell, "replicate": replicate}
            for (cell, replicate), rows in batch
            for row in rows or [{"failure": WORKERS_DIED}]
        ]
        if rows:
            store.add(rows)
        pace.n_failed += sum("model" not in row for row in rows)
        pace.advance(len(batch))
